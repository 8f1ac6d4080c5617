// The running sum along each row.
func.func @cumsum(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sums = array.cumsum %v {axis = 1} : tensor<?x?xf32> -> tensor<?x?xf32>
  mem.store %sums, %y : tensor<?x?xf32>, memref<?x?xf32>
  return
}
