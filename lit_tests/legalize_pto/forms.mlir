// RUN: tilec-opt --split-input-file --verify-diagnostics --legalize-pto %s | filecheck %s

!bytes = !pto.tile_buf<vec, 1x32xui8>

// CHECK-LABEL: @a_scalar_has_no_sign(
// CHECK:      %[[BITS:.*]] = pto.bitcast %t : {{.*}} -> !pto.tile_buf<vec, 1x32xi8>
// CHECK-NEXT: %[[READ:.*]] = pto.tgetval ins(%[[BITS]], %i : {{.*}}) outs : i8
// CHECK-NEXT: builtin.unrealized_conversion_cast %[[READ]] : i8 to ui8
func.func @a_scalar_has_no_sign(%i: index, %p: !pto.ptr<ui8>) {
  %at = arith.constant 0 : i64
  %t = pto.alloc_tile addr = %at : !bytes
  %x = pto.tgetval ins(%t, %i : !bytes, index) outs : ui8
  pto.store_scalar %x, %p[%i] : !pto.ptr<ui8>, ui8
  return
}

// -----

!halves = !pto.tile_buf<vec, 4x32xf16, valid=4x20>
!floats = !pto.tile_buf<vec, 4x24xf32, valid=4x20>

// CHECK-LABEL: @a_conversion_has_one_shape(
// CHECK:      %[[PART:.*]] = pto.subview %a{{.*}} sizes [4, 24]
// CHECK-NEXT: pto.tcvt ins(%[[PART]] : !pto.tile_buf<vec, 4x24xf16, valid=4x20>) outs(%b
func.func @a_conversion_has_one_shape() {
  %at = arith.constant 0 : i64
  %above = arith.constant 256 : i64
  %a = pto.alloc_tile addr = %at : !halves
  %b = pto.alloc_tile addr = %above : !floats
  pto.tcvt ins(%a : !halves) outs(%b : !floats)
  return
}

// -----

!row = !pto.tile_buf<vec, 1x64xi32>

// The form with a tmp runs on another pipe than the one that was ordered.
// CHECK-LABEL: @counting_takes_a_tmp_on_a2a3(
// CHECK:      %[[TMP:.*]] = pto.alloc_tile addr = %c256_i64 : !pto.tile_buf<vec, 1x192xf32>
// CHECK-NEXT: pto.barrier <PIPE_ALL>
// CHECK-NEXT: pto.tci ins(%start, %[[TMP]] :
// CHECK-NEXT: pto.barrier <PIPE_ALL>
func.func @counting_takes_a_tmp_on_a2a3(%start: i32) {
  %at = arith.constant 0 : i64
  %t = pto.alloc_tile addr = %at : !row
  pto.tci ins(%start : i32) outs(%t : !row)
  return
}

// -----

!row = !pto.tile_buf<vec, 1x64xui32>

// CHECK-LABEL: @counting_starts_from_the_tiles_type(
// CHECK:      %[[START:.*]] = builtin.unrealized_conversion_cast %start : i32 to ui32
// CHECK-NEXT: pto.tci ins(%[[START]] : ui32)
module attributes {pto.target_arch = "a5"} {
  func.func @counting_starts_from_the_tiles_type(%start: i32) {
    %at = arith.constant 0 : i64
    %t = pto.alloc_tile addr = %at : !row
    pto.tci ins(%start : i32) outs(%t : !row)
    return
  }
}

// -----

!t = !pto.tile_buf<vec, 8x64xbf16>

module attributes {pto.target_arch = "a5"} {
  func.func @a_type_that_only_the_library_has(%at: i64) {
    %t = pto.alloc_tile addr = %at : !t
    // expected-error @below {{for %t in ptoas on a5, not bf16}}
    pto.tmul ins(%t, %t : !t, !t) outs(%t : !t)
    return
  }
}

// -----

!t = !pto.tile_buf<vec, 8x64xf32>
!mask = !pto.tile_buf<vec, 8x32xui8, valid=8x8>

module attributes {pto.target_arch = "a5"} {
  func.func @a_mask_of_another_shape(%at: i64) {
    %t = pto.alloc_tile addr = %at : !t
    %m = pto.alloc_tile addr = %at : !mask
    // expected-error @below {{needs its sources and %m to have one shape in ptoas on a5}}
    pto.tcmp ins(%t, %t : !t, !t) outs(%m : !mask)
    return
  }
}

// -----

!t = !pto.tile_buf<mat, 16x32xf16, valid=?x20, blayout=col_major, slayout=row_major>

// CHECK-LABEL: func.func @a_mat_tile_names_its_pad
// CHECK: %[[TWIN:.*]] = pto.alloc_tile addr = %at valid_row = %rows {{.*}} pad=1>
// CHECK-NEXT: pto.tfillpad ins(%[[TWIN]] : {{.*}}) outs(%[[TWIN]] :
func.func @a_mat_tile_names_its_pad(%at: i64, %rows: index) {
  %t = pto.alloc_tile addr = %at valid_row = %rows : !t
  pto.tfillpad ins(%t : !t) outs(%t : !t)
  return
}

// -----

// CHECK-LABEL: func.func @an_assertion_is_a_trap
// CHECK: %[[FAILS:.*]] = arith.xori %holds
// CHECK-NEXT: scf.if %[[FAILS]]
// CHECK-NEXT: pto.trap
func.func @an_assertion_is_a_trap(%holds: i1) {
  cf.assert %holds, "it must hold"
  return
}
