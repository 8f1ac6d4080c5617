// Per-token quantisation: each row is scaled so that its largest magnitude becomes 127.
func.func @quantize_int8(%x: memref<?x?xf16>, %q: memref<?x?xi8>, %row_scale: memref<?xf32>) {
  %limit = arith.constant 127.0 : f32
  %tiny = arith.constant 1.0e-10 : f32
  %half = mem.load %x : memref<?x?xf16> -> tensor<?x?xf16>
  %v = arith.extf %half : tensor<?x?xf16> to tensor<?x?xf32>
  %magnitudes = math.absf %v : tensor<?x?xf32>
  %largest = array.max %magnitudes {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>

  // A row of zeros must not divide by zero.
  %tinies = array.broadcast %tiny, %largest : f32, tensor<?xf32> -> tensor<?xf32>
  %range = arith.maximumf %largest, %tinies : tensor<?xf32>
  %limits = array.broadcast %limit, %largest : f32, tensor<?xf32> -> tensor<?xf32>
  %scale = arith.divf %range, %limits : tensor<?xf32>
  mem.store %scale, %row_scale : tensor<?xf32>, memref<?xf32>

  %scales = array.broadcast %scale, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %scaled = arith.divf %v, %scales : tensor<?x?xf32>
  %rounded = math.roundeven %scaled : tensor<?x?xf32>
  %out = arith.fptosi %rounded : tensor<?x?xf32> to tensor<?x?xi8>
  mem.store %out, %q : tensor<?x?xi8>, memref<?x?xi8>
  return
}
