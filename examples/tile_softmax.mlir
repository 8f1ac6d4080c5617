// Softmax along the rows, written on UB buffers. Each of the four blocks takes sixteen rows.
// The compiler adds the workspace of the reductions, the addresses and the sync.
!tile = !tile.buf<16x256xf32, ub>
!column = !tile.buf<16xf32, ub>

func.func @tile_softmax(%x: memref<64x256xf32>, %y: memref<64x256xf32>)
    attributes {tile.blocks = 4} {
  %c16 = arith.constant 16 : index
  %block = tile.block_idx : index
  %row = arith.muli %block, %c16 : index

  %values = tile.alloc : !tile
  %spread = tile.alloc : !tile
  %per_row = tile.alloc : !column

  tile.load %x[%row, 0], %values : memref<64x256xf32>, !tile
  tile.reduce_max ins(%values : !tile) outs(%per_row : !column) {axis = -1}
  tile.broadcast ins(%per_row : !column) outs(%spread : !tile) {axis = 1}
  tile.sub ins(%values, %spread : !tile, !tile) outs(%values : !tile)
  tile.exp ins(%values : !tile) outs(%values : !tile)
  tile.reduce_sum ins(%values : !tile) outs(%per_row : !column) {axis = -1}
  tile.broadcast ins(%per_row : !column) outs(%spread : !tile) {axis = 1}
  tile.div ins(%values, %spread : !tile, !tile) outs(%values : !tile)
  tile.store %values, %y[%row, 0] : !tile, memref<64x256xf32>
  return
}
