// NOTE: The checks are written by scripts/update_checks.py --filter-out='tensor.empty|arith.constant -?\d+ : index' --scrub=' : (tensor|[if]\d).*'
// RUN: tilec-opt --stablehlo-to-array %s | filecheck %s
// RUN: tilec-opt %s > %t
// RUN: tilec-opt --mlir-print-op-generic %t | tilec-opt | diff - %t
// RUN: tilec check --target=pto %s

!f = tensor<8xf32>
!n = tensor<i32>

sdy.mesh @mesh = <["x"=1]>

func.func private @double(%x: !f) -> !f {
  %sum = stablehlo.add %x, %x : !f
  return %sum : !f
}

// CHECK-LABEL: func.func @calls_composites_and_barriers(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>) -> tensor<8xf32> {
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[X]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[SUM_0:.+]] = arith.addf %[[SUM]], %[[SUM]]{{.*}}
// CHECK-NEXT:    return %[[SUM_0]]{{.*}}
// CHECK-NEXT:  }
func.func @calls_composites_and_barriers(%x: !f) -> !f {
  %twice = call @double(%x) : (!f) -> !f
  %kept = stablehlo.optimization_barrier %twice : !f
  %placed = sdy.sharding_constraint %kept <@mesh, [{"x"}]> : !f
  %again = stablehlo.composite "my.double" %placed {decomposition = @double} : (!f) -> !f
  return %again : !f
}

// CHECK-LABEL: func.func @every_branch_is_computed(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>, %[[WHICH:[^ ,:)]+]]: tensor<i32>) -> tensor<8xf32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V2:.+]] = array.broadcast %[[V0]], %[[V1:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = arith.cmpi eq, %[[WHICH]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[NEGATED:.+]] = arith.negf %[[X]]{{.*}}
// CHECK:         %[[V5:.+]] = array.broadcast %[[V3]], %[[V4:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[CHOSEN:.+]] = arith.select %[[V5]], %[[NEGATED]], %[[X]]{{.*}}
// CHECK-NEXT:    return %[[CHOSEN]]{{.*}}
// CHECK-NEXT:  }
func.func @every_branch_is_computed(%x: !f, %which: !n) -> !f {
  %chosen = "stablehlo.case"(%which) ({
    %negated = stablehlo.negate %x : !f
    stablehlo.return %negated : !f
  }, {
    stablehlo.return %x : !f
  }) : (!n) -> !f
  return %chosen : !f
}

// CHECK-LABEL: func.func @a_short_loop_is_unrolled(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>) -> tensor<8xf32> {
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[X]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[SUM_0:.+]] = arith.addf %[[SUM]], %[[SUM]]{{.*}}
// CHECK-NEXT:    return %[[SUM_0]]{{.*}}
// CHECK-NEXT:  }
func.func @a_short_loop_is_unrolled(%x: !f) -> !f {
  %zero = stablehlo.constant dense<0> : !n
  %end:2 = stablehlo.while(%i = %zero, %v = %x) : !n, !f
  cond {
    %trips = stablehlo.constant dense<2> : !n
    %goes_on = stablehlo.compare LT, %i, %trips, SIGNED : (!n, !n) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : !n
    %next = stablehlo.add %i, %one : !n
    %twice = func.call @double(%v) : (!f) -> !f
    stablehlo.return %next, %twice : !n, !f
  }
  return %end#1 : !f
}

// CHECK-LABEL: func.func @a_long_loop_stays_a_loop(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>) -> tensor<8xf32> {
// CHECK:         %[[END:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[V0:[^ ,:)]+]] to %[[V1:[^ ,:)]+]] step %[[V2:[^ ,:)]+]] iter_args(%[[V3:[^ ,:)]+]] = %[[X]]) -> (tensor<8xf32>) {
// CHECK-NEXT:      %[[SUM:.+]] = arith.addf %[[V3]], %[[V3]]{{.*}}
// CHECK-NEXT:      scf.yield %[[SUM]]{{.*}}
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[END]]{{.*}}
// CHECK-NEXT:  }
func.func @a_long_loop_stays_a_loop(%x: !f) -> !f {
  %zero = stablehlo.constant dense<0> : !n
  %end:2 = stablehlo.while(%i = %zero, %v = %x) : !n, !f
  cond {
    %trips = stablehlo.constant dense<12> : !n
    %goes_on = stablehlo.compare LT, %i, %trips, SIGNED : (!n, !n) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : !n
    %next = stablehlo.add %i, %one : !n
    %twice = func.call @double(%v) : (!f) -> !f
    stablehlo.return %next, %twice : !n, !f
  }
  return %end#1 : !f
}
