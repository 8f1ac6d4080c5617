// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @a_field_overflows(%l1: !pto.ptr<f16, l1>, %left: !pto.ptr<f16, l0a>, %x: i64) {
  %m = arith.constant 4096 : i64
  // expected-error @+1 {{has m_step = 256, which must be at most 255 to fit its field}}
  pto.mte_l1_l0a %l1, %left, %m, %x, %x, %x : !pto.ptr<f16, l1>, !pto.ptr<f16, l0a>, i64, i64, i64, i64
  return
}

// -----

func.func @the_wrong_side(%l1: !pto.ptr<f16, l1>, %right: !pto.ptr<f16, l0b>, %x: i64) {
  // expected-error @+1 {{a pointer into l0a}}
  pto.mte_l1_l0a %l1, %right, %x, %x, %x, %x : !pto.ptr<f16, l1>, !pto.ptr<f16, l0b>, i64, i64, i64, i64
  return
}

// -----

func.func @half_a_form(%l1: !pto.ptr<f16, l1>, %left: !pto.ptr<f16, l0a>, %x: i64) {
  // expected-error @+1 {{needs k_start in its full control form}}
  pto.mte_l1_l0a %l1, %left, m_start(%x) : !pto.ptr<f16, l1>, !pto.ptr<f16, l0a>, i64
  return
}

// -----

func.func @unlike_factors(%a: !pto.ptr<f16, l0a>, %b: !pto.ptr<i8, l0b>, %c: !pto.ptr<f32, l0c>, %x: i64) {
  // expected-error @+1 {{has the lhs, rhs and dst element types f16, si8 and f32}}
  pto.mad %a, %b, %c, %x, %x, %x : !pto.ptr<f16, l0a>, !pto.ptr<i8, l0b>, !pto.ptr<f32, l0c>, i64, i64, i64
  return
}

// -----

func.func @narrowing_needs_a_mode(%c: !pto.ptr<f32, l0c>, %l1: !pto.ptr<f16, l1>, %x: i64) {
  // expected-error @+1 {{has the pre_quant mode no_convert, which is incompatible}}
  pto.mte_l0c_l1 %c, %l1, %x, %x, %x, %x : !pto.ptr<f32, l0c>, !pto.ptr<f16, l1>, i64, i64, i64, i64
  return
}

// -----

func.func @clauses_have_an_order(%c: !pto.ptr<f32, l0c>, %l1: !pto.ptr<f32, l1>, %x: i64) {
  // expected-error @+1 {{duplicate or misplaced nz2nd/nz2dn/nz2nz clause}}
  pto.mte_l0c_l1 %c, %l1, %x, %x, %x, %x, sat, nz2nd : !pto.ptr<f32, l0c>, !pto.ptr<f32, l1>, i64, i64, i64, i64
  return
}

// -----

func.func @only_gm_is_atomic(%c: !pto.ptr<f32, l0c>, %l1: !pto.ptr<f32, l1>, %x: i64) {
  // expected-error @+1 {{cannot be atomic}}
  pto.mte_l0c_l1 %c, %l1, %x, %x, %x, %x, atomic(type = f32, op = add)
      : !pto.ptr<f32, l0c>, !pto.ptr<f32, l1>, i64, i64, i64, i64
  return
}

// -----

func.func @an_immediate_is_constant(%p: !pto.ptr<ui8, ub>, %i: index) {
  // expected-error @+1 {{needs a constant offset}}
  %m = pto.pldi %p[%i], "NORM" : !pto.ptr<ui8, ub>, index -> !pto.mask<b8>
  return
}
