// RUN: tilec-opt --pass=canonicalize %s | filecheck %s

// CHECK-LABEL: func.func @folds_and_wraps(
// CHECK-NEXT:    %[[SUM:.+]] = arith.constant -56 : i8
// CHECK-NEXT:    return %[[SUM]]
func.func @folds_and_wraps() -> i8 {
  %a = arith.constant 100 : i8
  %sum = arith.addi %a, %a : i8
  return %sum : i8
}

// CHECK-LABEL: func.func @division_by_zero_stays(
// CHECK:         arith.divsi
func.func @division_by_zero_stays() -> i32 {
  %zero = arith.constant 0 : i32
  %q = arith.divsi %zero, %zero : i32
  return %q : i32
}

// CHECK-LABEL: func.func @constants_meet(
// CHECK-NEXT:    %[[THREE:.+]] = arith.constant 3 : index
// CHECK-NEXT:    %b = arith.addi %x, %[[THREE]] : index
// CHECK-NEXT:    return %b
func.func @constants_meet(%x: index) -> index {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %a = arith.addi %one, %x : index
  %b = arith.addi %a, %two : index
  return %b : index
}

// CHECK-LABEL: func.func @add_then_subtract(
// CHECK-NEXT:    return %base : index
func.func @add_then_subtract(%base: index, %step: index) -> index {
  %end = arith.addi %base, %step : index
  %start = arith.subi %end, %step : index
  return %start : index
}

// Rounding makes the same rewrite wrong for floats.
// CHECK-LABEL: func.func @floats_are_left_alone(
// CHECK-NEXT:    arith.addf
// CHECK-NEXT:    arith.subf
func.func @floats_are_left_alone(%x: f32, %y: f32) -> f32 {
  %sum = arith.addf %x, %y : f32
  %back = arith.subf %sum, %y : f32
  return %back : f32
}

// CHECK-LABEL: func.func @round_trips(
// CHECK-NEXT:    %narrow = arith.index_cast %n : index to i32
// CHECK-NEXT:    %lossy = arith.index_cast %narrow : i32 to index
// CHECK-NEXT:    return %k, %lossy
func.func @round_trips(%k: i32, %n: index) -> (i32, index) {
  %wide = arith.index_cast %k : i32 to index
  %exact = arith.index_cast %wide : index to i32
  %narrow = arith.index_cast %n : index to i32
  %lossy = arith.index_cast %narrow : i32 to index
  return %exact, %lossy : i32, index
}

// CHECK-LABEL: func.func @known_control_flow(
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.muli %x, %x : index
// CHECK-NEXT:    return %[[SQUARE]], %x
func.func @known_control_flow(%x: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %once = scf.for %i = %c0 to %c1 step %c1 iter_args(%a = %x) -> index {
    %first = arith.cmpi eq, %i, %c0 : index
    %r = scf.if %first -> index {
      %square = arith.muli %a, %a : index
      scf.yield %square : index
    } else {
      scf.yield %i : index
    }
    scf.yield %r : index
  }
  %never = scf.for %i = %c1 to %c0 step %c1 iter_args(%a = %x) -> index {
    scf.yield %i : index
  }
  return %once, %never : index, index
}

// CHECK-LABEL: func.func @only_effects_keep_a_loop(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      pto.barrier
// CHECK-NEXT:    }
// CHECK-NEXT:    return
func.func @only_effects_keep_a_loop(%n: index, %m: index) {
  scf.for %i = %m to %n step %n {
    pto.barrier <PIPE_V>
  }
  scf.for %i = %m to %n step %n {
    %unused = arith.muli %i, %i : index
  }
  return
}

// A loop goes when its last effect does, though other ops are left in it.
// CHECK-LABEL: @loop_that_loses_its_effect
// CHECK-NEXT:    return
func.func @loop_that_loses_its_effect(%n: index, %end: index) {
  %never = arith.cmpi ne, %n, %n : index
  %unused = scf.for %i = %n to %end step %n iter_args(%x = %n) -> index {
    scf.if %never {
      pto.barrier <PIPE_V>
    }
    %y = arith.muli %x, %i : index
    scf.yield %y : index
  }
  return
}
