// RUN: tilec-opt --pass=inject-tmp-buffer --split-input-file --verify-diagnostics %s

!tile = !tile.buf<8x256xf32, ub>
!sums = !tile.buf<8xf32, ub>
func.func @too_short_or_empty() {
  %x = tile.alloc : !tile
  %s = tile.alloc : !sums
  // expected-note @below {{enlarge the arena}}
  %short = tile.alloc : !tile.buf<1024xf32, ub>
  // expected-note @below {{leave 'tmp' out}}
  %empty = tile.alloc : !tile.buf<0xf32, ub>
  // expected-error @below {{needs 4128 bytes of workspace for pto on a2a3, but its arena %short is too short: it has 4096 bytes}}
  tile.reduce_sum ins(%x : !tile) outs(%s : !sums) tmp(%short : !tile.buf<1024xf32, ub>) {clear = false}
  // expected-error @below {{needs 2048 bytes of workspace for pto on a2a3, but its arena %empty is empty}}
  tile.reduce_max ins(%x : !tile) outs(%s : !sums) tmp(%empty : !tile.buf<0xf32, ub>)
  return
}

// -----

!all = !tile.buf<4096xf32, ub>
!part = !tile.buf<2048xf32, ub>
func.func @over_an_operand() {
  %storage = tile.alloc {addr = 0} : !all
  %low = tile.slice %storage[0] : !all -> !part
  // expected-note @below {{the arena is defined here}}
  %middle = tile.slice %storage[2040] : !all -> !part
  %apart = tile.alloc {addr = 32768} : !part
  // expected-note @below {{the arena is defined here}}
  %pinned = tile.alloc {addr = 40928} : !part
  // expected-error @below {{has an arena %middle that overlaps its source %low}}
  tile.sigmoid ins(%low : !part) outs(%apart : !part) tmp(%middle : !part)
  // expected-error @below {{has an arena %pinned that overlaps its destination %apart}}
  tile.sigmoid ins(%low : !part) outs(%apart : !part) tmp(%pinned : !part)
  return
}

// -----

!all = !tile.buf<4096xf32, ub>
!half = !tile.buf<2048xf32, ub>
!row = !tile.buf<64xf32, ub>
func.func @beside_a_dynamic_operand(%i: index) {
  %storage = tile.alloc : !all
  %arena = tile.slice %storage[0] : !all -> !half
  %rest = tile.slice %storage[2048] : !all -> !half
  %safe = tile.slice %rest[%i] : !half -> !row
  tile.sin ins(%safe : !row) outs(%safe : !row) tmp(%arena : !half)
  // expected-note @below {{slice it from a region that leaves the arena out}}
  %anywhere = tile.slice %storage[%i] : !all -> !row
  // expected-error @below {{has an arena %arena that may overlap its destination %anywhere}}
  tile.sin ins(%safe : !row) outs(%anywhere : !row) tmp(%arena : !half)
  return
}

// -----

!row = !tile.buf<2048xf32, ub>
func.func @over_live_data(%m: memref<2048xf32>) {
  %x = tile.alloc : !row
  %y = tile.alloc : !row
  %kept = tile.alloc {addr = 0} : !row
  %arena = tile.alloc {addr = 4096} : !row
  tile.load %m[0], %kept : memref<2048xf32>, !row
  // expected-error @below {{has an arena that overlaps live data}}
  tile.sigmoid ins(%x : !row) outs(%y : !row) tmp(%arena : !row)
  // expected-note @below {{'tile.store' reads it here}}
  tile.store %kept, %m[0] : !row, memref<2048xf32>
  return
}

// -----

!row = !tile.buf<128xf16, ub>
func.func @what_the_target_lacks() {
  %x = tile.alloc : !row
  %y = tile.alloc : !row
  %long = tile.alloc : !tile.buf<8xf64, ub>
  // expected-error @below {{is not supported by pto on a2a3: it takes f16, f32, i16 or i32 there, not f64}}
  tile.neg ins(%long : !tile.buf<8xf64, ub>) outs(%long : !tile.buf<8xf64, ub>)
  // expected-error @below {{is not supported by pto on a2a3: pto-isa has no such call}}
  tile.reduce_sum_experiment ins(%x : !row) outs(%y : !row)
  return
}

// -----

// With such a tmp, the library returns without writing its result.
!wide = !pto.tile_buf<vec, 8x104xf32>
!tmp = !pto.tile_buf<vec, 16x32xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
func.func @a_tmp_tile_that_is_too_narrow() {
  %x = pto.alloc_tile : !wide
  // expected-note @below {{leave it out to use a hidden buffer}}
  %tmp = pto.alloc_tile : !tmp
  %s = pto.alloc_tile : !column
  // expected-error @below {{writes 8 rows of 256 bytes of workspace on a2a3, so %tmp is too short}}
  pto.trowsum ins(%x, %tmp : !wide, !tmp) outs(%s : !column)
  return
}

// -----

!wide = !pto.tile_buf<vec, 8x128xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
func.func @a_tmp_tile_over_an_operand() {
  %c0 = arith.constant 0 : i64
  %c2048 = arith.constant 2048 : i64
  %c4096 = arith.constant 4096 : i64
  %c4352 = arith.constant 4352 : i64
  %x = pto.alloc_tile addr = %c0 : !wide
  %s = pto.alloc_tile addr = %c4352 : !column
  // expected-note @below {{move it}}
  %low = pto.alloc_tile addr = %c2048 : !wide
  // expected-error @below {{has a workspace %low that overlaps its source %x}}
  pto.trowsum ins(%x, %low : !wide, !wide) outs(%s : !column)
  // The call writes only the first 256 bytes of each row, and %s lies after those.
  %high = pto.alloc_tile addr = %c4096 : !wide
  pto.trowmax ins(%x, %high : !wide, !wide) outs(%s : !column)
  // expected-note @below {{move it}}
  %same = pto.alloc_tile addr = %c4352 : !wide
  // expected-error @below {{has a workspace %same that overlaps its destination %s}}
  pto.trowmax ins(%x, %same : !wide, !wide) outs(%s : !column)
  return
}

// -----

!wide = !pto.tile_buf<vec, 8x128xf32>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
func.func @a_tmp_tile_over_live_data(%one: f32) {
  %x = pto.alloc_tile : !wide
  %kept = pto.alloc_tile : !wide
  %s = pto.alloc_tile : !column
  pto.texpands ins(%one : f32) outs(%kept : !wide)
  pto.trowsum ins(%x, %kept : !wide, !wide) outs(%s : !column)
  pto.texpands ins(%one : f32) outs(%kept : !wide)
  // expected-error @below {{has a workspace that overlaps live data: %kept}}
  pto.trowsum ins(%x, %kept : !wide, !wide) outs(%s : !column)
  // expected-note @below {{'pto.texp' reads it here}}
  pto.texp ins(%kept : !wide) outs(%x : !wide)
  return
}
