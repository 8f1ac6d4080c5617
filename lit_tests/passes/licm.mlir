// RUN: tilec-opt --pass=licm %s | filecheck %s

// CHECK-LABEL: func.func @as_far_as_it_can_go(
// CHECK-NEXT:    %area = arith.muli %n, %n
// CHECK-NEXT:    scf.for %i
// CHECK-NEXT:      %row = arith.muli %i, %area
// CHECK-NEXT:      scf.for %j
// CHECK-NEXT:        %cell = arith.addi %row, %j
func.func @as_far_as_it_can_go(%m: index, %n: index) {
  scf.for %i = %m to %n step %n {
    scf.for %j = %m to %n step %n {
      %area = arith.muli %n, %n : index
      %row = arith.muli %i, %area : index
      %cell = arith.addi %row, %j : index
    }
  }
  return
}

// CHECK-LABEL: func.func @division_needs_a_loop_that_runs(
// CHECK:         scf.for
// CHECK-NEXT:      %guarded = arith.divsi
// CHECK-NEXT:    }
// CHECK-NEXT:    %certain = arith.divsi
// CHECK-NEXT:    scf.for
func.func @division_needs_a_loop_that_runs(%m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %guarded = arith.divsi %m, %n : index
  }
  scf.for %i = %c0 to %c4 step %c4 {
    %certain = arith.divsi %m, %n : index
  }
  return
}
