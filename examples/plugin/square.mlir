// The sum of each row's squares, with an op that square.py defines.
func.func @energy(%x: memref<?x?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %squares = demo.square %v : tensor<?x?xf32>
  %sums = array.sum %squares {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %sums, %y : tensor<?xf32>, memref<?xf32>
  return
}
