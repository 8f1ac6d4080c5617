// NOTE: The checks are written by scripts/update_checks.py --skip=every_case
// RUN: tilec-opt --pass=canonicalize %s | filecheck %s
// DEFINE: %{run} = tilec run --entry=every_case --arg=-77 --arg=5 --arg=2
// RUN: %{run} %s > %t
// RUN: tilec-opt --pass=canonicalize %s | %{run} | diff %t -

// Branches and loops whose course is known.

// CHECK-LABEL: func.func @true_branch(
// CHECK-SAME:      %[[A:.+]]: i32, %[[B:[^ ,:)]+]]: i32) -> i32 {
// CHECK-NEXT:    %[[P:.+]] = arith.muli %[[A]], %[[B]] : i32
// CHECK-NEXT:    return %[[P]] : i32
// CHECK-NEXT:  }
func.func @true_branch(%a: i32, %b: i32) -> i32 {
  %known = arith.constant true
  %r = scf.if %known -> i32 {
    %p = arith.muli %a, %b : i32
    scf.yield %p : i32
  } else {
    %d = arith.subi %a, %b : i32
    scf.yield %d : i32
  }
  return %r : i32
}

// CHECK-LABEL: func.func @false_branch(
// CHECK-SAME:      %[[A:.+]]: i32, %[[B:[^ ,:)]+]]: i32) -> i32 {
// CHECK-NEXT:    %[[D:.+]] = arith.subi %[[A]], %[[B]] : i32
// CHECK-NEXT:    return %[[D]] : i32
// CHECK-NEXT:  }
func.func @false_branch(%a: i32, %b: i32) -> i32 {
  %known = arith.constant false
  %r = scf.if %known -> i32 {
    %p = arith.muli %a, %b : i32
    scf.yield %p : i32
  } else {
    %d = arith.subi %a, %b : i32
    scf.yield %d : i32
  }
  return %r : i32
}

// CHECK-LABEL: func.func @loop_that_never_runs(
// CHECK-SAME:      %[[N:.+]]: index) -> index {
// CHECK-NEXT:    return %[[N]] : index
// CHECK-NEXT:  }
func.func @loop_that_never_runs(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c3 to %c1 step %c1 iter_args(%sum = %n) -> index {
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @loop_between_equal_bounds(
// CHECK-SAME:      %[[N:.+]]: index) -> index {
// CHECK-NEXT:    return %[[N]] : index
// CHECK-NEXT:  }
func.func @loop_between_equal_bounds(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %n to %n step %c1 iter_args(%sum = %n) -> index {
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @loop_that_runs_once(
// CHECK-SAME:      %[[N:.+]]: index) -> index {
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[NEXT:.+]] = arith.addi %[[N]], %[[C1]] : index
// CHECK-NEXT:    return %[[NEXT]] : index
// CHECK-NEXT:  }
func.func @loop_that_runs_once(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c1 to %c3 step %c3 iter_args(%sum = %n) -> index {
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @loop_that_runs_twice_stays(
// CHECK-SAME:      %[[N:.+]]: index) -> index {
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[C3:.+]] = arith.constant 3 : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C1]] to %[[C3]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[N]]) -> (index) {
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[SUM]], %[[I]] : index
// CHECK-NEXT:      scf.yield %[[NEXT]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @loop_that_runs_twice_stays(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c1 to %c3 step %c1 iter_args(%sum = %n) -> index {
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @known_control_flow(
// CHECK-SAME:      %[[X:.+]]: index) -> (index, index) {
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.muli %[[X]], %[[X]] : index
// CHECK-NEXT:    return %[[SQUARE]], %[[X]] : index, index
// CHECK-NEXT:  }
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
// CHECK-SAME:      %[[N:.+]]: index, %[[M:[^ ,:)]+]]: index) {
// CHECK-NEXT:    scf.for %[[I:[^ ,:)]+]] = %[[M]] to %[[N]] step %[[N]] {
// CHECK-NEXT:      pto.barrier <PIPE_V>
// CHECK-NEXT:    }
// CHECK-NEXT:    return
// CHECK-NEXT:  }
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
// CHECK-LABEL: func.func @loop_that_loses_its_effect(
// CHECK-SAME:      %[[N:.+]]: index, %[[END:[^ ,:)]+]]: index) {
// CHECK-NEXT:    return
// CHECK-NEXT:  }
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

// Must return the same values before and after the pass.
func.func @every_case(%a: i32, %b: i32, %m: index)
    -> (i32, i32, index, index, index, index, index, index) {
  %r0 = call @true_branch(%a, %b) : (i32, i32) -> (i32)
  %r1 = call @false_branch(%a, %b) : (i32, i32) -> (i32)
  %r2 = call @loop_that_never_runs(%m) : (index) -> (index)
  %r3 = call @loop_between_equal_bounds(%m) : (index) -> (index)
  %r4 = call @loop_that_runs_once(%m) : (index) -> (index)
  %r5 = call @loop_that_runs_twice_stays(%m) : (index) -> (index)
  %r6:2 = call @known_control_flow(%m) : (index) -> (index, index)
  return %r0, %r1, %r2, %r3, %r4, %r5, %r6#0, %r6#1
    : i32, i32, index, index, index, index, index, index
}
