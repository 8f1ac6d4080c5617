// RUN: tilec-opt --split-input-file --verify-diagnostics %s

!a = !pto.tile_buf<vec, 8x8xf32>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_scale_needs_an_accumulator(%a: !a, %s: i64) {
    // expected-error @below {{needs %a to be a acc tile}}
    pto.tmov ins(%a : !a, %s : i64) outs(%a : !a)
    return
  }
}

// -----

!a = !pto.tile_buf<acc, 16x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!d = !pto.tile_buf<mat, 16x32xf32, blayout=col_major, slayout=row_major>

module attributes {pto.target_arch = "a5"} {
  func.func private @the_library_would_ignore_this_scale(%a: !a, %d: !d, %s: i64) {
    // expected-error @below {{for %d on a5, not f32}}
    pto.tmov ins(%a : !a, %s : i64) outs(%d : !d)
    return
  }
}

// -----

!a = !pto.tile_buf<acc, 16x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!d = !pto.tile_buf<mat, 16x32xi8, blayout=col_major, slayout=row_major>
!f = !pto.tile_buf<scaling, 1x32xui64>

module attributes {pto.target_arch = "a5"} {
  func.func private @two_kinds_of_scale(%a: !a, %d: !d, %f: !f, %s: i64) {
    // expected-error @below {{but not both}}
    pto.tmov ins(%a : !a, %f : !f, %s : i64) outs(%d : !d)
    return
  }
}

// -----

!a = !pto.tile_buf<acc, 16x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!d = !pto.tile_buf<vec, 8x32xf16>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_split_cannot_narrow(%a: !a, %d: !d) {
    // expected-error @below {{cannot convert the sums that it splits}}
    pto.tmov ins(%a : !a) outs(%d : !d) {accToVecMode = #pto.acc_to_vec_mode<dual_mode_split_m>}
    return
  }
}

// -----

!l = !pto.tile_buf<left, 16x16xf16, blayout=col_major, slayout=row_major>
!r = !pto.tile_buf<right, 16x32xf16, slayout=col_major>
!d = !pto.tile_buf<acc, 16x32xf32, blayout=col_major, slayout=row_major, fractal=1024>

module attributes {pto.target_arch = "a5"} {
  func.func private @gemv_takes_one_row(%l: !l, %r: !r, %d: !d) {
    // expected-error @below {{needs the valid shapes 1xK, KxN and 1xN, not 16x16, 16x32 and 16x32}}
    pto.tgemv ins(%l, %r : !l, !r) outs(%d : !d)
    return
  }
}

// -----

!l = !pto.tile_buf<left, 16x64xf8E5M2, blayout=col_major, slayout=row_major>
!s = !pto.tile_buf<scaling, 16x4x!pto.f8E8M0, slayout=row_major, fractal=32>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_scale_for_each_group(%l: !l, %s: !s) {
    // expected-error @below {{needs %s to have the valid shape 16x2}}
    pto.tget_scale_addr ins(%l : !l) outs(%s : !s)
    return
  }
}

// -----

!x = !pto.tile_buf<vec, 4x64xf32>
!q = !pto.tile_buf<vec, 4x64xui8>
!e = !pto.tile_buf<vec, 1x32xui8, valid=1x8>
!m = !pto.tile_buf<vec, 1x8xf32>
!f = !pto.tile_buf<vec, 1x64xf32, valid=1x8>

func.func private @an_op_of_a5_only(%x: !x, %q: !q, %e: !e, %m: !m, %f: !f) {
  // expected-error @below {{does not exist on a2a3}}
  pto.tquant.mx ins(%x : !x) outs(%q, %e, %m, %f : !q, !e, !m, !f) {quant_type = #pto<quant_type MXFP8>}
  return
}

// -----

!x = !pto.tile_buf<vec, 4x64xf32, valid=4x48>
!q = !pto.tile_buf<vec, 4x64xui8>
!e = !pto.tile_buf<vec, 1x32xui8, valid=1x8>
!m = !pto.tile_buf<vec, 1x8xf32>
!f = !pto.tile_buf<vec, 1x64xf32, valid=1x8>

module attributes {pto.target_arch = "a5"} {
  func.func private @whole_groups(%x: !x, %q: !q, %e: !e, %m: !m, %f: !f) {
    // expected-error @below {{needs a multiple of 32 valid numbers along axis1}}
    pto.tquant.mx ins(%x : !x) outs(%q, %e, %m, %f : !q, !e, !m, !f) {quant_type = #pto<quant_type MXFP8>}
    return
  }
}

// -----

!x = !pto.tile_buf<vec, 4x64xf32>
!q = !pto.tile_buf<vec, 4x64xui8>
!e = !pto.tile_buf<vec, 1x32xui8, valid=1x8>
!m = !pto.tile_buf<vec, 1x8xf32>
!f = !pto.tile_buf<vec, 1x8xf32>

module attributes {pto.target_arch = "a5"} {
  func.func private @room_for_a_whole_register(%x: !x, %q: !q, %e: !e, %m: !m, %f: !f) {
    // expected-error @below {{needs 256 bytes in %f}}
    pto.tquant.mx ins(%x : !x) outs(%q, %e, %m, %f : !q, !e, !m, !f) {quant_type = #pto<quant_type MXFP8>}
    return
  }
}

// -----

!x = !pto.tile_buf<vec, 8x32xf32>
!s = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
!d = !pto.tile_buf<vec, 8x32xui8>

module attributes {pto.target_arch = "a5"} {
  func.func private @an_offset_goes_with_its_mode(%x: !x, %s: !s, %d: !d) {
    // expected-error @below {{takes an offset with INT8_ASYM}}
    pto.tquant ins(%x, %s : !x, !s) outs(%d : !d) {quant_type = #pto<quant_type INT8_ASYM>}
    return
  }
}

// -----

!t = !pto.partition_tensor_view<64x8xf32>
!i = !pto.tile_buf<vec, 1x16xi32>
!d = !pto.tile_buf<vec, 8x8xf32>

module attributes {pto.target_arch = "a5"} {
  func.func private @an_index_for_each_row(%t: !t, %i: !i, %d: !d) {
    // expected-error @below {{needs %i to have the valid shape 1x8}}
    pto.mgather ins(%t, %i : !t, !i) outs(%d : !d) {coalesce = #pto<coalesce row>}
    return
  }
}

// -----

!t = !pto.partition_tensor_view<64x32xf16>
!i = !pto.tile_buf<vec, 1x16xi32>
!d = !pto.tile_buf<mat, 16x32xf16, blayout=col_major, slayout=row_major>

module attributes {pto.target_arch = "a5"} {
  func.func private @the_cube_core_cannot_read_ub(%t: !t, %i: !i, %d: !d) {
    // expected-error @below {{needs its indices in a window for a mat tile}}
    pto.mgather ins(%t, %i : !t, !i) outs(%d : !d) {coalesce = #pto<coalesce row>}
    return
  }
}

// -----

!t = !pto.partition_tensor_view<64x8xf32>
!i = !pto.tile_buf<vec, 8x8xi32>
!s = !pto.tile_buf<vec, 8x8xf32>

func.func private @no_atomic_maximum_on_a2a3(%t: !t, %i: !i, %s: !s) {
  // expected-error @below {{has no such form on a2a3}}
  pto.mscatter ins(%s, %i : !s, !i) outs(%t : !t) {scatterAtomicOp = #pto<scatter_atomic_op max>}
  return
}

// -----

!a = !pto.tile_buf<vec, 32x32xui16>
!f = !pto.tile_buf<vec, 32x1xui8, blayout=col_major>
!d = !pto.tile_buf<vec, 32x256xui32>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_byte_that_it_has(%a: !a, %f: !f, %d: !d) {
    // expected-error @below {{needs a byte that ui16 has}}
    pto.thistogram ins(%a, %f : !a, !f) outs(%d : !d) {byte = 2 : i32}
    return
  }
}

// -----

!a = !pto.tile_buf<vec, 4x8xf32>
!d = !pto.tile_buf<vec, 4x32xf32>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_pattern_spreads_its_source(%a: !a, %d: !d) {
    // expected-error @below {{spreads 8 elements over 16, not 32}}
    pto.tscatter ins(%a, {maskPattern = #pto.mask_pattern<P0101>} : !a, "row") outs(%d : !d)
    return
  }
}

// -----

!a = !pto.tile_buf<vec, 8x8xf32>
!d = !pto.tile_buf<vec, 8x8xi32>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_gather_by_comparison(%a: !a, %k: f32, %d: !d) {
    // expected-error @below {{cannot gather by a comparison}}
    pto.tgather ins(%a, %k : !a, f32) outs(%d, %d : !d, !d)
    return
  }
}

// -----

func.func private @a_format_that_does_not_fit(%x: f32) {
  // expected-error @below {{needs a format with one conversion that fits f32}}
  pto.print ins("%s", %x : f32)
  return
}

// -----

!both = !pto.multi_tile_buf<vec, 8x8xf32, count=2>

func.func @a_slot_that_it_lacks() {
  %c2 = arith.constant 2 : index
  %both = pto.alloc_multi_tile : !both
  // expected-error @below {{takes slot 2 of 2}}
  %t = pto.multi_tile_get %both[%c2] : !both -> !pto.tile_buf<vec, 8x8xf32>
  return
}

// -----

!pair = !pto.struct<f32, !pto.struct<i8>>

func.func @a_path_ends_at_a_scalar() {
  %s = pto.declare_struct -> !pair
  // expected-error @below {{needs a path that ends at a scalar of type i8, not at !pto.struct<i8>}}
  %x = pto.struct_get %s[1] : !pair -> i8
  return
}

// -----

!a = !pto.tile_buf<acc, 16x32xf32, blayout=col_major, slayout=row_major, fractal=1024>
!d = !pto.tile_buf<vec, 16x32xf32, blayout=col_major, slayout=row_major>

module attributes {pto.target_arch = "a5"} {
  func.func private @a_pointer_would_see_either_boxes(%a: !a, %d: !d) {
    // expected-error @below {{leaves boxes of 16x8 in %d with pto-isa}}
    pto.tmov ins(%a : !a) outs(%d : !d)
    %p = pto.tile_buf_addr %d : !d -> !pto.ptr<f32, ub>
    return
  }
}
