// NOTE: The checks are written by scripts/update_checks.py --filter-out='alloc_tile|return' --scrub=' : .*'
// RUN: tilec-opt --pass=tile-to-pto %s | filecheck %s

// pto-isa keeps the bytes from row to row in 32 bits.
// CHECK-LABEL: func.func @rows_4_gib_apart_move_one_at_a_time(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C8:.+]] = arith.constant 8{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[C1073741824:.+]] = arith.constant 1073741824{{.*}}
// CHECK-NEXT:    %[[C64:.+]] = arith.constant 64{{.*}}
// CHECK:         scf.for %[[ROW:[^ ,:)]+]] = %[[C0]] to %[[C8]] step %[[C1]] {
// CHECK-NEXT:      %[[ROW_START:.+]] = arith.muli %[[ROW]], %[[C1073741824]]{{.*}}
// CHECK-NEXT:      %[[A_0:.+]] = pto.subview %[[A:[^ ,:)]+]][%[[ROW]], %[[C0]]] sizes [1, 64]{{.*}}
// CHECK-NEXT:      %[[X_0:.+]] = pto.addptr %[[X]], %[[ROW_START]]{{.*}}
// CHECK-NEXT:      %[[X_VIEW:.+]] = pto.make_tensor_view %[[X_0]], shape = [%[[C1]], %[[C1073741824]]], strides = [%[[C64]], %[[C1]]]{{.*}}
// CHECK-NEXT:      %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C64]]], sizes = [%[[C1]], %[[C64]]]{{.*}}
// CHECK-NEXT:      pto.tload ins(%[[X_WINDOW]]{{.*}}
// CHECK-NEXT:    }
// CHECK:       }
func.func @rows_4_gib_apart_move_one_at_a_time(%x: memref<8x1073741824xf32>) {
  %a = tile.alloc : !tile.buf<8x64xf32, ub>
  tile.load %x[0, 64], %a : memref<8x1073741824xf32>, !tile.buf<8x64xf32, ub>
  return
}

// CHECK-LABEL: func.func @rows_just_under_4_gib_apart_move_together(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C8:.+]] = arith.constant 8{{.*}}
// CHECK-NEXT:    %[[C1073741823:.+]] = arith.constant 1073741823{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C64:.+]] = arith.constant 64{{.*}}
// CHECK:         %[[X_VIEW:.+]] = pto.make_tensor_view %[[X]], shape = [%[[C8]], %[[C1073741823]]], strides = [%[[C1073741823]], %[[C1]]]{{.*}}
// CHECK-NEXT:    %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C64]]], sizes = [%[[C8]], %[[C64]]]{{.*}}
// CHECK-NEXT:    pto.tload ins(%[[X_WINDOW]]{{.*}}
// CHECK:       }
func.func @rows_just_under_4_gib_apart_move_together(%x: memref<8x1073741823xf32>) {
  %a = tile.alloc : !tile.buf<8x64xf32, ub>
  tile.load %x[0, 64], %a : memref<8x1073741823xf32>, !tile.buf<8x64xf32, ub>
  return
}

// It keeps the stride, in elements, in an int.
// CHECK-LABEL: func.func @rows_of_bytes_2_gib_apart_move_one_at_a_time(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<i8>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C8:.+]] = arith.constant 8{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[C2147483648:.+]] = arith.constant 2147483648{{.*}}
// CHECK-NEXT:    %[[C64:.+]] = arith.constant 64{{.*}}
// CHECK:         scf.for %[[ROW:[^ ,:)]+]] = %[[C0]] to %[[C8]] step %[[C1]] {
// CHECK-NEXT:      %[[ROW_START:.+]] = arith.muli %[[ROW]], %[[C2147483648]]{{.*}}
// CHECK-NEXT:      %[[A_0:.+]] = pto.subview %[[A:[^ ,:)]+]][%[[ROW]], %[[C0]]] sizes [1, 64]{{.*}}
// CHECK-NEXT:      %[[X_0:.+]] = pto.addptr %[[X]], %[[ROW_START]]{{.*}}
// CHECK-NEXT:      %[[X_VIEW:.+]] = pto.make_tensor_view %[[X_0]], shape = [%[[C1]], %[[C2147483648]]], strides = [%[[C64]], %[[C1]]]{{.*}}
// CHECK-NEXT:      %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C1]], %[[C64]]]{{.*}}
// CHECK-NEXT:      pto.tstore ins(%[[A_0]]{{.*}}
// CHECK-NEXT:    }
// CHECK:       }
func.func @rows_of_bytes_2_gib_apart_move_one_at_a_time(%x: memref<8x2147483648xi8>) {
  %a = tile.alloc : !tile.buf<8x64xi8, ub>
  tile.store %a, %x[0, 0] : !tile.buf<8x64xi8, ub>, memref<8x2147483648xi8>
  return
}

// CHECK-LABEL: func.func @a_dynamic_stride_is_tested(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>, %[[X_DIM1:[^ ,:)]+]]: index {tile.extent_of = [0, 1]}) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C64:.+]] = arith.constant 64{{.*}}
// CHECK-NEXT:    %[[C1073741824:.+]] = arith.constant 1073741824{{.*}}
// CHECK-NEXT:    %[[C8:.+]] = arith.constant 8{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK:         %[[X_HAS1:.+]] = arith.cmpi slt, %[[C0]], %[[X_DIM1]]{{.*}}
// CHECK-NEXT:    %[[X_COLS:.+]] = arith.minsi %[[X_DIM1]], %[[C64]]{{.*}}
// CHECK-NEXT:    scf.if %[[X_HAS1]] {
// CHECK-NEXT:      %[[ROWS_ARE_NEAR:.+]] = arith.cmpi slt, %[[X_DIM1]], %[[C1073741824]]{{.*}}
// CHECK-NEXT:      scf.if %[[ROWS_ARE_NEAR]] {
// CHECK-NEXT:        %[[A_0:.+]] = pto.subview %[[A:[^ ,:)]+]][%[[C0]], %[[C0]]] sizes [8, 64] valid [%[[C8]], %[[X_COLS]]]{{.*}}
// CHECK-NEXT:        %[[X_VIEW:.+]] = pto.make_tensor_view %[[X]], shape = [%[[C8]], %[[X_DIM1]]], strides = [%[[X_DIM1]], %[[C1]]]{{.*}}
// CHECK-NEXT:        %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C8]], %[[X_COLS]]]{{.*}}
// CHECK-NEXT:        pto.tstore ins(%[[A_0]]{{.*}}
// CHECK-NEXT:      } else {
// CHECK-NEXT:        scf.for %[[ROW:[^ ,:)]+]] = %[[C0]] to %[[C8]] step %[[C1]] {
// CHECK-NEXT:          %[[ROW_START:.+]] = arith.muli %[[ROW]], %[[X_DIM1]]{{.*}}
// CHECK-NEXT:          %[[A_1:.+]] = pto.subview %[[A]][%[[ROW]], %[[C0]]] sizes [1, 64] valid [%[[C1]], %[[X_COLS]]]{{.*}}
// CHECK-NEXT:          %[[X_0:.+]] = pto.addptr %[[X]], %[[ROW_START]]{{.*}}
// CHECK-NEXT:          %[[X_VIEW:.+]] = pto.make_tensor_view %[[X_0]], shape = [%[[C1]], %[[X_DIM1]]], strides = [%[[X_COLS]], %[[C1]]]{{.*}}
// CHECK-NEXT:          %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C1]], %[[X_COLS]]]{{.*}}
// CHECK-NEXT:          pto.tstore ins(%[[A_1]]{{.*}}
// CHECK-NEXT:        }
// CHECK-NEXT:      }
// CHECK-NEXT:    }
// CHECK:       }
func.func @a_dynamic_stride_is_tested(%x: memref<8x?xf32>) {
  %a = tile.alloc : !tile.buf<8x64xf32, ub>
  tile.atomic_add %a, %x[0, 0] : !tile.buf<8x64xf32, ub>, memref<8x?xf32>
  return
}

// CHECK-LABEL: func.func @a_stride_that_a_branch_bounds_is_not_tested(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>, %[[COLS:[^ ,:)]+]]: index {tile.extent_of = [0, 1]}) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[MOST:.+]] = arith.constant 64{{.*}}
// CHECK-NEXT:    %[[C8:.+]] = arith.constant 8{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[FITS:.+]] = arith.cmpi sle, %[[COLS]], %[[MOST]]{{.*}}
// CHECK:         scf.if %[[FITS]] {
// CHECK-NEXT:      %[[X_HAS1:.+]] = arith.cmpi slt, %[[C0]], %[[COLS]]{{.*}}
// CHECK-NEXT:      %[[X_COLS:.+]] = arith.minsi %[[COLS]], %[[MOST]]{{.*}}
// CHECK-NEXT:      scf.if %[[X_HAS1]] {
// CHECK-NEXT:        %[[A_0:.+]] = pto.subview %[[A:[^ ,:)]+]][%[[C0]], %[[C0]]] sizes [8, 64] valid [%[[C8]], %[[X_COLS]]]{{.*}}
// CHECK-NEXT:        %[[X_VIEW:.+]] = pto.make_tensor_view %[[X]], shape = [%[[C8]], %[[COLS]]], strides = [%[[COLS]], %[[C1]]]{{.*}}
// CHECK-NEXT:        %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C8]], %[[X_COLS]]]{{.*}}
// CHECK-NEXT:        pto.tload ins(%[[X_WINDOW]]{{.*}}
// CHECK-NEXT:      }
// CHECK-NEXT:    }
// CHECK:       }
func.func @a_stride_that_a_branch_bounds_is_not_tested(%x: memref<8x?xf32>, %cols: index {tile.extent_of = [0, 1]}) {
  %most = arith.constant 64 : index
  %fits = arith.cmpi sle, %cols, %most : index
  %a = tile.alloc : !tile.buf<8x64xf32, ub>
  scf.if %fits {
    tile.load %x[0, 0], %a : memref<8x?xf32>, !tile.buf<8x64xf32, ub>
  }
  return
}

// CHECK-LABEL: func.func @padding_takes_510_rows_at_a_time(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C600:.+]] = arith.constant 600{{.*}}
// CHECK-NEXT:    %[[C5:.+]] = arith.constant 5{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C510:.+]] = arith.constant 510{{.*}}
// CHECK-NEXT:    %[[C90:.+]] = arith.constant 90{{.*}}
// CHECK:         %[[A_0:.+]] = tile.view %[[A:[^ ,:)]+]] {offset = 0}{{.*}}
// CHECK-NEXT:    %[[X_VIEW:.+]] = pto.make_tensor_view %[[X]], shape = [%[[C600]], %[[C5]]], strides = [%[[C5]], %[[C1]]]{{.*}}
// CHECK-NEXT:    %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C510]], %[[C5]]]{{.*}}
// CHECK-NEXT:    pto.tload ins(%[[X_WINDOW]]{{.*}}
// CHECK-NEXT:    %[[A_1:.+]] = tile.view %[[A]] {offset = 0}{{.*}}
// CHECK-NEXT:    %[[A_2:.+]] = tile.view %[[A]] {offset = 0}{{.*}}
// CHECK-NEXT:    pto.tfillpad ins(%[[A_1]]{{.*}}
// CHECK-NEXT:    %[[A_3:.+]] = tile.view %[[A]] {offset = 16320}{{.*}}
// CHECK-NEXT:    %[[X_WINDOW_0:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C510]], %[[C0]]], sizes = [%[[C90]], %[[C5]]]{{.*}}
// CHECK-NEXT:    pto.tload ins(%[[X_WINDOW_0]]{{.*}}
// CHECK-NEXT:    %[[A_4:.+]] = tile.view %[[A]] {offset = 16320}{{.*}}
// CHECK-NEXT:    %[[A_5:.+]] = tile.view %[[A]] {offset = 16320}{{.*}}
// CHECK-NEXT:    pto.tfillpad ins(%[[A_4]]{{.*}}
// CHECK:       }
func.func @padding_takes_510_rows_at_a_time(%x: memref<600x5xf32>) {
  %a = tile.alloc : !tile.buf<600x8xf32, ub>
  tile.load %x[0, 0], %a {pad = 0.0 : f32} : memref<600x5xf32>, !tile.buf<600x8xf32, ub>
  return
}

// CHECK-LABEL: func.func @another_pad_value_is_added_afterwards(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C2:.+]] = arith.constant 2{{.*}}
// CHECK-NEXT:    %[[C5:.+]] = arith.constant 5{{.*}}
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C1065353216_I32:.+]] = arith.constant 1065353216{{.*}}
// CHECK-NEXT:    %[[C_1065353216_I32:.+]] = arith.constant -1065353216{{.*}}
// CHECK:         %[[A_0:.+]] = tile.view %[[A:[^ ,:)]+]] {offset = 0}{{.*}}
// CHECK-NEXT:    %[[X_VIEW:.+]] = pto.make_tensor_view %[[X]], shape = [%[[C2]], %[[C5]]], strides = [%[[C5]], %[[C1]]]{{.*}}
// CHECK-NEXT:    %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C2]], %[[C5]]]{{.*}}
// CHECK-NEXT:    pto.tload ins(%[[X_WINDOW]]{{.*}}
// CHECK-NEXT:    %[[A_1:.+]] = tile.view %[[A]] {offset = 0}{{.*}}
// CHECK-NEXT:    %[[A_2:.+]] = tile.view %[[A]] {offset = 0}{{.*}}
// CHECK-NEXT:    pto.tfillpad ins(%[[A_1]]{{.*}}
// CHECK-NEXT:    %[[A_3:.+]] = tile.view %[[A]] {offset = 0}{{.*}}
// CHECK-NEXT:    pto.tadds ins(%[[A_3]], %[[C1065353216_I32]]{{.*}}
// CHECK-NEXT:    pto.tadds ins(%[[A_1]], %[[C_1065353216_I32]]{{.*}}
// CHECK:       }
func.func @another_pad_value_is_added_afterwards(%x: memref<2x5xf32>) {
  %a = tile.alloc : !tile.buf<2x8xf32, ub>
  tile.load %x[0, 0], %a {pad = 1.0 : f32} : memref<2x5xf32>, !tile.buf<2x8xf32, ub>
  return
}

// CHECK-LABEL: func.func @a_slice_that_ends_inside_a_block_is_loaded_through_a_buffer(
// CHECK-SAME:      %[[X:.+]]: !pto.ptr<f32>) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[C5:.+]] = arith.constant 5{{.*}}
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C0_I32:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[X_VIEW:.+]] = pto.make_tensor_view %[[X]], shape = [%[[C1]], %[[C5]]], strides = [%[[C5]], %[[C1]]]{{.*}}
// CHECK-NEXT:    %[[X_WINDOW:.+]] = pto.partition_view %[[X_VIEW]], offsets = [%[[C0]], %[[C0]]], sizes = [%[[C1]], %[[C5]]]{{.*}}
// CHECK-NEXT:    pto.tload ins(%[[X_WINDOW]]{{.*}}
// CHECK-NEXT:    %[[STAGED_0:.+]] = tile.view %[[STAGED:[^ ,:)]+]] {offset = 0}{{.*}}
// CHECK-NEXT:    %[[PART:.+]] = tile.view %[[A:[^ ,:)]+]] {offset = 0}{{.*}}
// CHECK-NEXT:    pto.tadds ins(%[[STAGED_0]], %[[C0_I32]]{{.*}}
// CHECK:       }
func.func @a_slice_that_ends_inside_a_block_is_loaded_through_a_buffer(%x: memref<5xf32>) {
  %a = tile.alloc : !tile.buf<16xf32, ub>
  %part = tile.slice %a[0] : !tile.buf<16xf32, ub> -> !tile.buf<5xf32, ub>
  tile.load %x[0], %part : memref<5xf32>, !tile.buf<5xf32, ub>
  return
}
