// NOTE: The checks are written by scripts/update_checks.py --skip=every_case
// RUN: tilec-opt --pass=licm %s | filecheck %s
// DEFINE: %{run} = tilec run --entry=every_case --arg=2 --arg=7 --arg=1
// RUN: %{run} %s > %t
// RUN: tilec-opt --pass=licm %s | %{run} | diff %t -

// Which ops leave a loop.

// CHECK-LABEL: func.func @a_chain_leaves_in_order(
// CHECK-SAME:      %[[M:.+]]: index, %[[N:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[P:.+]] = arith.muli %[[M]], %[[N]] : index
// CHECK-NEXT:    %[[Q:.+]] = arith.subi %[[P]], %[[M]] : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C0]] to %[[N]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[M]]) -> (index) {
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[SUM]], %[[Q]] : index
// CHECK-NEXT:      scf.yield %[[NEXT]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @a_chain_leaves_in_order(%m: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %m) -> index {
    %p = arith.muli %m, %n : index
    %q = arith.subi %p, %m : index
    %next = arith.addi %sum, %q : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @as_far_as_it_can_go(
// CHECK-SAME:      %[[M:.+]]: index, %[[N:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[AREA:.+]] = arith.muli %[[N]], %[[N]] : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C0]] to %[[N]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[M]]) -> (index) {
// CHECK-NEXT:      %[[ROW:.+]] = arith.muli %[[I]], %[[AREA]] : index
// CHECK-NEXT:      %[[INNER:.+]] = scf.for %[[J:[^ ,:)]+]] = %[[C0]] to %[[M]] step %[[C1]] iter_args(%[[PART:[^ ,:)]+]] = %[[SUM]]) -> (index) {
// CHECK-NEXT:        %[[NEXT:.+]] = arith.addi %[[PART]], %[[ROW]] : index
// CHECK-NEXT:        scf.yield %[[NEXT]] : index
// CHECK-NEXT:      }
// CHECK-NEXT:      scf.yield %[[INNER]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @as_far_as_it_can_go(%m: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %m) -> index {
    %inner = scf.for %j = %c0 to %m step %c1 iter_args(%part = %sum) -> index {
      %area = arith.muli %n, %n : index
      %row = arith.muli %i, %area : index
      %next = arith.addi %part, %row : index
      scf.yield %next : index
    }
    scf.yield %inner : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @what_is_carried_stays(
// CHECK-SAME:      %[[M:.+]]: index, %[[N:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C0]] to %[[N]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[M]]) -> (index) {
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[SUM]], %[[N]] : index
// CHECK-NEXT:      scf.yield %[[NEXT]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @what_is_carried_stays(%m: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %m) -> index {
    %next = arith.addi %sum, %n : index
    scf.yield %next : index
  }
  return %r : index
}

// Here it does not run, and the divisor is zero.
// CHECK-LABEL: func.func @division_stays_in_a_loop_that_may_not_run(
// CHECK-SAME:      %[[M:.+]]: index, %[[N:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[NONE:.+]] = arith.subi %[[M]], %[[M]] : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C0]] to %[[NONE]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[M]]) -> (index) {
// CHECK-NEXT:      %[[Q:.+]] = arith.divsi %[[N]], %[[NONE]] : index
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[SUM]], %[[Q]] : index
// CHECK-NEXT:      scf.yield %[[NEXT]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @division_stays_in_a_loop_that_may_not_run(%m: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.subi %m, %m : index
  %r = scf.for %i = %c0 to %none step %c1 iter_args(%sum = %m) -> index {
    %q = arith.divsi %n, %none : index
    %next = arith.addi %sum, %q : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @division_leaves_a_loop_that_runs(
// CHECK-SAME:      %[[M:.+]]: index, %[[N:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[C4:.+]] = arith.constant 4 : index
// CHECK-NEXT:    %[[Q:.+]] = arith.divsi %[[N]], %[[M]] : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C0]] to %[[C4]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[M]]) -> (index) {
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[SUM]], %[[Q]] : index
// CHECK-NEXT:      scf.yield %[[NEXT]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @division_leaves_a_loop_that_runs(%m: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %m) -> index {
    %q = arith.divsi %n, %m : index
    %next = arith.addi %sum, %q : index
    scf.yield %next : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @a_branch_keeps_its_ops(
// CHECK-SAME:      %[[C:.+]]: i1, %[[M:[^ ,:)]+]]: index, %[[N:[^ ,:)]+]]: index) -> index {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C0]] to %[[N]] step %[[C1]] iter_args(%[[SUM:[^ ,:)]+]] = %[[M]]) -> (index) {
// CHECK-NEXT:      %[[P:.+]] = scf.if %[[C]] -> (index) {
// CHECK-NEXT:        %[[Q:.+]] = arith.divsi %[[N]], %[[M]] : index
// CHECK-NEXT:        scf.yield %[[Q]] : index
// CHECK-NEXT:      } else {
// CHECK-NEXT:        scf.yield %[[M]] : index
// CHECK-NEXT:      }
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[SUM]], %[[P]] : index
// CHECK-NEXT:      scf.yield %[[NEXT]] : index
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : index
// CHECK-NEXT:  }
func.func @a_branch_keeps_its_ops(%c: i1, %m: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %m) -> index {
    %p = scf.if %c -> index {
      %q = arith.divsi %n, %m : index
      scf.yield %q : index
    } else {
      scf.yield %m : index
    }
    %next = arith.addi %sum, %p : index
    scf.yield %next : index
  }
  return %r : index
}

// Each trip reads what the one before it wrote.
// CHECK-LABEL: func.func @a_load_stays(
// CHECK-SAME:      %[[X:.+]]: memref<4xf32>, %[[M:[^ ,:)]+]]: index, %[[N:[^ ,:)]+]]: index) {
// CHECK-NEXT:    scf.for %[[I:[^ ,:)]+]] = %[[M]] to %[[N]] step %[[M]] {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X]] : memref<4xf32> -> tensor<4xf32>
// CHECK-NEXT:      mem.atomic_add %[[V]], %[[X]] : tensor<4xf32>, memref<4xf32>
// CHECK-NEXT:    }
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @a_load_stays(%x: memref<4xf32>, %m: index, %n: index) {
  scf.for %i = %m to %n step %m {
    %v = mem.load %x : memref<4xf32> -> tensor<4xf32>
    mem.atomic_add %v, %x : tensor<4xf32>, memref<4xf32>
  }
  return
}

// Must return the same values before and after the pass.
func.func @every_case(%m: index, %n: index, %c: i1)
    -> (index, index, index, index, index, index) {
  %r0 = call @a_chain_leaves_in_order(%m, %n) : (index, index) -> (index)
  %r1 = call @as_far_as_it_can_go(%m, %n) : (index, index) -> (index)
  %r2 = call @what_is_carried_stays(%m, %n) : (index, index) -> (index)
  %r3 = call @division_stays_in_a_loop_that_may_not_run(%m, %n) : (index, index) -> (index)
  %r4 = call @division_leaves_a_loop_that_runs(%m, %n) : (index, index) -> (index)
  %r5 = call @a_branch_keeps_its_ops(%c, %m, %n) : (i1, index, index) -> (index)
  return %r0, %r1, %r2, %r3, %r4, %r5
    : index, index, index, index, index, index
}
