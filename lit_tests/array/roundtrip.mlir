// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: func.func @every_op(
// CHECK-NEXT:    %v = mem.load %x : memref<4x?xf32> -> tensor<4x?xf32>
// CHECK-NEXT:    %sum = array.sum %v {axis = -1} : tensor<4x?xf32> -> tensor<4xf32>
// CHECK-NEXT:    %max = array.max %v {axis = 0} : tensor<4x?xf32> -> tensor<?xf32>
// CHECK-NEXT:    %min = array.min %sum {axis = 0} : tensor<4xf32> -> tensor<f32>
// CHECK-NEXT:    %rows = array.broadcast %sum, %v {axes = [1]} : tensor<4xf32>, tensor<4x?xf32> -> tensor<4x?xf32>
// CHECK-NEXT:    %all = array.broadcast %min, %max : tensor<f32>, tensor<?xf32> -> tensor<?xf32>
// CHECK-NEXT:    %ns = array.broadcast %n, %v : index, tensor<4x?xf32> -> tensor<4x?xindex>
// CHECK-NEXT:    %i = array.iota %v {axis = 1} : tensor<4x?xf32> -> tensor<4x?xi32>
// CHECK-NEXT:    %spare = mem.alloc(%n) : memref<4x?xf32>
// CHECK-NEXT:    mem.store %rows, %spare : tensor<4x?xf32>, memref<4x?xf32>
// CHECK-NEXT:    mem.atomic_add %all, %y : tensor<?xf32>, memref<?xf32>
func.func @every_op(%x: memref<4x?xf32>, %y: memref<?xf32>, %n: index) {
  %v = mem.load %x : memref<4x?xf32> -> tensor<4x?xf32>
  %sum = array.sum %v {axis = -1} : tensor<4x?xf32> -> tensor<4xf32>
  %max = array.max %v {axis = 0} : tensor<4x?xf32> -> tensor<?xf32>
  %min = array.min %sum {axis = 0} : tensor<4xf32> -> tensor<f32>
  %rows = array.broadcast %sum, %v {axes = [1]} : tensor<4xf32>, tensor<4x?xf32> -> tensor<4x?xf32>
  %all = array.broadcast %min, %max : tensor<f32>, tensor<?xf32> -> tensor<?xf32>
  %ns = array.broadcast %n, %v : index, tensor<4x?xf32> -> tensor<4x?xindex>
  %i = array.iota %v {axis = 1} : tensor<4x?xf32> -> tensor<4x?xi32>
  %spare = mem.alloc(%n) : memref<4x?xf32>
  mem.store %rows, %spare : tensor<4x?xf32>, memref<4x?xf32>
  mem.atomic_add %all, %y : tensor<?xf32>, memref<?xf32>
  return
}
