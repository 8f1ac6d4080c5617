// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t|scf\.for' --filter-out='pto\.t(load|store)|= (pto\.(alloc|make|part|subv)|tile\.view)' --no-types
// RUN: tilec-opt --arch=a2a3 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A2A3
// RUN: tilec-opt --arch=a5 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A5
// RUN: tilec check --target=pto --arch=a2a3 %s
// RUN: tilec check --target=pto --arch=a5 %s

// Sorts and gathers.

// A2A3-LABEL: func.func @topk(
// A2A3:         pto.tci ins(%[[C8388608_I32:[^ ,:)]+]] : i32) outs(%[[SPARE:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tadds ins(%[[SPARE_0:[^ ,:)]+]], %[[C16_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_1:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tadds ins(%[[SPARE_2:[^ ,:)]+]], %[[C32_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_3:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tsort32 ins(%[[X:[^ ,:)]+]], %[[SPARE_4:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tmrgsort ins(%[[RECORDS_0:[^ ,:)]+]], %[[RECORDS_1:[^ ,:)]+]], %[[MERGED:[^ ,:)]+]] {exhausted = false}{{.*}}) outs(%[[SPARE_5:[^ ,:)]+]], %[[COUNTS:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tshls ins(%[[SPARE_6:[^ ,:)]+]], %[[C9_I32:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS_2:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tcvt ins(%[[RECORDS_2]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[RECORDS_3:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.tmuls ins(%[[RECORDS_3]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS_3]]{{.*}})
// A2A3:         pto.texpands ins(%[[C_21846_I16:[^ ,:)]+]] : i16) outs(%[[ODD:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tsel ins(%[[ODD_0:[^ ,:)]+]], %[[RECORDS_3]], %[[SPARE_7:[^ ,:)]+]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
// A5-LABEL: func.func @topk(
// A5:         pto.tci ins(%[[C8388608_I32:[^ ,:)]+]] : i32) outs(%[[SPARE:[^ ,:)]+]]{{.*}})
// A5:         pto.tadds ins(%[[SPARE_0:[^ ,:)]+]], %[[C16_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_1:[^ ,:)]+]]{{.*}})
// A5:         pto.tadds ins(%[[SPARE_2:[^ ,:)]+]], %[[C32_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_3:[^ ,:)]+]]{{.*}})
// A5:         pto.tsort32 ins(%[[X:[^ ,:)]+]], %[[SPARE_4:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS:[^ ,:)]+]]{{.*}})
// A5:         pto.tmrgsort ins(%[[RECORDS_0:[^ ,:)]+]], %[[RECORDS_1:[^ ,:)]+]], %[[MERGED:[^ ,:)]+]] {exhausted = false}{{.*}}) outs(%[[SPARE_5:[^ ,:)]+]], %[[COUNTS:[^ ,:)]+]]{{.*}})
// A5:         pto.tshls ins(%[[SPARE_6:[^ ,:)]+]], %[[C9_I32:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS_2:[^ ,:)]+]]{{.*}})
// A5:         pto.tcvt ins(%[[RECORDS_2]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[RECORDS_3:[^ ,:)]+]]{{.*}})
// A5-NEXT:    pto.tmuls ins(%[[RECORDS_3]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS_3]]{{.*}})
// A5:         pto.texpands ins(%[[C_21846_I16:[^ ,:)]+]] : i16) outs(%[[ODD:[^ ,:)]+]]{{.*}})
// A5:         pto.tsel ins(%[[ODD_0:[^ ,:)]+]], %[[RECORDS_3]], %[[SPARE_7:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @topk(%x_gm: memref<64xf32>, %y_gm: memref<8xf32>) {
  %x = tile.alloc : !tile.buf<64xf32, ub>
  tile.load %x_gm[0], %x : memref<64xf32>, !tile.buf<64xf32, ub>
  %y = tile.alloc : !tile.buf<8xf32, ub>
  tile.topk ins(%x : !tile.buf<64xf32, ub>) outs(%y : !tile.buf<8xf32, ub>) {k = 4}
  tile.store %y, %y_gm[0] : !tile.buf<8xf32, ub>, memref<8xf32>
  return
}

// A2A3-LABEL: func.func @merge_sort(
// A2A3:         pto.tci ins(%[[C8388608_I32:[^ ,:)]+]] : i32) outs(%[[SPARE:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tadds ins(%[[SPARE_0:[^ ,:)]+]], %[[C16_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_1:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tsort32 ins(%[[X:[^ ,:)]+]], %[[SPARE_2:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tshls ins(%[[RECORDS_0:[^ ,:)]+]], %[[C9_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_3:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tcvt ins(%[[SPARE_3]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[SPARE_4:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.tmuls ins(%[[SPARE_4]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_4]]{{.*}})
// A2A3:         pto.texpands ins(%[[C_21846_I16:[^ ,:)]+]] : i16) outs(%[[ODD:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tsel ins(%[[ODD_0:[^ ,:)]+]], %[[SPARE_4]], %[[RECORDS]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[FIRST:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.tci ins(%[[C8388608_I32]] : i32) outs(%[[SPARE]]{{.*}})
// A2A3-NEXT:    pto.tadds ins(%[[SPARE_0]], %[[C16_I32]]{{.*}}) outs(%[[SPARE_1]]{{.*}})
// A2A3-NEXT:    pto.tsort32 ins(%[[Y:[^ ,:)]+]], %[[SPARE_2]]{{.*}}) outs(%[[RECORDS]]{{.*}})
// A2A3-NEXT:    pto.tshls ins(%[[RECORDS_0]], %[[C9_I32]]{{.*}}) outs(%[[SPARE_3]]{{.*}})
// A2A3-NEXT:    pto.tcvt ins(%[[SPARE_3]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[SPARE_4]]{{.*}})
// A2A3-NEXT:    pto.tmuls ins(%[[SPARE_4]], %[[CST_F32]]{{.*}}) outs(%[[SPARE_4]]{{.*}})
// A2A3-NEXT:    pto.texpands ins(%[[C_21846_I16]] : i16) outs(%[[ODD]]{{.*}})
// A2A3-NEXT:    pto.tsel ins(%[[ODD_0]], %[[SPARE_4]], %[[RECORDS]], %[[TMP]]{{.*}}) outs(%[[SECOND:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tmrgsort ins(%[[FIRST]], %[[SECOND]], %[[TMP_0:[^ ,:)]+]] {exhausted = false}{{.*}}) outs(%[[Z:[^ ,:)]+]], %[[COUNTS:[^ ,:)]+]]{{.*}})
// A5-LABEL: func.func @merge_sort(
// A5:         pto.tci ins(%[[C8388608_I32:[^ ,:)]+]] : i32) outs(%[[SPARE:[^ ,:)]+]]{{.*}})
// A5:         pto.tadds ins(%[[SPARE_0:[^ ,:)]+]], %[[C16_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_1:[^ ,:)]+]]{{.*}})
// A5:         pto.tsort32 ins(%[[X:[^ ,:)]+]], %[[SPARE_2:[^ ,:)]+]]{{.*}}) outs(%[[RECORDS:[^ ,:)]+]]{{.*}})
// A5:         pto.tshls ins(%[[RECORDS_0:[^ ,:)]+]], %[[C9_I32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_3:[^ ,:)]+]]{{.*}})
// A5:         pto.tcvt ins(%[[SPARE_3]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[SPARE_4:[^ ,:)]+]]{{.*}})
// A5-NEXT:    pto.tmuls ins(%[[SPARE_4]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[SPARE_4]]{{.*}})
// A5:         pto.texpands ins(%[[C_21846_I16:[^ ,:)]+]] : i16) outs(%[[ODD:[^ ,:)]+]]{{.*}})
// A5:         pto.tsel ins(%[[ODD_0:[^ ,:)]+]], %[[SPARE_4]], %[[RECORDS]]{{.*}}) outs(%[[FIRST:[^ ,:)]+]]{{.*}})
// A5-NEXT:    pto.tci ins(%[[C8388608_I32]] : i32) outs(%[[SPARE]]{{.*}})
// A5-NEXT:    pto.tadds ins(%[[SPARE_0]], %[[C16_I32]]{{.*}}) outs(%[[SPARE_1]]{{.*}})
// A5-NEXT:    pto.tsort32 ins(%[[Y:[^ ,:)]+]], %[[SPARE_2]]{{.*}}) outs(%[[RECORDS]]{{.*}})
// A5-NEXT:    pto.tshls ins(%[[RECORDS_0]], %[[C9_I32]]{{.*}}) outs(%[[SPARE_3]]{{.*}})
// A5-NEXT:    pto.tcvt ins(%[[SPARE_3]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[SPARE_4]]{{.*}})
// A5-NEXT:    pto.tmuls ins(%[[SPARE_4]], %[[CST_F32]]{{.*}}) outs(%[[SPARE_4]]{{.*}})
// A5-NEXT:    pto.texpands ins(%[[C_21846_I16]] : i16) outs(%[[ODD]]{{.*}})
// A5-NEXT:    pto.tsel ins(%[[ODD_0]], %[[SPARE_4]], %[[RECORDS]]{{.*}}) outs(%[[SECOND:[^ ,:)]+]]{{.*}})
// A5:         pto.tmrgsort ins(%[[FIRST]], %[[SECOND]], %[[TMP:[^ ,:)]+]] {exhausted = false}{{.*}}) outs(%[[Z:[^ ,:)]+]], %[[COUNTS:[^ ,:)]+]]{{.*}})
func.func @merge_sort(%x_gm: memref<32xf32>, %y_gm: memref<32xf32>, %z_gm: memref<128xf32>) {
  %x = tile.alloc : !tile.buf<32xf32, ub>
  tile.load %x_gm[0], %x : memref<32xf32>, !tile.buf<32xf32, ub>
  %y = tile.alloc : !tile.buf<32xf32, ub>
  tile.load %y_gm[0], %y : memref<32xf32>, !tile.buf<32xf32, ub>
  %first = tile.alloc : !tile.buf<64xf32, ub>
  %second = tile.alloc : !tile.buf<64xf32, ub>
  %z = tile.alloc : !tile.buf<128xf32, ub>
  tile.sort ins(%x : !tile.buf<32xf32, ub>) outs(%first : !tile.buf<64xf32, ub>)
  tile.sort ins(%y : !tile.buf<32xf32, ub>) outs(%second : !tile.buf<64xf32, ub>)
  tile.merge_sort ins(%first, %second : !tile.buf<64xf32, ub>, !tile.buf<64xf32, ub>) outs(%z : !tile.buf<128xf32, ub>)
  tile.store %z, %z_gm[0] : !tile.buf<128xf32, ub>, memref<128xf32>
  return
}

// BOTH-LABEL: func.func @gather_by_pattern(
// BOTH:         pto.tgather ins(%[[X:[^ ,:)]+]], {maskPattern = #pto.mask_pattern<P1010>}{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @gather_by_pattern(%x_gm: memref<64xf32>, %y_gm: memref<32xf32>) {
  %x = tile.alloc : !tile.buf<64xf32, ub>
  tile.load %x_gm[0], %x : memref<64xf32>, !tile.buf<64xf32, ub>
  %y = tile.alloc : !tile.buf<32xf32, ub>
  tile.gather_mask ins(%x : !tile.buf<64xf32, ub>) outs(%y : !tile.buf<32xf32, ub>) {pattern = "P1010"}
  tile.store %y, %y_gm[0] : !tile.buf<32xf32, ub>, memref<32xf32>
  return
}

// BOTH-LABEL: func.func @gather_by_index(
// BOTH:         pto.tci ins(%[[C:[^ ,:)]+]] : i32) outs(%[[AT:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tgather ins(%[[X:[^ ,:)]+]], %[[AT]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @gather_by_index(%x_gm: memref<64xf32>, %y_gm: memref<16xf32>) {
  %x = tile.alloc : !tile.buf<64xf32, ub>
  tile.load %x_gm[0], %x : memref<64xf32>, !tile.buf<64xf32, ub>
  %c = arith.constant 5 : i32
  %at = tile.alloc : !tile.buf<16xi32, ub>
  %y = tile.alloc : !tile.buf<16xf32, ub>
  tile.iota ins(%c : i32) outs(%at : !tile.buf<16xi32, ub>)
  tile.gather_mask ins(%x, %at : !tile.buf<64xf32, ub>, !tile.buf<16xi32, ub>) outs(%y : !tile.buf<16xf32, ub>)
  tile.store %y, %y_gm[0] : !tile.buf<16xf32, ub>, memref<16xf32>
  return
}

// BOTH-LABEL: func.func @byte_offsets_skip_the_padding_of_rows(
// BOTH:         pto.tci ins(%[[C:[^ ,:)]+]] : i32) outs(%[[AT:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[AT]], %[[SIZE:[^ ,:)]+]]{{.*}}) outs(%[[AT]]{{.*}})
// BOTH:         pto.tadds ins(%[[AT]], %[[C8_I32:[^ ,:)]+]]{{.*}}) outs(%[[INDICES:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tshrs ins(%[[INDICES]], %[[C2_I32:[^ ,:)]+]]{{.*}}) outs(%[[INDICES]]{{.*}})
// BOTH:         pto.tcvt ins(%[[INDICES]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[ROWS:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tadds ins(%[[ROWS]], %[[CST_F32:[^ ,:)]+]]{{.*}}) outs(%[[ROWS]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[ROWS]], %[[CST_F32_0:[^ ,:)]+]]{{.*}}) outs(%[[ROWS]]{{.*}})
// BOTH:         pto.tcvt ins(%[[ROWS]] {rmode = #pto<round_mode FLOOR>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[ROWS_0:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[ROWS_0]], %[[C3_I32:[^ ,:)]+]]{{.*}}) outs(%[[ROWS_0]]{{.*}})
// BOTH-NEXT:    pto.tadd ins(%[[INDICES]], %[[ROWS_0]]{{.*}}) outs(%[[INDICES]]{{.*}})
// BOTH-NEXT:    pto.tgather ins(%[[X:[^ ,:)]+]], %[[INDICES]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @byte_offsets_skip_the_padding_of_rows(%x_gm: memref<4x5xf32>, %y_gm: memref<16xf32>) {
  %x = tile.alloc : !tile.buf<4x5xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<4x5xf32>, !tile.buf<4x5xf32, ub>
  %c = arith.constant 1 : i32
  %size = arith.constant 4 : i32
  %at = tile.alloc : !tile.buf<16xi32, ub>
  %y = tile.alloc : !tile.buf<16xf32, ub>
  tile.iota ins(%c : i32) outs(%at : !tile.buf<16xi32, ub>)
  tile.mul ins(%at, %size : !tile.buf<16xi32, ub>, i32) outs(%at : !tile.buf<16xi32, ub>)
  tile.gather ins(%x, %at : !tile.buf<4x5xf32, ub>, !tile.buf<16xi32, ub>) outs(%y : !tile.buf<16xf32, ub>) {base = 8}
  tile.store %y, %y_gm[0] : !tile.buf<16xf32, ub>, memref<16xf32>
  return
}
