// SwiGLU: gate / (1 + exp(-gate)) * up, computed in f32.
func.func @swiglu(%gate: memref<?x?xbf16>, %up: memref<?x?xbf16>, %y: memref<?x?xbf16>) {
  %one = arith.constant 1.0 : f32
  %narrow_gate = mem.load %gate : memref<?x?xbf16> -> tensor<?x?xbf16>
  %narrow_up = mem.load %up : memref<?x?xbf16> -> tensor<?x?xbf16>
  %g = arith.extf %narrow_gate : tensor<?x?xbf16> to tensor<?x?xf32>
  %u = arith.extf %narrow_up : tensor<?x?xbf16> to tensor<?x?xf32>
  %negated = arith.negf %g : tensor<?x?xf32>
  %decay = math.exp %negated : tensor<?x?xf32>
  %ones = array.broadcast %one, %g : f32, tensor<?x?xf32> -> tensor<?x?xf32>
  %divisor = arith.addf %decay, %ones : tensor<?x?xf32>
  %silu = arith.divf %g, %divisor : tensor<?x?xf32>
  %product = arith.mulf %silu, %u : tensor<?x?xf32>
  %out = arith.truncf %product : tensor<?x?xf32> to tensor<?x?xbf16>
  mem.store %out, %y : tensor<?x?xbf16>, memref<?x?xbf16>
  return
}
