// The router of a mixture of experts. Each token goes to the 8 of 64 experts with the highest
// logits. Its weights are the softmax of those 8 logits, the greatest first.
!logits = !tile.buf<16x64xf32, ub>
!pairs = !tile.buf<16x16xf32, ub>
!best = !tile.buf<16x8xf32, ub>
!ids = !tile.buf<16x8xi32, ub>
!per_token = !tile.buf<16xf32, ub>

func.func @moe_gating(%logits: memref<?x64xf32>, %weights: memref<?x8xf32>, %experts: memref<?x8xi32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %tokens = memref.dim %logits, %c0 : memref<?x64xf32>
  %block = tile.block_idx : index
  %blocks = tile.block_num : index
  %first = arith.muli %block, %c16 : index
  %step = arith.muli %blocks, %c16 : index

  %scores = tile.alloc : !logits
  %pairs = tile.alloc : !pairs
  %best = tile.alloc : !best
  %positions = tile.alloc : !best
  %ids = tile.alloc : !ids
  %top = tile.alloc : !per_token
  %total = tile.alloc : !per_token
  scf.for %token = %first to %tokens step %step {
    tile.load %logits[%token, 0], %scores : memref<?x64xf32>, !logits

    // Each row of %pairs is value, index, value, index, ...
    tile.topk ins(%scores : !logits) outs(%pairs : !pairs) {k = 8}
    tile.gather_mask ins(%pairs : !pairs) outs(%best : !best) {pattern = "P0101"}
    tile.gather_mask ins(%pairs : !pairs) outs(%positions : !best) {pattern = "P1010"}
    tile.cast ins(%positions : !best) outs(%ids : !ids)
    tile.store %ids, %experts[%token, 0] : !ids, memref<?x8xi32>

    tile.reduce_max ins(%best : !best) outs(%top : !per_token)
    tile.broadcast_sub ins(%best, %top : !best, !per_token) outs(%best : !best) {axis = 1}
    tile.exp ins(%best : !best) outs(%best : !best)
    tile.reduce_sum ins(%best : !best) outs(%total : !per_token)
    tile.broadcast_div ins(%best, %total : !best, !per_token) outs(%best : !best) {axis = 1}
    tile.store %best, %weights[%token, 0] : !best, memref<?x8xf32>
  }
  return
}
