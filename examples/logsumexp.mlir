// log(sum(exp(x))) over the last axis, without overflow.
func.func @logsumexp(%x: memref<?x?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %max = array.max %v {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  %maxes = array.broadcast %max, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %shifted = arith.subf %v, %maxes : tensor<?x?xf32>
  %exp = math.exp %shifted : tensor<?x?xf32>
  %sum = array.sum %exp {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  %log = math.log %sum : tensor<?xf32>
  %out = arith.addf %log, %max : tensor<?xf32>
  mem.store %out, %y : tensor<?xf32>, memref<?xf32>
  return
}
