// RUN: tilec-opt --prefetch-factors %s | filecheck %s
// RUN: tilec check --target=pto %s

!x = memref<128x32xf16>
!y = memref<128x32xf32>
!factor = !tile.buf<32x32xf16, l1>
!sums = !tile.buf<32x32xf32, l0c>

// CHECK-LABEL: func.func @loaded_factors_are_doubled(
// CHECK-NOT:   %b_next
// CHECK:       tile.load %x[%next_i, 0], %a_next
// CHECK:       } {tile.double_buffered}
func.func @loaded_factors_are_doubled(%x: !x, %y: !y) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %a = tile.alloc : !factor
  %b = tile.alloc : !factor
  %c = tile.alloc : !sums
  tile.load %x[0, 0], %b : !x, !factor
  scf.for %i = %c0 to %c128 step %c32 {
    tile.load %x[%i, 0], %a : !x, !factor
    tile.matmul ins(%a, %b : !factor, !factor) outs(%c : !sums)
    tile.store %c, %y[%i, 0] : !sums, !y
  }
  return
}

// CHECK-LABEL: func.func @two_sets_must_fit(
// CHECK-NOT:   tile.double_buffered
func.func @two_sets_must_fit(%x: !x, %y: !y) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %a = tile.alloc : !tile.buf<128x1056xf16, l1>
  %c = tile.alloc : !tile.buf<128x128xf32, l0c>
  scf.for %i = %c32 to %c128 step %c32 {
    tile.load %x[%i, 0], %a : !x, !tile.buf<128x1056xf16, l1>
    tile.matmul ins(%a, %a : !tile.buf<128x1056xf16, l1>, !tile.buf<128x1056xf16, l1>) outs(%c : !tile.buf<128x128xf32, l0c>) {transpose_b}
    tile.store %c, %y[%i, 0] : !tile.buf<128x128xf32, l0c>, !y
  }
  return
}
