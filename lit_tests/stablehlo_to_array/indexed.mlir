// NOTE: The checks are written by scripts/update_checks.py --filter-out='tensor.empty|arith.constant -?\d+ : index' --scrub=' : (tensor|[if]\d).*'
// RUN: tilec-opt --stablehlo-to-array %s | filecheck %s
// RUN: tilec-opt %s > %t
// RUN: tilec-opt --mlir-print-op-generic %t | tilec-opt | diff - %t
// RUN: tilec check --target=pto %s

!m = tensor<4x6xf32>
!s = tensor<f32>
!n = tensor<i32>
#rows = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>

// CHECK-LABEL: func.func @whole_rows_are_a_take(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[ROWS:[^ ,:)]+]]: tensor<3x1xi32>) -> tensor<3x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[ROWS]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 3{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.minsi %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.maxsi %[[V4]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[PICKED:.+]] = array.take %[[X]], %[[V7]] {axis = 0}{{.*}}
// CHECK-NEXT:    return %[[PICKED]]{{.*}}
// CHECK-NEXT:  }
func.func @whole_rows_are_a_take(%x: !m, %rows: tensor<3x1xi32>) -> tensor<3x6xf32> {
  %picked = "stablehlo.gather"(%x, %rows) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 6>}> : (!m, tensor<3x1xi32>) -> tensor<3x6xf32>
  return %picked : tensor<3x6xf32>
}

// CHECK-LABEL: func.func @a_label_for_each_row(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[LABELS:[^ ,:)]+]]: tensor<4x1xi32>) -> tensor<4xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[LABELS]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 5{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.minsi %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.maxsi %[[V4]], %[[V6]]{{.*}}
// CHECK:         %[[V9:.+]] = array.broadcast %[[V7]], %[[V8:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = array.gather %[[X]], %[[V9]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[PICKED:.+]] = array.reshape %[[V10]]{{.*}}
// CHECK-NEXT:    return %[[PICKED]]{{.*}}
// CHECK-NEXT:  }
func.func @a_label_for_each_row(%x: !m, %labels: tensor<4x1xi32>) -> tensor<4xf32> {
  %picked = "stablehlo.gather"(%x, %labels) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (!m, tensor<4x1xi32>) -> tensor<4xf32>
  return %picked : tensor<4xf32>
}

// CHECK-LABEL: func.func @a_window_at_a_given_column(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[COLUMN:[^ ,:)]+]]: tensor<i32>) -> tensor<2x3xf32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = tensor.extract_slice %[[X]][2, 0] [2, 6] [1, 1]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.constant 3{{.*}}
// CHECK:         %[[V4:.+]] = array.broadcast %[[V2]], %[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.minsi %[[COLUMN]], %[[V4]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.maxsi %[[V5]], %[[V6]]{{.*}}
// CHECK:         %[[V9:.+]] = array.iota %[[V8:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = array.broadcast %[[V7]], %[[V8]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.addi %[[V10]], %[[V9]]{{.*}}
// CHECK-NEXT:    %[[WINDOW:.+]] = array.take %[[V1]], %[[V11]] {axis = 1}{{.*}}
// CHECK-NEXT:    return %[[WINDOW]]{{.*}}
// CHECK-NEXT:  }
func.func @a_window_at_a_given_column(%x: !m, %column: !n) -> tensor<2x3xf32> {
  %row = stablehlo.constant dense<7> : !n
  %window = stablehlo.dynamic_slice %x, %row, %column, sizes = [2, 3] : (!m, !n, !n) -> tensor<2x3xf32>
  return %window : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @one_row_is_replaced(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[UPDATE:[^ ,:)]+]]: tensor<1x6xf32>, %[[ROW:[^ ,:)]+]]: tensor<i32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[UPDATE]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.constant 3{{.*}}
// CHECK:         %[[V4:.+]] = array.broadcast %[[V2]], %[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.minsi %[[ROW]], %[[V4]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V1]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.maxsi %[[V5]], %[[V6]]{{.*}}
// CHECK:         %[[V9:.+]] = array.iota %[[V8:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = array.broadcast %[[V7]], %[[V8]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.subi %[[V9]], %[[V10]]{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = array.broadcast %[[V1]], %[[V8]]{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = arith.cmpi eq, %[[V11]], %[[V12]]{{.*}}
// CHECK:         %[[V15:.+]] = array.broadcast %[[V13]], %[[V14:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK:         %[[V17:.+]] = array.broadcast %[[V0]], %[[V16:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[NEW:.+]] = arith.select %[[V15]], %[[V17]], %[[X]]{{.*}}
// CHECK-NEXT:    return %[[NEW]]{{.*}}
// CHECK-NEXT:  }
func.func @one_row_is_replaced(%x: !m, %update: tensor<1x6xf32>, %row: !n) -> !m {
  %zero = stablehlo.constant dense<0> : !n
  %new = stablehlo.dynamic_update_slice %x, %update, %row, %zero : (!m, tensor<1x6xf32>, !n, !n) -> !m
  return %new : !m
}

// CHECK-LABEL: func.func @two_rows_are_filled(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[ROW:[^ ,:)]+]]: tensor<i32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 1.0{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.constant 2{{.*}}
// CHECK:         %[[V4:.+]] = array.broadcast %[[V2]], %[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.minsi %[[ROW]], %[[V4]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.maxsi %[[V5]], %[[V6]]{{.*}}
// CHECK:         %[[V9:.+]] = array.iota %[[V8:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = array.broadcast %[[V7]], %[[V8]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.subi %[[V9]], %[[V10]]{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = array.broadcast %[[V0]], %[[V8]]{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = arith.cmpi sge, %[[V11]], %[[V12]]{{.*}}
// CHECK-NEXT:    %[[V14:.+]] = array.broadcast %[[V2]], %[[V8]]{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = arith.cmpi slt, %[[V11]], %[[V14]]{{.*}}
// CHECK-NEXT:    %[[V16:.+]] = arith.andi %[[V13]], %[[V15]]{{.*}}
// CHECK:         %[[V18:.+]] = array.broadcast %[[V16]], %[[V17:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK:         %[[V20:.+]] = array.broadcast %[[V1]], %[[V19:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[NEW:.+]] = arith.select %[[V18]], %[[V20]], %[[X]]{{.*}}
// CHECK-NEXT:    return %[[NEW]]{{.*}}
// CHECK-NEXT:  }
func.func @two_rows_are_filled(%x: !m, %row: !n) -> !m {
  %zero = stablehlo.constant dense<0> : !n
  %ones = stablehlo.constant dense<1.0> : tensor<2x6xf32>
  %new = stablehlo.dynamic_update_slice %x, %ones, %row, %zero : (!m, tensor<2x6xf32>, !n, !n) -> !m
  return %new : !m
}

// CHECK-LABEL: func.func @scatter_add(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[ROWS:[^ ,:)]+]]: tensor<3x1xi32>, %[[UPDATES:[^ ,:)]+]]: tensor<3x6xf32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[ROWS]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpi sge, %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 3{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.cmpi sle, %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.andi %[[V4]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = arith.minsi %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.maxsi %[[V9]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.constant 0.0{{.*}}
// CHECK:         %[[V13:.+]] = array.broadcast %[[V8]], %[[V12:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK:         %[[V15:.+]] = array.broadcast %[[V11]], %[[V14:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V16:.+]] = arith.select %[[V13]], %[[UPDATES]], %[[V15]]{{.*}}
// CHECK-NEXT:    %[[NEW:.+]] = array.scatter_add %[[X]], %[[V10]], %[[V16]] {axis = 0}{{.*}}
// CHECK-NEXT:    return %[[NEW]]{{.*}}
// CHECK-NEXT:  }
func.func @scatter_add(%x: !m, %rows: tensor<3x1xi32>, %updates: tensor<3x6xf32>) -> !m {
  %new = "stablehlo.scatter"(%x, %rows, %updates) <{scatter_dimension_numbers = #rows}> ({
  ^bb0(%old: !s, %update: !s):
    %both = stablehlo.add %old, %update : !s
    stablehlo.return %both : !s
  }) : (!m, tensor<3x1xi32>, tensor<3x6xf32>) -> !m
  return %new : !m
}

// CHECK-LABEL: func.func @scatter_max(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[ROWS:[^ ,:)]+]]: tensor<3x1xi32>, %[[UPDATES:[^ ,:)]+]]: tensor<3x6xf32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[ROWS]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpi sge, %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 3{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.cmpi sle, %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.andi %[[V4]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = arith.minsi %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.maxsi %[[V9]], %[[V3]]{{.*}}
// CHECK:         %[[V12:.+]] = array.iota %[[V11:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK:         %[[V14:.+]] = array.broadcast %[[V10]], %[[V13:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = array.broadcast %[[V12]], %[[V13]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V16:.+]] = arith.cmpi eq, %[[V14]], %[[V15]]{{.*}}
// CHECK-NEXT:    %[[V17:.+]] = arith.constant 0xFF800000{{.*}}
// CHECK:         %[[V19:.+]] = array.broadcast %[[V8]], %[[V18:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK:         %[[V21:.+]] = array.broadcast %[[V17]], %[[V20:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V22:.+]] = arith.select %[[V19]], %[[UPDATES]], %[[V21]]{{.*}}
// CHECK:         %[[V24:.+]] = array.broadcast %[[V16]], %[[V23:[^ ,:)]+]] {axes = [2]}{{.*}}
// CHECK:         %[[V26:.+]] = array.broadcast %[[V22]], %[[V25:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V27:.+]] = array.broadcast %[[V17]], %[[V25]]{{.*}}
// CHECK-NEXT:    %[[V28:.+]] = arith.select %[[V24]], %[[V26]], %[[V27]]{{.*}}
// CHECK-NEXT:    %[[V29:.+]] = array.max %[[V28]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[BOTH:.+]] = arith.maximumf %[[X]], %[[V29]]{{.*}}
// CHECK-NEXT:    return %[[BOTH]]{{.*}}
// CHECK-NEXT:  }
func.func @scatter_max(%x: !m, %rows: tensor<3x1xi32>, %updates: tensor<3x6xf32>) -> !m {
  %new = "stablehlo.scatter"(%x, %rows, %updates) <{scatter_dimension_numbers = #rows}> ({
  ^bb0(%old: !s, %update: !s):
    %both = stablehlo.maximum %old, %update : !s
    stablehlo.return %both : !s
  }) : (!m, tensor<3x1xi32>, tensor<3x6xf32>) -> !m
  return %new : !m
}

// CHECK-LABEL: func.func @scatter_set(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[ROWS:[^ ,:)]+]]: tensor<3x1xi32>, %[[UPDATES:[^ ,:)]+]]: tensor<3x6xf32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[ROWS]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpi sge, %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 3{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.cmpi sle, %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.andi %[[V4]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = arith.minsi %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.maxsi %[[V9]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = array.iota %[[V2]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = array.broadcast %[[V12]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V14:.+]] = arith.addi %[[V11]], %[[V13]]{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = arith.select %[[V8]], %[[V14]], %[[V3]]{{.*}}
// CHECK:         %[[V17:.+]] = array.iota %[[V16:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK:         %[[V19:.+]] = array.broadcast %[[V10]], %[[V18:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V20:.+]] = array.broadcast %[[V17]], %[[V18]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V21:.+]] = arith.cmpi eq, %[[V19]], %[[V20]]{{.*}}
// CHECK-NEXT:    %[[V22:.+]] = array.broadcast %[[V15]], %[[V18]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V23:.+]] = array.broadcast %[[V1]], %[[V18]]{{.*}}
// CHECK-NEXT:    %[[V24:.+]] = arith.select %[[V21]], %[[V22]], %[[V23]]{{.*}}
// CHECK-NEXT:    %[[V25:.+]] = array.max %[[V24]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[V26:.+]] = array.broadcast %[[V12]], %[[V16]]{{.*}}
// CHECK-NEXT:    %[[V27:.+]] = arith.subi %[[V25]], %[[V26]]{{.*}}
// CHECK-NEXT:    %[[V28:.+]] = array.broadcast %[[V1]], %[[V16]]{{.*}}
// CHECK-NEXT:    %[[V29:.+]] = arith.maxsi %[[V27]], %[[V28]]{{.*}}
// CHECK:         %[[V31:.+]] = array.broadcast %[[V29]], %[[V30:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V32:.+]] = array.gather %[[UPDATES]], %[[V31]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V33:.+]] = arith.cmpi sgt, %[[V25]], %[[V28]]{{.*}}
// CHECK:         %[[V35:.+]] = array.broadcast %[[V33]], %[[V34:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[NEW:.+]] = arith.select %[[V35]], %[[V32]], %[[X]]{{.*}}
// CHECK-NEXT:    return %[[NEW]]{{.*}}
// CHECK-NEXT:  }
func.func @scatter_set(%x: !m, %rows: tensor<3x1xi32>, %updates: tensor<3x6xf32>) -> !m {
  %new = "stablehlo.scatter"(%x, %rows, %updates) <{scatter_dimension_numbers = #rows}> ({
  ^bb0(%old: !s, %update: !s):
    stablehlo.return %update : !s
  }) : (!m, tensor<3x1xi32>, tensor<3x6xf32>) -> !m
  return %new : !m
}

// CHECK-LABEL: func.func @scatter_unique(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>, %[[ROWS:[^ ,:)]+]]: tensor<3x1xi32>, %[[UPDATES:[^ ,:)]+]]: tensor<3x6xf32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[V0:.+]] = array.reshape %[[ROWS]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpi sge, %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 3{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.cmpi sle, %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.andi %[[V4]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = arith.minsi %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.maxsi %[[V9]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = array.iota %[[V2]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = array.broadcast %[[V12]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V14:.+]] = arith.addi %[[V11]], %[[V13]]{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = arith.select %[[V8]], %[[V14]], %[[V3]]{{.*}}
// CHECK:         %[[V17:.+]] = array.broadcast %[[V1]], %[[V16:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V19:.+]] = array.broadcast %[[V15]], %[[V18:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V20:.+]] = array.scatter_add %[[V17]], %[[V10]], %[[V19]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V21:.+]] = array.broadcast %[[V12]], %[[V16]]{{.*}}
// CHECK-NEXT:    %[[V22:.+]] = arith.subi %[[V20]], %[[V21]]{{.*}}
// CHECK-NEXT:    %[[V23:.+]] = arith.maxsi %[[V22]], %[[V17]]{{.*}}
// CHECK-NEXT:    %[[V24:.+]] = array.gather %[[UPDATES]], %[[V23]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V25:.+]] = arith.cmpi sgt, %[[V20]], %[[V17]]{{.*}}
// CHECK-NEXT:    %[[BOTH:.+]] = arith.subf %[[X]], %[[V24]]{{.*}}
// CHECK-NEXT:    %[[NEW:.+]] = arith.select %[[V25]], %[[BOTH]], %[[X]]{{.*}}
// CHECK-NEXT:    return %[[NEW]]{{.*}}
// CHECK-NEXT:  }
func.func @scatter_unique(%x: !m, %rows: tensor<3x1xi32>, %updates: tensor<3x6xf32>) -> !m {
  %new = "stablehlo.scatter"(%x, %rows, %updates) <{scatter_dimension_numbers = #rows, unique_indices = true}> ({
  ^bb0(%old: !s, %update: !s):
    %both = stablehlo.subtract %old, %update : !s
    stablehlo.return %both : !s
  }) : (!m, tensor<3x1xi32>, tensor<3x6xf32>) -> !m
  return %new : !m
}
