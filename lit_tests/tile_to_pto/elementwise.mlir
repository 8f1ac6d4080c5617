// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t|scf\.for' --filter-out='pto\.t(load|store)|= (pto\.(alloc|make|part|subv)|tile\.view)' --no-types
// RUN: tilec-opt --arch=a2a3 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A2A3
// RUN: tilec-opt --arch=a5 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s --check-prefixes=BOTH,A5
// RUN: tilec check --target=pto --arch=a2a3 %s
// RUN: tilec check --target=pto --arch=a5 %s

// The plain elementwise ops, conversions, comparisons and selections.

// BOTH-LABEL: func.func @fill(
// BOTH:         pto.texpands ins(%[[C:[^ ,:)]+]] : f32) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @fill(%y_gm: memref<2x64xf32>) {
  %c = arith.constant 1.5 : f32
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.fill ins(%c : f32) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @bytes_are_filled_in_pairs(
// BOTH:         pto.texpands ins(%[[PAIR_0:[^ ,:)]+]] : i16) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
func.func @bytes_are_filled_in_pairs(%c: i8, %y_gm: memref<2x32xi8>) {
  %y = tile.alloc : !tile.buf<2x32xi8, ub>
  tile.fill ins(%c : i8) outs(%y : !tile.buf<2x32xi8, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x32xi8, ub>, memref<2x32xi8>
  return
}

// BOTH-LABEL: func.func @iota_doubles_what_the_scalar_unit_counted(
// BOTH:         pto.tci ins(%[[C:[^ ,:)]+]] : i32) outs(%[[Y_0:[^ ,:)]+]]{{.*}})
// BOTH:         pto.tadds ins(%[[Y_0]], %[[C16_I32:[^ ,:)]+]]{{.*}}) outs(%[[Y_1:[^ ,:)]+]]{{.*}})
// BOTH:         pto.tadds ins(%[[Y_2:[^ ,:)]+]], %[[C32_I32:[^ ,:)]+]]{{.*}}) outs(%[[Y_3:[^ ,:)]+]]{{.*}})
func.func @iota_doubles_what_the_scalar_unit_counted(%y_gm: memref<64xi32>) {
  %c = arith.constant 3 : i32
  %y = tile.alloc : !tile.buf<64xi32, ub>
  tile.iota ins(%c : i32) outs(%y : !tile.buf<64xi32, ub>)
  tile.store %y, %y_gm[0] : !tile.buf<64xi32, ub>, memref<64xi32>
  return
}

// BOTH-LABEL: func.func @copy(
// BOTH:         pto.tmov ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @copy(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.copy ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xf32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @cast_in_one_step(
// BOTH:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode FLOOR>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @cast_in_one_step(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xi32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.cast ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xi32, ub>) {rounding = "floor"}
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xi32, ub>, memref<2x64xi32>
  return
}

// BOTH-LABEL: func.func @cast_through_types_that_do_not_round(
// BOTH:         pto.tcvt ins(%[[X:[^ ,:)]+]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[STEP0:[^ ,:)]+]]{{.*}})
// BOTH:         pto.tcvt ins(%[[STEP0]] {rmode = #pto<round_mode RINT>}{{.*}}) outs(%[[STEP1:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tcvt ins(%[[STEP1]] {rmode = #pto<round_mode RINT>, satmode = #pto<saturation_mode ON>}{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @cast_through_types_that_do_not_round(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xi8>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xi8, ub>
  tile.cast ins(%x : !tile.buf<2x64xf32, ub>) outs(%y : !tile.buf<2x64xi8, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xi8, ub>, memref<2x64xi8>
  return
}

// BOTH-LABEL: func.func @unary(
// BOTH:         pto.tneg ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// BOTH-NEXT:    pto.texp ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}})
// BOTH-NEXT:    pto.tsqrt ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}})
// BOTH-NEXT:    pto.tlog ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}})
// BOTH-NEXT:    pto.tabs ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}})
// BOTH-NEXT:    pto.trelu ins(%[[X]]{{.*}}) outs(%[[X]]{{.*}})
func.func @unary(%x_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  tile.neg ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.exp ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.sqrt ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.log ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.abs ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.relu ins(%x : !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// BOTH-LABEL: func.func @integer_abs_is_a_maximum(
// BOTH:         pto.tneg ins(%[[X:[^ ,:)]+]]{{.*}}) outs(%[[NEGATED:[^ ,:)]+]]{{.*}})
// BOTH-NEXT:    pto.tmax ins(%[[X]], %[[NEGATED]]{{.*}}) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @integer_abs_is_a_maximum(%x_gm: memref<2x64xi32>, %y_gm: memref<2x64xi32>) {
  %x = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %y = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.abs ins(%x : !tile.buf<2x64xi32, ub>) outs(%y : !tile.buf<2x64xi32, ub>)
  tile.store %y, %y_gm[0, 0] : !tile.buf<2x64xi32, ub>, memref<2x64xi32>
  return
}

// BOTH-LABEL: func.func @binary(
// BOTH:         pto.tadd ins(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// BOTH-NEXT:    pto.tmuls ins(%[[X]], %[[C:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
func.func @binary(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %c = arith.constant 2.0 : f32
  tile.add ins(%x, %y : !tile.buf<2x64xf32, ub>, !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.mul ins(%x, %c : !tile.buf<2x64xf32, ub>, f32) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// A2A3-LABEL: func.func @bitwise_ops_work_on_words(
// A2A3:         pto.tand ins(%[[X_0:[^ ,:)]+]], %[[Y_0:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
// A2A3:         pto.txor ins(%[[X_0]], %[[Y_0]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[Z_0:[^ ,:)]+]]{{.*}})
// A5-LABEL: func.func @bitwise_ops_work_on_words(
// A5:         pto.tand ins(%[[X_0:[^ ,:)]+]], %[[Y_0:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
// A5:         pto.txor ins(%[[X_0]], %[[Y_0]]{{.*}}) outs(%[[Z_0:[^ ,:)]+]]{{.*}})
func.func @bitwise_ops_work_on_words(%x_gm: memref<2x64xi32>, %y_gm: memref<2x64xi32>, %z_gm: memref<2x64xi32>) {
  %x = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %y = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %z = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.bitwise_and ins(%x, %y : !tile.buf<2x64xi32, ub>, !tile.buf<2x64xi32, ub>) outs(%x : !tile.buf<2x64xi32, ub>)
  tile.bitwise_xor ins(%x, %y : !tile.buf<2x64xi32, ub>, !tile.buf<2x64xi32, ub>) outs(%z : !tile.buf<2x64xi32, ub>)
  tile.store %z, %z_gm[0, 0] : !tile.buf<2x64xi32, ub>, memref<2x64xi32>
  return
}

// BOTH-LABEL: func.func @clamp_of_a_prefix(
// BOTH:         pto.tmaxs ins(%[[X_0:[^ ,:)]+]], %[[LOW:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
// BOTH-NEXT:    pto.tmins ins(%[[X_0]], %[[HIGH:[^ ,:)]+]]{{.*}}) outs(%[[X_0]]{{.*}})
// BOTH:         pto.tmaxs ins(%[[X_1:[^ ,:)]+]], %[[LOW]]{{.*}}) outs(%[[X_1]]{{.*}})
// BOTH-NEXT:    pto.tmins ins(%[[X_1]], %[[HIGH]]{{.*}}) outs(%[[X_1]]{{.*}})
func.func @clamp_of_a_prefix(%x_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %low = arith.constant 0.0 : f32
  %high = arith.constant 0.5 : f32
  tile.clamp ins(%x, %low, %high : !tile.buf<2x64xf32, ub>, f32, f32) outs(%x : !tile.buf<2x64xf32, ub>) {count = 72}
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// a2a3 compares integers only for equality.
// A2A3-LABEL: func.func @integer_order(
// A2A3:         pto.tmin ins(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]{{.*}}) outs(%[[EXTREME:[^ ,:)]+]]{{.*}})
// A2A3-NEXT:    pto.tcmp ins(%[[EXTREME]], %[[Y]] {cmpMode = #pto<cmp eq>}{{.*}}) outs(%[[MASK:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tnot ins(%[[MASK_0:[^ ,:)]+]]{{.*}}) outs(%[[MASK_0]]{{.*}})
// A5-LABEL: func.func @integer_order(
// A5:         pto.tcmp ins(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]] {cmpMode = #pto<cmp lt>}{{.*}}) outs(%[[RESULT:[^ ,:)]+]]{{.*}})
// A5:         pto.tor ins(%[[RESULT_1:[^ ,:)]+]], %[[RESULT_1]]{{.*}}) outs(%[[MASK_0:[^ ,:)]+]]{{.*}})
func.func @integer_order(%x_gm: memref<2x64xi32>, %y_gm: memref<2x64xi32>, %mask_gm: memref<2x8xui8>) {
  %x = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %y = tile.alloc : !tile.buf<2x64xi32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xi32>, !tile.buf<2x64xi32, ub>
  %mask = tile.alloc : !tile.buf<2x8xui8, ub>
  tile.compare ins(%x, %y : !tile.buf<2x64xi32, ub>, !tile.buf<2x64xi32, ub>) outs(%mask : !tile.buf<2x8xui8, ub>) {predicate = "lt"}
  tile.store %mask, %mask_gm[0, 0] : !tile.buf<2x8xui8, ub>, memref<2x8xui8>
  return
}

// A2A3-LABEL: func.func @not_equal_holds_for_nan(
// A2A3:         pto.tcmps ins(%[[X:[^ ,:)]+]], %[[C:[^ ,:)]+]] {cmpMode = #pto<cmp eq>}{{.*}}) outs(%[[MASK:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tnot ins(%[[MASK_0:[^ ,:)]+]]{{.*}}) outs(%[[MASK_0]]{{.*}})
// A5-LABEL: func.func @not_equal_holds_for_nan(
// A5:         pto.tcmps ins(%[[X:[^ ,:)]+]], %[[C:[^ ,:)]+]] {cmpMode = #pto<cmp ne>}{{.*}}) outs(%[[MASK:[^ ,:)]+]]{{.*}})
func.func @not_equal_holds_for_nan(%x_gm: memref<2x64xf32>, %mask_gm: memref<2x8xui8>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %c = arith.constant 0.0 : f32
  %mask = tile.alloc : !tile.buf<2x8xui8, ub>
  tile.compare ins(%x, %c : !tile.buf<2x64xf32, ub>, f32) outs(%mask : !tile.buf<2x8xui8, ub>) {predicate = "ne"}
  tile.store %mask, %mask_gm[0, 0] : !tile.buf<2x8xui8, ub>, memref<2x8xui8>
  return
}

// BOTH-LABEL: func.func @spare_bits_of_a_stored_mask_are_cleared(
// BOTH:         pto.tcmps ins(%[[X:[^ ,:)]+]], %[[C:[^ ,:)]+]] {cmpMode = #pto<cmp gt>}{{.*}}) outs(%[[MASK:[^ ,:)]+]]{{.*}})
// BOTH:         %[[ELEMENT:.+]] = pto.tgetval ins(%[[MASK_0:[^ ,:)]+]], %[[C0:[^ ,:)]+]]{{.*}}) outs : i8
// BOTH:         pto.tsetval ins(%[[C0]], %[[V0:[^ ,:)]+]] : index, i8) outs(%[[MASK_0]]{{.*}})
func.func @spare_bits_of_a_stored_mask_are_cleared(%x_gm: memref<5xf32>, %mask_gm: memref<1xui8>) {
  %x = tile.alloc : !tile.buf<5xf32, ub>
  tile.load %x_gm[0], %x : memref<5xf32>, !tile.buf<5xf32, ub>
  %c = arith.constant 0.0 : f32
  %mask = tile.alloc : !tile.buf<1xui8, ub>
  tile.compare ins(%x, %c : !tile.buf<5xf32, ub>, f32) outs(%mask : !tile.buf<1xui8, ub>) {predicate = "gt"}
  tile.store %mask, %mask_gm[0] : !tile.buf<1xui8, ub>, memref<1xui8>
  return
}

// A2A3-LABEL: func.func @a_select_reads_the_mask_where_it_was_computed(
// A2A3:         pto.tcmp ins(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]] {cmpMode = #pto<cmp lt>}{{.*}}) outs(%[[MASK:[^ ,:)]+]]{{.*}})
// A2A3:         pto.texpands ins(%[[C:[^ ,:)]+]] : f32) outs(%[[SCALAR:[^ ,:)]+]]{{.*}})
// A2A3:         pto.tsel ins(%[[MASK]], %[[X]], %[[SCALAR]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// A5-LABEL: func.func @a_select_reads_the_mask_where_it_was_computed(
// A5:         pto.tcmp ins(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]] {cmpMode = #pto<cmp lt>}{{.*}}) outs(%[[RESULT:[^ ,:)]+]]{{.*}})
// A5:         pto.tsels ins(%[[RESULT_1:[^ ,:)]+]], %[[X]], %[[C:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
func.func @a_select_reads_the_mask_where_it_was_computed(%x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %c = arith.constant 0.0 : f32
  %mask = tile.alloc : !tile.buf<2x8xui8, ub>
  tile.compare ins(%x, %y : !tile.buf<2x64xf32, ub>, !tile.buf<2x64xf32, ub>) outs(%mask : !tile.buf<2x8xui8, ub>) {predicate = "lt"}
  tile.select ins(%mask, %x, %c : !tile.buf<2x8xui8, ub>, !tile.buf<2x64xf32, ub>, f32) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}

// A2A3-LABEL: func.func @select(
// A2A3:         pto.tsel ins(%[[MASK:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]], %[[TMP:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
// A5-LABEL: func.func @select(
// A5:         pto.tsel ins(%[[MASK:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]{{.*}}) outs(%[[X]]{{.*}})
func.func @select(%mask_gm: memref<2x8xui8>, %x_gm: memref<2x64xf32>, %y_gm: memref<2x64xf32>) {
  %mask = tile.alloc : !tile.buf<2x8xui8, ub>
  tile.load %mask_gm[0, 0], %mask : memref<2x8xui8>, !tile.buf<2x8xui8, ub>
  %x = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %x_gm[0, 0], %x : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  %y = tile.alloc : !tile.buf<2x64xf32, ub>
  tile.load %y_gm[0, 0], %y : memref<2x64xf32>, !tile.buf<2x64xf32, ub>
  tile.select ins(%mask, %x, %y : !tile.buf<2x8xui8, ub>, !tile.buf<2x64xf32, ub>, !tile.buf<2x64xf32, ub>) outs(%x : !tile.buf<2x64xf32, ub>)
  tile.store %x, %x_gm[0, 0] : !tile.buf<2x64xf32, ub>, memref<2x64xf32>
  return
}
