// NOTE: The checks are written by scripts/update_checks.py --scrub=' : (memref|tensor|i16).*'
// RUN: tilec-opt --pass=results-to-buffers %s | filecheck %s
// RUN: tilec check %s

// CHECK-LABEL: func.func @tensors_in_and_out(
// CHECK-SAME:      %[[X:.+]]: memref<?xf32>) -> (memref<?xf32>, memref<?xi1>) {
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:    %[[N0:.+]] = memref.dim %[[X]], %[[C0]]{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(%[[N0]]){{.*}}
// CHECK-NEXT:    %[[RESULT1:.+]] = mem.alloc(%[[N0]]){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    %[[E:.+]] = math.exp %[[X_VALUE]]{{.*}}
// CHECK-NEXT:    %[[C:.+]] = arith.cmpf ogt, %[[X_VALUE]], %[[E]]{{.*}}
// CHECK-NEXT:    mem.store %[[E]], %[[RESULT0]]{{.*}}
// CHECK-NEXT:    mem.store %[[C]], %[[RESULT1]]{{.*}}
// CHECK-NEXT:    return %[[RESULT0]], %[[RESULT1]]{{.*}}
// CHECK-NEXT:  }
func.func @tensors_in_and_out(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi1>) {
  %e = math.exp %x : tensor<?xf32>
  %c = arith.cmpf ogt, %x, %e : tensor<?xf32>
  return %e, %c : tensor<?xf32>, tensor<?xi1>
}

// CHECK-LABEL: func.func @a_scalar_beside_a_tensor(
// CHECK-SAME:      %[[X:.+]]: memref<3x5xf32>, %[[S:[^ ,:)]+]]: f32) -> (memref<f32>, memref<3xf32>) {
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT1:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = array.sum %[[V]] {axis = 1}{{.*}}
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.mulf %[[S]], %[[S]] : f32
// CHECK-NEXT:    %[[V0:.+]] = tensor.empty(){{.*}}
// CHECK-NEXT:    %[[V1:.+]] = array.broadcast %[[SQUARE]], %[[V0]] : f32, tensor<f32> -> tensor<f32>
// CHECK-NEXT:    mem.store %[[V1]], %[[RESULT0]]{{.*}}
// CHECK-NEXT:    mem.store %[[SUM]], %[[RESULT1]]{{.*}}
// CHECK-NEXT:    return %[[RESULT0]], %[[RESULT1]]{{.*}}
// CHECK-NEXT:  }
func.func @a_scalar_beside_a_tensor(%x: memref<3x5xf32>, %s: f32) -> (f32, tensor<3xf32>) {
  %v = mem.load %x : memref<3x5xf32> -> tensor<3x5xf32>
  %sum = array.sum %v {axis = 1} : tensor<3x5xf32> -> tensor<3xf32>
  %square = arith.mulf %s, %s : f32
  return %square, %sum : f32, tensor<3xf32>
}

// CHECK-LABEL: func.func @one_value_twice(
// CHECK-SAME:      %[[X:.+]]: memref<4xi32>) -> (memref<4xi32>, memref<4xi32>) {
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT1:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT0]]{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT1]]{{.*}}
// CHECK-NEXT:    return %[[RESULT0]], %[[RESULT1]]{{.*}}
// CHECK-NEXT:  }
func.func @one_value_twice(%x: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  return %x, %x : tensor<4xi32>, tensor<4xi32>
}
