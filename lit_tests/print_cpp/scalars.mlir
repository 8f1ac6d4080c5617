// NOTE: The checks are written by scripts/update_checks.py --filter='\b(got|wide|narrow) = |Trap|trap|if \('
// The scalar code that both C++ targets share.
// RUN: tilec compile --target=pto %s | filecheck %s --check-prefixes=BOTH,PTO
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefixes=BOTH,ASC
// RUN: tilec check %s

// NaN wins, and 0.0 is above -0.0.
// BOTH-LABEL: void maximum(
// BOTH:         float got = a > b || a != a || (a == b && __builtin_bit_cast(int32_t, a) > __builtin_bit_cast(int32_t, b)) ? a : b;
func.func @maximum(%a: f32, %b: f32, %y: memref<f32>) {
  %got = arith.maximumf %a, %b : f32
  memref.store %got, %y[] : memref<f32>
  return
}

// The lowest integer wraps to itself, without signed overflow.
// BOTH-LABEL: void magnitude(
// BOTH:         int32_t got = static_cast<int32_t>(a < 0 ? 0 - static_cast<uint32_t>(a) : static_cast<uint32_t>(a));
func.func @magnitude(%a: i32, %y: memref<i32>) {
  %got = math.absi %a : i32
  memref.store %got, %y[] : memref<i32>
  return
}

// BOTH-LABEL: void choice(
// BOTH:         int32_t got = c ? a : b;
func.func @choice(%c: i1, %a: i32, %b: i32, %y: memref<i32>) {
  %got = arith.select %c, %a, %b : i32
  memref.store %got, %y[] : memref<i32>
  return
}

// BOTH-LABEL: void change_of_sign(
// BOTH:         uint32_t got = static_cast<uint32_t>(a);
func.func @change_of_sign(%a: i32, %y: memref<ui32>) {
  %got = builtin.unrealized_conversion_cast %a : i32 to ui32
  memref.store %got, %y[] : memref<ui32>
  return
}

// AscendC converts bf16 by library calls.
// PTO-LABEL: void through_bf16(
// PTO:         bfloat16_t narrow = static_cast<bfloat16_t>(a);
// PTO-NEXT:    float wide = static_cast<float>(static_cast<float>(narrow));
// ASC-LABEL: void through_bf16(
// ASC:         bfloat16_t narrow = ToBfloat16(a);
// ASC-NEXT:    float wide = ToFloat(narrow);
func.func @through_bf16(%a: f32, %y: memref<f32>) {
  %narrow = arith.truncf %a : f32 to bf16
  %wide = arith.extf %narrow : bf16 to f32
  memref.store %wide, %y[] : memref<f32>
  return
}

// PTO-LABEL: void assertion(
// PTO:         if (!is_small) {
// ASC-LABEL: void assertion(
// ASC:         if (!is_small) {
// ASC-NEXT:      Trap();  // 'a is too large'
func.func @assertion(%a: index, %y: memref<i32>) {
  %most = arith.constant 1000000 : index
  %is_small = arith.cmpi slt, %a, %most : index
  cf.assert %is_small, "a is too large"
  %low = arith.index_cast %a : index to i32
  memref.store %low, %y[] : memref<i32>
  return
}
