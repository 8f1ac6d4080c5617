// RUN: tilec compile --target=triton --emit=ir %s | filecheck %s
// RUN: tilec check --target=triton %s

// A store of a transposed tensor shares the launch of the reduction that it follows from.
// CHECK-LABEL: func.func @stored_transposed(
// CHECK:         array.nest
// CHECK-NOT:     array.nest
func.func @stored_transposed(%x: tensor<3x4x5xf32>) -> (tensor<5x3x4xf32>, tensor<4x3xf32>) {
  %sum = array.sum %x {axis = 2} : tensor<3x4x5xf32> -> tensor<3x4xf32>
  %wide = array.broadcast %sum, %x {axes = [2]} : tensor<3x4xf32>, tensor<3x4x5xf32> -> tensor<3x4x5xf32>
  %gap = arith.subf %x, %wide : tensor<3x4x5xf32>
  %first = array.transpose %gap {permutation = [2, 0, 1]} : tensor<3x4x5xf32> -> tensor<5x3x4xf32>
  %second = array.transpose %sum : tensor<3x4xf32> -> tensor<4x3xf32>
  return %first, %second : tensor<5x3x4xf32>, tensor<4x3xf32>
}

// So does a sum down the columns that names them in another order, though two extents are equal.
// CHECK-LABEL: func.func @summed_transposed(
// CHECK:         array.nest({{.*}}) {along = [2], reduced = [0, 1, 2]
// CHECK-NOT:     array.nest
func.func @summed_transposed(%x: tensor<4x4x5xf32>) -> (tensor<4x4x5xf32>, tensor<5xf32>) {
  %top = array.max %x {axis = 2} : tensor<4x4x5xf32> -> tensor<4x4xf32>
  %wide = array.broadcast %top, %x {axes = [2]} : tensor<4x4xf32>, tensor<4x4x5xf32> -> tensor<4x4x5xf32>
  %gap = arith.subf %x, %wide : tensor<4x4x5xf32>
  %turned = array.transpose %gap {permutation = [1, 2, 0]} : tensor<4x4x5xf32> -> tensor<4x5x4xf32>
  %total = array.sum %turned {axes = [0, 2]} : tensor<4x5x4xf32> -> tensor<5xf32>
  return %gap, %total : tensor<4x4x5xf32>, tensor<5xf32>
}

// Only one program of a split row updates a running mean, which no other needs.
// CHECK-LABEL: func.func @running_mean(
// CHECK:         variants = [{{.*}}"split"
// CHECK-NOT:     array.nest
func.func @running_mean(%x: memref<600x3xf32>, %y: memref<600x3xf32>, %running: memref<3xf32>) {
  %v = mem.load %x : memref<600x3xf32> -> tensor<600x3xf32>
  %old = mem.load %running : memref<3xf32> -> tensor<3xf32>
  %sum = array.sum %v {axis = 0} : tensor<600x3xf32> -> tensor<3xf32>
  %wide = array.broadcast %sum, %v {axes = [0]} : tensor<3xf32>, tensor<600x3xf32> -> tensor<600x3xf32>
  %gap = arith.subf %v, %wide : tensor<600x3xf32>
  %new = arith.addf %old, %sum : tensor<3xf32>
  mem.store %gap, %y : tensor<600x3xf32>, memref<600x3xf32>
  mem.store %new, %running : tensor<3xf32>, memref<3xf32>
  return
}
