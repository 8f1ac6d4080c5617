// RUN: tilec-opt --pass=vmi-to-vpto --split-input-file --verify-diagnostics %s

func.func @lanes_differ(%x: !pto.vmi.vreg<64xf32>, %y: !pto.vmi.vreg<128xf32>) {
  // expected-error @+1 {{needs one number of lanes, but %x has 64 and %y has 128}}
  %z = pto.vmi.vadd %x, %y : !pto.vmi.vreg<64xf32>, !pto.vmi.vreg<128xf32> -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @elements_differ(%x: !pto.vmi.vreg<64xf32>) {
  // expected-error @+1 {{needs one element type, but %x has f32 and the result has f16}}
  %z = pto.vmi.vabs %x : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf16>
  return
}

// -----

func.func @bits_of_floats(%x: !pto.vmi.vreg<64xf32>) {
  // expected-error @+1 {{needs a vector of integers, or a mask}}
  %z = pto.vmi.vnot %x : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @wrong_scalar(%s: f16) {
  // expected-error @+1 {{needs a scalar of type f32, but %s is f16}}
  %z = pto.vmi.vbrc %s : f16 -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @uneven_groups(%x: !pto.vmi.vreg<64xf32>, %m: !pto.vmi.mask<64xpred>) {
  // expected-error @+1 {{cannot cut 64 lanes into 5 equal groups}}
  %z = pto.vmi.vcmax %x, %m {group = 5} : !pto.vmi.vreg<64xf32>, !pto.vmi.mask<64xpred> -> !pto.vmi.vreg<5xf32>
  return
}

// -----

func.func @group_is_a_count(%x: !pto.vmi.vreg<64xf32>, %m: !pto.vmi.mask<64xpred>) {
  // expected-error @+1 {{needs 32 lanes in the result, not 2}}
  %z = pto.vmi.vcmax %x, %m {group = 32} : !pto.vmi.vreg<64xf32>, !pto.vmi.mask<64xpred> -> !pto.vmi.vreg<2xf32>
  return
}

// -----

func.func @ordered_sum(%x: !pto.vmi.vreg<64xf32>, %m: !pto.vmi.mask<64xpred>) {
  // expected-error @+1 {{so it needs 'reassoc'}}
  %z = pto.vmi.vcadd %x, %m : !pto.vmi.vreg<64xf32>, !pto.vmi.mask<64xpred> -> !pto.vmi.vreg<1xf32>
  return
}

// -----

func.func @bare_fp4(%x: !pto.vmi.vreg<64xbf16>) {
  // expected-error @+1 {{FP4 pairs convert only to and from !pto.bf16x2}}
  %z = pto.vmi.vcvt %x : !pto.vmi.vreg<64xbf16> -> !pto.vmi.vreg<64x!pto.f4E2M1x2>
  return
}

// -----

func.func @narrowing_extension(%x: !pto.vmi.vreg<64xf32>) {
  // expected-error @+1 {{converts floats to wider floats, not f32 to f16}}
  %z = pto.vmi.extf %x : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf16>
  return
}

// -----

func.func @bytes_differ(%x: !pto.vmi.vreg<64xf32>) {
  // expected-error @+1 {{cannot turn 256 bytes into 128}}
  %z = pto.vmi.vinterpret_cast %x : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf16>
  return
}

// -----

func.func @global_pointer(%p: !pto.ptr<f32, gm>, %o: index) {
  // expected-error @+1 {{needs a pointer into ub}}
  %z = pto.vmi.vload %p[%o] : !pto.ptr<f32, gm> -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @group_without_stride(%p: !pto.ptr<f32, ub>, %o: index) {
  // expected-error @+1 {{takes a stride exactly when it has a 'group'}}
  %z = pto.vmi.vload %p[%o] {group = 8} : !pto.ptr<f32, ub> -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @masked_load(%p: !pto.ptr<f32, ub>, %o: index, %m: !pto.vmi.mask<64xpred>) {
  // expected-error @+1 {{'pto.vmi.vload' takes no mask}}
  %z = pto.vmi.vload %p[%o], %m : !pto.ptr<f32, ub>, !pto.vmi.mask<64xpred> -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @wrong_offset_type(%p: !pto.ptr<f32, ub>, %o: index) {
  // expected-error @+1 {{no operand is left that has the type i32}}
  %z = pto.vmi.vload %p[%o] : !pto.ptr<f32, ub>, i32 -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @lane_out_of_range(%x: !pto.vmi.vreg<64xf32>) {
  // expected-error @+1 {{picks lane 64 of 64}}
  %z = pto.vmi.shuffle %x[64] : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<1xf32>
  return
}

// -----

func.func @too_few_registers(%r: !pto.vreg<64xf32>) {
  // expected-error @+1 {{needs 2 of !pto.vreg<64xf32>}}
  %z = "pto.vmi.pack"(%r) : (!pto.vreg<64xf32>) -> !pto.vmi.vreg<100xf32>
  return
}

// -----

// expected-error @+1 {{deinterleaved into 2 or 4 parts, not 3}}
func.func private @thirds(!pto.vmi.vreg<96xf32, #pto.vmi.layout<deinterleaved = 3>>)

// -----

// expected-error @+1 {{elements have 8, 16 or 32 bits, unlike f64}}
func.func private @doubles(!pto.vmi.vreg<32xf64>)

// -----

func.func @rounds_twice(%x: !pto.vmi.vreg<64xsi32>) {
  // expected-error @+1 {{converts si32 to bf16, which the chip cannot do exactly}}
  %z = pto.vmi.vcvt %x : !pto.vmi.vreg<64xsi32> -> !pto.vmi.vreg<64xbf16>
  return
}

// -----

func.func @missing_rounding(%x: !pto.vmi.vreg<64xf32>) {
  // expected-error @+1 {{rounds f32 to bf16 by O, but the chip can only by}}
  %z = pto.vmi.vcvt %x {rounding = "O"} : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xbf16>
  return
}

// -----

func.func @long_compress(%x: !pto.vmi.vreg<128xf32>, %m: !pto.vmi.mask<128xpred>) {
  // expected-error @+1 {{needs 2 registers, but the chip compresses within one}}
  %z = pto.vmi.compress %x, %m : !pto.vmi.vreg<128xf32>, !pto.vmi.mask<128xpred> -> !pto.vmi.vreg<128xf32>
  return
}

// -----

module attributes {pto.target_arch = "a2a3"} {
  func.func @older_chip(%x: !pto.vmi.vreg<64xf32>) {
    // expected-error @+1 {{needs the vector registers of a5, which a2a3 lacks}}
    %z = pto.vmi.vabs %x : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf32>
    return
  }
}

// -----

func.func @constant_of_another_length() {
  // expected-error @+1 {{needs 32 lanes in the result, not 64}}
  %x = "pto.vmi.constant"() {value = dense<1.0> : tensor<32xf32>} : () -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @constant_of_another_element() {
  // expected-error @+1 {{has a value of type tensor<64xi32>, but gives lanes of f32}}
  %x = "pto.vmi.constant"() {value = dense<1> : tensor<64xi32>} : () -> !pto.vmi.vreg<64xf32>
  return
}

// -----

func.func @fptoui_to_signed(%x: !pto.vmi.vreg<64xf16>) {
  // expected-error @+1 {{gives ui8, not si8}}
  %y = pto.vmi.fptoui %x : !pto.vmi.vreg<64xf16> -> !pto.vmi.vreg<64xsi8>
  return
}

// -----

func.func @fptosi_to_unsigned(%x: !pto.vmi.vreg<64xf16>) {
  // expected-error @+1 {{gives si8, not ui8}}
  %y = pto.vmi.fptosi %x : !pto.vmi.vreg<64xf16> -> !pto.vmi.vreg<64xui8>
  return
}
