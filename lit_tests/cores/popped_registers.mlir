// RUN: tilec compile --target=pto --arch=a5 --registers --emit=ir %s | filecheck %s
// RUN: tilec check --target=pto --arch=a5 --registers %s

!factor = !tile.buf<16x16xf16, l1>
!column = !tile.buf<1x16xf16, l1>
!sums = !tile.buf<16x1xf32, ub>

// A gather rounds its address down as an integer, and still points into the popped tile.
// CHECK-LABEL: func.func @a_column_is_gathered_from_its_slot(
// CHECK:       pto.tpop_from_aic
// CHECK:       pto.castptr %{{.*}} : !pto.ptr<f32, ub> -> i64
// CHECK:       pto.vgather2
func.func @a_column_is_gathered_from_its_slot(%x: memref<16x16xf16>, %y: memref<16x1xf32>) {
  %a = tile.alloc : !factor
  %b = tile.alloc : !column
  %s = tile.alloc : !sums
  tile.load %x[0, 0], %a : memref<16x16xf16>, !factor
  tile.load %x[3, 0], %b : memref<16x16xf16>, !column
  tile.matmul ins(%a, %b : !factor, !column) outs(%s : !sums) {transpose_b}
  tile.abs ins(%s : !sums) outs(%s : !sums)
  tile.store %s, %y[0, 0] : !sums, memref<16x1xf32>
  return
}
