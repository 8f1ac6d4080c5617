// Block quantisation: each block of 32 is scaled so that its largest magnitude is FP8's largest, 448.
module attributes {pto.target_arch = "a5"} {
  func.func @block_quantize(%x: memref<?x32xbf16>, %q: memref<?x32xf8E4M3FN>, %scales: memref<?xbf16>) {
    %limit = arith.constant 448.0 : f32
    %tiny = arith.constant 1.0e-10 : f32
    %narrow = mem.load %x : memref<?x32xbf16> -> tensor<?x32xbf16>
    %v = arith.extf %narrow : tensor<?x32xbf16> to tensor<?x32xf32>
    %magnitudes = math.absf %v : tensor<?x32xf32>
    %largest = array.max %magnitudes {axis = -1} : tensor<?x32xf32> -> tensor<?xf32>

    // A block of zeros must not divide by zero.
    %tinies = array.broadcast %tiny, %largest : f32, tensor<?xf32> -> tensor<?xf32>
    %range = arith.maximumf %largest, %tinies : tensor<?xf32>
    %limits = array.broadcast %limit, %largest : f32, tensor<?xf32> -> tensor<?xf32>
    %exact = arith.divf %range, %limits : tensor<?xf32>
    %scale = arith.truncf %exact : tensor<?xf32> to tensor<?xbf16>
    mem.store %scale, %scales : tensor<?xbf16>, memref<?xbf16>

    // The values are divided by the scale as it was stored. That is at most 0.4% too small, so the
    // largest quotient still rounds to 448.
    %stored = arith.extf %scale : tensor<?xbf16> to tensor<?xf32>
    %spread = array.broadcast %stored, %v {axes = [1]} : tensor<?xf32>, tensor<?x32xf32> -> tensor<?x32xf32>
    %scaled = arith.divf %v, %spread : tensor<?x32xf32>
    %codes = arith.truncf %scaled : tensor<?x32xf32> to tensor<?x32xf8E4M3FN>
    mem.store %codes, %q : tensor<?x32xf8E4M3FN>, memref<?x32xf8E4M3FN>
    return
  }
}
