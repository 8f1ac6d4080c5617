// The Euclidean norm of each row.
func.func @row_norm(%x: memref<?x256xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x256xf32> -> tensor<?x256xf32>
  %squares = arith.mulf %v, %v : tensor<?x256xf32>
  %sum = array.sum %squares {axis = -1} : tensor<?x256xf32> -> tensor<?xf32>
  %norm = math.sqrt %sum : tensor<?xf32>
  mem.store %norm, %y : tensor<?xf32>, memref<?xf32>
  return
}
