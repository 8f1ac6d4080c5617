// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t(mul|trans) ' --no-types
// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s
// RUN: tilec check %s

!f32_4 = !tile.buf<4xf32, ub>
!f32_4x16 = !tile.buf<4x16xf32, ub>
!f32_4x8 = !tile.buf<4x8xf32, ub>
!f32_8 = !tile.buf<8xf32, ub>

// No library reduces by multiplying, so the halves of the axis are folded onto each other.
// CHECK-LABEL: func.func @product_of_each_column(
// CHECK:         pto.tmul ins(%[[WORK_PART:[^ ,:)]+]], %[[WORK_PART_0:[^ ,:)]+]]{{.*}}) outs(%[[WORK_PART]]{{.*}})
// CHECK:         pto.tmul ins(%[[WORK_PART_1:[^ ,:)]+]], %[[WORK_PART_2:[^ ,:)]+]]{{.*}}) outs(%[[WORK_PART_1]]{{.*}})
func.func @product_of_each_column(%x_gm: memref<4x8xf32>, %y_gm: memref<8xf32>) {
  %x = tile.alloc : !f32_4x8
  %y = tile.alloc : !f32_8
  tile.load %x_gm[0, 0], %x : memref<4x8xf32>, !f32_4x8
  tile.reduce_prod ins(%x : !f32_4x8) outs(%y : !f32_8) {axis = 0}
  tile.store %y, %y_gm[0] : !f32_8, memref<8xf32>
  return
}

// A row is folded to one block, and the blocks are transposed to be folded further.
// CHECK-LABEL: func.func @product_of_each_row(
// CHECK:         pto.tmul ins(%[[WORK_PART_0:[^ ,:)]+]], %[[WORK_PART_1:[^ ,:)]+]]{{.*}}) outs(%[[WORK_PART_0]]{{.*}})
// CHECK:         pto.ttrans ins(%[[SRC_1_0:[^ ,:)]+]], %[[TMP_1:[^ ,:)]+]]{{.*}}) outs(%[[RESULT_1:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tmul ins(%[[TURNED_PART:[^ ,:)]+]], %[[TURNED_PART_0:[^ ,:)]+]]{{.*}}) outs(%[[TURNED_PART]]{{.*}})
// CHECK:         pto.tmul ins(%[[TURNED_PART_1:[^ ,:)]+]], %[[TURNED_PART_2:[^ ,:)]+]]{{.*}}) outs(%[[TURNED_PART_1]]{{.*}})
// CHECK:         pto.tmul ins(%[[TURNED_PART_3:[^ ,:)]+]], %[[TURNED_PART_4:[^ ,:)]+]]{{.*}}) outs(%[[TURNED_PART_3]]{{.*}})
func.func @product_of_each_row(%x_gm: memref<4x16xf32>, %y_gm: memref<4xf32>) {
  %x = tile.alloc : !f32_4x16
  %y = tile.alloc : !f32_4
  tile.load %x_gm[0, 0], %x : memref<4x16xf32>, !f32_4x16
  tile.reduce_prod ins(%x : !f32_4x16) outs(%y : !f32_4) {axis = 1}
  tile.store %y, %y_gm[0] : !f32_4, memref<4xf32>
  return
}
