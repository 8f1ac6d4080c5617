// NOTE: The checks are written by scripts/update_checks.py --filter-out='tensor.empty|arith.constant -?\d+ : index' --scrub=' : (tensor|[if]\d).*'
// RUN: tilec-opt --stablehlo-to-array %s | filecheck %s
// RUN: tilec-opt %s > %t
// RUN: tilec-opt --mlir-print-op-generic %t | tilec-opt | diff - %t
// RUN: tilec check --target=pto %s

!m = tensor<4x6xf32>

// CHECK-LABEL: func.func @a_kept_axis_costs_one_broadcast(
// CHECK-SAME:      %[[X:.+]]: tensor<4xf32>) -> tensor<4x6xf32> {
// CHECK:         %[[V1:.+]] = array.broadcast %[[X]], %[[V0:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    return %[[V1]]{{.*}}
// CHECK-NEXT:  }
func.func @a_kept_axis_costs_one_broadcast(%x: tensor<4xf32>) -> !m {
  %column = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<4xf32>) -> tensor<4x1xf32>
  %whole = stablehlo.broadcast_in_dim %column, dims = [0, 1] : (tensor<4x1xf32>) -> !m
  return %whole : !m
}

// CHECK-LABEL: func.func @leading_axes_and_iota(
// CHECK-SAME:      %[[X:.+]]: tensor<6xf32>) -> tensor<4x6xf32> {
// CHECK:         %[[V1:.+]] = array.iota %[[V0:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[COUNTS:.+]] = arith.sitofp %[[V1]]{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[X]], %[[V2:[^ ,:)]+]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = array.broadcast %[[COUNTS]], %[[V2]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[V3]], %[[V4]]{{.*}}
// CHECK-NEXT:    return %[[SUM]]{{.*}}
// CHECK-NEXT:  }
func.func @leading_axes_and_iota(%x: tensor<6xf32>) -> !m {
  %rows = stablehlo.broadcast %x, sizes = [4] : (tensor<6xf32>) -> !m
  %counts = stablehlo.iota dim = 0 : !m
  %sum = stablehlo.add %rows, %counts : !m
  return %sum : !m
}

// CHECK-LABEL: func.func @reshape_transpose_reverse(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<3x8xf32> {
// CHECK-NEXT:    %[[TURNED:.+]] = array.transpose %[[X]] {permutation = [1, 0]}{{.*}}
// CHECK-NEXT:    %[[FLIPPED:.+]] = array.reverse %[[TURNED]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[FLAT:.+]] = array.reshape %[[FLIPPED]]{{.*}}
// CHECK-NEXT:    return %[[FLAT]]{{.*}}
// CHECK-NEXT:  }
func.func @reshape_transpose_reverse(%x: !m) -> tensor<3x8xf32> {
  %turned = stablehlo.transpose %x, dims = [1, 0] : (!m) -> tensor<6x4xf32>
  %flipped = stablehlo.reverse %turned, dims = [0] : tensor<6x4xf32>
  %flat = stablehlo.reshape %flipped : (tensor<6x4xf32>) -> tensor<3x8xf32>
  return %flat : tensor<3x8xf32>
}

// CHECK-LABEL: func.func @slice_and_concatenate(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<4x6xf32> {
// CHECK-NEXT:    %[[EVEN:.+]] = tensor.extract_slice %[[X]][0, 0] [4, 3] [1, 2]{{.*}}
// CHECK-NEXT:    %[[ODD:.+]] = tensor.extract_slice %[[X]][0, 1] [4, 3] [1, 2]{{.*}}
// CHECK-NEXT:    %[[JOINED:.+]] = tensor.concat dim(1) %[[ODD]], %[[EVEN]] : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x6xf32>
// CHECK-NEXT:    return %[[JOINED]]{{.*}}
// CHECK-NEXT:  }
func.func @slice_and_concatenate(%x: !m) -> !m {
  %even = stablehlo.slice %x [0:4, 0:6:2] : (!m) -> tensor<4x3xf32>
  %odd = stablehlo.slice %x [0:4, 1:6:2] : (!m) -> tensor<4x3xf32>
  %joined = stablehlo.concatenate %odd, %even, dim = 1 : (tensor<4x3xf32>, tensor<4x3xf32>) -> !m
  return %joined : !m
}

// CHECK-LABEL: func.func @pad_between_and_cut(
// CHECK-SAME:      %[[X:.+]]: tensor<4x6xf32>) -> tensor<4x12xf32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 9.0{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = tensor.pad %[[X]] low[-1, 0] high[1, 0] {
// CHECK-NEXT:    ^bb0(%[[V1:[^ ,:)]+]]: index, %[[V2:[^ ,:)]+]]: index):
// CHECK-NEXT:      tensor.yield %[[V0]]{{.*}}
// CHECK-NEXT:    }{{.*}}
// CHECK:         %[[V5:.+]] = array.broadcast %[[V3]], %[[V4:[^ ,:)]+]] {axes = [2]}{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = tensor.pad %[[V5]] low[0, 0, 0] high[0, 0, 1] {
// CHECK-NEXT:    ^bb0(%[[V6:[^ ,:)]+]]: index, %[[V7:[^ ,:)]+]]: index, %[[V8:[^ ,:)]+]]: index):
// CHECK-NEXT:      tensor.yield %[[V0]]{{.*}}
// CHECK-NEXT:    }{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = array.reshape %[[V9]]{{.*}}
// CHECK-NEXT:    %[[PADDED:.+]] = tensor.pad %[[V10]] low[0, 1] high[0, -1] {
// CHECK-NEXT:    ^bb0(%[[V11:[^ ,:)]+]]: index, %[[V12:[^ ,:)]+]]: index):
// CHECK-NEXT:      tensor.yield %[[V0]]{{.*}}
// CHECK-NEXT:    }{{.*}}
// CHECK-NEXT:    return %[[PADDED]]{{.*}}
// CHECK-NEXT:  }
func.func @pad_between_and_cut(%x: !m) -> tensor<4x12xf32> {
  %fill = stablehlo.constant dense<9.0> : tensor<f32>
  %padded = stablehlo.pad %x, %fill, low = [-1, 1], high = [1, 0], interior = [0, 1] : (!m, tensor<f32>) -> tensor<4x12xf32>
  return %padded : tensor<4x12xf32>
}
