// RUN: tilec-opt --pass=expand-tiles %s | filecheck %s
// RUN: tilec check %s
// RUN: tilec compile --target=ascendc --launcher %s | filecheck %s --check-prefix=HOST

!tile = !tile.buf<4x20xf32, ub>
!dense = memref<3x19xf32>

// A copy engine steps over the gaps between rows by itself.
// CHECK-LABEL: func.func @rows_apart(
// CHECK-NOT:     tile.matrix
// CHECK:         return
func.func @rows_apart(%x: memref<3x19xf32, strided<[50, 1], offset: 7>>, %y: memref<3x19xf32, strided<[19, 1]>>) {
  %a = tile.alloc : !tile
  tile.load %x[0, 0], %a : memref<3x19xf32, strided<[50, 1], offset: 7>>, !tile
  tile.store %a, %y[0, 0] : !tile, memref<3x19xf32, strided<[19, 1]>>
  return
}

// CHECK-LABEL: func.func @overlapping_rows(
func.func @overlapping_rows(%x: memref<3x19xf32, strided<[0, 1]>>, %y: !dense) {
  %a = tile.alloc : !tile
  tile.load %x[0, 0], %a : memref<3x19xf32, strided<[0, 1]>>, !tile
  tile.store %a, %y[0, 0] : !tile, !dense
  return
}

// CHECK-LABEL: func.func @column_major(
// CHECK:         tile.load %{{.*}}[0, 0], %turned {pad = 2.0{{.*}}!tile.buf<20x4xf32, ub>
// CHECK-NEXT:    tile.transpose ins(%turned
func.func @column_major(%x: memref<3x19xf32, strided<[1, 3]>>, %y: memref<4x20xf32>) {
  %a = tile.alloc : !tile
  tile.load %x[0, 1], %a {pad = 2.0 : f32} : memref<3x19xf32, strided<[1, 3]>>, !tile
  tile.store %a, %y[0, 0] : !tile, memref<4x20xf32>
  return
}

// CHECK-LABEL: func.func @any_strides(
// CHECK-SAME:    %y_stride1: index {tile.stride_of = [1, 1]}
// CHECK:         scf.if %is_contiguous
// CHECK:         } else {
// CHECK:           scf.for %row
// CHECK:             tile.transpose {{.*}} outs(%turned : !tile.buf<20x1xf32, ub>)
// HOST:  // `y_stride1` is the stride of axis 1 of y, in elements.
func.func @any_strides(%x: !dense, %y: memref<?x?xf32, strided<[?, ?], offset: ?>>) {
  %a = tile.alloc : !tile
  tile.load %x[0, 0], %a {pad = 0.0 : f32} : !dense, !tile
  tile.atomic_add %a, %y[1, 1] : !tile, memref<?x?xf32, strided<[?, ?], offset: ?>>
  return
}

// CHECK-LABEL: func.func @backwards(
// CHECK:         tile.load %{{.*}}[0, 0], %forward
// CHECK:         tile.gather_mask
func.func @backwards(%x: !dense, %y: !dense) {
  %c3 = arith.constant 3 : index
  %c19 = arith.constant 19 : index
  %last = arith.constant 56 : index
  %up = arith.constant -19 : index
  %left = arith.constant -1 : index
  %a = tile.alloc : !tile
  %m = tile.matrix %x[%last] sizes(%c3, %c19) strides(%up, %left) : !dense
  tile.load %m[0, 0], %a : memref<?x?xf32, strided<[?, ?], offset: ?>>, !tile
  tile.store %a, %y[0, 0] : !tile, !dense
  return
}
