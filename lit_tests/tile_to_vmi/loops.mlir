// RUN: tilec-opt --arch=a5 --pass=tile-to-vmi --pass=tile-to-vmi %s | tilec-opt | filecheck %s
// RUN: tilec check --arch=a5 --registers %s

// The 800 elements are 12 vectors and a tail of 32. The value between the ops has no buffer.
// CHECK-LABEL: func.func @a_chain_is_one_flat_loop_with_a_tail(
// CHECK-NOT: %e = tile.alloc
// CHECK: scf.for %column = %c0 to %c768 step %c64
// CHECK: pto.vmi.vexp
// CHECK-NEXT: pto.vmi.vadd
// CHECK-NEXT: pto.vmi.vstore
// CHECK: pto.vmi.vload {{.*}} -> !pto.vmi.vreg<32xf32>
func.func @a_chain_is_one_flat_loop_with_a_tail(%x_in: memref<4x200xf32>, %y_out: memref<4x200xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %e = tile.alloc : !tile.buf<4x200xf32, ub>
  %y = tile.alloc : !tile.buf<4x200xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.exp ins(%x : !tile.buf<4x200xf32, ub>) outs(%e : !tile.buf<4x200xf32, ub>)
  tile.add ins(%e, %x : !tile.buf<4x200xf32, ub>, !tile.buf<4x200xf32, ub>) outs(%y : !tile.buf<4x200xf32, ub>)
  tile.store %y, %y_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// CHECK-LABEL: func.func @padded_rows_get_a_loop_each(
// CHECK: scf.for %row
// CHECK: scf.for %column = %c0 to %c128 step %c64
// CHECK: !pto.vmi.vreg<3xf32>
func.func @padded_rows_get_a_loop_each(%x_in: memref<4x131xf32>, %x_out: memref<4x131xf32>) {
  %x = tile.alloc : !tile.buf<4x131xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x131xf32>, !tile.buf<4x131xf32, ub>
  tile.abs ins(%x : !tile.buf<4x131xf32, ub>) outs(%x : !tile.buf<4x131xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x131xf32, ub>, memref<4x131xf32>
  return
}

// CHECK-LABEL: func.func @the_narrowest_type_fills_a_register(
// CHECK: pto.vmi.vcvt {{.*}} : !pto.vmi.vreg<128xf16> -> !pto.vmi.vreg<128xf32>
func.func @the_narrowest_type_fills_a_register(%x_in: memref<512xf16>, %y_out: memref<512xf32>) {
  %x = tile.alloc : !tile.buf<512xf16, ub>
  %y = tile.alloc : !tile.buf<512xf32, ub>
  tile.load %x_in[0], %x : memref<512xf16>, !tile.buf<512xf16, ub>
  tile.cast ins(%x : !tile.buf<512xf16, ub>) outs(%y : !tile.buf<512xf32, ub>)
  tile.store %y, %y_out[0] : !tile.buf<512xf32, ub>, memref<512xf32>
  return
}

// One load and one store, and no workspace.
// CHECK-LABEL: func.func @a_short_row_stays_in_registers(
// CHECK: scf.for %row
// CHECK-NOT: scf.for
// CHECK: pto.vmi.vload {{.*}} -> !pto.vmi.vreg<200xf32>
// CHECK-NOT: pto.vmi.vload
// CHECK: pto.vmi.vcmax
// CHECK-NOT: pto.vmi.vload
// CHECK: sweeps = 2
func.func @a_short_row_stays_in_registers(%x_in: memref<4x200xf32>, %x_out: memref<4x200xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %m = tile.alloc : !tile.buf<4xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.reduce_max ins(%x : !tile.buf<4x200xf32, ub>) outs(%m : !tile.buf<4xf32, ub>)
  tile.broadcast_sub ins(%x, %m : !tile.buf<4x200xf32, ub>, !tile.buf<4xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>) {axis = 1}
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// The cast is done again, so the wide values need no buffer.
// CHECK-LABEL: func.func @a_long_row_is_swept_twice(
// CHECK-NOT: %v = tile.alloc
// CHECK: scf.for %column {{.*}} iter_args
// CHECK: pto.vmi.vcvt
// CHECK: pto.vmi.vcmax
// CHECK: scf.for %column
// CHECK: pto.vmi.vcvt
// CHECK: pto.vmi.vsub
func.func @a_long_row_is_swept_twice(%x_in: memref<2x1280xf16>, %y_out: memref<2x1280xf32>) {
  %x = tile.alloc : !tile.buf<2x1280xf16, ub>
  %v = tile.alloc : !tile.buf<2x1280xf32, ub>
  %m = tile.alloc : !tile.buf<2xf32, ub>
  %y = tile.alloc : !tile.buf<2x1280xf32, ub>
  tile.load %x_in[0, 0], %x : memref<2x1280xf16>, !tile.buf<2x1280xf16, ub>
  tile.cast ins(%x : !tile.buf<2x1280xf16, ub>) outs(%v : !tile.buf<2x1280xf32, ub>)
  tile.reduce_max ins(%v : !tile.buf<2x1280xf32, ub>) outs(%m : !tile.buf<2xf32, ub>)
  tile.broadcast_sub ins(%v, %m : !tile.buf<2x1280xf32, ub>, !tile.buf<2xf32, ub>) outs(%y : !tile.buf<2x1280xf32, ub>) {axis = 1}
  tile.store %y, %y_out[0, 0] : !tile.buf<2x1280xf32, ub>, memref<2x1280xf32>
  return
}

// CHECK-LABEL: func.func @columns_are_reduced_down_the_rows(
// CHECK: scf.for %column
// CHECK: scf.for %row {{.*}} iter_args
// CHECK: pto.vmi.vadd
// CHECK: pto.vmi.vmuls
// CHECK: ops = ["tile.reduce_sum", "tile.mul"]
func.func @columns_are_reduced_down_the_rows(%x_in: memref<4x200xf32>, %s_out: memref<200xf32>) {
  %quarter = arith.constant 0.25 : f32
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %s = tile.alloc : !tile.buf<200xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.reduce_sum ins(%x : !tile.buf<4x200xf32, ub>) outs(%s : !tile.buf<200xf32, ub>) {axis = 0}
  tile.mul ins(%s, %quarter : !tile.buf<200xf32, ub>, f32) outs(%s : !tile.buf<200xf32, ub>)
  tile.store %s, %s_out[0] : !tile.buf<200xf32, ub>, memref<200xf32>
  return
}

// The scales are widened after the load, and the last three rows are a band of their own.
// CHECK-LABEL: func.func @a_scale_for_each_short_row_is_a_grouped_load(
// CHECK: {dist_mode = "brc", group = 8} : !pto.ptr<bf16, ub> -> !pto.vmi.vreg<256xbf16>
// CHECK-NEXT: pto.vmi.vcvt
// CHECK: {dist_mode = "brc", group = 3}
func.func @a_scale_for_each_short_row_is_a_grouped_load(%x_in: memref<19x32xf32>, %s_in: memref<19xbf16>, %x_out: memref<19x32xf32>) {
  %x = tile.alloc : !tile.buf<19x32xf32, ub>
  %s = tile.alloc : !tile.buf<19xbf16, ub>
  %w = tile.alloc : !tile.buf<19xf32, ub>
  tile.load %x_in[0, 0], %x : memref<19x32xf32>, !tile.buf<19x32xf32, ub>
  tile.load %s_in[0], %s : memref<19xbf16>, !tile.buf<19xbf16, ub>
  tile.cast ins(%s : !tile.buf<19xbf16, ub>) outs(%w : !tile.buf<19xf32, ub>)
  tile.broadcast_mul ins(%x, %w : !tile.buf<19x32xf32, ub>, !tile.buf<19xf32, ub>) outs(%x : !tile.buf<19x32xf32, ub>) {axis = 1}
  tile.store %x, %x_out[0, 0] : !tile.buf<19x32xf32, ub>, memref<19x32xf32>
  return
}

// CHECK-LABEL: func.func @short_rows_are_reduced_in_groups(
// CHECK: pto.vmi.vcadd {{.*}} {group = 8, reassoc}
func.func @short_rows_are_reduced_in_groups(%x_in: memref<16x32xf32>, %s_out: memref<16xf32>) {
  %x = tile.alloc : !tile.buf<16x32xf32, ub>
  %s = tile.alloc : !tile.buf<16xf32, ub>
  tile.load %x_in[0, 0], %x : memref<16x32xf32>, !tile.buf<16x32xf32, ub>
  tile.reduce_sum ins(%x : !tile.buf<16x32xf32, ub>) outs(%s : !tile.buf<16xf32, ub>)
  tile.store %s, %s_out[0] : !tile.buf<16xf32, ub>, memref<16xf32>
  return
}

// CHECK-LABEL: func.func @a_row_for_all_rows_is_loaded_once(
// CHECK: %w{{.*}} = pto.vmi.vload
// CHECK: scf.for %row
func.func @a_row_for_all_rows_is_loaded_once(%x_in: memref<4x56xf32>, %w_in: memref<56xf32>, %x_out: memref<4x56xf32>) {
  %x = tile.alloc : !tile.buf<4x56xf32, ub>
  %w = tile.alloc : !tile.buf<56xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x56xf32>, !tile.buf<4x56xf32, ub>
  tile.load %w_in[0], %w : memref<56xf32>, !tile.buf<56xf32, ub>
  tile.broadcast_mul ins(%x, %w : !tile.buf<4x56xf32, ub>, !tile.buf<56xf32, ub>) outs(%x : !tile.buf<4x56xf32, ub>) {axis = 0}
  tile.store %x, %x_out[0, 0] : !tile.buf<4x56xf32, ub>, memref<4x56xf32>
  return
}

// CHECK-LABEL: func.func @a_mask_stays_in_a_mask_register(
// CHECK-NOT: %m = tile.alloc
// CHECK: pto.vmi.vcmps
// CHECK: pto.vmi.vsel
func.func @a_mask_stays_in_a_mask_register(%x_in: memref<4x200xf32>, %x_out: memref<4x200xf32>) {
  %zero = arith.constant 0.0 : f32
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %m = tile.alloc : !tile.buf<4x25xui8, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.compare ins(%x, %zero : !tile.buf<4x200xf32, ub>, f32) outs(%m : !tile.buf<4x25xui8, ub>) {predicate = "gt"}
  tile.select ins(%m, %x, %zero : !tile.buf<4x25xui8, ub>, !tile.buf<4x200xf32, ub>, f32) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// CHECK-LABEL: func.func @a_packed_mask_is_spread_over_lanes(
// CHECK: {dist_mode = "brc", group = 8} : !pto.ptr<ui8, ub>
// CHECK: pto.vmi.vand
func.func @a_packed_mask_is_spread_over_lanes(%x_in: memref<4x70xf32>, %m_in: memref<4x9xui8>, %x_out: memref<4x70xf32>) {
  %zero = arith.constant 0.0 : f32
  %x = tile.alloc : !tile.buf<4x70xf32, ub>
  %m = tile.alloc : !tile.buf<4x9xui8, ub>
  tile.load %x_in[0, 0], %x : memref<4x70xf32>, !tile.buf<4x70xf32, ub>
  tile.load %m_in[0, 0], %m : memref<4x9xui8>, !tile.buf<4x9xui8, ub>
  tile.select ins(%m, %x, %zero : !tile.buf<4x9xui8, ub>, !tile.buf<4x70xf32, ub>, f32) outs(%x : !tile.buf<4x70xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x70xf32, ub>, memref<4x70xf32>
  return
}

// CHECK-LABEL: func.func @a_count_of_columns_is_a_prefix_mask(
// CHECK-NOT: pto.vmi.vci
// CHECK: pto.vmi.create_mask
// CHECK: pto.vmi.vsel
func.func @a_count_of_columns_is_a_prefix_mask(%x_in: memref<4x200xf32>, %x_out: memref<4x200xf32>) {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : i32
  %n = arith.constant 77 : i32
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %i = tile.alloc : !tile.buf<200xi32, ub>
  %j = tile.alloc : !tile.buf<4x200xi32, ub>
  %m = tile.alloc : !tile.buf<4x25xui8, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.iota ins(%c0 : i32) outs(%i : !tile.buf<200xi32, ub>)
  tile.broadcast ins(%i : !tile.buf<200xi32, ub>) outs(%j : !tile.buf<4x200xi32, ub>) {axis = 0}
  tile.compare ins(%j, %n : !tile.buf<4x200xi32, ub>, i32) outs(%m : !tile.buf<4x25xui8, ub>) {predicate = "lt"}
  tile.select ins(%m, %x, %zero : !tile.buf<4x25xui8, ub>, !tile.buf<4x200xf32, ub>, f32) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// The load stays ahead of the loop, and the store moves behind it.
// CHECK-LABEL: func.func @transfers_between_the_ops_do_not_part_them(
// CHECK: tile.load %z_in
// CHECK: pto.vecscope
// CHECK: ops = ["tile.neg", "tile.add"]
// CHECK-NEXT: tile.store %x
// CHECK-NEXT: tile.store %y
func.func @transfers_between_the_ops_do_not_part_them(%x_in: memref<4x200xf32>, %z_in: memref<4x200xf32>, %x_out: memref<4x200xf32>, %y_out: memref<4x200xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %z = tile.alloc : !tile.buf<4x200xf32, ub>
  %y = tile.alloc : !tile.buf<4x200xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.neg ins(%x : !tile.buf<4x200xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.load %z_in[0, 0], %z : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  tile.add ins(%x, %z : !tile.buf<4x200xf32, ub>, !tile.buf<4x200xf32, ub>) outs(%y : !tile.buf<4x200xf32, ub>)
  tile.store %y, %y_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// CHECK-LABEL: func.func @loops_side_by_side_share_a_scope(
// CHECK: pto.vecscope
// CHECK-NOT: pto.vecscope
// CHECK: tile.store
func.func @loops_side_by_side_share_a_scope(%x_in: memref<4x200xf32>, %z_in: memref<3x64xf32>, %x_out: memref<4x200xf32>, %z_out: memref<3x64xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %z = tile.alloc : !tile.buf<3x64xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.load %z_in[0, 0], %z : memref<3x64xf32>, !tile.buf<3x64xf32, ub>
  tile.neg ins(%x : !tile.buf<4x200xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.neg ins(%z : !tile.buf<3x64xf32, ub>) outs(%z : !tile.buf<3x64xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  tile.store %z, %z_out[0, 0] : !tile.buf<3x64xf32, ub>, memref<3x64xf32>
  return
}
