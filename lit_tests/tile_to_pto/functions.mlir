// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t|scf\.for' --filter-out='pto\.t(load|store)|= (pto\.(alloc|make|part|subv)|tile\.view)' --no-types
// RUN: tilec-opt --arch=a2a3 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A2A3
// RUN: tilec-opt --arch=a5 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A5
// RUN: tilec check --target=pto --arch=a2a3 %s
// RUN: tilec check --target=pto --arch=a5 %s

// The elementwise functions that take several calls, or a call with a tmp.

// A2A3-LABEL: func.func @sigmoid(
// A2A3:         pto.tmuls ins(%[[X:[^ ,:)]+]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[DIVISOR:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.texp ins(%[[DIVISOR]]{{.*}}) outs(%[[DIVISOR]]{{.*}})
// A2A3-NEXT:    pto.tadds ins(%[[DIVISOR]], %[[CST_F32_0:[^ ,:)]+]]{{.*}}) outs(%[[DIVISOR]]{{.*}})
// A2A3-NEXT:    pto.trecip ins(%[[DIVISOR]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
// A5-LABEL: func.func @sigmoid(
// A5:         pto.tmuls ins(%[[X:[^ ,:)]+]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
// A5-NEXT:    pto.texp ins(%[[Y]]{{.*}}) outs(%[[Y]]{{.*}})
// A5-NEXT:    pto.tadds ins(%[[Y]], %[[CST_F32_0:[^ ,:)]+]]{{.*}}) outs(%[[Y]]{{.*}})
// A5-NEXT:    pto.tdivs ins(%[[CST_F32_0]], %[[Y]] : f32, !pto.tile_buf<vec, 2x64xf32>) outs(%[[Y]]{{.*}})
func.func @sigmoid(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.sigmoid ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// A2A3-LABEL: func.func @rsqrt(
// A2A3:         pto.tabs ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// A2A3:         pto.tsqrt ins(%[[X]]{{.*}}) outs(%[[DIVISOR:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.trecip ins(%[[DIVISOR]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
// A5-LABEL: func.func @rsqrt(
// A5:         pto.tabs ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// A5-NEXT:    pto.trsqrt ins(%[[X]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @rsqrt(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.abs ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.rsqrt ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// A2A3-LABEL: func.func @pow_in_place_is_staged(
// A2A3:         pto.tabs ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// A2A3:         pto.tpow ins(%[[X]], %[[Y:[^ ,:)]+]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[RESULT:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.tmov ins(%[[RESULT]]{{.*}}) outs(%[[X]]{{.*}})
// A5-LABEL: func.func @pow_in_place_is_staged(
// A5:         pto.tabs ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// A5:         pto.tpow ins(%[[X]], %[[Y:[^ ,:)]+]]{{.*}}) outs(%[[RESULT:[^ ,:)]+]]{{.*}})
// A5-NEXT:    pto.tmov ins(%[[RESULT]]{{.*}}) outs(%[[X]]{{.*}})
func.func @pow_in_place_is_staged(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  tile.abs ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.pow ins(%x, %y : !tile.buf<2x64xf32, ub>, !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @round(
// BOTH:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @round(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.round ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @sine(
// BOTH:         pto.tmuls ins(%[[X:[^ ,:)]+]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[TURNS:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_0:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_1:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH:         pto.tmuls ins(%[[TURNS]], %[[CST_F32_2:[^ ,:)]+]]{{.*}}) outs(%[[TERM:[^ ,:)]+]]{{.*}})
// BOTH:         pto.tsub ins(%[[X]], %[[TERM]]{{.*}}) outs(%[[ANGLE:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[TURNS]], %[[CST_F32_3:[^ ,:)]+]]{{.*}}) outs(%[[TERM]]{{.*}})
// BOTH-NEXT:    pto.tsub ins(%[[ANGLE]], %[[TERM]]{{.*}}) outs(%[[ANGLE]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[TURNS]], %[[CST_F32_4:[^ ,:)]+]]{{.*}}) outs(%[[TERM]]{{.*}})
// BOTH-NEXT:    pto.tsub ins(%[[ANGLE]], %[[TERM]]{{.*}}) outs(%[[ANGLE]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[TURNS]], %[[CST_F32_5:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_0]]{{.*}}) outs(%[[TERM]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TERM]], %[[CST_F32_1]]{{.*}}) outs(%[[TERM]]{{.*}})
// BOTH-NEXT:    pto.tsub ins(%[[TURNS]], %[[TERM]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[TURNS]], %[[TURNS]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[TURNS]], %[[CST_F32_6:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_7:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[ANGLE]], %[[TURNS]]{{.*}}) outs(%[[ANGLE]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[ANGLE]], %[[ANGLE]]{{.*}}) outs(%[[TERM]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[TERM]], %[[CST_F32_8:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_9:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[TURNS]], %[[TERM]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_10:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[TURNS]], %[[TERM]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_11:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[TURNS]], %[[TERM]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_12:[^ ,:)]+]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[TURNS]], %[[TERM]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[TURNS]], %[[CST_F32_7]]{{.*}}) outs(%[[TURNS]]{{.*}})
// BOTH-NEXT:    pto.tmul ins(%[[TURNS]], %[[ANGLE]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @sine(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.sin ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}
