// RUN: tilec-opt --target=ascendc --pass=inject-tmp-buffer --pass=tile-to-ascendc --split-input-file --verify-diagnostics %s | filecheck %s

// The padding between the rows is the result's own, so one call covers all of them.
// CHECK-LABEL: func.func @whole_buffers_take_one_call(
// CHECK:         asc.add %a, %a, %b : {{.*}} {count = 828}
// CHECK-NEXT:    return
!t = !tile.buf<8x100xf32, ub>
func.func @whole_buffers_take_one_call() {
  %a = tile.alloc : !t
  %b = tile.alloc : !t
  tile.add ins(%a, %b : !t, !t) outs(%a : !t)
  return
}

// -----

// Here the bytes between the rows are other elements.
// CHECK-LABEL: func.func @a_region_takes_a_call_a_row(
// CHECK:         asc.exp %left, %left : {{.*}} {count = 100, rows = 8}
!t = !tile.buf<8x100xf32, ub>
func.func @a_region_takes_a_call_a_row() {
  %a = tile.alloc : !tile.buf<8x104xf32, ub>
  %left = tile.slice %a[0, 0] : !tile.buf<8x104xf32, ub> -> !t
  tile.exp ins(%left : !t) outs(%left : !t)
  return
}

// -----

// CHECK-LABEL: func.func @a_window_in_bounds_is_not_clipped(
// CHECK-NOT:     scf.if
// CHECK-NOT:     asc.duplicate
// CHECK:         asc.copy_in %a, %x[%{{.*}}] rows(%c8, %c400) gaps(%c112, %c0) :
func.func @a_window_in_bounds_is_not_clipped(%x: memref<16x128xf32>) {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  tile.load %x[8, 16], %a {pad = 0.0 : f32} : memref<16x128xf32>, !tile.buf<8x100xf32, ub>
  return
}

// -----

// A copy can pad only its last block, so the rest is filled first, when there is a rest.
// CHECK-LABEL: func.func @a_dynamic_tail_is_padded(
// CHECK-SAME:    %x_dim0: index {tile.extent_of = [0, 0]}
// CHECK:         scf.if
// CHECK-NEXT:      asc.duplicate %a, %[[PAD:[^ ]+]] :
// CHECK:         scf.if
// CHECK:           asc.copy_in %a, %x[%i] {{.*}} pad(%{{[^,]+}}, %[[PAD]] : f32)
func.func @a_dynamic_tail_is_padded(%x: memref<?xf32>, %i: index) {
  %a = tile.alloc : !tile.buf<256xf32, ub>
  tile.load %x[%i], %a {pad = 1.0 : f32} : memref<?xf32>, !tile.buf<256xf32, ub>
  return
}

// -----

// CHECK-LABEL: func.func @a_reduce_that_keeps_its_result(
// CHECK:         asc.reduce_sum %[[PART:[^,]+]], %a, %{{.*}} {pattern = "AR", shape = [8, 256]}
// CHECK-NEXT:    asc.add %sums, %sums, %[[PART]] : {{.*}} {count = 8}
!t = !tile.buf<8x256xf32, ub>
func.func @a_reduce_that_keeps_its_result() {
  %a = tile.alloc : !t
  %sums = tile.alloc : !tile.buf<8xf32, ub>
  tile.reduce_sum ins(%a : !t) outs(%sums : !tile.buf<8xf32, ub>) {clear = false}
  return
}

// -----

// Five groups: four merge at once, the fifth is copied, and the last round ends in the result.
// CHECK-LABEL: func.func @sort(
// CHECK:         asc.arith_progression
// CHECK:         asc.duplicate
// CHECK:         asc.sort32 %pairs, {{.*}} {repeat = 5}
// CHECK:         asc.mrg_sort {{.*}} {lengths = [32, 32, 32, 32]}
// CHECK:         asc.data_copy {{.*}} {blocks = 8}
// CHECK:         asc.mrg_sort %pairs, {{.*}} {lengths = [128, 32]}
// CHECK-NEXT:    return
func.func @sort() {
  %a = tile.alloc : !tile.buf<150xf32, ub>
  %pairs = tile.alloc : !tile.buf<320xf32, ub>
  tile.sort ins(%a : !tile.buf<150xf32, ub>) outs(%pairs : !tile.buf<320xf32, ub>)
  return
}

// -----

// CHECK-LABEL: func.func @indices_are_scaled_in_workspace(
// CHECK:         %[[BYTES:[^ ]+]] = tile.view {{.*}}tile.workspace
// CHECK:         asc.muls %[[BYTES]], %indices, %{{.*}} {as = i32, count = 64}
// CHECK-NEXT:    asc.gather %b, %a, %[[BYTES]], %c0
!t = !tile.buf<64xf16, ub>
func.func @indices_are_scaled_in_workspace() {
  %a = tile.alloc : !t
  %b = tile.alloc : !t
  %indices = tile.alloc : !tile.buf<64xui32, ub>
  tile.gather_mask ins(%a, %indices : !t, !tile.buf<64xui32, ub>) outs(%b : !t)
  return
}

// -----

// CHECK-LABEL: func.func @bf16_is_computed_in_f32(
// CHECK:         asc.cast %[[WIDE:[^,]+]], %a : {{.*}} {count = 64}
// CHECK-NEXT:    asc.sqrt %[[WIDE]], %[[WIDE]] :
// CHECK-NEXT:    asc.cast %a, %[[WIDE]] : {{.*}} {count = 64, rounding = "rint"}
!t = !tile.buf<64xbf16, ub>
func.func @bf16_is_computed_in_f32() {
  %a = tile.alloc : !t
  tile.sqrt ins(%a : !t) outs(%a : !t)
  return
}

// -----

// CHECK-LABEL: func.func @a_column_is_repeated_by_strides(
// CHECK:         asc.brcb %[[BLOCKS:[^,]+]], %m : {{.*}} {repeat = 2}
// CHECK-NEXT:    asc.sub %a, %a, %[[BLOCKS]] : {{.*}} {count = 64, repeat = 16, rows = 16, strides = [1, 1, 0, 8, 8, 0]}
!t = !tile.buf<16x1024xf32, ub>
func.func @a_column_is_repeated_by_strides() {
  %a = tile.alloc : !t
  %m = tile.alloc : !tile.buf<16xf32, ub>
  tile.broadcast_sub ins(%a, %m : !t, !tile.buf<16xf32, ub>) outs(%a : !t) {axis = 1}
  return
}

// -----

func.func @a_list_too_long_to_merge() {
  %a = tile.alloc : !tile.buf<8192xf32, ub>
  %b = tile.alloc : !tile.buf<16384xf32, ub>
  // expected-error @+1 {{a list has at most 4095 pairs}}
  tile.merge_sort ins(%a, %a : !tile.buf<8192xf32, ub>, !tile.buf<8192xf32, ub>) outs(%b : !tile.buf<16384xf32, ub>)
  return
}

// -----

// The library for a5 would read rows of 201 as if they had no padding, and overwrite them. It also
// folds a maximum as a tree, which takes more than the 256 bytes a row that it publishes.
// CHECK-LABEL: func.func @a5_reduces_whole_blocks(
// CHECK:         asc.duplicate %[[PADDED:[^,]+]],
// CHECK:         asc.reduce_max %m, %[[PADDED]], %{{.*}} : {{.*}}<4096xui8, ub> {pattern = "AR", shape = [8, 208]}
module attributes {pto.target_arch = "a5"} {
  func.func @a5_reduces_whole_blocks() {
    %a = tile.alloc : !tile.buf<8x201xf32, ub>
    %m = tile.alloc : !tile.buf<8xf32, ub>
    tile.reduce_max ins(%a : !tile.buf<8x201xf32, ub>) outs(%m : !tile.buf<8xf32, ub>)
    return
  }
}
