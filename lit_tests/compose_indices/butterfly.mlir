// RUN: tilec-opt --results-to-buffers --compose-indices %s | filecheck %s
// RUN: tilec check --target=pto %s

// Each step of a butterfly asks for its input at four indices. The third would ask at 64, so the
// first step's result is saved.
// CHECK-LABEL: func.func @three_steps(
// CHECK:         mem.alloc
!whole = tensor<16xf32>
!half = tensor<8xf32>
func.func @three_steps(%x0: !whole) -> !whole {
  %even0 = tensor.extract_slice %x0[0] [8] [2] : !whole to !half
  %odd0 = tensor.extract_slice %x0[1] [8] [2] : !whole to !half
  %sum0 = arith.addf %even0, %odd0 : !half
  %difference0 = arith.subf %even0, %odd0 : !half
  %x1 = tensor.concat dim(0) %sum0, %difference0 : (!half, !half) -> !whole
  %even1 = tensor.extract_slice %x1[0] [8] [2] : !whole to !half
  %odd1 = tensor.extract_slice %x1[1] [8] [2] : !whole to !half
  %sum1 = arith.addf %even1, %odd1 : !half
  %difference1 = arith.subf %even1, %odd1 : !half
  %x2 = tensor.concat dim(0) %sum1, %difference1 : (!half, !half) -> !whole
  %even2 = tensor.extract_slice %x2[0] [8] [2] : !whole to !half
  %odd2 = tensor.extract_slice %x2[1] [8] [2] : !whole to !half
  %sum2 = arith.addf %even2, %odd2 : !half
  %difference2 = arith.subf %even2, %odd2 : !half
  %x3 = tensor.concat dim(0) %sum2, %difference2 : (!half, !half) -> !whole
  return %x3 : !whole
}
