// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t|scf\.for' --filter-out='pto\.t(load|store)|= (pto\.(alloc|make|part|subv)|tile\.view)' --no-types
// RUN: tilec-opt --arch=a2a3 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s
// RUN: tilec check --target=pto --arch=a2a3 %s

// Ops that the chip lacks for their element type, and computes through others.

// CHECK-LABEL: func.func @bf16_is_computed_in_f32(
// CHECK:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[LHS:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tcvt ins(%[[Y:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[RHS:[^ ,:)]+]]{{.*}})
// CHECK-NEXT:    pto.tmul ins(%[[LHS]], %[[RHS]]{{.*}}) outs(%[[LHS]]{{.*}})
// CHECK-NEXT:    pto.tcvt ins(%[[LHS]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[X]]{{.*}})
func.func @bf16_is_computed_in_f32(%x_gm: memref<2x64xbf16>, %y_gm: memref<2x64xbf16>) {
  %x = tile.alloc : !tile.buf<2x64xbf16, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xbf16>, !tile.buf<2x64xbf16, ub>
  %y = tile.alloc : !tile.buf<2x64xbf16, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xbf16>, !tile.buf<2x64xbf16, ub>
  tile.mul ins(%x, %y : !tile.buf<2x64xbf16, ub>, !tile.buf<2x64xbf16, ub>) outs(%x : !tile.buf<2x64xbf16, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xbf16, ub>, memref<2x64xbf16>
  return
}

// CHECK-LABEL: func.func @bytes_are_multiplied_as_i16_and_wrapped(
// CHECK:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[STEP0_1:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tcvt ins(%[[STEP0_1]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[LHS:[^ ,:)]+]]{{.*}})
// CHECK-NEXT:    pto.tmuls ins(%[[LHS]], %[[C100_I16:[^ ,:)]+]]{{.*}}) outs(%[[LHS]]{{.*}})
// CHECK:         pto.texpands ins(%[[C255_I16:[^ ,:)]+]] : i16) outs(%[[LOW_BITS:[^ ,:)]+]]{{.*}})
// CHECK-NEXT:    pto.tand ins(%[[LHS]], %[[LOW_BITS]]{{.*}}) outs(%[[LHS]]{{.*}})
// CHECK-NEXT:    pto.tcvt ins(%[[LHS]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[STEP0_1]]{{.*}})
// CHECK:         pto.tcvt ins(%[[STEP0_1]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[X_0:[^ ,:)]+]]{{.*}})
func.func @bytes_are_multiplied_as_i16_and_wrapped(%x_gm: memref<2x64xi8>) {
  %x = tile.alloc : !tile.buf<2x64xi8, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi8>, !tile.buf<2x64xi8, ub>
  %c = arith.constant 100 : i8
  tile.mul ins(%x, %c : !tile.buf<2x64xi8, ub>, i8) outs(%x : !tile.buf<2x64xi8, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xi8, ub>, memref<2x64xi8>
  return
}

// CHECK-LABEL: func.func @unsigned_sums_have_the_bits_of_signed_ones(
// CHECK:         pto.tadd ins(%[[X_0:[^ ,:)]+]], %[[Y_0:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
func.func @unsigned_sums_have_the_bits_of_signed_ones(%x_gm: memref<2x64xui32>, %y_gm: memref<2x64xui32>) {
  %x = tile.alloc : !tile.buf<2x64xui32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xui32>, !tile.buf<2x64xui32, ub>
  %y = tile.alloc : !tile.buf<2x64xui32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xui32>, !tile.buf<2x64xui32, ub>
  tile.add ins(%x, %y : !tile.buf<2x64xui32, ub>, !tile.buf<2x64xui32, ub>) outs(%x : !tile.buf<2x64xui32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xui32, ub>, memref<2x64xui32>
  return
}

// CHECK-LABEL: func.func @unsigned_order_is_signed_order_after_an_offset(
// CHECK:         pto.tadds ins(%[[X_0:[^ ,:)]+]], %[[C_2147483648_I32:[^ ,:)]+]]{{.*}}) outs(%[[LHS:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tadds ins(%[[Y_0:[^ ,:)]+]], %[[C_2147483648_I32]]{{.*}}) outs(%[[RHS:[^ ,:)]+]]{{.*}})
// CHECK-NEXT:    pto.tmax ins(%[[LHS]], %[[RHS]]{{.*}}) outs(%[[LHS]]{{.*}})
// CHECK-NEXT:    pto.tadds ins(%[[LHS]], %[[C_2147483648_I32]]{{.*}}) outs(%[[X_0]]{{.*}})
func.func @unsigned_order_is_signed_order_after_an_offset(%x_gm: memref<2x64xui32>, %y_gm: memref<2x64xui32>) {
  %x = tile.alloc : !tile.buf<2x64xui32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xui32>, !tile.buf<2x64xui32, ub>
  %y = tile.alloc : !tile.buf<2x64xui32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xui32>, !tile.buf<2x64xui32, ub>
  tile.max ins(%x, %y : !tile.buf<2x64xui32, ub>, !tile.buf<2x64xui32, ub>) outs(%x : !tile.buf<2x64xui32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xui32, ub>, memref<2x64xui32>
  return
}

// CHECK-LABEL: func.func @unsigned_abs_is_a_copy(
// CHECK:         pto.tmov ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @unsigned_abs_is_a_copy(%x_gm: memref<2x64xui16>, %y_gm: memref<2x64xui16>) {
  %x = tile.alloc : !tile.buf<2x64xui16, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xui16>, !tile.buf<2x64xui16, ub>
  %y = tile.alloc : !tile.buf<2x64xui16, ub>
  tile.abs ins(%x : !tile.buf<2x64xui16, ub>) outs(%y : !tile.buf<2x64xui16, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xui16, ub>, memref<2x64xui16>
  return
}

// CHECK-LABEL: func.func @bytes_are_selected_as_f16(
// CHECK:         pto.tcvt ins(%[[X_0:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[ON_TRUE:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tcvt ins(%[[Y_0:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[ON_FALSE:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tsel ins(%[[MASK:[^ ,:)]+]], %[[ON_TRUE]], %[[ON_FALSE]], %[[TMP_1:[^ ,:)]+]]{{.*}}) outs(%[[WIDE:[^ ,:)]+]]{{.*}})
// CHECK-NEXT:    pto.tcvt ins(%[[WIDE]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[X_0]]{{.*}})
func.func @bytes_are_selected_as_f16(%mask_gm: memref<2x8xui8>, %x_gm: memref<2x64xi8>, %y_gm: memref<2x64xi8>) {
  %mask = tile.alloc : !tile.buf<2x8xui8, ub>
  tile.load %mask_gm[0, 0], %mask : memref<2x8xui8>, !tile.buf<2x8xui8, ub>
  %x = tile.alloc : !tile.buf<2x64xi8, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi8>, !tile.buf<2x64xi8, ub>
  %y = tile.alloc : !tile.buf<2x64xi8, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xi8>, !tile.buf<2x64xi8, ub>
  tile.select ins(%mask, %x, %y : !tile.buf<2x8xui8, ub>, !tile.buf<2x64xi8, ub>, !tile.buf<2x64xi8, ub>) outs(%x : !tile.buf<2x64xi8, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xi8, ub>, memref<2x64xi8>
  return
}

// CHECK-LABEL: func.func @i64_is_filled_by_halves(
// CHECK:         pto.texpands ins(%[[C2_I32:[^ ,:)]+]] : i32) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
// CHECK:         pto.texpands ins(%[[C21845_I16:[^ ,:)]+]] : i16) outs(%[[EVEN:[^ ,:)]+]]{{.*}})
// CHECK:         pto.texpands ins(%[[C1_I32:[^ ,:)]+]] : i32) outs(%[[SCALAR_1:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tsel ins(%[[EVEN_0:[^ ,:)]+]], %[[Y_0]], %[[SCALAR_1]], %[[TMP_1:[^ ,:)]+]]{{.*}}) outs(%[[Y_0]]{{.*}})
func.func @i64_is_filled_by_halves(%y_gm: memref<2x8xi64>) {
  %c = arith.constant 4294967298 : i64
  %y = tile.alloc : !tile.buf<2x8xi64, ub>
  tile.fill ins(%c : i64) outs(%y : !tile.buf<2x8xi64, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x8xi64, ub>, memref<2x8xi64>
  return
}

// CHECK-LABEL: func.func @i32_is_rounded_to_bf16_once(
// CHECK:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode FLOOR>}{{.*}}) outs(%[[BELOW:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tcvt ins(%[[X]] {rmode = #pto<round_mode CEIL>}{{.*}}) outs(%[[ABOVE:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tmin ins(%[[BELOW_0:[^ ,:)]+]], %[[ABOVE_0:[^ ,:)]+]]{{.*}}) outs(%[[ODD:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tor ins(%[[BELOW_1:[^ ,:)]+]], %[[ABOVE_1:[^ ,:)]+]]{{.*}}) outs(%[[BELOW_1]]{{.*}})
// CHECK:         pto.texpands ins(%[[C1_I32:[^ ,:)]+]] : i32) outs(%[[LOW_BITS:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tand ins(%[[BELOW_1]], %[[LOW_BITS_0:[^ ,:)]+]]{{.*}}) outs(%[[BELOW_1]]{{.*}})
// CHECK:         pto.tor ins(%[[ODD_0:[^ ,:)]+]], %[[BELOW_1]]{{.*}}) outs(%[[ODD_0]]{{.*}})
// CHECK:         pto.tcvt ins(%[[ODD_1:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @i32_is_rounded_to_bf16_once(%x_gm: memref<2x64xi32>, %y_gm: memref<2x64xbf16>) {
  %x = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %y = tile.alloc : !tile.buf<2x64xbf16, ub>
  tile.cast ins(%x : !tile.buf<2x64xi32, ub>) outs(%y : !tile.buf<2x64xbf16, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xbf16, ub>, memref<2x64xbf16>
  return
}

// CHECK-LABEL: func.func @cast_from_unsigned(
// CHECK:         pto.tcvt ins(%[[X_0:[^ ,:)]+]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[STEP0_1:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tcvt ins(%[[STEP0_1]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[WIDE:[^ ,:)]+]]{{.*}})
// CHECK:         pto.texpands ins(%[[C65535_I32:[^ ,:)]+]] : i32) outs(%[[LOW_BITS:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tand ins(%[[WIDE_0:[^ ,:)]+]], %[[LOW_BITS_0:[^ ,:)]+]]{{.*}}) outs(%[[WIDE_0]]{{.*}})
// CHECK-NEXT:    pto.tcvt ins(%[[WIDE]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @cast_from_unsigned(%x_gm: memref<2x64xui16>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xui16, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xui16>, !tile.buf<2x64xui16, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.cast ins(%x : !tile.buf<2x64xui16, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// CHECK-LABEL: func.func @cast_to_unsigned(
// CHECK:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[WIDE:[^ ,:)]+]]{{.*}})
// CHECK-NEXT:    pto.trelu ins(%[[WIDE]]{{.*}}) outs(%[[WIDE]]{{.*}})
// CHECK-NEXT:    pto.tmins ins(%[[WIDE]], %[[C65535_I32:[^ ,:)]+]]{{.*}}) outs(%[[WIDE]]{{.*}})
// CHECK-NEXT:    pto.tadds ins(%[[WIDE]], %[[C32768_I32:[^ ,:)]+]]{{.*}}) outs(%[[WIDE]]{{.*}})
// CHECK:         pto.texpands ins(%[[C65535_I32]] : i32) outs(%[[LOW_BITS:[^ ,:)]+]]{{.*}})
// CHECK:         pto.tand ins(%[[WIDE_0:[^ ,:)]+]], %[[LOW_BITS_0:[^ ,:)]+]]{{.*}}) outs(%[[WIDE_0]]{{.*}})
// CHECK-NEXT:    pto.tsubs ins(%[[WIDE]], %[[C32768_I32]]{{.*}}) outs(%[[WIDE]]{{.*}})
// CHECK:         pto.tcvt ins(%[[WIDE]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
func.func @cast_to_unsigned(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xui16>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xui16, ub>
  tile.cast ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xui16, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xui16, ub>, memref<2x64xui16>
  return
}
