// RUN: tilec-opt --pass=inject-tmp-buffer --pass=inject-tmp-buffer %s | tilec-opt | filecheck %s --check-prefixes=BOTH,PTO
// RUN: tilec-opt --target=ascendc --pass=inject-tmp-buffer %s | filecheck %s --check-prefixes=BOTH,ASC
// RUN: tilec-opt --arch=a5 --pass=inject-tmp-buffer %s | filecheck %s --check-prefix=A5

!tile = !tile.buf<8x256xf32, ub>
!sums = !tile.buf<8xf32, ub>

// BOTH-LABEL: func.func @implicit_calls_share_the_largest_need(
// PTO-NEXT:   %[[HIDDEN:.+]] = tile.alloc {tile.workspace} : !tile.buf<4096xui8, ub>
// PTO-NEXT:   %workspace{{.*}} = tile.alloc :
// PTO:        %[[MAX:.+]] = tile.view %[[HIDDEN]] {offset = 0, tile.workspace} : {{.*}} -> !tile.buf<8x64xf32, ub>
// PTO-NEXT:   tile.reduce_max {{.*}} tmp(%[[MAX]] :
// PTO-NEXT:   %[[SUM:.+]] = tile.view %[[HIDDEN]] {offset = 0, tile.workspace} : {{.*}} -> !tile.buf<8x128xf32, ub>
// PTO-NEXT:   tile.reduce_sum {{.*}} tmp(%[[SUM]] :
// ASC-NEXT:   tile.alloc {tile.workspace} : !tile.buf<4096xui8, ub>
// ASC:        -> !tile.buf<2048xui8, ub>
// ASC-NEXT:   tile.reduce_max
// A5-LABEL:   func.func @implicit_calls_share_the_largest_need(
// A5-NOT:     tile.workspace
// A5:         return
func.func @implicit_calls_share_the_largest_need() {
  %workspace = tile.alloc : !tile
  %s = tile.alloc : !sums
  tile.reduce_max ins(%workspace : !tile) outs(%s : !sums)
  tile.reduce_sum ins(%workspace : !tile) outs(%s : !sums)
  return
}

// BOTH-LABEL: func.func @an_arena_is_split_by_bytes(
// BOTH-NOT:   tile.alloc {tile.workspace}
// BOTH:       %[[MAIN:.+]] = tile.view %arena {offset = 0, tile.workspace}
// BOTH-NEXT:  %[[OUTPUT:.+]] = tile.view %arena {offset = 4096, tile.workspace} : {{.*}} -> !tile.buf<8xf32, ub>
// BOTH-NEXT:  tile.reduce_sum {{.*}} tmp(%[[MAIN]], %[[OUTPUT]] :
// A5-LABEL:   func.func @an_arena_is_split_by_bytes(
// A5:         tile.view %arena {offset = 0, tile.workspace} : {{.*}} -> !tile.buf<8xf32, ub>
// A5-NEXT:    tile.reduce_sum
func.func @an_arena_is_split_by_bytes() {
  %x = tile.alloc : !tile
  %s = tile.alloc : !sums
  %storage = tile.alloc : !tile.buf<4096xf16, ub>
  %arena = tile.slice %storage[16] : !tile.buf<4096xf16, ub> -> !tile.buf<2064xf16, ub>
  tile.reduce_sum ins(%x : !tile) outs(%s : !sums) tmp(%arena : !tile.buf<2064xf16, ub>) {clear = false}
  return
}

// BOTH-LABEL: func.func @an_arena_that_is_not_needed_is_dropped(
// BOTH-NOT:   tmp(
// BOTH-NOT:   tile.workspace
// BOTH:       return
func.func @an_arena_that_is_not_needed_is_dropped(%bound: f32) {
  %x = tile.alloc : !tile
  %arena = tile.alloc : !sums
  %empty = tile.alloc : !tile.buf<0xui8, ub>
  tile.clamp_max ins(%x, %bound : !tile, f32) outs(%x : !tile) tmp(%arena : !sums)
  tile.clamp_min ins(%x, %bound : !tile, f32) outs(%x : !tile) tmp(%empty : !tile.buf<0xui8, ub>)
  return
}

// BOTH-LABEL: func.func @a_view_is_no_larger_than_the_call_can_use(
// PTO:        tile.sigmoid {{.*}} tmp(%{{.+}} : !tile.buf<8xf32, ub>)
// ASC:        tile.sigmoid {{.*}} tmp(%{{.+}} : !tile.buf<256xui8, ub>)
// ASC:        tile.sigmoid {{.*}} tmp(%{{.+}} : !tile.buf<8192xui8, ub>)
func.func @a_view_is_no_larger_than_the_call_can_use() {
  %s = tile.alloc : !sums
  %t = tile.alloc : !sums
  %x = tile.alloc : !tile
  %y = tile.alloc : !tile
  %arena = tile.alloc : !tile.buf<4096xf32, ub>
  tile.sigmoid ins(%s : !sums) outs(%t : !sums) tmp(%arena : !tile.buf<4096xf32, ub>)
  tile.sigmoid ins(%x : !tile) outs(%y : !tile) tmp(%arena : !tile.buf<4096xf32, ub>)
  return
}

!wide = !pto.tile_buf<vec, 8x256xf32>
!narrow = !pto.tile_buf<vec, 8x64xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>

// BOTH-LABEL: func.func @pto_ops_get_a_tmp_only_if_they_write_it(
// BOTH-NEXT:  %[[HIDDEN:.+]] = pto.alloc_tile {tile.workspace} : !pto.tile_buf<vec, 1x4096xui8>
// BOTH:       %[[TMP:.+]] = tile.view %[[HIDDEN]] {offset = 0, tile.workspace} : {{.*}} -> !pto.tile_buf<vec, 8x128xf32>
// BOTH-NEXT:  pto.trowsum ins(%wide, %[[TMP]] :
// BOTH-NEXT:  pto.trowsum ins(%narrow :
// BOTH-NEXT:  pto.trowmax ins(%wide, %narrow :
func.func @pto_ops_get_a_tmp_only_if_they_write_it() {
  %wide = pto.alloc_tile : !wide
  %narrow = pto.alloc_tile : !narrow
  %s = pto.alloc_tile : !column
  pto.trowsum ins(%wide : !wide) outs(%s : !column)
  pto.trowsum ins(%narrow : !narrow) outs(%s : !column)
  pto.trowmax ins(%wide, %narrow : !wide, !narrow) outs(%s : !column)
  return
}
