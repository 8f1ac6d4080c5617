// Adds the sum of each column to a running total, as the gradient of a bias does.
func.func @column_sum(%x: memref<?x?xf32>, %total: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 0} : tensor<?x?xf32> -> tensor<?xf32>
  mem.atomic_add %sum, %total : tensor<?xf32>, memref<?xf32>
  return
}
