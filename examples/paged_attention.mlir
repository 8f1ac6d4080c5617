// One step of decoding over a cache of keys and values that lies in pages of 128 positions.
//   q, o:    sequences x key heads x the query heads that share one x 128
//   k, v:    pages x key heads x 128 positions x 128
//   table:   the pages of each sequence, in order
//   lengths: the positions of each sequence. One with none gets zeros.
!heads = memref<?x?x?x128xf16>
!cache = memref<?x?x128x128xf16>
!query = !tile.buf<16x128xf16, l1>
!factor = !tile.buf<128x128xf16, l1>
!sums = !tile.buf<16x128xf32, l0c>
!tile = !tile.buf<16x128xf32, ub>
!half = !tile.buf<16x128xf16, ub>
!line = !tile.buf<16xf32, ub>
!mask = !tile.buf<16x16xui8, ub>
!numbers = !tile.buf<128xi32, ub>
!grid = !tile.buf<16x128xi32, ub>

func.func @paged_attention(%q: !heads, %k: !cache, %v: !cache, %table: memref<?x?xi32>,
                           %lengths: memref<?xi32>, %o: !heads) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c128 = arith.constant 128 : index
  %first = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %lowest = arith.constant -1.0e30 : f32
  %scale = arith.constant 0.08838834764831845 : f32
  %queries = tile.alloc : !query
  %keys = tile.alloc : !factor
  %values = tile.alloc : !factor
  %weights = tile.alloc : !query
  %scores = tile.alloc : !sums
  %mixed = tile.alloc : !sums
  %s = tile.alloc : !tile
  %out = tile.alloc : !tile
  %rounded = tile.alloc : !half
  %top = tile.alloc : !line
  %total = tile.alloc : !line
  %fade = tile.alloc : !line
  %numbers = tile.alloc : !numbers
  %columns = tile.alloc : !grid
  %is_inside = tile.alloc : !mask
  tile.iota ins(%first : i32) outs(%numbers : !numbers)
  tile.broadcast ins(%numbers : !numbers) outs(%columns : !grid) {axis = 0}

  %sequences = memref.dim %q, %c0 : !heads
  %heads = memref.dim %q, %c1 : !heads
  %group = memref.dim %q, %c2 : !heads
  %most = memref.dim %table, %c1 : memref<?x?xi32>
  %bands = arith.ceildivsi %group, %c16 : index
  %pairs = arith.muli %sequences, %heads : index
  %jobs = arith.muli %pairs, %bands : index
  %block = tile.block_idx : index
  %blocks = tile.block_num : index
  scf.for %job = %block to %jobs step %blocks {
    %pair = arith.remsi %job, %pairs : index
    %band = arith.divsi %job, %pairs : index
    %sequence = arith.divsi %pair, %heads : index
    %head = arith.remsi %pair, %heads : index
    %row = arith.muli %band, %c16 : index
    %stated = memref.load %lengths[%sequence] : memref<?xi32>
    %length = arith.index_cast %stated : i32 to index
    %needed = arith.ceildivsi %length, %c128 : index
    %pages = arith.minsi %needed, %most : index
    tile.load %q[%sequence, %head, %row, 0], %queries : !heads, !query
    tile.fill ins(%lowest : f32) outs(%top : !line)
    tile.fill ins(%zero : f32) outs(%total : !line)
    tile.fill ins(%zero : f32) outs(%out : !tile)
    scf.for %number = %c0 to %pages step %c1 {
      %entry = memref.load %table[%sequence, %number] : memref<?x?xi32>
      %page = arith.index_cast %entry : i32 to index
      %done = arith.muli %number, %c128 : index
      %left = arith.subi %length, %done : index
      tile.load %k[%page, %head, 0, 0], %keys : !cache, !factor
      tile.matmul ins(%queries, %keys : !query, !factor) outs(%scores : !sums) {transpose_b}
      tile.copy ins(%scores : !sums) outs(%s : !tile)
      %is_partial = arith.cmpi slt, %left, %c128 : index
      scf.if %is_partial {
        %end = arith.index_cast %left : index to i32
        tile.compare ins(%columns, %end : !grid, i32) outs(%is_inside : !mask) {predicate = "lt"}
        tile.select ins(%is_inside, %s, %lowest : !mask, !tile, f32) outs(%s : !tile)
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

      // The rest of the last page may hold anything, even NaN, so it is left out.
      tile.load %v[%page, %head, 0, 0] [%left, %c128], %values : !cache, !factor
      tile.cast ins(%s : !tile) outs(%weights : !query)
      tile.matmul ins(%weights, %values : !query, !factor) outs(%mixed : !sums)
      tile.copy ins(%mixed : !sums) outs(%s : !tile)
      tile.broadcast_mul ins(%out, %fade : !tile, !line) outs(%out : !tile) {axis = 1}
      tile.add ins(%out, %s : !tile, !tile) outs(%out : !tile)
    }
    tile.max ins(%total, %one : !line, f32) outs(%total : !line)
    tile.broadcast_div ins(%out, %total : !tile, !line) outs(%out : !tile) {axis = 1}
    tile.cast ins(%out : !tile) outs(%rounded : !half)
    tile.store %rounded, %o[%sequence, %head, %row, 0] : !half, !heads
  }
  return
}
