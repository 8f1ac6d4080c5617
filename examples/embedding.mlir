// An embedding: row i of y is the row of the table that ids[i] names.
func.func @embedding(%table: memref<?x?xf16>, %ids: memref<?xi64>, %y: memref<?x?xf16>) {
  %rows = mem.load %table : memref<?x?xf16> -> tensor<?x?xf16>
  %chosen = mem.load %ids : memref<?xi64> -> tensor<?xi64>
  %out = array.take %rows, %chosen {axis = 0} : tensor<?x?xf16>, tensor<?xi64> -> tensor<?x?xf16>
  mem.store %out, %y : tensor<?x?xf16>, memref<?x?xf16>
  return
}

// Its gradient: each row of dtable is the sum of the rows of dy that were taken from there.
func.func @embedding_backward(%dy: memref<?x?xf16>, %ids: memref<?xi64>, %dtable: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %vocabulary = memref.dim %dtable, %c0 : memref<?x?xf32>
  %width = memref.dim %dtable, %c1 : memref<?x?xf32>
  %zeros = tensor.splat %zero[%vocabulary, %width] : tensor<?x?xf32>
  %narrow = mem.load %dy : memref<?x?xf16> -> tensor<?x?xf16>
  %rows = arith.extf %narrow : tensor<?x?xf16> to tensor<?x?xf32>
  %chosen = mem.load %ids : memref<?xi64> -> tensor<?xi64>
  %sums = array.scatter_add %zeros, %chosen, %rows {axis = 0} : tensor<?x?xf32>, tensor<?xi64>, tensor<?x?xf32>
  mem.store %sums, %dtable : tensor<?x?xf32>, memref<?x?xf32>
  return
}
