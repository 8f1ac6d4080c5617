// NOTE: The checks are written by scripts/update_checks.py --filter='^ *tile\.' --scrub=' (ins.*\)|%.*)'
// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=pto --target=ascendc %s

// The tile ops that each float op becomes.

!f16s = tensor<8xf16>
!bf16s = tensor<8xbf16>
!f32s = tensor<8xf32>
!i32s = tensor<8xi32>
!i1s = tensor<8xi1>

// CHECK-LABEL: func.func @f16_is_added_as_it_is(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @f16_is_added_as_it_is(%x: memref<8xf16>, %w: memref<8xf16>, %y: memref<8xf16>) {
  %a = mem.load %x : memref<8xf16> -> !f16s
  %b = mem.load %w : memref<8xf16> -> !f16s
  %r = arith.addf %a, %b : !f16s
  mem.store %r, %y : !f16s, memref<8xf16>
  return
}

// CHECK-LABEL: func.func @bf16_is_widened_and_rounded_again(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @bf16_is_widened_and_rounded_again(%x: memref<8xbf16>, %w: memref<8xbf16>, %y: memref<8xbf16>) {
  %a = mem.load %x : memref<8xbf16> -> !bf16s
  %b = mem.load %w : memref<8xbf16> -> !bf16s
  %r = arith.mulf %a, %b : !bf16s
  mem.store %r, %y : !bf16s, memref<8xbf16>
  return
}

// CHECK-LABEL: func.func @negf(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @negf(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = arith.negf %a : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @absf(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.abs{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @absf(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = math.absf %a : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @divf(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.div{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @divf(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = arith.divf %a, %b : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// The vector unit itself lets NaN win, and orders -0.0 below 0.0.
// CHECK-LABEL: func.func @maximumf(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @maximumf(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = arith.maximumf %a, %b : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// Each operand that is NaN is first replaced by the other.
// CHECK-LABEL: func.func @minnumf(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "eq"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "eq"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @minnumf(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = arith.minnumf %a, %b : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @maxnumf_with_a_number(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "eq"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @maxnumf_with_a_number(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %n = arith.constant 1.0 : f32
  %k = array.broadcast %n, %a : f32, !f32s -> !f32s
  %r = arith.maxnumf %a, %k : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @copysign(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK:           tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK:           tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.bitwise_or{{.*}}
// CHECK:           tile.store{{.*}}
func.func @copysign(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = math.copysign %a, %b : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @rsqrt_of_f16_is_computed_in_f32(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.rsqrt{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @rsqrt_of_f16_is_computed_in_f32(%x: memref<8xf16>, %y: memref<8xf16>) {
  %a = mem.load %x : memref<8xf16> -> !f16s
  %r = math.rsqrt %a : !f16s
  mem.store %r, %y : !f16s, memref<8xf16>
  return
}

// The rounding instruction drops the sign of a zero, so it is put back.
// CHECK-LABEL: func.func @roundeven(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.round{{.*}}
// CHECK:           tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK:           tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.bitwise_or{{.*}}
// CHECK:           tile.store{{.*}}
func.func @roundeven(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = math.roundeven %a : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @roundeven_to_an_integer_needs_no_sign(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.round{{.*}}
// CHECK-NEXT:      tile.cast{{.*}} {rounding = "trunc"}
// CHECK-NEXT:      tile.store{{.*}}
func.func @roundeven_to_an_integer_needs_no_sign(%x: memref<8xf32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %whole = math.roundeven %a : !f32s
  %r =  arith.fptosi %whole : !f32s to !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @floor(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.round{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "gt"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK:           tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK:           tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.bitwise_or{{.*}}
// CHECK:           tile.store{{.*}}
func.func @floor(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = math.floor %a : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @exp2(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.round{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.exp{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.round{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK:           tile.mul{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @exp2(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = math.exp2 %a : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @log1p(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.log{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.div{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "eq"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @log1p(%x: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = math.log1p %a : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @unordered_comparison_swaps_the_choices(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "ge"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @unordered_comparison_swaps_the_choices(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %holds = arith.cmpf ult, %a, %b : !f32s
  %r =  arith.select %holds, %a, %b : tensor<8xi1>, !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @stored_comparison(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "lt"}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "gt"}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "gt"}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @stored_comparison(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xi1>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = arith.cmpf one, %a, %b : !f32s
  mem.store %r, %y : !i1s, memref<8xi1>
  return
}

// CHECK-LABEL: func.func @select_by_a_scalar(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK:             tile.copy{{.*}}
// CHECK:           tile.store{{.*}}
func.func @select_by_a_scalar(%x: memref<8xf32>, %w: memref<8xf32>, %first: i1, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = arith.select %first, %a, %b : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}
