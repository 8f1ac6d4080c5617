// Block dequantisation: FP8 values, and one bf16 scale for each block of 32.
module attributes {pto.target_arch = "a5"} {
  func.func @block_dequantize(%q: memref<?x32xf8E4M3FN>, %scales: memref<?xbf16>, %y: memref<?x32xbf16>) {
    %codes = mem.load %q : memref<?x32xf8E4M3FN> -> tensor<?x32xf8E4M3FN>
    %v = arith.extf %codes : tensor<?x32xf8E4M3FN> to tensor<?x32xbf16>
    %scale = mem.load %scales : memref<?xbf16> -> tensor<?xbf16>
    %spread = array.broadcast %scale, %v {axes = [1]} : tensor<?xbf16>, tensor<?x32xbf16> -> tensor<?x32xbf16>
    %out = arith.mulf %v, %spread : tensor<?x32xbf16>
    mem.store %out, %y : tensor<?x32xbf16>, memref<?x32xbf16>
    return
  }
}
