// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t|scf\.for' --filter-out='pto\.t(load|store)|= (pto\.(alloc|make|part|subv)|tile\.view)' --no-types
// RUN: tilec-opt --arch=a2a3 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A2A3
// RUN: tilec-opt --arch=a5 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A5
// RUN: tilec check --target=pto --arch=a2a3 %s
// RUN: tilec check --target=pto --arch=a5 %s

// Reductions and broadcasts.

// A2A3-LABEL: func.func @sum_of_rows(
// A2A3:         pto.trowsum ins(%[[X:[^ ,:)]+]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
// A5-LABEL: func.func @sum_of_rows(
// A5:         pto.trowsum ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
func.func @sum_of_rows(%x_gm: memref<8x128xf32>, %y_gm: memref<8xf32>) {
  %x = tile.alloc : !tile.buf<8x128xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<8x128xf32>, !tile.buf<8x128xf32, ub>
  %y = tile.alloc : !tile.buf<8xf32, ub>
  tile.reduce_sum ins(%x : !tile.buf<8x128xf32, ub>) outs(%y : !tile.buf<8xf32, ub>)
  tile.store %y, %y_gm[0] : !tile.buf<8xf32, ub>, memref<8xf32>
  return
}

// BOTH-LABEL: func.func @maximum_of_columns_joins_the_result(
// BOTH:         pto.tcolmax ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[OUTPUT:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tmax ins(%[[Y:[^ ,:)]+]], %[[OUTPUT]]{{.*}}) outs(%[[Y]]{{.*}})
func.func @maximum_of_columns_joins_the_result(%x_gm: memref<2x64xf32>, %y_gm: memref<64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<64xf32, ub>
  tile.load %y_gm[0], %y : memref<64xf32>, !tile.buf<64xf32, ub>
  tile.reduce_max ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<64xf32, ub>) {axis = 0, clear = false}
  tile.store %y, %y_gm[0] : !tile.buf<64xf32, ub>, memref<64xf32>
  return
}

// BOTH-LABEL: func.func @integer_columns_are_combined_row_by_row(
// BOTH:         pto.tmov ins(%[[X_0:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
// BOTH:         pto.tmin ins(%[[Y]], %[[X_1:[^ ,:)]+]]{{.*}}) outs(%[[Y]]{{.*}})
func.func @integer_columns_are_combined_row_by_row(%x_gm: memref<2x64xi32>, %y_gm: memref<64xi32>) {
  %x = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %y = tile.alloc : !tile.buf<64xi32, ub>
  tile.reduce_min ins(%x : !tile.buf<2x64xi32, ub>) outs(%y : !tile.buf<64xi32, ub>) {axis = 0}
  tile.store %y, %y_gm[0] : !tile.buf<64xi32, ub>, memref<64xi32>
  return
}

// BOTH-LABEL: func.func @broadcast_of_a_column(
// BOTH:         pto.trowexpand ins(%[[X_0:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @broadcast_of_a_column(%x_gm: memref<2xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2xf32, ub>
  tile.load %x_gm[0], %x : memref<2xf32>, !tile.buf<2xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.broadcast ins(%x : !tile.buf<2xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>) {axis = 1}
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @broadcast_of_a_row(
// BOTH:         pto.tcolexpand ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @broadcast_of_a_row(%x_gm: memref<64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<64xf32, ub>
  tile.load %x_gm[0], %x : memref<64xf32>, !tile.buf<64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.broadcast ins(%x : !tile.buf<64xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>) {axis = 0}
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @broadcast_of_one_element(
// BOTH:         pto.trowexpand ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
// BOTH:         pto.tcolexpand ins(%[[Y_0]]{{.*}}) outs(%[[Y_1:[^ ,:)]+]]{{.*}})
func.func @broadcast_of_one_element(%x_gm: memref<1xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<1xf32, ub>
  tile.load %x_gm[0], %x : memref<1xf32>, !tile.buf<1xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.broadcast ins(%x : !tile.buf<1xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @a_value_for_each_row(
// BOTH:         pto.trowexpandsub ins(%[[X:[^ ,:)]+]], %[[V_0:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
func.func @a_value_for_each_row(%x_gm: memref<2x64xf32>, %v_gm: memref<2xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %v = tile.alloc : !tile.buf<2xf32, ub>
  tile.load %v_gm[0], %v : memref<2xf32>, !tile.buf<2xf32, ub>
  tile.broadcast_sub ins(%x, %v : !tile.buf<2x64xf32, ub>, !tile.buf<2xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>) {axis = 1}
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// A2A3-LABEL: func.func @more_rows_than_a_repeat_count_holds(
// A2A3:         pto.tcolexpandadd ins(%[[X_0:[^ ,:)]+]], %[[V:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
// A2A3:         pto.tcolexpandadd ins(%[[X_1:[^ ,:)]+]], %[[V]]{{.*}}) outs(%[[X_1]]{{.*}})
// A5-LABEL: func.func @more_rows_than_a_repeat_count_holds(
// A5:         pto.tcolexpandadd ins(%[[X:[^ ,:)]+]], %[[V:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
func.func @more_rows_than_a_repeat_count_holds(%x_gm: memref<300x8xf32>, %v_gm: memref<8xf32>) {
  %x = tile.alloc : !tile.buf<300x8xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<300x8xf32>, !tile.buf<300x8xf32, ub>
  %v = tile.alloc : !tile.buf<8xf32, ub>
  tile.load %v_gm[0], %v : memref<8xf32>, !tile.buf<8xf32, ub>
  tile.broadcast_add ins(%x, %v : !tile.buf<300x8xf32, ub>, !tile.buf<8xf32, ub>) outs(%x : !tile.buf<300x8xf32, ub>) {axis = 0}
  tile.store %x, %x_gm[0, 0] : !tile.buf<300x8xf32, ub>, memref<300x8xf32>
  return
}

// A2A3-LABEL: func.func @rows_longer_than_a_repeat_stride_holds(
// A2A3:         pto.tmul ins(%[[X_0:[^ ,:)]+]], %[[V:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
// A2A3:         pto.tmul ins(%[[X_1:[^ ,:)]+]], %[[V]]{{.*}}) outs(%[[X_1]]{{.*}})
// A5-LABEL: func.func @rows_longer_than_a_repeat_stride_holds(
// A5:         pto.tcolexpandmul ins(%[[X:[^ ,:)]+]], %[[V:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
func.func @rows_longer_than_a_repeat_stride_holds(%x_gm: memref<2x2048xf32>, %v_gm: memref<2048xf32>) {
  %x = tile.alloc : !tile.buf<2x2048xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x2048xf32>, !tile.buf<2x2048xf32, ub>
  %v = tile.alloc : !tile.buf<2048xf32, ub>
  tile.load %v_gm[0], %v : memref<2048xf32>, !tile.buf<2048xf32, ub>
  tile.broadcast_mul ins(%x, %v : !tile.buf<2x2048xf32, ub>, !tile.buf<2048xf32, ub>) outs(%x : !tile.buf<2x2048xf32, ub>) {axis = 0}
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x2048xf32, ub>, memref<2x2048xf32>
  return
}
