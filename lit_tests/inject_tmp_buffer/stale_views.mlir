// NOTE: The checks are written by scripts/update_checks.py --no-types
// RUN: tilec-opt --pass=inject-tmp-buffer %s | filecheck %s
// RUN: tilec check --target=pto %s

// Views that were made for another target or arch, or by an earlier release, are made again.

!row = !tile.buf<64xf32, ub>
!bytes = !tile.buf<256xui8, ub>

// CHECK-LABEL: func.func @on_an_arena(
// CHECK-SAME:      ) {
// CHECK-NEXT:    %[[X:.+]] = tile.alloc : !tile.buf<64xf32, ub>
// CHECK-NEXT:    %[[ARENA:.+]] = tile.alloc : !tile.buf<64xf32, ub>
// CHECK-NEXT:    %[[DIVISOR:.+]] = tile.view %[[ARENA]] {offset = 0, tile.workspace} : !tile.buf<64xf32, ub> -> !tile.buf<64xf32, ub>
// CHECK-NEXT:    tile.sigmoid ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}}) tmp(%[[DIVISOR]]{{.*}})
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @on_an_arena() {
  %x = tile.alloc : !row
  %arena = tile.alloc : !row
  %tmp = tile.view %arena {tile.workspace} : !row -> !bytes
  tile.sigmoid ins(%x : !row) outs(%x : !row) tmp(%tmp : !bytes)
  return
}

// CHECK-LABEL: func.func @on_a_hidden_buffer_that_is_too_small(
// CHECK-SAME:      ) {
// CHECK-NEXT:    %[[WORKSPACE:.+]] = tile.alloc {tile.workspace} : !tile.buf<768xui8, ub>
// CHECK-NEXT:    %[[X:.+]] = tile.alloc : !tile.buf<64xf32, ub>
// CHECK-NEXT:    %[[TURNS:.+]] = tile.view %[[WORKSPACE]] {offset = 0, tile.workspace} : !tile.buf<768xui8, ub> -> !tile.buf<64xf32, ub>
// CHECK-NEXT:    %[[ANGLE:.+]] = tile.view %[[WORKSPACE]] {offset = 256, tile.workspace} : !tile.buf<768xui8, ub> -> !tile.buf<64xf32, ub>
// CHECK-NEXT:    %[[TERM:.+]] = tile.view %[[WORKSPACE]] {offset = 512, tile.workspace} : !tile.buf<768xui8, ub> -> !tile.buf<64xf32, ub>
// CHECK-NEXT:    tile.sin ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}}) tmp(%[[TURNS]], %[[ANGLE]], %[[TERM]]{{.*}})
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @on_a_hidden_buffer_that_is_too_small() {
  %old = tile.alloc {tile.workspace} : !bytes
  %x = tile.alloc : !row
  %tmp = tile.view %old {tile.workspace} : !bytes -> !bytes
  tile.sin ins(%x : !row) outs(%x : !row) tmp(%tmp : !bytes)
  return
}
