// Adds x to the residual stream in place, and gives the RMSNorm of the new stream.
func.func @add_rmsnorm(%x: memref<?x?xf16>, %residual: memref<?x?xf16>, %weight: memref<?xf16>,
                       %y: memref<?x?xf16>, %eps: f32) {
  %c1 = arith.constant 1 : index
  %update = mem.load %x : memref<?x?xf16> -> tensor<?x?xf16>
  %before = mem.load %residual : memref<?x?xf16> -> tensor<?x?xf16>
  %after = arith.addf %update, %before : tensor<?x?xf16>
  mem.store %after, %residual : tensor<?x?xf16>, memref<?x?xf16>

  %v = arith.extf %after : tensor<?x?xf16> to tensor<?x?xf32>
  %cols = tensor.dim %v, %c1 : tensor<?x?xf32>
  %cols_i64 = arith.index_cast %cols : index to i64
  %n = arith.sitofp %cols_i64 : i64 to f32

  %squares = arith.mulf %v, %v : tensor<?x?xf32>
  %sum = array.sum %squares {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  %ns = array.broadcast %n, %sum : f32, tensor<?xf32> -> tensor<?xf32>
  %mean = arith.divf %sum, %ns : tensor<?xf32>
  %epses = array.broadcast %eps, %sum : f32, tensor<?xf32> -> tensor<?xf32>
  %padded = arith.addf %mean, %epses : tensor<?xf32>
  %rstd = math.rsqrt %padded : tensor<?xf32>
  %rstds = array.broadcast %rstd, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %normed = arith.mulf %v, %rstds : tensor<?x?xf32>

  %w_half = mem.load %weight : memref<?xf16> -> tensor<?xf16>
  %w = arith.extf %w_half : tensor<?xf16> to tensor<?xf32>
  %ws = array.broadcast %w, %v {axes = [0]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %scaled = arith.mulf %normed, %ws : tensor<?x?xf32>
  %out = arith.truncf %scaled : tensor<?x?xf32> to tensor<?x?xf16>
  mem.store %out, %y : tensor<?x?xf16>, memref<?x?xf16>
  return
}
