// NOTE: The checks are written by scripts/update_checks.py --skip=every_case
// RUN: tilec-opt --pass=canonicalize %s | filecheck %s
// DEFINE: %{run} = tilec run --entry=every_case --arg=-77 --arg=0.1 --arg=5 --arg=1
// RUN: %{run} %s > %t
// RUN: tilec-opt --pass=canonicalize %s | %{run} | diff %t -

// What each op folds to by itself.

// CHECK-LABEL: func.func @folds_and_wraps(
// CHECK-SAME:      ) -> i8 {
// CHECK-NEXT:    %[[SUM:.+]] = arith.constant -56 : i8
// CHECK-NEXT:    return %[[SUM]] : i8
// CHECK-NEXT:  }
func.func @folds_and_wraps() -> i8 {
  %a = arith.constant 100 : i8
  %sum = arith.addi %a, %a : i8
  return %sum : i8
}

// CHECK-LABEL: func.func @signed_divisions_round_each_way(
// CHECK-SAME:      ) -> (i32, i32, i32, i32) {
// CHECK-NEXT:    %[[DIVSI:.+]] = arith.constant -3 : i32
// CHECK-NEXT:    %[[FLOORDIVSI:.+]] = arith.constant -4 : i32
// CHECK-NEXT:    %[[REMSI:.+]] = arith.constant -1 : i32
// CHECK-NEXT:    return %[[DIVSI]], %[[FLOORDIVSI]], %[[DIVSI]], %[[REMSI]] : i32, i32, i32, i32
// CHECK-NEXT:  }
func.func @signed_divisions_round_each_way() -> (i32, i32, i32, i32) {
  %l = arith.constant -7 : i32
  %r = arith.constant 2 : i32
  %divsi = arith.divsi %l, %r : i32
  %floordivsi = arith.floordivsi %l, %r : i32
  %ceildivsi = arith.ceildivsi %l, %r : i32
  %remsi = arith.remsi %l, %r : i32
  return %divsi, %floordivsi, %ceildivsi, %remsi : i32, i32, i32, i32
}

// CHECK-LABEL: func.func @unsigned_ops_read_the_sign_bit_as_a_digit(
// CHECK-SAME:      ) -> (i8, i8, i8, i8, i8, i8) {
// CHECK-NEXT:    %[[DIVUI:.+]] = arith.constant 124 : i8
// CHECK-NEXT:    %[[CEILDIVUI:.+]] = arith.constant 125 : i8
// CHECK-NEXT:    %[[REMUI:.+]] = arith.constant 1 : i8
// CHECK-NEXT:    %[[SHRUI:.+]] = arith.constant 62 : i8
// CHECK-NEXT:    %[[MAXUI:.+]] = arith.constant -7 : i8
// CHECK-NEXT:    %[[MINUI:.+]] = arith.constant 2 : i8
// CHECK-NEXT:    return %[[DIVUI]], %[[CEILDIVUI]], %[[REMUI]], %[[SHRUI]], %[[MAXUI]], %[[MINUI]] : i8, i8, i8, i8, i8, i8
// CHECK-NEXT:  }
func.func @unsigned_ops_read_the_sign_bit_as_a_digit() -> (i8, i8, i8, i8, i8, i8) {
  %l = arith.constant -7 : i8
  %r = arith.constant 2 : i8
  %divui = arith.divui %l, %r : i8
  %ceildivui = arith.ceildivui %l, %r : i8
  %remui = arith.remui %l, %r : i8
  %shrui = arith.shrui %l, %r : i8
  %maxui = arith.maxui %l, %r : i8
  %minui = arith.minui %l, %r : i8
  return %divui, %ceildivui, %remui, %shrui, %maxui, %minui : i8, i8, i8, i8, i8, i8
}

// CHECK-LABEL: func.func @bitwise_ops_and_extremes(
// CHECK-SAME:      ) -> (i32, i32, i32, i32, i32, i32, i32) {
// CHECK-NEXT:    %[[ANDI:.+]] = arith.constant 4 : i32
// CHECK-NEXT:    %[[ORI:.+]] = arith.constant -10 : i32
// CHECK-NEXT:    %[[XORI:.+]] = arith.constant -14 : i32
// CHECK-NEXT:    %[[SHLI:.+]] = arith.constant -768 : i32
// CHECK-NEXT:    %[[SHRSI:.+]] = arith.constant -1 : i32
// CHECK-NEXT:    %[[MAXSI:.+]] = arith.constant 6 : i32
// CHECK-NEXT:    %[[MINSI:.+]] = arith.constant -12 : i32
// CHECK-NEXT:    return %[[ANDI]], %[[ORI]], %[[XORI]], %[[SHLI]], %[[SHRSI]], %[[MAXSI]], %[[MINSI]] : i32, i32, i32, i32, i32, i32, i32
// CHECK-NEXT:  }
func.func @bitwise_ops_and_extremes() -> (i32, i32, i32, i32, i32, i32, i32) {
  %l = arith.constant -12 : i32
  %r = arith.constant 6 : i32
  %andi = arith.andi %l, %r : i32
  %ori = arith.ori %l, %r : i32
  %xori = arith.xori %l, %r : i32
  %shli = arith.shli %l, %r : i32
  %shrsi = arith.shrsi %l, %r : i32
  %maxsi = arith.maxsi %l, %r : i32
  %minsi = arith.minsi %l, %r : i32
  return %andi, %ori, %xori, %shli, %shrsi, %maxsi, %minsi : i32, i32, i32, i32, i32, i32, i32
}

// CHECK-LABEL: func.func @zero_on_the_right(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i32, i32, i32, i32, i32, i32, i32) {
// CHECK-NEXT:    return %[[A]], %[[A]], %[[A]], %[[A]], %[[A]], %[[A]], %[[A]] : i32, i32, i32, i32, i32, i32, i32
// CHECK-NEXT:  }
func.func @zero_on_the_right(%a: i32) -> (i32, i32, i32, i32, i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %addi = arith.addi %a, %zero : i32
  %subi = arith.subi %a, %zero : i32
  %ori = arith.ori %a, %zero : i32
  %xori = arith.xori %a, %zero : i32
  %shli = arith.shli %a, %zero : i32
  %shrsi = arith.shrsi %a, %zero : i32
  %shrui = arith.shrui %a, %zero : i32
  return %addi, %subi, %ori, %xori, %shli, %shrsi, %shrui : i32, i32, i32, i32, i32, i32, i32
}

// CHECK-LABEL: func.func @one_on_the_right(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i32, i32, i32, i32, i32, i32) {
// CHECK-NEXT:    return %[[A]], %[[A]], %[[A]], %[[A]], %[[A]], %[[A]] : i32, i32, i32, i32, i32, i32
// CHECK-NEXT:  }
func.func @one_on_the_right(%a: i32) -> (i32, i32, i32, i32, i32, i32) {
  %one = arith.constant 1 : i32
  %muli = arith.muli %a, %one : i32
  %divsi = arith.divsi %a, %one : i32
  %divui = arith.divui %a, %one : i32
  %ceildivsi = arith.ceildivsi %a, %one : i32
  %ceildivui = arith.ceildivui %a, %one : i32
  %floordivsi = arith.floordivsi %a, %one : i32
  return %muli, %divsi, %divui, %ceildivsi, %ceildivui, %floordivsi : i32, i32, i32, i32, i32, i32
}

// CHECK-LABEL: func.func @and_with_all_ones(
// CHECK-SAME:      %[[A:.+]]: i32) -> i32 {
// CHECK-NEXT:    return %[[A]] : i32
// CHECK-NEXT:  }
func.func @and_with_all_ones(%a: i32) -> i32 {
  %ones = arith.constant -1 : i32
  %andi = arith.andi %a, %ones : i32
  return %andi : i32
}

// CHECK-LABEL: func.func @comparison_of_constants(
// CHECK-SAME:      ) -> (i1, i1) {
// CHECK-NEXT:    %[[SIGNED:.+]] = arith.constant true
// CHECK-NEXT:    %[[UNSIGNED:.+]] = arith.constant false
// CHECK-NEXT:    return %[[SIGNED]], %[[UNSIGNED]] : i1, i1
// CHECK-NEXT:  }
func.func @comparison_of_constants() -> (i1, i1) {
  %l = arith.constant -1 : i32
  %r = arith.constant 1 : i32
  %signed = arith.cmpi slt, %l, %r : i32
  %unsigned = arith.cmpi ult, %l, %r : i32
  return %signed, %unsigned : i1, i1
}

// CHECK-LABEL: func.func @comparison_with_itself(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i1, i1) {
// CHECK-NEXT:    %[[HOLDS:.+]] = arith.constant true
// CHECK-NEXT:    %[[FAILS:.+]] = arith.constant false
// CHECK-NEXT:    return %[[HOLDS]], %[[FAILS]] : i1, i1
// CHECK-NEXT:  }
func.func @comparison_with_itself(%a: i32) -> (i1, i1) {
  %holds = arith.cmpi sle, %a, %a : i32
  %fails = arith.cmpi ne, %a, %a : i32
  return %holds, %fails : i1, i1
}

// It is false for NaN.
// CHECK-LABEL: func.func @float_comparison_with_itself_stays(
// CHECK-SAME:      %[[X:.+]]: f32) -> i1 {
// CHECK-NEXT:    %[[R:.+]] = arith.cmpf oeq, %[[X]], %[[X]] : f32
// CHECK-NEXT:    return %[[R]] : i1
// CHECK-NEXT:  }
func.func @float_comparison_with_itself_stays(%x: f32) -> i1 {
  %r = arith.cmpf oeq, %x, %x : f32
  return %r : i1
}

// CHECK-LABEL: func.func @select_on_a_constant(
// CHECK-SAME:      %[[A:.+]]: i32, %[[B:[^ ,:)]+]]: i32) -> i32 {
// CHECK-NEXT:    return %[[B]] : i32
// CHECK-NEXT:  }
func.func @select_on_a_constant(%a: i32, %b: i32) -> i32 {
  %no = arith.constant false
  %r = arith.select %no, %a, %b : i32
  return %r : i32
}

// CHECK-LABEL: func.func @select_between_equals(
// CHECK-SAME:      %[[C:.+]]: i1, %[[A:[^ ,:)]+]]: i32) -> i32 {
// CHECK-NEXT:    return %[[A]] : i32
// CHECK-NEXT:  }
func.func @select_between_equals(%c: i1, %a: i32) -> i32 {
  %r = arith.select %c, %a, %a : i32
  return %r : i32
}

// CHECK-LABEL: func.func @integer_casts(
// CHECK-SAME:      ) -> (i32, i32, i8) {
// CHECK-NEXT:    %[[SIGNED:.+]] = arith.constant -200 : i32
// CHECK-NEXT:    %[[UNSIGNED:.+]] = arith.constant 65336 : i32
// CHECK-NEXT:    %[[LOW:.+]] = arith.constant 56 : i8
// CHECK-NEXT:    return %[[SIGNED]], %[[UNSIGNED]], %[[LOW]] : i32, i32, i8
// CHECK-NEXT:  }
func.func @integer_casts() -> (i32, i32, i8) {
  %n = arith.constant -200 : i16
  %signed = arith.extsi %n : i16 to i32
  %unsigned = arith.extui %n : i16 to i32
  %low = arith.trunci %n : i16 to i8
  return %signed, %unsigned, %low : i32, i32, i8
}

// 2^24 + 2^16 + 1 is just above a tie, which rounding to f32 first would land on.
// CHECK-LABEL: func.func @integer_to_bf16_rounds_once(
// CHECK-SAME:      ) -> bf16 {
// CHECK-NEXT:    %[[R:.+]] = arith.constant 16908288.0 : bf16
// CHECK-NEXT:    return %[[R]] : bf16
// CHECK-NEXT:  }
func.func @integer_to_bf16_rounds_once() -> bf16 {
  %n = arith.constant 16842753 : i32
  %r = arith.sitofp %n : i32 to bf16
  return %r : bf16
}

// The folder holds floats as f64, so it would round this one twice.
// CHECK-LABEL: func.func @integer_past_f64_stays(
// CHECK-SAME:      ) -> f32 {
// CHECK-NEXT:    %[[N:.+]] = arith.constant 1152921573326323713 : i64
// CHECK-NEXT:    %[[R:.+]] = arith.sitofp %[[N]] : i64 to f32
// CHECK-NEXT:    return %[[R]] : f32
// CHECK-NEXT:  }
func.func @integer_past_f64_stays() -> f32 {
  %n = arith.constant 1152921573326323713 : i64
  %r = arith.sitofp %n : i64 to f32
  return %r : f32
}

// CHECK-LABEL: func.func @float_casts(
// CHECK-SAME:      ) -> (f16, f32) {
// CHECK-NEXT:    %[[NARROW:.+]] = arith.constant 0.1 : f16
// CHECK-NEXT:    %[[WIDE:.+]] = arith.constant -0.0 : f32
// CHECK-NEXT:    return %[[NARROW]], %[[WIDE]] : f16, f32
// CHECK-NEXT:  }
func.func @float_casts() -> (f16, f32) {
  %n = arith.constant 0.1 : f32
  %z = arith.constant -0.0 : f16
  %narrow = arith.truncf %n : f32 to f16
  %wide = arith.extf %z : f16 to f32
  return %narrow, %wide : f16, f32
}

// CHECK-LABEL: func.func @static_extent(
// CHECK-SAME:      %[[X:.+]]: memref<?x8xf32>) -> (index, index) {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[COLS:.+]] = arith.constant 8 : index
// CHECK-NEXT:    %[[ROWS:.+]] = memref.dim %[[X]], %[[C0]] : memref<?x8xf32>
// CHECK-NEXT:    return %[[ROWS]], %[[COLS]] : index, index
// CHECK-NEXT:  }
func.func @static_extent(%x: memref<?x8xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : memref<?x8xf32>
  %cols = memref.dim %x, %c1 : memref<?x8xf32>
  return %rows, %cols : index, index
}

// CHECK-LABEL: func.func @register_cast_and_back(
// CHECK-SAME:      %[[V:.+]]: !pto.vreg<64xf32>) -> !pto.vreg<64xf32> {
// CHECK-NEXT:    return %[[V]] : !pto.vreg<64xf32>
// CHECK-NEXT:  }
func.func @register_cast_and_back(%v: !pto.vreg<64xf32>) -> !pto.vreg<64xf32> {
  %w = pto.vbitcast %v : !pto.vreg<64xf32> -> !pto.vreg<64xi32>
  %r = pto.vbitcast %w : !pto.vreg<64xi32> -> !pto.vreg<64xf32>
  return %r : !pto.vreg<64xf32>
}

// Must return the same values before and after the pass.
func.func @every_case(%a: i32, %x: f32, %b: i32, %c: i1)
    -> (i8, i32, i32, i32, i32, i8, i8, i8, i8, i8, i8, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i1, i1, i1, i1, i1, i32, i32, i32, i32, i8, bf16, f32, f16, f32) {
  %r0 = call @folds_and_wraps() : () -> (i8)
  %r1:4 = call @signed_divisions_round_each_way() : () -> (i32, i32, i32, i32)
  %r2:6 = call @unsigned_ops_read_the_sign_bit_as_a_digit() : () -> (i8, i8, i8, i8, i8, i8)
  %r3:7 = call @bitwise_ops_and_extremes() : () -> (i32, i32, i32, i32, i32, i32, i32)
  %r4:7 = call @zero_on_the_right(%a) : (i32) -> (i32, i32, i32, i32, i32, i32, i32)
  %r5:6 = call @one_on_the_right(%a) : (i32) -> (i32, i32, i32, i32, i32, i32)
  %r6 = call @and_with_all_ones(%a) : (i32) -> (i32)
  %r7:2 = call @comparison_of_constants() : () -> (i1, i1)
  %r8:2 = call @comparison_with_itself(%a) : (i32) -> (i1, i1)
  %r9 = call @float_comparison_with_itself_stays(%x) : (f32) -> (i1)
  %r10 = call @select_on_a_constant(%a, %b) : (i32, i32) -> (i32)
  %r11 = call @select_between_equals(%c, %a) : (i1, i32) -> (i32)
  %r12:3 = call @integer_casts() : () -> (i32, i32, i8)
  %r13 = call @integer_to_bf16_rounds_once() : () -> (bf16)
  %r14 = call @integer_past_f64_stays() : () -> (f32)
  %r15:2 = call @float_casts() : () -> (f16, f32)
  return %r0, %r1#0, %r1#1, %r1#2, %r1#3, %r2#0, %r2#1, %r2#2, %r2#3, %r2#4, %r2#5, %r3#0, %r3#1, %r3#2, %r3#3, %r3#4, %r3#5, %r3#6, %r4#0, %r4#1, %r4#2, %r4#3, %r4#4, %r4#5, %r4#6, %r5#0, %r5#1, %r5#2, %r5#3, %r5#4, %r5#5, %r6, %r7#0, %r7#1, %r8#0, %r8#1, %r9, %r10, %r11, %r12#0, %r12#1, %r12#2, %r13, %r14, %r15#0, %r15#1
    : i8, i32, i32, i32, i32, i8, i8, i8, i8, i8, i8, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i1, i1, i1, i1, i1, i32, i32, i32, i32, i8, bf16, f32, f16, f32
}
