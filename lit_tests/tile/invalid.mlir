// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @dynamic_extent() {
  // expected-error @below {{needs a static shape}}
  %a = tile.alloc : !tile.buf<?xf32, ub>
  return
}

// -----

func.func @rank_three() {
  // expected-error @below {{has rank 1 or 2, not 3}}
  %a = tile.alloc : !tile.buf<2x2x2xf32, ub>
  return
}

// -----

func.func @misaligned_address() {
  // expected-error @below {{address 16 is not 32-byte aligned}}
  %a = tile.alloc {addr = 16} : !tile.buf<8xf32, ub>
  return
}

// -----

func.func @slice_out_of_bounds() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  // expected-error @below {{out of bounds: it takes columns 40 to 104}}
  %r = tile.slice %a[0, 40] : !tile.buf<8x100xf32, ub> -> !tile.buf<8x64xf32, ub>
  return
}

// -----

func.func @slice_lacks_an_offset() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  // expected-error @below {{needs 2 offsets}}
  %r = tile.slice %a[0] : !tile.buf<8x100xf32, ub> -> !tile.buf<8xf32, ub>
  return
}

// -----

func.func @slice_through_a_branch(%c: i1) {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  // expected-error @below {{cannot be passed through 'arith.select'}}
  %r = tile.slice %a[0, 0] : !tile.buf<8x100xf32, ub> -> !tile.buf<8x8xf32, ub>
  // expected-note @below {{used here}}
  %either = arith.select %c, %r, %r : !tile.buf<8x8xf32, ub>
  return
}

// -----

func.func @view_out_of_bounds() {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  // expected-error @below {{it takes bytes 32 to 64 of 32}}
  %v = tile.view %rows {offset = 32} : !tile.buf<8xf32, ub> -> !tile.buf<32xui8, ub>
  return
}

// -----

func.func @misaligned_slice() {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  // expected-note @below {{defined here}}
  %r = tile.slice %cols[4] : !tile.buf<100xf32, ub> -> !tile.buf<8xf32, ub>
  // expected-error @below {{starts 16 bytes past a 32-byte boundary}}
  tile.exp ins(%r : !tile.buf<8xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>)
  return
}

// -----

func.func @arena_not_in_ub() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %t = tile.alloc : !tile.buf<64xf32, l1>
  // expected-error @below {{needs its arena in UB, but %t is in l1}}
  tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) tmp(%t : !tile.buf<64xf32, l1>)
  return
}

// -----

func.func @arena_of_rank_two() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %b = tile.alloc : !tile.buf<8x100xf32, ub>
  // expected-error @below {{needs an arena of rank 1}}
  tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) tmp(%b : !tile.buf<8x100xf32, ub>)
  return
}

// -----

func.func @dynamic_arena(%i: index) {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %pairs = tile.alloc : !tile.buf<256xf32, ub>
  // expected-note @below {{defined here}}
  %t = tile.slice %pairs[%i] : !tile.buf<256xf32, ub> -> !tile.buf<64xf32, ub>
  // expected-error @below {{has a dynamic offset}}
  tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) tmp(%t : !tile.buf<64xf32, ub>)
  return
}

// -----

func.func @two_arenas() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  %pairs = tile.alloc : !tile.buf<256xf32, ub>
  // expected-error @below {{takes one arena, not 2}}
  tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) tmp(%cols, %pairs : !tile.buf<100xf32, ub>, !tile.buf<256xf32, ub>)
  return
}

// -----

func.func @load_converts(%x: memref<8xf16>) {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  // expected-error @below {{converts nothing}}
  tile.load %x[0], %rows : memref<8xf16>, !tile.buf<8xf32, ub>
  return
}

// -----

func.func @negative_offset(%x: memref<8xf32>) {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  // expected-error @below {{the offset -1 is negative}}
  tile.load %x[-1], %rows : memref<8xf32>, !tile.buf<8xf32, ub>
  return
}

// -----

func.func @pad_of_another_type(%x: memref<8xi32>) {
  %i = tile.alloc : !tile.buf<100xi32, ub>
  // expected-error @below {{needs a 'pad' of type i32}}
  tile.load %x[0], %i {pad = 0.5 : f32} : memref<8xi32>, !tile.buf<100xi32, ub>
  return
}

// -----

func.func @row_into_a_column(%x: memref<8x1xf32>) {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  // expected-error @below {{would move one element}}
  tile.store %rows, %x[0, 0] : !tile.buf<8xf32, ub>, memref<8x1xf32>
  return
}

// -----

func.func @mixed_elements() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %h = tile.alloc : !tile.buf<8x100xf16, ub>
  // expected-error @below {{needs one element type}}
  tile.add ins(%a, %h : !tile.buf<8x100xf32, ub>, !tile.buf<8x100xf16, ub>) outs(%a : !tile.buf<8x100xf32, ub>)
  return
}

// -----

func.func @mixed_shapes() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  // expected-error @below {{needs one shape}}
  tile.add ins(%a, %cols : !tile.buf<8x100xf32, ub>, !tile.buf<100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>)
  return
}

// -----

func.func @integer_exp() {
  %i = tile.alloc : !tile.buf<100xi32, ub>
  // expected-error @below {{needs a float element type, not i32}}
  tile.exp ins(%i : !tile.buf<100xi32, ub>) outs(%i : !tile.buf<100xi32, ub>)
  return
}

// -----

func.func @reduced_to_the_wrong_axis() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  // expected-error @below {{along axis 0 to !tile.buf<100xf32, ub>}}
  tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) {axis = 0}
  return
}

// -----

func.func @broadcast_along_the_wrong_axis() {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  // expected-error @below {{cannot repeat}}
  tile.broadcast ins(%rows : !tile.buf<8xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>) {axis = 0}
  return
}

// -----

func.func @ambiguous_broadcast() {
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %square = tile.alloc : !tile.buf<8x8xf32, ub>
  // expected-error @below {{could be a row or a column}}
  tile.broadcast ins(%rows : !tile.buf<8xf32, ub>) outs(%square : !tile.buf<8x8xf32, ub>)
  return
}

// -----

func.func @short_mask() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %b = tile.alloc : !tile.buf<8x100xf32, ub>
  %mask = tile.alloc : !tile.buf<8x12xui8, ub>
  // expected-error @below {{to be !tile.buf<8x13xui8, ub>}}
  tile.compare ins(%a, %b : !tile.buf<8x100xf32, ub>, !tile.buf<8x100xf32, ub>) outs(%mask : !tile.buf<8x12xui8, ub>) {predicate = "lt"}
  return
}

// -----

func.func @count_too_large() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %b = tile.alloc : !tile.buf<8x100xf32, ub>
  // expected-error @below {{needs 'count' from 1 to 800, not 801}}
  tile.round ins(%a : !tile.buf<8x100xf32, ub>) outs(%b : !tile.buf<8x100xf32, ub>) {count = 801}
  return
}

// -----

func.func @sort_without_room() {
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  // expected-error @below {{needs 200 elements for 100 pairs}}
  tile.sort ins(%cols : !tile.buf<100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>)
  return
}

// -----

func.func @more_than_all() {
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  %pairs = tile.alloc : !tile.buf<256xf32, ub>
  // expected-error @below {{needs 'k' from 1 to 100}}
  tile.topk ins(%cols : !tile.buf<100xf32, ub>) outs(%pairs : !tile.buf<256xf32, ub>) {k = 101}
  return
}

// -----

func.func @pattern_and_indices() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %i = tile.alloc : !tile.buf<100xi32, ub>
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  // expected-error @below {{needs either a 'pattern' or a buffer of indices}}
  tile.gather_mask ins(%a, %i : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>) outs(%cols : !tile.buf<100xf32, ub>) {pattern = "P0101"}
  return
}

// -----

func.func @float_offsets() {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %b = tile.alloc : !tile.buf<8x100xf32, ub>
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  // expected-error @below {{needs byte offsets of type ui32 or i32}}
  tile.gather ins(%a, %b : !tile.buf<8x100xf32, ub>, !tile.buf<8x100xf32, ub>) outs(%cols : !tile.buf<100xf32, ub>)
  return
}

// -----

func.func @bilinear_is_deprecated() {
  %src = tile.alloc : !tile.buf<512xf16, ub>
  %offsets = tile.alloc : !tile.buf<32xui32, ub>
  %weights = tile.alloc : !tile.buf<16xf16, ub>
  %dst = tile.alloc : !tile.buf<256xf16, ub>
  // expected-warning @below {{is deprecated}}
  tile.bilinear_interpolation ins(%src, %offsets, %weights : !tile.buf<512xf16, ub>, !tile.buf<32xui32, ub>, !tile.buf<16xf16, ub>) outs(%dst : !tile.buf<256xf16, ub>) {h = 2, v = 2}
  return
}

// -----

!row = !tile.buf<64xf32, ub>
func.func @one_attribute_under_two_names(%x: !row, %y: !row) {
  // expected-error @below {{has both 'n' and 'count', which are one attribute}}
  tile.sort ins(%x : !row) outs(%y : !row) {n = 8, count = 16}
  return
}

// -----

!one = !tile.buf<64xf32, ub>
!two = !tile.buf<128xf32, ub>
func.func @a_mask_that_would_repeat(%a: !one, %m: !tile.buf<8xui8, ub>, %b: !two, %n: !tile.buf<16xui8, ub>) {
  tile.select ins(%m, %a, %a : !tile.buf<8xui8, ub>, !one, !one) outs(%a : !one) {mode = "VSEL_CMPMASK_SPR"}
  // expected-error @below {{takes one row of at most 256 bytes in mode VSEL_CMPMASK_SPR}}
  tile.select ins(%n, %b, %b : !tile.buf<16xui8, ub>, !two, !two) outs(%b : !two) {mode = "VSEL_CMPMASK_SPR"}
  return
}
