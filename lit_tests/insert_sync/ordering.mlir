// RUN: tilec-opt --pass=insert-sync --pass=insert-sync %s | filecheck %s
// RUN: tilec-opt --pass=insert-sync --arch=a5 %s | filecheck %s --check-prefix=A5

!row = !tile.buf<64xf32, ub>
!data = memref<4096xf32>

// A5-NOT: pto.barrier <PIPE_V>

// CHECK-LABEL: func.func @chain(
// CHECK:         tile.load
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    tile.exp
// CHECK-NEXT:    pto.barrier <PIPE_V>
// CHECK-NEXT:    tile.abs
// CHECK-NEXT:    pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:    tile.store
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    return
func.func @chain(%x: !data) {
  %a = tile.alloc : !row
  tile.load %x[0], %a : !data, !row
  tile.exp ins(%a : !row) outs(%a : !row)
  tile.abs ins(%a : !row) outs(%a : !row)
  // It also follows the load of the same bytes, but the two flags already imply that.
  tile.store %a, %x[0] : !row, !data
  return
}

// CHECK-LABEL: func.func @set_early_and_waited_for_late(
// CHECK:         tile.load %x[0]
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    tile.load %x[64]
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK-NEXT:    tile.exp
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID1>]
// CHECK-NEXT:    tile.exp
func.func @set_early_and_waited_for_late(%x: !data) {
  %a = tile.alloc : !row
  %b = tile.alloc : !row
  tile.load %x[0], %a : !data, !row
  tile.load %x[64], %b : !data, !row
  tile.exp ins(%a : !row) outs(%a : !row)
  tile.exp ins(%b : !row) outs(%b : !row)
  return
}

// CHECK-LABEL: func.func @addresses_count_and_names_do_not(
// CHECK:         tile.load
// CHECK-NEXT:    pto.set_flag
// CHECK-NEXT:    tile.fill ins(%s : f32) outs(%beside
// CHECK-NEXT:    pto.wait_flag
// CHECK-NEXT:    tile.exp
func.func @addresses_count_and_names_do_not(%x: !data, %s: f32) {
  %a = tile.alloc {addr = 0} : !row
  %beside = tile.alloc {addr = 256} : !row
  %alias = tile.alloc {addr = 0} : !tile.buf<8xf32, ub>
  tile.load %x[0], %a : !data, !row
  tile.fill ins(%s : f32) outs(%beside : !row)
  tile.exp ins(%alias : !tile.buf<8xf32, ub>) outs(%alias : !tile.buf<8xf32, ub>)
  return
}

// CHECK-LABEL: func.func @interleaved_rows_are_apart(
// CHECK:         tile.load
// CHECK-NEXT:    tile.fill
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
func.func @interleaved_rows_are_apart(%x: memref<4x32xf32>, %s: f32) {
  %a = tile.alloc : !tile.buf<4x64xf32, ub>
  %left = tile.slice %a[0, 0] : !tile.buf<4x64xf32, ub> -> !tile.buf<4x32xf32, ub>
  %right = tile.slice %a[0, 32] : !tile.buf<4x64xf32, ub> -> !tile.buf<4x32xf32, ub>
  tile.load %x[0, 0], %left : memref<4x32xf32>, !tile.buf<4x32xf32, ub>
  tile.fill ins(%s : f32) outs(%right : !tile.buf<4x32xf32, ub>)
  return
}

// CHECK-LABEL: func.func @primed_round_a_loop(
// CHECK:         pto.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      pto.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:      tile.load
// CHECK-NEXT:      pto.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:      pto.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
// CHECK-NEXT:      tile.store
// CHECK-NEXT:      pto.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK-NEXT:    }
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
func.func @primed_round_a_loop(%x: !data, %y: !data, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %a = tile.alloc : !row
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !data, !row
    tile.store %a, %y[%i] : !row, !data
  }
  return
}

// CHECK-LABEL: func.func @stores_that_never_meet(
// CHECK:         scf.for
// CHECK-NOT:     pto.barrier <PIPE_MTE3>
// CHECK-LABEL: func.func @stores_that_meet_in_the_next_iteration(
// CHECK:         scf.for
// CHECK-NEXT:      pto.barrier <PIPE_MTE3>
// CHECK-NEXT:      tile.store
func.func @stores_that_never_meet(%y: !data, %n: index, %base: index) {
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %a = tile.alloc : !row
  scf.for %i = %base to %n step %c128 {
    %next = arith.addi %i, %c64 : index
    tile.store %a, %y[%i] : !row, !data
    tile.store %a, %y[%next] : !row, !data
  }
  return
}
func.func @stores_that_meet_in_the_next_iteration(%y: !data, %n: index, %base: index) {
  %c63 = arith.constant 63 : index
  %a = tile.alloc : !row
  scf.for %i = %base to %n step %c63 {
    tile.store %a, %y[%i] : !row, !data
  }
  return
}

// CHECK-LABEL: func.func @across_a_branch(
// CHECK:         scf.if
// CHECK-NEXT:      tile.load
// CHECK-NEXT:    }
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT:    tile.exp
func.func @across_a_branch(%x: !data, %p: i1) {
  %a = tile.alloc : !row
  scf.if %p {
    tile.load %x[0], %a : !data, !row
  }
  tile.exp ins(%a : !row) outs(%a : !row)
  return
}

// The flag inside the loop orders %b whenever %b is loaded, but orders %a only if the loop runs.
// CHECK-LABEL: func.func @a_loop_may_not_run(
// CHECK:         tile.load %x[0]
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:         pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:         tile.neg
// CHECK:         tile.abs
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT:    tile.exp
func.func @a_loop_may_not_run(%x: !data, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tile.alloc : !row
  %b = tile.alloc : !row
  tile.load %x[0], %a : !data, !row
  scf.for %i = %c0 to %n step %c1 {
    tile.load %x[64], %b : !data, !row
    tile.neg ins(%b : !row) outs(%b : !row)
  }
  tile.abs ins(%b : !row) outs(%b : !row)
  tile.exp ins(%a : !row) outs(%a : !row)
  return
}

// CHECK-LABEL: func.func @written_sync_is_kept_and_completed(
// CHECK:         tile.load
// CHECK-NEXT:    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
// CHECK-NEXT:    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
// CHECK-NEXT:    tile.exp
// CHECK-NEXT:    pto.set_flag[<PIPE_V>, <PIPE_MTE3>
func.func @written_sync_is_kept_and_completed(%x: !data) {
  %a = tile.alloc : !row
  tile.load %x[0], %a : !data, !row
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
  tile.exp ins(%a : !row) outs(%a : !row)
  tile.store %a, %x[0] : !row, !data
  return
}

// The libraries use id 0 to and from the scalar pipe.
// CHECK-LABEL: func.func @a_selected_address(
// CHECK:         pto.texpands
// CHECK-NEXT:    pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]
// CHECK-NEXT:    pto.tgetval ins(%between
// CHECK-NEXT:    pto.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]
// CHECK-NEXT:    pto.tgetval ins(%second
!tile = !pto.tile_buf<vec, 1x8xf32>
func.func @a_selected_address(%p: i1, %s: f32, %i: index) {
  %c0 = arith.constant 0 : i64
  %c32 = arith.constant 32 : i64
  %c64 = arith.constant 64 : i64
  %address = arith.select %p, %c0, %c64 : i64
  %either = pto.alloc_tile addr = %address : !tile
  %between = pto.alloc_tile addr = %c32 : !tile
  %second = pto.alloc_tile addr = %c64 : !tile
  pto.texpands ins(%s : f32) outs(%either : !tile)
  %u = pto.tgetval ins(%between, %i : !tile, index) outs : f32
  %v = pto.tgetval ins(%second, %i : !tile, index) outs : f32
  return
}

// Both calls overwrite the top of UB, though their operands are apart.
// CHECK-LABEL: func.func @library_scratch(
// CHECK:         pto.trowexpandmul
// CHECK-NEXT:    pto.barrier <PIPE_V>
// CHECK-NEXT:    pto.trowexpandmul
!matrix = !pto.tile_buf<vec, 8x8xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
func.func @library_scratch() {
  %a = pto.alloc_tile : !matrix
  %b = pto.alloc_tile : !matrix
  %v = pto.alloc_tile : !column
  pto.trowexpandmul ins(%a, %v : !matrix, !column) outs(%a : !matrix)
  pto.trowexpandmul ins(%b, %v : !matrix, !column) outs(%b : !matrix)
  return
}

// CHECK-LABEL: func.func @unknown_effects(
// CHECK:         tile.load
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    call @elsewhere
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    tile.store
func.func @unknown_effects(%x: !data) {
  %a = tile.alloc : !row
  tile.load %x[0], %a : !data, !row
  func.call @elsewhere(%a) : (!row) -> ()
  tile.store %a, %x[0] : !row, !data
  return
}
func.func private @elsewhere(!row)
