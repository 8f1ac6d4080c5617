// RUN: tilec-opt --pass=inject-tmp-buffer --pass=tile-to-pto --pass=tile-to-pto %s | tilec-opt | filecheck %s
// RUN: tilec compile --target=pto --emit=ir %examples/arena.mlir | filecheck %s --check-prefix=ARENA

// The arena starts at 32800, and the output of the second sum follows its 4096 bytes of tmp.
// ARENA-NOT: = tile.
// ARENA-DAG: arith.constant 32800 : i64
// ARENA-DAG: arith.constant 36896 : i64
// ARENA:     pto.trowsum
// ARENA-NOT: = tile.
// ARENA:     pto.tadd
// ARENA-NOT: = tile.

!tile = !tile.buf<8x100xf32, ub>
!sums = !tile.buf<8xf32, ub>

// CHECK-LABEL: func.func @rows_are_padded_and_sums_are_a_column(
// CHECK-SAME:    %x: !pto.ptr<f32>, %y: !pto.ptr<f32>)
// CHECK:         %rows = pto.alloc_tile : !pto.tile_buf<vec, 8x104xf32, valid=8x100>
// CHECK-NOT:     scf.if
// CHECK:         pto.tload
// CHECK:         pto.trowmax {{.*}} outs(%{{.+}} : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>)
// CHECK:         pto.tstore ins(%s : !pto.tile_buf<vec, 1x8xf32>)
func.func @rows_are_padded_and_sums_are_a_column(%x: memref<16x100xf32>, %y: memref<16xf32>)
    attributes {tile.blocks = 2} {
  %c8 = arith.constant 8 : index
  %block = tile.block_idx : index
  %row = arith.muli %block, %c8 : index
  %rows = tile.alloc : !tile
  %s = tile.alloc : !sums
  tile.load %x[%row, 0], %rows {pad = 0.0 : f32} : memref<16x100xf32>, !tile
  tile.reduce_max ins(%rows : !tile) outs(%s : !sums)
  tile.store %s, %y[%row] : !sums, memref<16xf32>
  return
}

// A loop over the rows never starts past their end, so only the padding is conditional.
// CHECK-LABEL: func.func @a_dynamic_extent_clips_the_valid_shape(
// CHECK-SAME:    %[[N:[^:]+]]: index {tile.extent_of = [0, 0]})
// CHECK:         scf.for %i = %c0 to %[[N]] step %c8 {
// CHECK-NEXT:      %[[LEFT:.+]] = arith.subi %[[N]], %i
// CHECK-NEXT:      %[[ROWS:.+]] = arith.minsi %[[LEFT]], %c8
// CHECK-NOT:       scf.if
// CHECK:           %[[PART:.+]] = pto.subview %rows[%c0, %c0] sizes [8, 104] valid [%[[ROWS]], %c100]
// CHECK:           pto.tload {{.*}} outs(%[[PART]] : !pto.tile_buf<vec, 8x104xf32, valid=?x100>)
// CHECK:           scf.if
// CHECK:             pto.tfillpad {{.*}} outs(%{{.+}} : !pto.tile_buf<vec, 8x104xf32, pad=3>)
// CHECK-NEXT:      }
// CHECK-NEXT:    }
func.func @a_dynamic_extent_clips_the_valid_shape(%x: memref<?x100xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %x, %c0 : memref<?x100xf32>
  %rows = tile.alloc : !tile
  scf.for %i = %c0 to %n step %c8 {
    tile.load %x[%i, 0], %rows {pad = 0xFF800000 : f32} : memref<?x100xf32>, !tile
  }
  return
}

// CHECK-LABEL: func.func @a_dynamic_slice_is_a_subview(
// CHECK:         %[[HALF:.+]] = pto.subview %both[%row, %c0] sizes [8, 104]
// CHECK:         pto.texp {{.*}} outs(%[[HALF]] :
func.func @a_dynamic_slice_is_a_subview(%row: index) {
  %both = tile.alloc : !tile.buf<16x104xf32, ub>
  %half = tile.slice %both[%row, 0] : !tile.buf<16x104xf32, ub> -> !tile
  tile.exp ins(%half : !tile) outs(%half : !tile)
  return
}

// CHECK-LABEL: func.func @a_broadcast_that_is_used_once_is_folded(
// CHECK-NOT:     %spread
// CHECK:         pto.trowexpandsub ins(%x, %{{.+}} :
// CHECK-NEXT:    return
func.func @a_broadcast_that_is_used_once_is_folded() {
  %x = tile.alloc : !tile
  %s = tile.alloc : !sums
  %spread = tile.alloc : !tile
  tile.broadcast ins(%s : !sums) outs(%spread : !tile) {axis = 1}
  tile.sub ins(%x, %spread : !tile, !tile) outs(%x : !tile)
  return
}

// CHECK-LABEL: func.func @a_broadcast_that_is_read_again_stays(
// CHECK:         pto.trowexpand ins(
// CHECK-NEXT:    pto.tsub
// CHECK-NEXT:    pto.tmul
func.func @a_broadcast_that_is_read_again_stays() {
  %x = tile.alloc : !tile
  %s = tile.alloc : !sums
  %spread = tile.alloc : !tile
  tile.broadcast ins(%s : !sums) outs(%spread : !tile) {axis = 1}
  tile.sub ins(%x, %spread : !tile, !tile) outs(%x : !tile)
  tile.mul ins(%x, %spread : !tile, !tile) outs(%x : !tile)
  return
}

// 256 elements are sorted in groups of 32, merged four by four, and the two halves as four quarters.
// CHECK-LABEL: func.func @a_sort_is_rounds_of_merges(
// CHECK:         pto.tsort32 ins(%x,
// CHECK:         pto.tmrgsort ins(%{{.+}}, %c64_i32 :
// CHECK:         pto.tmrgsort ins(%{{.+}}, %c128_i32 :
// CHECK-NOT:     pto.tmrgsort
// CHECK:         pto.tsel {{.*}} outs(%pairs :
func.func @a_sort_is_rounds_of_merges() {
  %x = tile.alloc : !tile.buf<256xf32, ub>
  %pairs = tile.alloc : !tile.buf<512xf32, ub>
  tile.sort ins(%x : !tile.buf<256xf32, ub>) outs(%pairs : !tile.buf<512xf32, ub>)
  return
}
