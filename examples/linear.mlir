// A linear layer: y = relu(x @ w^T + b), with the sums in f32.
func.func @linear(%x: memref<?x?xf16>, %w: memref<?x?xf16>, %b: memref<?xf32>, %y: memref<?x?xf16>) {
  %zero = arith.constant 0.0 : f32
  %inputs = mem.load %x : memref<?x?xf16> -> tensor<?x?xf16>
  %weights = mem.load %w : memref<?x?xf16> -> tensor<?x?xf16>
  %bias = mem.load %b : memref<?xf32> -> tensor<?xf32>
  %sums = array.matmul %inputs, %weights {transpose_b} : tensor<?x?xf16>, tensor<?x?xf16> -> tensor<?x?xf32>
  %biases = array.broadcast %bias, %sums {axes = [0]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %shifted = arith.addf %sums, %biases : tensor<?x?xf32>
  %zeros = array.broadcast %zero, %sums : f32, tensor<?x?xf32> -> tensor<?x?xf32>
  %active = arith.maximumf %shifted, %zeros : tensor<?x?xf32>
  %rounded = arith.truncf %active : tensor<?x?xf32> to tensor<?x?xf16>
  mem.store %rounded, %y : tensor<?x?xf16>, memref<?x?xf16>
  return
}
