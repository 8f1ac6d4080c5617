// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @narrow_rows() {
  // expected-error @below {{a row takes 20 bytes, which is no multiple of 32}}
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x5xf32>
  return
}

// -----

func.func @part_of_a_box() {
  // expected-error @below {{24x16 is not a whole number of 16x16 boxes}}
  %t = pto.alloc_tile : !pto.tile_buf<mat, 24x16xf16, blayout=col_major, slayout=row_major>
  return
}

// -----

func.func @valid_too_large() {
  // expected-error @below {{the valid shape 9x64 does not fit in a 8x64 tile}}
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x64xf32, valid=9x64>
  return
}

// -----

func.func @misspelled_field() {
  // expected-error @below {{no field 'blayot'; did you mean 'blayout'?}}
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x64xf32, blayot=col_major>
  return
}

// -----

func.func @old_loc() {
  // expected-error @below {{loc must be vec, mat, left, right, acc, bias or scaling, not 'ub'}}
  %t = pto.alloc_tile : !pto.tile_buf<ub, 8x64xf32>
  return
}

// -----

func.func @open_extent() {
  // expected-error @below {{needs 'valid_col', because the type's valid shape is 8x?}}
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x64xf32, valid=8x?>
  return
}

// -----

func.func @bf16_arithmetic(%a: !pto.tile_buf<vec, 8x64xbf16>) {
  // expected-error @below {{takes f16, f32, i16 or i32 for %a on a2a3, not bf16}}
  pto.tadd ins(%a, %a : !pto.tile_buf<vec, 8x64xbf16>, !pto.tile_buf<vec, 8x64xbf16>) outs(%a : !pto.tile_buf<vec, 8x64xbf16>)
  return
}

// -----

func.func @two_element_types(%a: !pto.tile_buf<vec, 8x64xf32>, %b: !pto.tile_buf<vec, 8x64xf16>) {
  // expected-error @below {{needs one element type, but %a holds f32 and %b holds f16}}
  pto.tmul ins(%a, %b : !pto.tile_buf<vec, 8x64xf32>, !pto.tile_buf<vec, 8x64xf16>) outs(%a : !pto.tile_buf<vec, 8x64xf32>)
  return
}

// -----

func.func @column_major_arithmetic(%a: !pto.tile_buf<vec, 8x1xf32, blayout=col_major>) {
  // expected-error @below {{needs %a to be row-major}}
  pto.texp ins(%a : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>) outs(%a : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>)
  return
}

// -----

func.func @valid_shapes(%a: !pto.tile_buf<vec, 8x64xf32>, %b: !pto.tile_buf<vec, 8x64xf32, valid=8x60>) {
  // expected-error @below {{needs equal valid shapes, but %a has 8x64 and %b has 8x60}}
  pto.tneg ins(%a : !pto.tile_buf<vec, 8x64xf32>) outs(%b : !pto.tile_buf<vec, 8x64xf32, valid=8x60>)
  return
}

// -----

func.func @integer_scalar(%a: !pto.tile_buf<vec, 8x64xf32>, %n: i32) {
  // expected-error @below {{needs a scalar of type f32, not i32}}
  pto.tmuls ins(%a, %n : !pto.tile_buf<vec, 8x64xf32>, i32) outs(%a : !pto.tile_buf<vec, 8x64xf32>)
  return
}

// -----

func.func @two_tiles(%a: !pto.tile_buf<vec, 8x64xf32>) {
  // expected-error @below {{divides a tile by a scalar, or a scalar by a tile}}
  pto.tdivs ins(%a, %a : !pto.tile_buf<vec, 8x64xf32>, !pto.tile_buf<vec, 8x64xf32>) outs(%a : !pto.tile_buf<vec, 8x64xf32>)
  return
}

// -----

func.func @conversion(%a: !pto.tile_buf<vec, 8x64xf32>, %b: !pto.tile_buf<vec, 8x64xi8>) {
  // expected-error @below {{converts f32 to f16, bf16, f32, i16, i32 or i64 on a2a3, not to i8}}
  pto.tcvt ins(%a : !pto.tile_buf<vec, 8x64xf32>) outs(%b : !pto.tile_buf<vec, 8x64xi8>)
  return
}

// -----

func.func @integer_order(%a: !pto.tile_buf<vec, 8x64xi32>, %m: !pto.tile_buf<vec, 8x32xui8>) {
  // expected-error @below {{compares integers only with eq or ne on a2a3, not lt}}
  pto.tcmp ins(%a, %a {cmpMode = #pto<cmp lt>} : !pto.tile_buf<vec, 8x64xi32>, !pto.tile_buf<vec, 8x64xi32>) outs(%m : !pto.tile_buf<vec, 8x32xui8>)
  return
}

// -----

func.func @short_mask(%a: !pto.tile_buf<vec, 8x512xf32>, %m: !pto.tile_buf<vec, 8x32xui8>) {
  // expected-error @below {{needs a bit per column of %a, but a row of %m has 256}}
  pto.tsel ins(%m, %a, %a : !pto.tile_buf<vec, 8x32xui8>, !pto.tile_buf<vec, 8x512xf32>, !pto.tile_buf<vec, 8x512xf32>) outs(%a : !pto.tile_buf<vec, 8x512xf32>)
  return
}

// -----

func.func @reduced_rows(%a: !pto.tile_buf<vec, 8x64xf32>, %s: !pto.tile_buf<vec, 16x1xf32, blayout=col_major>) {
  // expected-error @below {{needs equal valid rows}}
  pto.trowsum ins(%a : !pto.tile_buf<vec, 8x64xf32>) outs(%s : !pto.tile_buf<vec, 16x1xf32, blayout=col_major>)
  return
}

// -----

func.func @row_major_column(%a: !pto.tile_buf<vec, 8x64xf32>, %v: !pto.tile_buf<vec, 8x8xf32, valid=8x1>) {
  // expected-error @below {{needs %v to be a column-major column}}
  pto.trowexpandmul ins(%a, %v : !pto.tile_buf<vec, 8x64xf32>, !pto.tile_buf<vec, 8x8xf32, valid=8x1>) outs(%a : !pto.tile_buf<vec, 8x64xf32>)
  return
}

// -----

func.func @no_pad_value(%a: !pto.tile_buf<vec, 8x64xf32>) {
  // expected-error @below {{needs the type of %a to have a pad value}}
  pto.tfillpad ins(%a : !pto.tile_buf<vec, 8x64xf32>) outs(%a : !pto.tile_buf<vec, 8x64xf32>)
  return
}

// -----

func.func @load_converts(%w: !pto.partition_tensor_view<8x64xf16>, %a: !pto.tile_buf<vec, 8x64xf32>) {
  // expected-error @below {{cannot copy f16 elements to f32 elements; 'pto.tcvt' converts}}
  pto.tload ins(%w : !pto.partition_tensor_view<8x64xf16>) outs(%a : !pto.tile_buf<vec, 8x64xf32>)
  return
}

// -----

func.func @no_path(%a: !pto.tile_buf<vec, 8x64xf32>, %m: !pto.tile_buf<mat, 8x64xf32>) {
  // expected-error @below {{has no path from a vec to a mat tile on a2a3}}
  pto.tmov ins(%a : !pto.tile_buf<vec, 8x64xf32>) outs(%m : !pto.tile_buf<mat, 8x64xf32>)
  return
}

// -----

func.func @inner_extents(%l: !pto.tile_buf<left, 16x32xf16, slayout=row_major>, %r: !pto.tile_buf<right, 16x16xf16, slayout=col_major>, %c: !pto.tile_buf<acc, 16x16xf32, blayout=col_major, slayout=row_major, fractal=1024>) {
  // expected-error @below {{cannot multiply 16x32 by 16x16 into 16x16}}
  pto.tmatmul ins(%l, %r : !pto.tile_buf<left, 16x32xf16, slayout=row_major>, !pto.tile_buf<right, 16x16xf16, slayout=col_major>) outs(%c : !pto.tile_buf<acc, 16x16xf32, blayout=col_major, slayout=row_major, fractal=1024>)
  return
}

// -----

func.func @subview_past_the_end(%a: !pto.tile_buf<vec, 8x64xf32>, %i: index) {
  %c6 = arith.constant 6 : index
  // expected-error @below {{takes rows 6..10 of a tile that has 8}}
  %s = pto.subview %a[%c6, %i] sizes [4, 8] : !pto.tile_buf<vec, 8x64xf32> -> !pto.tile_buf<vec, 4x8xf32>
  return
}

// -----

func.func @fixed_valid_shape(%a: !pto.tile_buf<vec, 8x64xf32>, %i: index) {
  // expected-error @below {{needs a tile whose valid shape is ?x?, not 8x64}}
  pto.set_validshape %a, %i, %i : !pto.tile_buf<vec, 8x64xf32>
  return
}

// -----

func.func @reshape_grows(%a: !pto.tile_buf<vec, 8x64xf32>) {
  // expected-error @below {{views 4096 bytes of a tile that has 2048}}
  %r = pto.treshape %a : !pto.tile_buf<vec, 8x64xf32> -> !pto.tile_buf<vec, 16x64xf32>
  return
}

// -----

func.func @missing_stride(%p: !pto.ptr<f32>, %i: index) {
  // expected-error @below {{needs 2 strides, not 1}}
  %v = pto.make_tensor_view %p, shape = [%i, %i], strides = [%i] : !pto.tensor_view<?x?xf32>
  return
}

// -----

func.func @odd_block_length(%a: !pto.tile_buf<vec, 1x256xf32>) {
  %c48 = arith.constant 48 : i32
  // expected-error @below {{needs a block length that is a multiple of 64, not 48}}
  pto.tmrgsort ins(%a, %c48 : !pto.tile_buf<vec, 1x256xf32>, i32) outs(%a : !pto.tile_buf<vec, 1x256xf32>)
  return
}

// -----

// a5 has arithmetic on bf16.
module attributes {pto.target_arch = "a5"} {
  func.func @bf16_on_a5(%a: !pto.tile_buf<vec, 8x64xbf16>) {
    pto.tneg ins(%a : !pto.tile_buf<vec, 8x64xbf16>) outs(%a : !pto.tile_buf<vec, 8x64xbf16>)
    return
  }
}
