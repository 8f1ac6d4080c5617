// Causal attention, o = softmax(q @ k^T / sqrt(128)) @ v, for arrays of heads by positions by 128.
// It is one sequential program. tilec splits it between the cube and the vector cores, and adds the
// queues and the flags.
!heads = memref<?x?x128xf16>
!factor = !tile.buf<128x128xf16, l1>
!sums = !tile.buf<128x128xf32, l0c>
!tile = !tile.buf<128x128xf32, ub>
!half = !tile.buf<128x128xf16, ub>
!line = !tile.buf<128xf32, ub>
!mask = !tile.buf<128x16xui8, ub>
!numbers = !tile.buf<128xi32, ub>
!grid = !tile.buf<128x128xi32, ub>

func.func @flash_attention(%q: !heads, %k: !heads, %v: !heads, %o: !heads) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %first = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant -1.0e30 : f32
  %scale = arith.constant 0.08838834764831845 : f32
  %queries = tile.alloc : !factor
  %keys = tile.alloc : !factor
  %values = tile.alloc : !factor
  %weights = tile.alloc : !factor
  %scores = tile.alloc : !sums
  %mixed = tile.alloc : !sums
  %s = tile.alloc : !tile
  %out = tile.alloc : !tile
  %rounded = tile.alloc : !half
  %top = tile.alloc : !line
  %total = tile.alloc : !line
  %fade = tile.alloc : !line

  // The mask of a tile on the diagonal.
  %rows = tile.alloc : !numbers
  %columns = tile.alloc : !numbers
  %ahead = tile.alloc : !grid
  %is_past = tile.alloc : !mask
  tile.iota ins(%first : i32) outs(%rows : !numbers)
  tile.iota ins(%first : i32) outs(%columns : !numbers)
  tile.broadcast ins(%columns : !numbers) outs(%ahead : !grid) {axis = 0}
  tile.broadcast_sub ins(%ahead, %rows : !grid, !numbers) outs(%ahead : !grid) {axis = 1}
  tile.compare ins(%ahead, %first : !grid, i32) outs(%is_past : !mask) {predicate = "le"}

  %heads = memref.dim %q, %c0 : !heads
  %positions = memref.dim %q, %c1 : !heads
  %tiles = arith.ceildivsi %positions, %c128 : index
  %jobs = arith.muli %heads, %tiles : index
  %block = tile.block_idx : index
  %blocks = tile.block_num : index
  scf.for %job = %block to %jobs step %blocks {
    %head = arith.remsi %job, %heads : index
    %number = arith.divsi %job, %heads : index
    %row = arith.muli %number, %c128 : index
    %end = arith.addi %row, %c128 : index
    tile.load %q[%head, %row, 0], %queries : !heads, !factor
    tile.fill ins(%lowest : f32) outs(%top : !line)
    tile.fill ins(%zero : f32) outs(%total : !line)
    tile.fill ins(%zero : f32) outs(%out : !tile)
    scf.for %key = %c0 to %end step %c128 {
      tile.load %k[%head, %key, 0], %keys : !heads, !factor
      tile.matmul ins(%queries, %keys : !factor, !factor) outs(%scores : !sums) {transpose_b}
      tile.copy ins(%scores : !sums) outs(%s : !tile)
      %is_diagonal = arith.cmpi eq, %key, %row : index
      scf.if %is_diagonal {
        tile.select ins(%is_past, %s, %lowest : !mask, !tile, f32) outs(%s : !tile)
      }

      // The softmax so far: %top is each row's largest score, and %total its sum of weights.
      tile.copy ins(%top : !line) outs(%fade : !line)
      tile.reduce_max ins(%s : !tile) outs(%top : !line) {axis = 1, clear = false}
      tile.sub ins(%fade, %top : !line, !line) outs(%fade : !line)
      tile.mul ins(%fade, %scale : !line, f32) outs(%fade : !line)
      tile.exp ins(%fade : !line) outs(%fade : !line)
      tile.broadcast_sub ins(%s, %top : !tile, !line) outs(%s : !tile) {axis = 1}
      tile.mul ins(%s, %scale : !tile, f32) outs(%s : !tile)
      tile.exp ins(%s : !tile) outs(%s : !tile)
      tile.mul ins(%total, %fade : !line, !line) outs(%total : !line)
      tile.reduce_sum ins(%s : !tile) outs(%total : !line) {axis = 1, clear = false}

      tile.load %v[%head, %key, 0], %values : !heads, !factor
      tile.cast ins(%s : !tile) outs(%weights : !factor)
      tile.matmul ins(%weights, %values : !factor, !factor) outs(%mixed : !sums)
      tile.copy ins(%mixed : !sums) outs(%s : !tile)
      tile.broadcast_mul ins(%out, %fade : !tile, !line) outs(%out : !tile) {axis = 1}
      tile.add ins(%out, %s : !tile, !tile) outs(%out : !tile)
    }
    tile.broadcast_div ins(%out, %total : !tile, !line) outs(%out : !tile) {axis = 1}
    tile.cast ins(%out : !tile) outs(%rounded : !half)
    tile.store %rounded, %o[%head, %row, 0] : !half, !heads
  }
  return
}
