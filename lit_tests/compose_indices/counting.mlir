// NOTE: The checks are written by scripts/update_checks.py --filter='mem\.(view|load|store)|array\.(iota|cumsum)|arith\.(add|mul)i' --scrub=' : (memref|tensor).*'
// RUN: tilec-opt --pass=results-to-buffers,compose-indices %s | filecheck %s
// RUN: tilec check --target=pto %s

// The slice's start and step become arithmetic on a new iota.
// CHECK-LABEL: func.func @slice_of_an_iota(
// CHECK:         %[[V1:.+]] = array.iota %[[V0:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK:         %[[V4:.+]] = arith.muli %[[V1]], %[[V3:[^ ,:)]+]]{{.*}}
// CHECK:         %[[I:.+]] = arith.addi %[[V4]], %[[V6:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    mem.store %[[I]], %[[RESULT0:[^ ,:)]+]]{{.*}}
func.func @slice_of_an_iota(%x: tensor<16xf32>) -> tensor<4xi32> {
  %i = array.iota %x {axis = 0} : tensor<16xf32> -> tensor<16xi32>
  %r = tensor.extract_slice %i[3] [4] [2] : tensor<16xi32> to tensor<4xi32>
  return %r : tensor<4xi32>
}

// Only the rows that are wanted are scanned.
// CHECK-LABEL: func.func @some_rows_of_a_scan(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][4, 0] [2, 16] [1, 1] {axes = [0, 1]}{{.*}}
// CHECK:         %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[S:.+]] = array.cumsum %[[X_VALUE]] {axis = 1}{{.*}}
// CHECK-NEXT:    mem.store %[[S]], %[[RESULT0:[^ ,:)]+]]{{.*}}
func.func @some_rows_of_a_scan(%x: tensor<8x16xf32>) -> tensor<2x16xf32> {
  %s = array.cumsum %x {axis = 1} : tensor<8x16xf32> -> tensor<8x16xf32>
  %r = tensor.extract_slice %s[4, 0] [2, 16] [1, 1] : tensor<8x16xf32> to tensor<2x16xf32>
  return %r : tensor<2x16xf32>
}
