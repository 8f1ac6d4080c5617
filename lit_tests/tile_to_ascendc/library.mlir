// NOTE: The checks are written by scripts/update_checks.py --filter='asc\.' --filter-out='asc\.copy_(in|out)' --scrub=' : !tile[^{]*'
// ../print_ascendc/library.mlir checks the C++ of these cases.
// RUN: tilec-opt --target=ascendc --pass=inject-tmp-buffer,tile-to-ascendc %s | filecheck %s
// RUN: tilec check --target=ascendc %s

!f16_128 = !tile.buf<128xf16, ub>
!f16_2 = !tile.buf<2xf16, ub>
!f16_256 = !tile.buf<256xf16, ub>
!f32_1 = !tile.buf<1xf32, ub>
!f32_128 = !tile.buf<128xf32, ub>
!f32_32 = !tile.buf<32xf32, ub>
!f32_64 = !tile.buf<64xf32, ub>
!f32_8 = !tile.buf<8xf32, ub>
!f32_8x64 = !tile.buf<8x64xf32, ub>
!i32_16 = !tile.buf<16xi32, ub>
!i32_32 = !tile.buf<32xi32, ub>
!i32_64 = !tile.buf<64xi32, ub>
!ui32_8 = !tile.buf<8xui32, ub>

// CHECK-LABEL: func.func @clamp(
// CHECK:         asc.maxs %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[LOW:[^ ,:)]+]]{{.*}}{count = 64}
// CHECK-NEXT:    asc.mins %[[Y]], %[[Y]], %[[HIGH:[^ ,:)]+]]{{.*}}{count = 64}
func.func @clamp(%x_gm: memref<64xf32>, %y_gm: memref<64xf32>) {
  %x = tile.alloc : !f32_64
  %y = tile.alloc : !f32_64
  tile.load %x_gm[0], %x : memref<64xf32>, !f32_64
  %low = arith.constant -0.5 : f32
  %high = arith.constant 0.5 : f32
  tile.clamp ins(%x, %low, %high : !f32_64, f32, f32) outs(%y : !f32_64)
  tile.store %y, %y_gm[0] : !f32_64, memref<64xf32>
  return
}

// The library's own call is only an estimate, so 1 is divided by the root.
// CHECK-LABEL: func.func @rsqrt(
// CHECK:         asc.abs %[[X:[^ ,:)]+]], %[[X]]{{.*}}{count = 64}
// CHECK:         asc.duplicate %[[SPARE:[^ ,:)]+]], %[[CST_F32:[^ ,:)]+]]{{.*}}{count = 64}
// CHECK-NEXT:    asc.sqrt %[[Y:[^ ,:)]+]], %[[X]]{{.*}}{count = 64}
// CHECK-NEXT:    asc.div %[[Y]], %[[SPARE]], %[[Y]]{{.*}}{count = 64}
func.func @rsqrt(%x_gm: memref<64xf32>, %y_gm: memref<64xf32>) {
  %x = tile.alloc : !f32_64
  %y = tile.alloc : !f32_64
  tile.load %x_gm[0], %x : memref<64xf32>, !f32_64
  tile.abs ins(%x : !f32_64) outs(%x : !f32_64)
  tile.rsqrt ins(%x : !f32_64) outs(%y : !f32_64)
  tile.store %y, %y_gm[0] : !f32_64, memref<64xf32>
  return
}

// a2a3 has only the signed call, so an exponent of 2^31 or more is first brought below that.
// CHECK-LABEL: func.func @unsigned_power(
// CHECK:         asc.mins %[[SPARE:[^ ,:)]+]], %[[N:[^ ,:)]+]], %[[C0_I32:[^ ,:)]+]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.maxs %[[SPARE]], %[[SPARE]], %[[C_1_I32:[^ ,:)]+]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.muls %[[SPARE]], %[[SPARE]], %[[C1073741824_I32:[^ ,:)]+]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.add %[[RHS:[^ ,:)]+]], %[[N]], %[[SPARE]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.mins %[[SPARE]], %[[RHS]], %[[C0_I32]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.maxs %[[SPARE]], %[[SPARE]], %[[C_1_I32]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.muls %[[SPARE]], %[[SPARE]], %[[C1073741824_I32]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.add %[[RHS]], %[[RHS]], %[[SPARE]]{{.*}}{as = i32, count = 8}
// CHECK-NEXT:    asc.power %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[RHS]], %[[TMP:[^ ,:)]+]]{{.*}}{as = i32, count = 8}
func.func @unsigned_power(%x_gm: memref<8xui32>, %n_gm: memref<8xui32>, %y_gm: memref<8xui32>) {
  %x = tile.alloc : !ui32_8
  %n = tile.alloc : !ui32_8
  %y = tile.alloc : !ui32_8
  tile.load %x_gm[0], %x : memref<8xui32>, !ui32_8
  tile.load %n_gm[0], %n : memref<8xui32>, !ui32_8
  tile.pow ins(%x, %n : !ui32_8, !ui32_8) outs(%y : !ui32_8)
  tile.store %y, %y_gm[0] : !ui32_8, memref<8xui32>
  return
}

// The call takes only 16-bit words.
// CHECK-LABEL: func.func @xor_of_words(
// CHECK:         asc.xor %[[Y:[^ ,:)]+]], %[[A:[^ ,:)]+]], %[[B:[^ ,:)]+]], %[[TMP:[^ ,:)]+]]{{.*}}{as = i16, count = 128}
func.func @xor_of_words(%a_gm: memref<64xi32>, %b_gm: memref<64xi32>, %y_gm: memref<64xi32>) {
  %a = tile.alloc : !i32_64
  %b = tile.alloc : !i32_64
  %y = tile.alloc : !i32_64
  tile.load %a_gm[0], %a : memref<64xi32>, !i32_64
  tile.load %b_gm[0], %b : memref<64xi32>, !i32_64
  tile.bitwise_xor ins(%a, %b : !i32_64, !i32_64) outs(%y : !i32_64)
  tile.store %y, %y_gm[0] : !i32_64, memref<64xi32>
  return
}

// CHECK-LABEL: func.func @gather_by_offsets(
// CHECK:         asc.arith_progression %[[AT:[^ ,:)]+]], %[[FIRST:[^ ,:)]+]], %[[C1_I32:[^ ,:)]+]]{{.*}}{count = 32}
// CHECK-NEXT:    asc.muls %[[AT]], %[[AT]], %[[STEP:[^ ,:)]+]]{{.*}}{count = 32}
// CHECK-NEXT:    asc.gather %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[AT]], %[[C4:[^ ,:)]+]]{{.*}}{count = 32}
func.func @gather_by_offsets(%x_gm: memref<64xf32>, %y_gm: memref<32xf32>) {
  %x = tile.alloc : !f32_64
  %at = tile.alloc : !i32_32
  %y = tile.alloc : !f32_32
  tile.load %x_gm[0], %x : memref<64xf32>, !f32_64
  %first = arith.constant 0 : i32
  %step = arith.constant 8 : i32
  tile.iota ins(%first : i32) outs(%at : !i32_32)
  tile.mul ins(%at, %step : !i32_32, i32) outs(%at : !i32_32)
  tile.gather ins(%x, %at : !f32_64, !i32_32) outs(%y : !f32_32) {base = 4}
  tile.store %y, %y_gm[0] : !f32_32, memref<32xf32>
  return
}

// CHECK-LABEL: func.func @gather_by_pattern(
// CHECK:         asc.gather_mask %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]]{{.*}}{count = 64, pattern = "P0101"}
func.func @gather_by_pattern(%x_gm: memref<64xf32>, %y_gm: memref<32xf32>) {
  %x = tile.alloc : !f32_64
  %y = tile.alloc : !f32_32
  tile.load %x_gm[0], %x : memref<64xf32>, !f32_64
  tile.gather_mask ins(%x : !f32_64) outs(%y : !f32_32) {pattern = "P0101"}
  tile.store %y, %y_gm[0] : !f32_32, memref<32xf32>
  return
}

// CHECK-LABEL: func.func @flat_sum(
// CHECK:         asc.flat_sum %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]]{{.*}}{count = 100}
func.func @flat_sum(%x_gm: memref<128xf32>, %y_gm: memref<1xf32>) {
  %x = tile.alloc : !f32_128
  %y = tile.alloc : !f32_1
  tile.load %x_gm[0], %x : memref<128xf32>, !f32_128
  tile.reduce_sum_experiment ins(%x : !f32_128) outs(%y : !f32_1) {count = 100}
  tile.store %y, %y_gm[0] : !f32_1, memref<1xf32>
  return
}

// Two groups of 32 are sorted, and then merged.
// CHECK-LABEL: func.func @sort(
// CHECK:         asc.arith_progression %[[Y_PART:[^ ,:)]+]], %[[CST_F32:[^ ,:)]+]], %[[CST_F32_0:[^ ,:)]+]]{{.*}}{count = 64}
// CHECK-NEXT:    asc.sort32 %[[TMP:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[Y_PART]]{{.*}}{repeat = 2}
// CHECK:         asc.mrg_sort %[[Y:[^ ,:)]+]], %[[TMP_PART:[^ ,:)]+]], %[[TMP_PART_0:[^ ,:)]+]]{{.*}}{lengths = [32, 32]}
func.func @sort(%x_gm: memref<64xf32>, %y_gm: memref<128xf32>) {
  %x = tile.alloc : !f32_64
  %y = tile.alloc : !f32_128
  tile.load %x_gm[0], %x : memref<64xf32>, !f32_64
  tile.sort ins(%x : !f32_64) outs(%y : !f32_128)
  tile.store %y, %y_gm[0] : !f32_128, memref<128xf32>
  return
}

// Each element of the column is first spread over a block.
// CHECK-LABEL: func.func @subtract_a_column(
// CHECK:         asc.brcb %[[SPARE:[^ ,:)]+]], %[[COLUMN:[^ ,:)]+]]{{.*}}{repeat = 1}
// CHECK-NEXT:    asc.sub %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[SPARE]]{{.*}}{count = 64, repeat = 8, strides = [1, 1, 0, 8, 8, 1]}
func.func @subtract_a_column(%x_gm: memref<8x64xf32>, %column_gm: memref<8xf32>, %y_gm: memref<8x64xf32>) {
  %x = tile.alloc : !f32_8x64
  %column = tile.alloc : !f32_8
  %y = tile.alloc : !f32_8x64
  tile.load %x_gm[0, 0], %x : memref<8x64xf32>, !f32_8x64
  tile.load %column_gm[0], %column : memref<8xf32>, !f32_8
  tile.broadcast_sub ins(%x, %column : !f32_8x64, !f32_8) outs(%y : !f32_8x64) {axis = 1}
  tile.store %y, %y_gm[0, 0] : !f32_8x64, memref<8x64xf32>
  return
}

// CHECK-LABEL: func.func @bilinear_interpolation(
// CHECK:         asc.arith_progression %[[AT:[^ ,:)]+]], %[[FIRST:[^ ,:)]+]], %[[C1_I32:[^ ,:)]+]]{{.*}}{count = 16}
// CHECK-NEXT:    asc.muls %[[AT]], %[[AT]], %[[STEP:[^ ,:)]+]]{{.*}}{count = 16}
// CHECK:         asc.bilinear_interpolation %[[Y:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[AT]], %[[WEIGHTS:[^ ,:)]+]], %[[TMP:[^ ,:)]+]]{{.*}}{block_stride = 1, h = 2, mask = 128, mode = false, v = 1, v_offset = 128}
func.func @bilinear_interpolation(%x_gm: memref<256xf16>, %weights_gm: memref<2xf16>, %y_gm: memref<128xf16>) {
  %x = tile.alloc : !f16_256
  %weights = tile.alloc : !f16_2
  %at = tile.alloc : !i32_16
  %y = tile.alloc : !f16_128
  tile.load %x_gm[0], %x : memref<256xf16>, !f16_256
  tile.load %weights_gm[0], %weights : memref<2xf16>, !f16_2
  %first = arith.constant 0 : i32
  %step = arith.constant 32 : i32
  tile.iota ins(%first : i32) outs(%at : !i32_16)
  tile.mul ins(%at, %step : !i32_16, i32) outs(%at : !i32_16)
  tile.bilinear_interpolation ins(%x, %at, %weights : !f16_256, !i32_16, !f16_2) outs(%y : !f16_128) {h = 2, v = 1}
  tile.store %y, %y_gm[0] : !f16_128, memref<128xf16>
  return
}
