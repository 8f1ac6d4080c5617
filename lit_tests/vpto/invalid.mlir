// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @no_bf16_abs(%x: !pto.vreg<128xbf16>, %m: !pto.mask<b16>) {
  // expected-error @+1 {{does not exist for bf16 on the chip, only for si8, si16, si32, f16 or f32}}
  %y = pto.vabs %x, %m : !pto.vreg<128xbf16>, !pto.mask<b16> -> !pto.vreg<128xbf16>
  return
}

// -----

func.func @no_byte_product(%x: !pto.vreg<256xi8>, %m: !pto.mask<b8>) {
  // expected-error @+1 {{does not exist for i8 on the chip}}
  %y = pto.vmul %x, %x, %m : !pto.vreg<256xi8>, !pto.vreg<256xi8>, !pto.mask<b8> -> !pto.vreg<256xi8>
  return
}

// -----

func.func @sum_widens(%x: !pto.vreg<128xsi16>, %m: !pto.mask<b16>) {
  // expected-error @+1 {{must give !pto.vreg<64xsi32>}}
  %y = pto.vcadd %x, %m : !pto.vreg<128xsi16>, !pto.mask<b16> -> !pto.vreg<128xsi16>
  return
}

// -----

!f = !pto.vreg<64xf32>
!m = !pto.mask<b32>

func.func @scalar_type(%x: !f, %s: f16, %m: !m) {
  // expected-error @+1 {{needs a scalar of type f32, not f16}}
  %y = pto.vadds %x, %s, %m : !f, f16, !m -> !f
  return
}

// -----

func.func @no_such_conversion(%x: !pto.vreg<128xbf16>, %m: !pto.mask<b16>) {
  // expected-error @+1 {{from bf16 to f8E4M3FN does not exist on the chip, only to f16}}
  %y = pto.vcvt %x, %m : !pto.vreg<128xbf16>, !pto.mask<b16> -> !pto.vreg<256xf8E4M3FN>
  return
}

// -----

!f = !pto.vreg<64xf32>
!m = !pto.mask<b32>

func.func @conversion_lacks_part(%x: !f, %m: !m) {
  // expected-error @+1 {{needs 'part' to be P0, P1, P2 or P3}}
  %y = pto.vcvt %x, %m {rnd = "R", sat = "SAT", part = "EVEN"} : !f, !m -> !pto.vreg<256xf8E5M2>
  return
}

// -----

!f = !pto.vreg<64xf32>
!m = !pto.mask<b32>

func.func @conversion_cannot_saturate(%x: !pto.vreg<64xi32>, %m: !m) {
  // expected-error @+1 {{from i32 to f32 takes no 'sat'}}
  %y = pto.vcvt %x, %m {rnd = "R", sat = "SAT"} : !pto.vreg<64xi32>, !m -> !f
  return
}

// -----

!f = !pto.vreg<64xf32>
!m = !pto.mask<b32>

func.func @conversion_rounding(%x: !f, %m: !m) {
  // expected-error @+1 {{needs 'rnd' to be R, A, F, C or Z}}
  %y = pto.vcvt %x, %m {rnd = "O", sat = "SAT"} : !f, !m -> !pto.vreg<64xi32>
  return
}

// -----

!f = !pto.vreg<64xf32>

func.func @conversion_mask(%x: !f, %m: !pto.mask<b16>) {
  // expected-error @+1 {{needs a !pto.mask<b32> for !pto.vreg<64xf32>}}
  %y = pto.vcvt %x, %m {rnd = "R", sat = "SAT"} : !f, !pto.mask<b16> -> !pto.vreg<64xi32>
  return
}

// -----

!m = !pto.mask<b32>

func.func @no_such_prefix() {
  // expected-error @+1 {{not "PAT_VL12"}}
  %m = pto.pset_b32 "PAT_VL12" : !m
  return
}

// -----

!f = !pto.vreg<64xf32>
!p = !pto.ptr<f32, ub>

func.func @no_byte_e2b(%p: !p, %o: index) {
  // expected-error @+1 {{not "E2B_B8"}}
  %v = pto.vlds %p[%o] {dist = "E2B_B8"} : !p -> !f
  return
}

// -----

!f = !pto.vreg<64xf32>
!p = !pto.ptr<f32, ub>

func.func @used_bytes(%p: !p, %o: index) {
  // expected-error @+1 {{covers 32 bytes, so it cannot use 40}}
  %v = pto.vlds %p[%o] {dist = "E2B_B32", tile.used_bytes = 40} : !p -> !f
  return
}

// -----

!f = !pto.vreg<64xf32>

func.func @load_from_gm(%p: !pto.ptr<f32, gm>, %o: index) {
  // expected-error @+1 {{must be a pointer into ub}}
  %v = pto.vlds %p[%o] : !pto.ptr<f32, gm> -> !f
  return
}

// -----

!f = !pto.vreg<64xf32>
!m = !pto.mask<b32>
!p = !pto.ptr<f32, ub>

func.func @gather_indices(%p: !p, %i: !pto.vreg<128xui16>, %m: !m) {
  // expected-error @+1 {{needs ui32 indices}}
  %v = pto.vgather2 %p, %i, %m : !p, !pto.vreg<128xui16>, !m -> !f
  return
}

// -----

!p = !pto.ptr<f32, ub>

func.func @cast_across_memories(%p: !p) {
  // expected-error @+1 {{cannot turn a pointer into ub into one into gm}}
  %g = pto.castptr %p : !p -> !pto.ptr<f32, gm>
  return
}

// -----

func.func @nested_scopes() {
  // expected-note @+1 {{it starts here}}
  pto.vecscope {
    // expected-error @+1 {{cannot stand in another vector scope}}
    pto.vecscope {
    }
  }
  return
}

// -----

// expected-error @+1 {{a register has 256 bytes, so this one is !pto.vreg<64xf32>}}
func.func private @half_a_register(!pto.vreg<32xf32>)

// -----

func.func @copy_without_rows(%g: !pto.ptr<f32, gm>, %u: !pto.ptr<f32, ub>, %n: i64) {
  // expected-error @+1 {{expected these operands: rows, source stride, destination stride}}
  pto.mte_ub_gm %u, %g, %n nburst(%n) : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64
  return
}

// -----

func.func @narrow_shift_counts(%x: !pto.vreg<64xui32>, %n: !pto.vreg<128xsi16>, %m: !pto.mask<b32>) {
  // expected-error @+1 {{needs counts of type si32, not si16}}
  %y = pto.vshl %x, %n, %m : !pto.vreg<64xui32>, !pto.vreg<128xsi16>, !pto.mask<b32> -> !pto.vreg<64xui32>
  return
}

// -----

func.func @wide_lanes_are_only_moved_and_converted(%x: !pto.vreg<32xi64>, %m: !pto.mask<b32>) {
  // expected-error @+1 {{with lanes of up to 32 bits}}
  %y = pto.vnot %x, %m : !pto.vreg<32xi64>, !pto.mask<b32> -> !pto.vreg<32xi64>
  return
}
