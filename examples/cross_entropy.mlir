// Cross-entropy of each row of logits against its label, with the gradient of that loss.
// A row whose label is -100 is ignored, as in torch: its loss and its gradient are 0.
!all = tensor<?x?xf32>
!row = tensor<?xf32>
func.func @cross_entropy(%logits: memref<?x?xf16>, %labels: memref<?xi64>, %loss: memref<?xf32>,
                         %gradient: memref<?x?xf16>) {
  %zero = arith.constant 0.0 : f32
  %ignored = arith.constant -100 : i64
  %narrow = mem.load %logits : memref<?x?xf16> -> tensor<?x?xf16>
  %v = arith.extf %narrow : tensor<?x?xf16> to !all
  %max = array.max %v {axis = 1} : !all -> !row
  %maxes = array.broadcast %max, %v {axes = [1]} : !row, !all -> !all
  %shifted = arith.subf %v, %maxes : !all
  %exp = math.exp %shifted : !all
  %sum = array.sum %exp {axis = 1} : !all -> !row

  // A sum with one term that is not 0. A GPU loads only that term.
  %label = mem.load %labels : memref<?xi64> -> tensor<?xi64>
  %column = array.iota %v {axis = 1} : !all -> tensor<?x?xi64>
  %wanted = array.broadcast %label, %v {axes = [1]} : tensor<?xi64>, !all -> tensor<?x?xi64>
  %hit = arith.cmpi eq, %column, %wanted : tensor<?x?xi64>
  %zeros = array.broadcast %zero, %v : f32, !all -> !all
  %only = arith.select %hit, %v, %zeros : tensor<?x?xi1>, !all
  %picked = array.sum %only {axis = 1} : !all -> !row

  %skip = array.broadcast %ignored, %label : i64, tensor<?xi64> -> tensor<?xi64>
  %counts = arith.cmpi ne, %label, %skip : tensor<?xi64>
  %log = math.log %sum : !row
  %gap = arith.subf %max, %picked : !row
  %each = arith.addf %gap, %log : !row
  %none = array.broadcast %zero, %each : f32, !row -> !row
  %counted = arith.select %counts, %each, %none : tensor<?xi1>, !row
  mem.store %counted, %loss : !row, memref<?xf32>

  %sums = array.broadcast %sum, %v {axes = [1]} : !row, !all -> !all
  %p = arith.divf %exp, %sums : !all
  %one_hot = arith.uitofp %hit : tensor<?x?xi1> to !all
  %slope = arith.subf %p, %one_hot : !all
  %row_counts = array.broadcast %counts, %v {axes = [1]} : tensor<?xi1>, !all -> tensor<?x?xi1>
  %kept = arith.select %row_counts, %slope, %zeros : tensor<?x?xi1>, !all
  %out = arith.truncf %kept : !all to tensor<?x?xf16>
  mem.store %out, %gradient : tensor<?x?xf16>, memref<?x?xf16>
  return
}
