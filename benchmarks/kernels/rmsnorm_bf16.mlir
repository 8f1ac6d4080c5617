// The computation of the Qwen3 RMSNorm kernel, with its arguments: bf16 in and out, an f32 weight.
!wide = tensor<16x8192xf32>
!rows = tensor<16xf32>

func.func @rmsnorm(%x: memref<16x8192xbf16>, %y: memref<16x8192xbf16>, %weight: memref<8192xf32>) {
  %n = arith.constant 8192.0 : f32
  %eps = arith.constant 1.0e-6 : f32
  %narrow = mem.load %x : memref<16x8192xbf16> -> tensor<16x8192xbf16>
  %v = arith.extf %narrow : tensor<16x8192xbf16> to !wide
  %squares = arith.mulf %v, %v : !wide
  %sum = array.sum %squares {axis = -1} : !wide -> !rows
  %ns = array.broadcast %n, %sum : f32, !rows -> !rows
  %mean = arith.divf %sum, %ns : !rows
  %epses = array.broadcast %eps, %sum : f32, !rows -> !rows
  %padded = arith.addf %mean, %epses : !rows
  %rstd = math.rsqrt %padded : !rows
  %rstds = array.broadcast %rstd, %v {axes = [1]} : !rows, !wide -> !wide
  %normed = arith.mulf %v, %rstds : !wide
  %w = mem.load %weight : memref<8192xf32> -> tensor<8192xf32>
  %ws = array.broadcast %w, %v {axes = [0]} : tensor<8192xf32>, !wide -> !wide
  %scaled = arith.mulf %normed, %ws : !wide
  %out = arith.truncf %scaled : !wide to tensor<16x8192xbf16>
  mem.store %out, %y : tensor<16x8192xbf16>, memref<16x8192xbf16>
  return
}
