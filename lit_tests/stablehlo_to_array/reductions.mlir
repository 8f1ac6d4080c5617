// NOTE: The checks are written by scripts/update_checks.py --filter-out='tensor.empty|arith.constant -?\d+ : index' --scrub=' : (tensor|[if]\d).*'
// RUN: tilec-opt --stablehlo-to-array %s | filecheck %s
// RUN: tilec-opt %s > %t
// RUN: tilec-opt --mlir-print-op-generic %t | tilec-opt | diff - %t
// RUN: tilec check --target=pto %s

!m = tensor<4x6xf32>
!s = tensor<f32>
!n = tensor<i32>
!b = tensor<i1>

// CHECK-LABEL: func.func @a_sum_from_zero(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<4xf32> {
// CHECK-NEXT:    %[[SUM:.+]] = array.sum %[[X]] {axis = 1}{{.*}}
// CHECK-NEXT:    return %[[SUM]]{{.*}}
// CHECK-NEXT:  }
func.func @a_sum_from_zero(%x: !m) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0.0> : !s
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (!m, !s) -> tensor<4xf32>
  return %sum : tensor<4xf32>
}

// CHECK-LABEL: func.func @an_initial_value_that_counts(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[FLOOR:[^ ,:)]+]]: tensor<f32>) -> tensor<f32> {
// CHECK-NEXT:    %[[V0:.+]] = array.max %[[X]] {axes = [0, 1]}{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.maximumf %[[FLOOR]], %[[V0]]{{.*}}
// CHECK-NEXT:    return %[[V1]]{{.*}}
// CHECK-NEXT:  }
func.func @an_initial_value_that_counts(%x: !m, %floor: !s) -> !s {
  %top = stablehlo.reduce(%x init: %floor) applies stablehlo.maximum across dimensions = [0, 1] : (!m, !s) -> !s
  return %top : !s
}

// CHECK-LABEL: func.func @argmax(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<4xi32> {
// CHECK:         %[[PLACES:.+]] = array.iota %[[V0:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[BEST:.+]] = array.max %[[X]] {axis = 1}{{.*}}
// CHECK:         %[[V2:.+]] = array.broadcast %[[BEST]], %[[V1:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = arith.cmpf oeq, %[[X]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpf une, %[[X]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.ori %[[V3]], %[[V4]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = arith.constant 2147483647{{.*}}
// CHECK:         %[[V8:.+]] = array.broadcast %[[PLACES]], %[[V7:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = array.broadcast %[[V6]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.select %[[V5]], %[[V8]], %[[V9]]{{.*}}
// CHECK-NEXT:    %[[BEST_0:.+]] = array.min %[[V10]] {axis = 1}{{.*}}
// CHECK-NEXT:    return %[[BEST_0]]{{.*}}
// CHECK-NEXT:  }
func.func @argmax(%x: !m) -> tensor<4xi32> {
  %places = stablehlo.iota dim = 1 : tensor<4x6xi32>
  %lowest = stablehlo.constant dense<0xFF800000> : !s
  %zero = stablehlo.constant dense<0> : !n
  %best:2 = stablehlo.reduce(%x init: %lowest), (%places init: %zero) across dimensions = [1] : (!m, tensor<4x6xi32>, !s, !n) -> (tensor<4xf32>, tensor<4xi32>)
   reducer(%a: !s, %b: !s) (%i: !n, %j: !n) {
    %greater = stablehlo.compare GT, %a, %b, FLOAT : (!s, !s) -> !b
    %nan = stablehlo.compare NE, %a, %a, FLOAT : (!s, !s) -> !b
    %wins = stablehlo.or %greater, %nan : !b
    %equal = stablehlo.compare EQ, %a, %b, FLOAT : (!s, !s) -> !b
    %earlier = stablehlo.compare LT, %i, %j, SIGNED : (!n, !n) -> !b
    %ties = stablehlo.and %equal, %earlier : !b
    %first = stablehlo.or %wins, %ties : !b
    %value = stablehlo.select %wins, %a, %b : !b, !s
    %place = stablehlo.select %first, %i, %j : !b, !n
    stablehlo.return %value, %place : !s, !n
  }
  return %best#1 : tensor<4xi32>
}

// CHECK-LABEL: func.func @another_body_halves_the_row(
// CHECK-SAME:      %[[X:.+]]: tensor<4x3xi32>) -> tensor<4xi32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = tensor.extract_slice %[[X]][0, 2] [4, 1] [1, 1]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = tensor.extract_slice %[[X]][0, 0] [4, 1] [1, 2]{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = tensor.extract_slice %[[X]][0, 1] [4, 1] [1, 2]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.xori %[[V2]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.xori %[[V4]], %[[V1]]{{.*}}
// CHECK:         %[[V7:.+]] = array.broadcast %[[V0]], %[[V6:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[PARITY:.+]] = arith.xori %[[V7]], %[[V5]]{{.*}}
// CHECK-NEXT:    return %[[PARITY]]{{.*}}
// CHECK-NEXT:  }
func.func @another_body_halves_the_row(%x: tensor<4x3xi32>) -> tensor<4xi32> {
  %zero = stablehlo.constant dense<0> : !n
  %parity = stablehlo.reduce(%x init: %zero) applies stablehlo.xor across dimensions = [1] : (tensor<4x3xi32>, !n) -> tensor<4xi32>
  return %parity : tensor<4xi32>
}

// CHECK-LABEL: func.func @a_cumulative_window_is_a_scan(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[SUMS:.+]] = array.cumsum %[[X]] {axis = 1, reverse}{{.*}}
// CHECK-NEXT:    return %[[SUMS]]{{.*}}
// CHECK-NEXT:  }
func.func @a_cumulative_window_is_a_scan(%x: !m) -> !m {
  %zero = stablehlo.constant dense<0.0> : !s
  %sums = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[0, 0], [0, 5]]> : tensor<2x2xi64>, window_dimensions = array<i64: 1, 6>}> ({
  ^bb0(%a: !s, %b: !s):
    %sum = stablehlo.add %a, %b : !s
    stablehlo.return %sum : !s
  }) : (!m, !s) -> !m
  return %sums : !m
}

// CHECK-LABEL: func.func @a_sliding_window_is_slices(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<4x3xf32> {
// CHECK-NEXT:    %[[TOP:.+]] = tensor.extract_slice %[[X]][0, 0] [4, 3] [1, 2]{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = tensor.extract_slice %[[X]][0, 1] [4, 3] [1, 2]{{.*}}
// CHECK-NEXT:    %[[TOP_0:.+]] = arith.maximumf %[[TOP]], %[[V0]]{{.*}}
// CHECK-NEXT:    return %[[TOP_0]]{{.*}}
// CHECK-NEXT:  }
func.func @a_sliding_window_is_slices(%x: !m) -> tensor<4x3xf32> {
  %lowest = stablehlo.constant dense<0xFF800000> : !s
  %pooled = "stablehlo.reduce_window"(%x, %lowest) <{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}> ({
  ^bb0(%a: !s, %b: !s):
    %top = stablehlo.maximum %a, %b : !s
    stablehlo.return %top : !s
  }) : (!m, !s) -> tensor<4x3xf32>
  return %pooled : tensor<4x3xf32>
}

// CHECK-LABEL: func.func @top_k(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>) {
// CHECK-NEXT:    %[[V0:.+]] = arith.bitcast %[[X]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpi slt, %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 2147483647{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.xori %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.select %[[V4]], %[[V7]], %[[V0]]{{.*}}
// CHECK:         %[[V10:.+]] = array.iota %[[V9:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.constant true
// CHECK-NEXT:    %[[V12:.+]] = arith.constant -2147483648{{.*}}
// CHECK:         %[[V14:.+]] = array.broadcast %[[V11]], %[[V13:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = array.broadcast %[[V12]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V16:.+]] = arith.select %[[V14]], %[[V8]], %[[V15]]{{.*}}
// CHECK-NEXT:    %[[V17:.+]] = array.max %[[V16]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[V18:.+]] = array.broadcast %[[V17]], %[[V2]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V19:.+]] = arith.cmpi eq, %[[V8]], %[[V18]]{{.*}}
// CHECK-NEXT:    %[[V20:.+]] = arith.andi %[[V14]], %[[V19]]{{.*}}
// CHECK-NEXT:    %[[V21:.+]] = array.broadcast %[[V10]], %[[V2]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V22:.+]] = arith.select %[[V20]], %[[V21]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V23:.+]] = array.min %[[V22]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[V24:.+]] = arith.cmpi slt, %[[V8]], %[[V18]]{{.*}}
// CHECK-NEXT:    %[[V25:.+]] = array.broadcast %[[V23]], %[[V2]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V26:.+]] = arith.cmpi sgt, %[[V21]], %[[V25]]{{.*}}
// CHECK-NEXT:    %[[V27:.+]] = arith.andi %[[V19]], %[[V26]]{{.*}}
// CHECK-NEXT:    %[[V28:.+]] = arith.ori %[[V24]], %[[V27]]{{.*}}
// CHECK-NEXT:    %[[V29:.+]] = arith.select %[[V28]], %[[V8]], %[[V15]]{{.*}}
// CHECK-NEXT:    %[[V30:.+]] = array.max %[[V29]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[V31:.+]] = array.broadcast %[[V30]], %[[V2]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V32:.+]] = arith.cmpi eq, %[[V8]], %[[V31]]{{.*}}
// CHECK-NEXT:    %[[V33:.+]] = arith.andi %[[V28]], %[[V32]]{{.*}}
// CHECK-NEXT:    %[[V34:.+]] = arith.select %[[V33]], %[[V21]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V35:.+]] = array.min %[[V34]] {axis = 1}{{.*}}
// CHECK:         %[[V37:.+]] = array.broadcast %[[V23]], %[[V36:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V38:.+]] = array.broadcast %[[V35]], %[[V36]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[PLACES:.+]] = tensor.concat dim(1) %[[V37]], %[[V38]] : (tensor<4x1xi32>, tensor<4x1xi32>) -> tensor<4x2xi32>
// CHECK-NEXT:    %[[VALUES:.+]] = array.gather %[[X]], %[[PLACES]] {axis = 1}{{.*}}
// CHECK-NEXT:    return %[[VALUES]], %[[PLACES]]{{.*}}
// CHECK-NEXT:  }
func.func @top_k(%x: !m) -> (tensor<4x2xf32>, tensor<4x2xi32>) {
  %values, %places = chlo.top_k(%x, k = 2) : !m -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return %values, %places : tensor<4x2xf32>, tensor<4x2xi32>
}

// CHECK-LABEL: func.func @batched_matrices(
// CHECK-SAME:      %[[A:.+]]: tensor<2x16x32xf32>, %[[B:[^ ,:)]+]]: tensor<2x16x32xf32>) -> tensor<2x16x16xf32> {
// CHECK-NEXT:    %[[SCORES:.+]] = array.matmul %[[A]], %[[B]] {transpose_b}{{.*}}
// CHECK-NEXT:    return %[[SCORES]]{{.*}}
// CHECK-NEXT:  }
func.func @batched_matrices(%a: tensor<2x16x32xf32>, %b: tensor<2x16x32xf32>) -> tensor<2x16x16xf32> {
  %scores = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [2], precision = [DEFAULT, DEFAULT] : (tensor<2x16x32xf32>, tensor<2x16x32xf32>) -> tensor<2x16x16xf32>
  return %scores : tensor<2x16x16xf32>
}

// CHECK-LABEL: func.func @a_matrix_by_a_vector_is_a_sum(
// CHECK-SAME:      %[[A:.+]]: tensor<4x6xf32>, %[[V:[^ ,:)]+]]: tensor<6xf32>) -> tensor<4xf32> {
// CHECK:         %[[V1:.+]] = array.broadcast %[[V]], %[[V0:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.mulf %[[A]], %[[V1]]{{.*}}
// CHECK-NEXT:    %[[PRODUCT:.+]] = array.sum %[[V2]] {axis = 1}{{.*}}
// CHECK-NEXT:    return %[[PRODUCT]]{{.*}}
// CHECK-NEXT:  }
func.func @a_matrix_by_a_vector_is_a_sum(%a: !m, %v: tensor<6xf32>) -> tensor<4xf32> {
  %product = stablehlo.dot %a, %v : (!m, tensor<6xf32>) -> tensor<4xf32>
  return %product : tensor<4xf32>
}
