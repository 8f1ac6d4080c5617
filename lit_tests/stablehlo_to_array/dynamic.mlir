// NOTE: The checks are written by scripts/update_checks.py --filter-out='tensor.empty|arith.constant -?\d+ : index' --scrub=' : (tensor|[if]\d).*'
// RUN: tilec-opt --stablehlo-to-array %s | filecheck %s
// RUN: tilec-opt %s > %t
// RUN: tilec-opt --mlir-print-op-generic %t | tilec-opt | diff - %t
// RUN: tilec check --target=pto %s

!v = tensor<?xf32>
!n = tensor<i32>
!one = tensor<1xi32>

// CHECK-LABEL: func.func @shapes_become_extents(
// CHECK-SAME:      %[[X:.+]]: tensor<?xf32>) -> tensor<?x2xf32> {
// CHECK:         %[[V1:.+]] = tensor.dim %[[X]], %[[V0:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V3:.+]] = array.iota %[[V2:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[COUNTS:.+]] = arith.sitofp %[[V3]]{{.*}}
// CHECK:         %[[V5:.+]] = array.broadcast %[[X]], %[[V4:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[COUNTS]], %[[V4]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[V5]], %[[V6]]{{.*}}
// CHECK-NEXT:    return %[[SUM]]{{.*}}
// CHECK-NEXT:  }
func.func @shapes_become_extents(%x: !v) -> tensor<?x2xf32> {
  %two = stablehlo.constant dense<2> : !one
  %n = stablehlo.get_dimension_size %x, dim = 0 : (!v) -> !n
  %rows = stablehlo.reshape %n : (!n) -> !one
  %shape = stablehlo.concatenate %rows, %two, dim = 0 : (!one, !one) -> tensor<2xi32>
  %wide = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0] : (!v, tensor<2xi32>) -> tensor<?x2xf32>
  %counts = stablehlo.dynamic_iota %shape, dim = 1 : (tensor<2xi32>) -> tensor<?x2xf32>
  %sum = stablehlo.add %wide, %counts : tensor<?x2xf32>
  return %sum : tensor<?x2xf32>
}

// (n + n) / 2 is n again, so the slice has the extent of %x.
// CHECK-LABEL: func.func @arithmetic_on_extents_cancels(
// CHECK-SAME:      %[[X:.+]]: tensor<?xf32>) -> tensor<?xf32> {
// CHECK:         %[[V1:.+]] = tensor.dim %[[X]], %[[V0:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.constant 5.0{{.*}}
// CHECK-NEXT:    %[[PADDED:.+]] = tensor.pad %[[X]] low[1] high[0] {
// CHECK-NEXT:    ^bb0(%[[V3:[^ ,:)]+]]: index):
// CHECK-NEXT:      tensor.yield %[[V2]]{{.*}}
// CHECK-NEXT:    }{{.*}}
// CHECK-NEXT:    %[[SHIFTED:.+]] = tensor.extract_slice %[[PADDED]][0] [%[[V1]]] [1]{{.*}}
// CHECK-NEXT:    %[[CHANGE:.+]] = arith.subf %[[X]], %[[SHIFTED]]{{.*}}
// CHECK-NEXT:    return %[[CHANGE]]{{.*}}
// CHECK-NEXT:  }
func.func @arithmetic_on_extents_cancels(%x: !v) -> !v {
  %zero = stablehlo.constant dense<0> : !one
  %step = stablehlo.constant dense<1> : !one
  %two = stablehlo.constant dense<2> : !one
  %fill = stablehlo.constant dense<5.0> : tensor<f32>
  %n = stablehlo.get_dimension_size %x, dim = 0 : (!v) -> !n
  %size = stablehlo.reshape %n : (!n) -> !one
  %padded = stablehlo.dynamic_pad %x, %fill, %step, %zero, %zero : (!v, tensor<f32>, !one, !one, !one) -> !v
  %twice = stablehlo.add %size, %size : !one
  %half = stablehlo.divide %twice, %two : !one
  %shifted = stablehlo.real_dynamic_slice %padded, %zero, %half, %step : (!v, !one, !one, !one) -> !v
  %change = stablehlo.subtract %x, %shifted : !v
  return %change : !v
}

// CHECK-LABEL: func.func @an_assertion_is_kept(
// CHECK-SAME:      %[[X:.+]]: tensor<?xf32>, %[[Y:[^ ,:)]+]]: tensor<?xf32>) -> tensor<?xf32> {
// CHECK:         %[[V1:.+]] = tensor.dim %[[X]], %[[V0:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = tensor.dim %[[Y]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = arith.cmpi eq, %[[V2]], %[[V1]] : index
// CHECK-NEXT:    cf.assert %[[V3]], "y differs from x"
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[X]], %[[Y]]{{.*}}
// CHECK-NEXT:    return %[[SUM]]{{.*}}
// CHECK-NEXT:  }
func.func @an_assertion_is_kept(%x: !v, %y: !v) -> !v {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (!v) -> !n
  %m = stablehlo.get_dimension_size %y, dim = 0 : (!v) -> !n
  %same = stablehlo.compare EQ, %m, %n, SIGNED : (!n, !n) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%same, %m) {error_message = "y (= {0}) differs from x", has_side_effect = true} : (tensor<i1>, !n) -> ()
  %sum = stablehlo.add %x, %y : !v
  return %sum : !v
}
