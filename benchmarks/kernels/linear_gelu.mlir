// y = gelu(x @ w^T + b), with erf, as torch defines it.
!matrix = memref<?x?xbf16>
!half = tensor<?x?xbf16>
!wide = tensor<?x?xf32>
func.func @linear_gelu(%x: !matrix, %w: !matrix, %b: memref<?xbf16>, %y: !matrix) {
  %half = arith.constant 0.5 : f32
  %root = arith.constant 0.70710678 : f32
  %inputs = mem.load %x : !matrix -> !half
  %weights = mem.load %w : !matrix -> !half
  %stored = mem.load %b : memref<?xbf16> -> tensor<?xbf16>
  %bias = arith.extf %stored : tensor<?xbf16> to tensor<?xf32>
  %sums = array.matmul %inputs, %weights {transpose_b} : !half, !half -> !wide
  %biases = array.broadcast %bias, %sums {axes = [0]} : tensor<?xf32>, !wide -> !wide
  %halves = array.broadcast %half, %sums : f32, !wide -> !wide
  %roots = array.broadcast %root, %sums : f32, !wide -> !wide
  %z = arith.addf %sums, %biases : !wide
  %scaled = arith.mulf %z, %roots : !wide
  %erf = math.erf %scaled : !wide
  %mean = arith.mulf %z, %halves : !wide
  %gelu = math.fma %mean, %erf, %mean : !wide
  %rounded = arith.truncf %gelu : !wide to !half
  mem.store %rounded, %y : !half, !matrix
  return
}
