// NOTE: The checks are written by scripts/update_checks.py --filter='_flag|tile\.(load|store)|pto\.t(load|store)|scf\.(if|for)' --scrub=' ins\(.*| = %.*'
// Kinds of silent fault that users of other Ascend compilers have reported, through the whole route.
// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s
// RUN: tilec check %s
// RUN: tilec check --arch=a5 %s
// RUN: sed 's/27x101/?x101/g' %s | tilec check --entry=an_odd_width_and_a_last_block_that_is_cut_short \
// RUN:   --arg=rand:27x101 --arg=zeros:27x101

!tile = !tile.buf<8x256xf32, ub>
!sums = !tile.buf<8xf32, ub>
!arena = !tile.buf<2048xf32, ub>
!wide = !tile.buf<2x16xf32, ub>
!part = !tile.buf<2x13xf32, ub>
!mask = !tile.buf<2x2xui8, ub>
!column = !tile.buf<8x1xf32, ub>
!odd = !tile.buf<8x101xf32, ub>

// CHECK-LABEL: func.func @a_wider_select_finds_the_spare_bits_of_a_mask_clear(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]
// CHECK:         pto.set_flag[<PIPE_S>, <PIPE_V>, <EVENT_ID1>]
// CHECK:         pto.wait_flag[<PIPE_S>, <PIPE_V>, <EVENT_ID1>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
func.func @a_wider_select_finds_the_spare_bits_of_a_mask_clear(%x: memref<32x256xf32>, %y: memref<2x16xf32>) {
  %low = arith.constant -9.0 : f32
  %a = tile.alloc : !wide
  %mask = tile.alloc : !mask
  %part = tile.slice %a[0, 0] : !wide -> !part
  tile.load %x[0, 0], %a : memref<32x256xf32>, !wide
  tile.compare ins(%part, %low : !part, f32) outs(%mask : !mask) {predicate = "gt"}
  tile.select ins(%mask, %a, %low : !mask, !wide, f32) outs(%a : !wide)
  tile.store %a, %y[0, 0] : !wide, memref<2x16xf32>
  return
}

// CHECK-LABEL: func.func @hidden_workspace_beside_pinned_buffers(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
func.func @hidden_workspace_beside_pinned_buffers(%x: memref<32x256xf32>, %copy: memref<8x256xf32>, %y: memref<8xf32>) {
  %first = tile.alloc {addr = 0} : !tile
  %s = tile.alloc {addr = 8192} : !sums
  %second = tile.alloc {addr = 8224} : !tile
  tile.load %x[0, 0], %first : memref<32x256xf32>, !tile
  tile.load %x[8, 0], %second : memref<32x256xf32>, !tile
  tile.reduce_max ins(%second : !tile) outs(%s : !sums)
  tile.reduce_sum ins(%second : !tile) outs(%s : !sums) {clear = false}
  tile.store %first, %copy[0, 0] : !tile, memref<8x256xf32>
  tile.store %s, %y[0] : !sums, memref<8xf32>
  return
}

// %previous is written last in the body and read first, so the workspace must not take its bytes.
// CHECK-LABEL: func.func @a_buffer_that_is_live_round_a_loop(
// CHECK:         pto.set_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    scf.for %[[I:[^ ,:)]+]]{{.*}}
// CHECK:           pto.wait_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK:           pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK:           pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:      pto.tload{{.*}}
// CHECK-NEXT:      pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:           pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:           pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:      pto.tstore{{.*}}
// CHECK-NEXT:      pto.set_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
func.func @a_buffer_that_is_live_round_a_loop(%x: memref<32x256xf32>, %y: memref<32xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1.0 : f32
  %previous = tile.alloc : !tile
  tile.fill ins(%one : f32) outs(%previous : !tile)
  scf.for %i = %c0 to %c32 step %c8 {
    %rows = tile.alloc : !tile
    %s = tile.alloc : !sums
    tile.reduce_max ins(%previous : !tile) outs(%s : !sums)
    tile.load %x[%i, 0], %previous : memref<32x256xf32>, !tile
    tile.neg ins(%previous : !tile) outs(%rows : !tile)
    tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) {clear = false}
    tile.store %s, %y[%i] : !sums, memref<32xf32>
  }
  return
}

// CHECK-LABEL: func.func @a_dma_into_an_arena_that_a_call_still_uses(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
// CHECK-NEXT:    pto.tstore{{.*}}
func.func @a_dma_into_an_arena_that_a_call_still_uses(%flat: memref<2048xf32>, %x: memref<32x256xf32>, %copy: memref<2048xf32>, %y: memref<8xf32>) {
  %rows = tile.alloc : !tile
  %s = tile.alloc : !sums
  %arena = tile.alloc : !arena
  tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
  tile.load %y[0], %s : memref<8xf32>, !sums
  tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) tmp(%arena : !arena) {clear = false}
  tile.load %flat[0], %arena : memref<2048xf32>, !arena
  tile.store %arena, %copy[0] : !arena, memref<2048xf32>
  tile.store %s, %y[0] : !sums, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @a_workspace_over_bytes_that_a_store_still_reads(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
func.func @a_workspace_over_bytes_that_a_store_still_reads(%x: memref<32x256xf32>, %threes: memref<2048xf32>, %y: memref<8xf32>) {
  %three = arith.constant 3.0 : f32
  %rows = tile.alloc : !tile
  %s = tile.alloc : !sums
  %arena = tile.alloc : !arena
  tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
  tile.load %y[0], %s : memref<8xf32>, !sums
  tile.fill ins(%three : f32) outs(%arena : !arena)
  tile.store %arena, %threes[0] : !arena, memref<2048xf32>
  tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) tmp(%arena : !arena) {clear = false}
  tile.store %s, %y[0] : !sums, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @a_dependency_across_a_branch(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:    pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    scf.if %[[RELOADS:[^ ,:)]+]] {
// CHECK:           pto.tload{{.*}}
// CHECK:           pto.tstore{{.*}}
// CHECK:         pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
func.func @a_dependency_across_a_branch(%x: memref<32x256xf32>, %y: memref<8xf32>, %reloads: i1) {
  %rows = tile.alloc : !tile
  %s = tile.alloc : !sums
  tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
  tile.reduce_min ins(%rows : !tile) outs(%s : !sums)
  scf.if %reloads {
    tile.load %x[8, 0], %rows : memref<32x256xf32>, !tile
  } else {
    tile.store %s, %y[0] : !sums, memref<8xf32>
  }
  tile.reduce_sum ins(%rows : !tile) outs(%s : !sums) {clear = false}
  tile.store %s, %y[0] : !sums, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @storing_a_one_column_result(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
// CHECK:         pto.tstore{{.*}}
func.func @storing_a_one_column_result(%x: memref<32x256xf32>, %y: memref<8x1xf32>, %table: memref<8x5xf32>) {
  %rows = tile.alloc : !tile
  %s = tile.alloc : !sums
  %c = tile.alloc : !column
  tile.load %x[0, 0], %rows : memref<32x256xf32>, !tile
  tile.reduce_max ins(%rows : !tile) outs(%s : !sums)
  tile.broadcast ins(%s : !sums) outs(%c : !column) {axis = 1}
  tile.store %c, %y[0, 0] : !column, memref<8x1xf32>
  tile.store %c, %table[0, 3] : !column, memref<8x5xf32>
  return
}

// CHECK-LABEL: func.func @an_odd_width_and_a_last_block_that_is_cut_short(
// CHECK:         pto.tload{{.*}}
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK:         pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK:         pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.tstore{{.*}}
func.func @an_odd_width_and_a_last_block_that_is_cut_short(%x: memref<27x101xf32>, %y: memref<27x101xf32>) attributes {tile.blocks = 4} {
  %c8 = arith.constant 8 : index
  %block = tile.block_idx : index
  %row = arith.muli %block, %c8 : index
  %rows = tile.alloc : !odd
  %spread = tile.alloc : !odd
  %s = tile.alloc : !sums
  tile.load %x[%row, 0], %rows : memref<27x101xf32>, !odd
  tile.reduce_max ins(%rows : !odd) outs(%s : !sums)
  tile.broadcast ins(%s : !sums) outs(%spread : !odd) {axis = 1}
  tile.sub ins(%rows, %spread : !odd, !odd) outs(%rows : !odd)
  tile.store %rows, %y[%row, 0] : !odd, memref<27x101xf32>
  return
}
