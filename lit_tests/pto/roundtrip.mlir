// RUN: %roundtrip | filecheck %s

!t = !pto.tile_buf<vec, 8x64xf32>
!open = !pto.tile_buf<vec, 8x64xf32, valid=?x?>
!ints = !pto.tile_buf<vec, 8x64xi32>
!mask = !pto.tile_buf<vec, 8x32xui8>
!list = !pto.tile_buf<vec, 1x256xf32>
!view = !pto.tensor_view<?x?xf32>
!window = !pto.partition_tensor_view<8x64xf32>

// CHECK-LABEL: func.func @both_spellings_are_one_type(
func.func @both_spellings_are_one_type(%n: index) {
  // CHECK-NEXT: pto.alloc_tile valid_col = %n : !pto.tile_buf<vec, 8x64xf32, valid=3x?, pad=3>
  %a = pto.alloc_tile valid_col = %n : !pto.tile_buf<loc=vec, dtype=f32, rows=8, cols=64, v_row=3, v_col=?, blayout=row_major, slayout=none_box, fractal=512, pad=3>
  // CHECK-NEXT: pto.tabs ins(%a : !pto.tile_buf<vec, 8x64xf32, valid=3x?, pad=3>)
  pto.tabs ins(%a : !pto.tile_buf<vec, 8x64xf32, pad=3, valid=3x?>) outs(%a : !pto.tile_buf<vec, 8x64xf32, valid=3x?, blayout=row_major, pad=3>)
  // CHECK-NEXT: !pto.tile_buf<left, 16x32xi8, slayout=row_major, compact=1>
  %l = pto.alloc_tile : !pto.tile_buf<loc=left, dtype=i8, rows=16, cols=32, v_row=16, v_col=32, blayout=row_major, slayout=row_major, fractal=512, pad=0, compact=1>
  return
}

// CHECK-LABEL: func.func @views(
func.func @views(%p: !pto.ptr<f32>, %i: index, %at: i64) {
  %c8 = arith.constant 8 : index
  // CHECK: pto.make_tensor_view %p, shape = [%i, %i], strides = [%i, %i] {layout = #pto.layout<dn>} : !pto.tensor_view<?x?xf32>
  %v = pto.make_tensor_view %p, shape = [%i, %i], strides = [%i, %i] {layout = #pto.layout<dn>} : !view
  // CHECK-NEXT: sizes = [%c8, %i] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x?xf32>
  %w = pto.partition_view %v, offsets = [%i, %i], sizes = [%c8, %i] : !view
  // CHECK-NEXT: pto.alloc_tile addr = %at valid_row = %i valid_col = %c8 :
  %t = pto.alloc_tile addr = %at valid_row = %i valid_col = %c8 : !open
  // CHECK-NEXT: pto.subview %t[%i, %c8] sizes [2, 8] valid [%i, %c8] : {{.*}} -> !pto.tile_buf<vec, 2x8xf32, valid=?x8>
  %s = pto.subview %t[%i, %c8] sizes [2, 8] valid [%i, %c8] : !open -> !pto.tile_buf<vec, 2x8xf32, valid=?x8>
  // CHECK-NEXT: pto.set_validshape %t, %c8, %i :
  pto.set_validshape %t, %c8, %i : !open
  // CHECK-NEXT: pto.cmo.cacheinvalid %w single_cache_line : !pto.partition_tensor_view<8x?xf32>
  pto.cmo.cacheinvalid %w single_cache_line : !pto.partition_tensor_view<8x?xf32>
  // CHECK-NEXT: pto.cmo.cacheinvalid all #pto.address_space<gm>
  pto.cmo.cacheinvalid all #pto.address_space<gm>
  // CHECK-NEXT: pto.fence.barrier_all #pto.fence_scope<gm>
  pto.fence.barrier_all #pto.fence_scope<gm>
  return
}

// CHECK-LABEL: func.func @irregular_forms(
func.func @irregular_forms(%a: !t, %b: !t, %tmp: !t, %i: !ints, %m: !mask, %l: !list, %s: f32, %n: i32) {
  // CHECK-NEXT: pto.tcvt ins(%a {rmode = #pto<round_mode FLOOR>, satmode = #pto<saturation_mode ON>} :
  pto.tcvt ins(%a {rmode = #pto<round_mode FLOOR>, sat_mode = #pto<saturation_mode ON>} : !t) outs(%i : !ints)
  // CHECK-NEXT: pto.tcolsum ins(%a, %tmp {isBinary = true} :
  pto.tcolsum ins(%a, %tmp {isBinary = true} : !t, !t) outs(%b : !t)
  // CHECK-NEXT: pto.tsels ins(%m, %a, %tmp, %s :
  pto.tsels ins(%m, %a, %tmp, %s : !mask, !t, !t, f32) outs(%b : !t)
  // CHECK-NEXT: pto.tdivs ins(%s, %a : f32,
  pto.tdivs ins(%s, %a : f32, !t) outs(%b : !t)
  // CHECK-NEXT: pto.tgather ins(%a, %i, %tmp :
  pto.tgather ins(%a, %i, %tmp : !t, !ints, !t) outs(%b : !t)
  // CHECK-NEXT: pto.tgather ins(%a, {maskPattern = #pto.mask_pattern<P1111>} : !pto.tile_buf<vec, 8x64xf32>, "row") outs(%b
  pto.tgather ins(%a, {maskPattern = #pto.mask_pattern<P1111>} : !t) outs(%b : !t)
  // CHECK-NEXT: pto.tmrgsort ins(%l, %n : !pto.tile_buf<vec, 1x256xf32>, i32) outs(%l
  pto.tmrgsort ins(%l, %n : !list, i32) outs(%l : !list)
  // CHECK-NEXT: %counts = arith.constant dense<0> : vector<4xi16>
  %counts = arith.constant dense<0> : vector<4xi16>
  // CHECK-NEXT: pto.tmrgsort ins(%l, %l, %tmp {exhausted = false} : {{.*}} outs(%l, %counts : {{.*}}, vector<4xi16>)
  pto.tmrgsort ins(%l, %l, %tmp {exhausted = false} : !list, !list, !t) outs(%l, %counts : !list, vector<4xi16>)
  // CHECK-NEXT: pto.tmrgsort ins(%l, %l, %l no_tmp {exhausted = false} :
  pto.tmrgsort ins(%l, %l, %l no_tmp : !list, !list, !list) outs(%l, %counts : !list, vector<4xi16>)
  return
}

// CHECK-LABEL: func.func @cross_core(
func.func @cross_core(%p: !pto.ptr<f32>, %w: !window, %t: !t, %i: index, %n: i32) {
  // CHECK-NEXT: pto.reserve_buffer {name = "slots", size = 4096, location = #pto.address_space<vec>, auto = false, base = 0} -> i32
  %own = pto.reserve_buffer {name = "slots", size = 4096, location = #pto.address_space<vec>, auto = false, base = 0} -> i32
  // CHECK-NEXT: pto.import_reserved_buffer {name = "slots", peer_func = @views} -> i32
  %other = pto.import_reserved_buffer {name = "slots", peer_func = @views} -> i32
  // CHECK-NEXT: pto.aiv_initialize_pipe {id = 1, dir_mask = 3, slot_size = 2048} (gm_slot_buffer = %p : !pto.ptr<f32>, v2c_consumer_buf = %other : i32)
  pto.aiv_initialize_pipe {id = 1, dir_mask = 3, slot_size = 2048}
      (gm_slot_buffer = %p : !pto.ptr<f32>, v2c_consumer_buf = %other : i32)
  // CHECK-NEXT: %half = pto.get_subblock_idx
  %half = pto.get_subblock_idx
  // CHECK-NEXT: pto.tpop_from_aic(%i, %i) {split = 1} aiv_subblockid(%half) ->
  %got = pto.tpop_from_aic(%i, %i) {split = 1} aiv_subblockid(%half) -> !open
  // CHECK-NEXT: pto.tfree_from_aic {id = 1, split = 1}
  pto.tfree_from_aic {id = 1, split = 1}
  // CHECK-NEXT: pto.tpush_to_aic(%t : !pto.tile_buf<vec, 8x64xf32>) {split = 0}
  pto.tpush_to_aic(%t : !t) {split = 0}
  // CHECK-NEXT: pto.comm.tget(%w, %w, buf(%t, %t) :
  pto.comm.tget(%w, %w, buf(%t, %t) : !window, !window, !t, !t)
  // CHECK-NEXT: pto.comm.ttest(%w, %n : {{.*}}, i32) {cmp = #pto<wait_cmp ge>} -> i1
  %done = pto.comm.ttest(%w, %n : !window, i32) {cmp = #pto<wait_cmp ge>} -> i1
  // CHECK-NEXT: pto.syncall() mode = #pto.sync_all_mode<hard>, core_type = #pto.sync_core_type<mix>
  pto.syncall() mode = #pto.sync_all_mode<hard>, core_type = #pto.sync_core_type<mix>
  // CHECK-NEXT: pto.syncall(%w, %n : {{.*}}, i32) mode = #pto.sync_all_mode<soft>
  pto.syncall(%w, %n : !window, i32) mode = #pto.sync_all_mode<soft>, core_type = #pto.sync_core_type<aiv_only>
  // CHECK-NEXT: pto.sync.set <PIPE_MTE3>, 3 {ffts_mode = 2 : i32}
  pto.sync.set #pto.pipe<PIPE_MTE3>, 3 {ffts_mode = 2 : i32}
  // CHECK-NEXT: pto.sync.wait <PIPE_V>, %i
  pto.sync.wait <PIPE_V>, %i
  return
}
