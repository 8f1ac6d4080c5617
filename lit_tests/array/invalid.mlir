// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @reductions(%v: tensor<4x8xf32>, %one: tensor<f32>, %bits: tensor<8xi1>) {
  // expected-error @+1 {{has axis -3, which is out of range for tensor<4x8xf32>}}
  %a = array.sum %v {axis = -3} : tensor<4x8xf32> -> tensor<4xf32>
  // expected-error @+1 {{must give tensor<8xf32> along axis 0, not tensor<4xf32>}}
  %b = array.max %v {axis = 0} : tensor<4x8xf32> -> tensor<4xf32>
  // expected-error @+1 {{out of range for tensor<f32>}}
  %c = array.min %one {axis = 0} : tensor<f32> -> tensor<f32>
  // expected-error @+1 {{cannot add i1 elements}}
  %d = array.sum %bits {axis = 0} : tensor<8xi1> -> tensor<i1>
  return
}

// -----

func.func @axes(%v: tensor<4x8xf32>) {
  // expected-error @+1 {{attribute 'axis' must be an integer, not true}}
  %b = array.sum %v {axis = true} : tensor<4x8xf32> -> tensor<4xf32>
  return
}

// -----

func.func @broadcasts(%v: tensor<4x8xf32>, %s: tensor<4xf32>) {
  // expected-error @+1 {{cannot make tensor<4x8xf32> of tensor<4xf32> by adding [0]}}
  %a = array.broadcast %s, %v {axes = [0]} : tensor<4xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  // expected-error @+1 {{needs 1 number in 'axes'}}
  %b = array.broadcast %s, %v : tensor<4xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  // expected-error @+1 {{names an axis twice in [1, -1]}}
  %c = array.broadcast %s, %v {axes = [1, -1]} : tensor<4xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  // expected-error @+1 {{cannot lower the rank}}
  %d = array.broadcast %v, %s : tensor<4x8xf32>, tensor<4xf32> -> tensor<4xf32>
  // expected-error @+1 {{must give tensor<4x8xf32>, not tensor<4x8xf16>}}
  %e = array.broadcast %s, %v {axes = [1]} : tensor<4xf32>, tensor<4x8xf32> -> tensor<4x8xf16>
  // expected-error @+1 {{must give integers or indices, not f32}}
  %f = array.iota %v {axis = 1} : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @buffers(%x: memref<4xf32>, %v: tensor<8xf32>) {
  // expected-error @+1 {{needs one element type}}
  %a = mem.load %x : memref<4xf32> -> tensor<4xf16>
  // expected-error @+1 {{needs one shape, but has tensor<8xf32> and memref<4xf32>}}
  mem.store %v, %x : tensor<8xf32>, memref<4xf32>
  // expected-error @+1 {{needs 1 extent for memref<?xf32>}}
  %b = mem.alloc() : memref<?xf32>
  return
}
