// NOTE: The checks are written by scripts/update_checks.py --skip=every_case
// RUN: tilec-opt --pass=canonicalize %s | filecheck %s
// DEFINE: %{run} = tilec run --entry=every_case --arg=-77 --arg=2 --arg=-100 --arg=7 --arg=0.1 --arg=30000000.0 --arg=1.5 --arg=1
// RUN: %{run} %s > %t
// RUN: tilec-opt --pass=canonicalize %s | %{run} | diff %t -

// The patterns that look at more than one op, each beside what it must leave alone.

// CHECK-LABEL: func.func @constant_goes_to_the_right(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i32, i32) {
// CHECK-NEXT:    %[[C3:.+]] = arith.constant 3 : i32
// CHECK-NEXT:    %[[MULI:.+]] = arith.muli %[[A]], %[[C3]] : i32
// CHECK-NEXT:    %[[SUBI:.+]] = arith.subi %[[C3]], %[[A]] : i32
// CHECK-NEXT:    return %[[MULI]], %[[SUBI]] : i32, i32
// CHECK-NEXT:  }
func.func @constant_goes_to_the_right(%a: i32) -> (i32, i32) {
  %c3 = arith.constant 3 : i32
  %muli = arith.muli %c3, %a : i32
  %subi = arith.subi %c3, %a : i32
  return %muli, %subi : i32, i32
}

// CHECK-LABEL: func.func @constants_meet(
// CHECK-SAME:      %[[X:.+]]: index) -> index {
// CHECK-NEXT:    %[[C3:.+]] = arith.constant 3 : index
// CHECK-NEXT:    %[[B:.+]] = arith.addi %[[X]], %[[C3]] : index
// CHECK-NEXT:    return %[[B]] : index
// CHECK-NEXT:  }
func.func @constants_meet(%x: index) -> index {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %a = arith.addi %one, %x : index
  %b = arith.addi %a, %two : index
  return %b : index
}

// CHECK-LABEL: func.func @factors_meet_and_wrap(
// CHECK-SAME:      %[[N:.+]]: i8) -> i8 {
// CHECK-NEXT:    %[[C16_I8:.+]] = arith.constant 16 : i8
// CHECK-NEXT:    %[[TWICE:.+]] = arith.muli %[[N]], %[[C16_I8]] : i8
// CHECK-NEXT:    return %[[TWICE]] : i8
// CHECK-NEXT:  }
func.func @factors_meet_and_wrap(%n: i8) -> i8 {
  %c100 = arith.constant 100 : i8
  %once = arith.muli %n, %c100 : i8
  %twice = arith.muli %once, %c100 : i8
  return %twice : i8
}

// The flag promises something of this sum, and not of the merged one.
// CHECK-LABEL: func.func @overflow_flags_keep_constants_apart(
// CHECK-SAME:      %[[A:.+]]: i32) -> i32 {
// CHECK-NEXT:    %[[C3:.+]] = arith.constant 3 : i32
// CHECK-NEXT:    %[[ONCE:.+]] = arith.addi %[[A]], %[[C3]] : i32
// CHECK-NEXT:    %[[TWICE:.+]] = arith.addi %[[ONCE]], %[[C3]] overflow<nsw> : i32
// CHECK-NEXT:    return %[[TWICE]] : i32
// CHECK-NEXT:  }
func.func @overflow_flags_keep_constants_apart(%a: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %once = arith.addi %a, %c3 : i32
  %twice = arith.addi %once, %c3 overflow<nsw> : i32
  return %twice : i32
}

// CHECK-LABEL: func.func @zero_absorbs(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i32, i32) {
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-NEXT:    return %[[ZERO]], %[[ZERO]] : i32, i32
// CHECK-NEXT:  }
func.func @zero_absorbs(%a: i32) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %muli = arith.muli %a, %zero : i32
  %andi = arith.andi %a, %zero : i32
  return %muli, %andi : i32, i32
}

// CHECK-LABEL: func.func @equal_operands_cancel(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i32, i32) {
// CHECK-NEXT:    %[[SUBI:.+]] = arith.constant 0 : i32
// CHECK-NEXT:    return %[[SUBI]], %[[SUBI]] : i32, i32
// CHECK-NEXT:  }
func.func @equal_operands_cancel(%a: i32) -> (i32, i32) {
  %subi = arith.subi %a, %a : i32
  %xori = arith.xori %a, %a : i32
  return %subi, %xori : i32, i32
}

// CHECK-LABEL: func.func @equal_operands_are_kept(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i32, i32, i32, i32) {
// CHECK-NEXT:    return %[[A]], %[[A]], %[[A]], %[[A]] : i32, i32, i32, i32
// CHECK-NEXT:  }
func.func @equal_operands_are_kept(%a: i32) -> (i32, i32, i32, i32) {
  %maxsi = arith.maxsi %a, %a : i32
  %minsi = arith.minsi %a, %a : i32
  %andi = arith.andi %a, %a : i32
  %ori = arith.ori %a, %a : i32
  return %maxsi, %minsi, %andi, %ori : i32, i32, i32, i32
}

// CHECK-LABEL: func.func @add_then_subtract(
// CHECK-SAME:      %[[BASE:.+]]: index, %[[STEP:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    return %[[BASE]] : index
// CHECK-NEXT:  }
func.func @add_then_subtract(%base: index, %step: index) -> index {
  %end = arith.addi %base, %step : index
  %start = arith.subi %end, %step : index
  return %start : index
}

// Rounding makes the same rewrite wrong for floats.
// CHECK-LABEL: func.func @floats_are_left_alone(
// CHECK-SAME:      %[[X:.+]]: f32, %[[Y:[^ ,:)]+]]: f32) -> f32 {
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[X]], %[[Y]] : f32
// CHECK-NEXT:    %[[BACK:.+]] = arith.subf %[[SUM]], %[[Y]] : f32
// CHECK-NEXT:    return %[[BACK]] : f32
// CHECK-NEXT:  }
func.func @floats_are_left_alone(%x: f32, %y: f32) -> f32 {
  %sum = arith.addf %x, %y : f32
  %back = arith.subf %sum, %y : f32
  return %back : f32
}

// -0.0 + 0.0 is 0.0, and infinity times 0.0 is NaN.
// CHECK-LABEL: func.func @float_zero_is_no_identity(
// CHECK-SAME:      %[[X:.+]]: f32) -> (f32, f32) {
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0.0 : f32
// CHECK-NEXT:    %[[ADDF:.+]] = arith.addf %[[X]], %[[ZERO]] : f32
// CHECK-NEXT:    %[[MULF:.+]] = arith.mulf %[[X]], %[[ZERO]] : f32
// CHECK-NEXT:    return %[[ADDF]], %[[MULF]] : f32, f32
// CHECK-NEXT:  }
func.func @float_zero_is_no_identity(%x: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %addf = arith.addf %x, %zero : f32
  %mulf = arith.mulf %x, %zero : f32
  return %addf, %mulf : f32, f32
}

// CHECK-LABEL: func.func @widen_then_narrow(
// CHECK-SAME:      %[[H:.+]]: f16, %[[N:[^ ,:)]+]]: i8) -> (f16, i8) {
// CHECK-NEXT:    return %[[H]], %[[N]] : f16, i8
// CHECK-NEXT:  }
func.func @widen_then_narrow(%h: f16, %n: i8) -> (f16, i8) {
  %f = arith.extf %h : f16 to f32
  %g = arith.truncf %f : f32 to f16
  %w = arith.extui %n : i8 to i32
  %m = arith.trunci %w : i32 to i8
  return %g, %m : f16, i8
}

// CHECK-LABEL: func.func @narrow_then_widen_stays(
// CHECK-SAME:      %[[X:.+]]: f32) -> f32 {
// CHECK-NEXT:    %[[H:.+]] = arith.truncf %[[X]] : f32 to f16
// CHECK-NEXT:    %[[R:.+]] = arith.extf %[[H]] : f16 to f32
// CHECK-NEXT:    return %[[R]] : f32
// CHECK-NEXT:  }
func.func @narrow_then_widen_stays(%x: f32) -> f32 {
  %h = arith.truncf %x : f32 to f16
  %r = arith.extf %h : f16 to f32
  return %r : f32
}

// CHECK-LABEL: func.func @round_trips(
// CHECK-SAME:      %[[K:.+]]: i32, %[[N:[^ ,:)]+]]: index) -> (i32, index) {
// CHECK-NEXT:    %[[NARROW:.+]] = arith.index_cast %[[N]] : index to i32
// CHECK-NEXT:    %[[LOSSY:.+]] = arith.index_cast %[[NARROW]] : i32 to index
// CHECK-NEXT:    return %[[K]], %[[LOSSY]] : i32, index
// CHECK-NEXT:  }
func.func @round_trips(%k: i32, %n: index) -> (i32, index) {
  %wide = arith.index_cast %k : i32 to index
  %exact = arith.index_cast %wide : index to i32
  %narrow = arith.index_cast %n : index to i32
  %lossy = arith.index_cast %narrow : i32 to index
  return %exact, %lossy : i32, index
}

// CHECK-LABEL: func.func @constants_are_pooled_at_the_top(
// CHECK-SAME:      %[[C:.+]]: i1, %[[A:[^ ,:)]+]]: i32) -> i32 {
// CHECK-NEXT:    %[[FIVE:.+]] = arith.constant 5 : i32
// CHECK-NEXT:    %[[R:.+]] = scf.if %[[C]] -> (i32) {
// CHECK-NEXT:      %[[P:.+]] = arith.muli %[[A]], %[[FIVE]] : i32
// CHECK-NEXT:      scf.yield %[[P]] : i32
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %[[FIVE]] : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : i32
// CHECK-NEXT:  }
func.func @constants_are_pooled_at_the_top(%c: i1, %a: i32) -> i32 {
  %r = scf.if %c -> i32 {
    %five = arith.constant 5 : i32
    %p = arith.muli %a, %five : i32
    scf.yield %p : i32
  } else {
    %again = arith.constant 5 : i32
    scf.yield %again : i32
  }
  return %r : i32
}

// CHECK-LABEL: func.func @dead_ops_go(
// CHECK-SAME:      %[[A:.+]]: i32) -> i32 {
// CHECK-NEXT:    return %[[A]] : i32
// CHECK-NEXT:  }
func.func @dead_ops_go(%a: i32) -> i32 {
  %square = arith.muli %a, %a : i32
  %unused = arith.addi %square, %a : i32
  return %a : i32
}

// Must return the same values before and after the pass.
func.func @every_case(%a: i32, %m: index, %byte: i8, %n: index, %x: f32, %y: f32, %half: f16, %c: i1)
    -> (i32, i32, index, i8, i32, i32, i32, i32, i32, i32, i32, i32, i32, index, f32, f32, f32, f16, i8, f32, i32, index, i32, i32) {
  %r0:2 = call @constant_goes_to_the_right(%a) : (i32) -> (i32, i32)
  %r1 = call @constants_meet(%m) : (index) -> (index)
  %r2 = call @factors_meet_and_wrap(%byte) : (i8) -> (i8)
  %r3 = call @overflow_flags_keep_constants_apart(%a) : (i32) -> (i32)
  %r4:2 = call @zero_absorbs(%a) : (i32) -> (i32, i32)
  %r5:2 = call @equal_operands_cancel(%a) : (i32) -> (i32, i32)
  %r6:4 = call @equal_operands_are_kept(%a) : (i32) -> (i32, i32, i32, i32)
  %r7 = call @add_then_subtract(%m, %n) : (index, index) -> (index)
  %r8 = call @floats_are_left_alone(%x, %y) : (f32, f32) -> (f32)
  %r9:2 = call @float_zero_is_no_identity(%x) : (f32) -> (f32, f32)
  %r10:2 = call @widen_then_narrow(%half, %byte) : (f16, i8) -> (f16, i8)
  %r11 = call @narrow_then_widen_stays(%x) : (f32) -> (f32)
  %r12:2 = call @round_trips(%a, %m) : (i32, index) -> (i32, index)
  %r13 = call @constants_are_pooled_at_the_top(%c, %a) : (i1, i32) -> (i32)
  %r14 = call @dead_ops_go(%a) : (i32) -> (i32)
  return %r0#0, %r0#1, %r1, %r2, %r3, %r4#0, %r4#1, %r5#0, %r5#1, %r6#0, %r6#1, %r6#2, %r6#3, %r7, %r8, %r9#0, %r9#1, %r10#0, %r10#1, %r11, %r12#0, %r12#1, %r13, %r14
    : i32, i32, index, i8, i32, i32, i32, i32, i32, i32, i32, i32, i32, index, f32, f32, f32, f16, i8, f32, i32, index, i32, i32
}
