// The logarithm of softmax over the last axis, computed in f32.
func.func @log_softmax(%x: memref<?x?xf16>, %y: memref<?x?xf16>) {
  %half = mem.load %x : memref<?x?xf16> -> tensor<?x?xf16>
  %v = arith.extf %half : tensor<?x?xf16> to tensor<?x?xf32>
  %max = array.max %v {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  %maxes = array.broadcast %max, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %shifted = arith.subf %v, %maxes : tensor<?x?xf32>
  %exp = math.exp %shifted : tensor<?x?xf32>
  %sum = array.sum %exp {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  %log = math.log %sum : tensor<?xf32>
  %logs = array.broadcast %log, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %log_p = arith.subf %shifted, %logs : tensor<?x?xf32>
  %out = arith.truncf %log_p : tensor<?x?xf32> to tensor<?x?xf16>
  mem.store %out, %y : tensor<?x?xf16>, memref<?x?xf16>
  return
}
