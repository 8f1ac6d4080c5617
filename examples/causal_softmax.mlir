// Attention weights from scores of shape heads x queries x keys. A query sees no later key.
func.func @causal_softmax(%scores: memref<?x?x?xf16>, %weights: memref<?x?x?xf16>, %scale: f32) {
  %minus_infinity = arith.constant 0xFF800000 : f32
  %half = mem.load %scores : memref<?x?x?xf16> -> tensor<?x?x?xf16>
  %v = arith.extf %half : tensor<?x?x?xf16> to tensor<?x?x?xf32>
  %scales = array.broadcast %scale, %v : f32, tensor<?x?x?xf32> -> tensor<?x?x?xf32>
  %scaled = arith.mulf %v, %scales : tensor<?x?x?xf32>

  %query = array.iota %v {axis = 1} : tensor<?x?x?xf32> -> tensor<?x?x?xi32>
  %key = array.iota %v {axis = 2} : tensor<?x?x?xf32> -> tensor<?x?x?xi32>
  %visible = arith.cmpi sle, %key, %query : tensor<?x?x?xi32>
  %hidden = array.broadcast %minus_infinity, %v : f32, tensor<?x?x?xf32> -> tensor<?x?x?xf32>
  %masked = arith.select %visible, %scaled, %hidden : tensor<?x?x?xi1>, tensor<?x?x?xf32>

  %max = array.max %masked {axis = -1} : tensor<?x?x?xf32> -> tensor<?x?xf32>
  %maxes = array.broadcast %max, %v {axes = [2]} : tensor<?x?xf32>, tensor<?x?x?xf32> -> tensor<?x?x?xf32>
  %shifted = arith.subf %masked, %maxes : tensor<?x?x?xf32>
  %exp = math.exp %shifted : tensor<?x?x?xf32>
  %sum = array.sum %exp {axis = -1} : tensor<?x?x?xf32> -> tensor<?x?xf32>
  %sums = array.broadcast %sum, %v {axes = [2]} : tensor<?x?xf32>, tensor<?x?x?xf32> -> tensor<?x?x?xf32>
  %p = arith.divf %exp, %sums : tensor<?x?x?xf32>
  %out = arith.truncf %p : tensor<?x?x?xf32> to tensor<?x?x?xf16>
  mem.store %out, %weights : tensor<?x?x?xf16>, memref<?x?x?xf16>
  return
}
