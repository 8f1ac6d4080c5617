// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s
// RUN: tilec compile --target=pto --emit=ir %s | tilec-opt --pass=insert-sync | filecheck %s
// RUN: tilec compile --target=pto %s | filecheck %s --check-prefix=CPP
// RUN: tilec compile --target=pto %s | filecheck %s --check-prefix=WHOLE
// RUN: tilec explain --entry=in_a_loop %s | filecheck %s --check-prefix=EXPLAIN
// RUN: tilec check %s

// WHOLE-NOT: PIPE_ALL

// CPP-LABEL: void through_tile_addresses(
// CPP:         __ubuf__ float* b_ub = (__ubuf__ float*)(uint64_t)(256);
// CPP:         TLOAD(a,
// CPP:         __VEC_SCOPE__ {
// CPP:           vsts(square, b_ub, 0, NORM_B32, all);
// CPP:         TSTORE({{.*}}, b);

// EXPLAIN: MTE2 -> V {{.*}} pto.tload, {{.*}} pto.vecscope, {{.*}} %a

!tile = !pto.tile_buf<vec, 1x64xf32>
!ub = !pto.ptr<f32, ub>
!v = !pto.vreg<64xf32>
!m = !pto.mask<b32>
!rows = !pto.tensor_view<?x?xf32>
!row = !pto.partition_tensor_view<1x64xf32>
module attributes {pto.target_arch = "a5"} {

// A scope is one op of the vector pipe. The last flag implies that every pipe is done.
// CHECK-LABEL: func.func @through_tile_addresses(
// CHECK:      pto.tload
// CHECK:      pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.set_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK:      pto.wait_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK-NEXT: pto.tstore
// CHECK-NEXT: pto.set_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: pto.wait_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: return
func.func @through_tile_addresses(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  pto.tload ins(%in : !row) outs(%a : !tile)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
    pto.vsts %square, %b_ub[%c0], %all : !v, !ub, !m
  }
  pto.tstore ins(%b : !tile) outs(%out : !row)
  return
}

// Numbers reach the tiles that are pinned there.
// CHECK-LABEL: func.func @through_constant_addresses(
// CHECK:      pto.tload
// CHECK:      pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.set_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK:      pto.wait_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK-NEXT: pto.tstore
// CHECK-NEXT: pto.set_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: pto.wait_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: return
func.func @through_constant_addresses(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %low = arith.constant 0 : i64
  %high = arith.constant 1024 : i64
  %a = pto.alloc_tile addr = %low : !tile
  %b = pto.alloc_tile addr = %high : !tile
  %a_ub = pto.castptr %low : i64 -> !ub
  %b_ub = pto.castptr %high : i64 -> !ub
  pto.tload ins(%in : !row) outs(%a : !tile)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
    pto.vsts %square, %b_ub[%c0], %all : !v, !ub, !m
  }
  pto.tstore ins(%b : !tile) outs(%out : !row)
  return
}

// Logical ops get their scope and their registers on the way.
// CHECK-LABEL: func.func @logical_vectors(
// CHECK:      pto.tload
// CHECK:      pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.set_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK:      pto.wait_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK-NEXT: pto.tstore
// CHECK-NEXT: pto.set_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: pto.wait_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: return
func.func @logical_vectors(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  pto.tload ins(%in : !row) outs(%a : !tile)
  %v = pto.vmi.load %a_ub[%c0] : !ub -> !pto.vmi.vreg<64xf32>
  %square = pto.vmi.mulf %v, %v : !pto.vmi.vreg<64xf32>, !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf32>
  pto.vmi.store %square, %b_ub[%c0] : !pto.vmi.vreg<64xf32>, !ub
  pto.tstore ins(%b : !tile) outs(%out : !row)
  return
}

// Pointers are followed into a strict scope.
// CHECK-LABEL: func.func @captured_pointers(
// CHECK:      pto.tload
// CHECK:      pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:      pto.strict_vecscope
// CHECK:      pto.vsts
// CHECK:      pto.set_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK:      pto.wait_flag[<PIPE_V>, <PIPE_MTE3>
// CHECK-NEXT: pto.tstore
// CHECK-NEXT: pto.set_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: pto.wait_flag[<PIPE_MTE3>, <PIPE_S>
// CHECK-NEXT: return
func.func @captured_pointers(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  pto.tload ins(%in : !row) outs(%a : !tile)
  pto.strict_vecscope(%a_ub, %b_ub, %c0) {
  ^bb0(%from: !ub, %to: !ub, %at: index):
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %from[%at] : !ub -> !v
    pto.vsts %v, %to[%at], %all : !v, !ub, !m
  } : (!ub, !ub, index) -> ()
  pto.tstore ins(%b : !tile) outs(%out : !row)
  return
}

// The scope does not wait for the load of a tile that it leaves alone.
// CHECK-LABEL: func.func @other_tiles_need_no_flag(
// CHECK:      pto.tload
// CHECK-NEXT: pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT: pto.tload
// CHECK-NEXT: pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT: pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT: pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.wait_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK-NEXT: pto.tadd
func.func @other_tiles_need_no_flag(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  %c = pto.alloc_tile : !tile
  pto.tload ins(%in : !row) outs(%a : !tile)
  pto.tload ins(%in : !row) outs(%c : !tile)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
    pto.vsts %square, %b_ub[%c0], %all : !v, !ub, !m
  }
  pto.tadd ins(%b, %c : !tile, !tile) outs(%b : !tile)
  pto.tstore ins(%b : !tile) outs(%out : !row)
  return
}

// Flags do not order the vector unit's own loads and stores.
// CHECK-LABEL: func.func @between_two_scopes(
// CHECK:      pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.vecscope
// CHECK-NEXT: pto.mem_bar "V
func.func @between_two_scopes(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  %c = pto.alloc_tile : !tile
  %c_ub = pto.tile_buf_addr %c : !tile -> !ub
  pto.tload ins(%in : !row) outs(%a : !tile)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
    pto.vsts %square, %b_ub[%c0], %all : !v, !ub, !m
  }
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %b_ub[%c0] : !ub -> !v
    %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
    pto.vsts %square, %c_ub[%c0], %all : !v, !ub, !m
  }
  pto.tstore ins(%c : !tile) outs(%out : !row)
  return
}

// The next load waits for the scope, and the next scope for the store.
// CHECK-LABEL: func.func @in_a_loop(
// CHECK:      scf.for
// CHECK:      pto.wait_flag[<PIPE_V>, <PIPE_MTE2>
// CHECK-NEXT: pto.tload
// CHECK:      pto.wait_flag[<PIPE_MTE3>, <PIPE_V>
// CHECK-NEXT: pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.set_flag[<PIPE_V>, <PIPE_MTE2>
// CHECK:      pto.tstore
// CHECK-NEXT: pto.set_flag[<PIPE_MTE3>, <PIPE_V>
func.func @in_a_loop(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  scf.for %i = %c0 to %c4 step %c1 {
    %in = pto.partition_view %xs, offsets = [%i, %c0], sizes = [%c1, %c64] : !rows
    %out = pto.partition_view %ys, offsets = [%i, %c0], sizes = [%c1, %c64] : !rows
    pto.tload ins(%in : !row) outs(%a : !tile)
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !m
      %v = pto.vlds %a_ub[%c0] : !ub -> !v
      %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
      pto.vsts %square, %b_ub[%c0], %all : !v, !ub, !m
    }
    pto.tstore ins(%b : !tile) outs(%out : !row)
  }
  return
}

// A register is wider than %a, so the load also reads the tile that lies after it.
// CHECK-LABEL: func.func @load_past_a_short_tile(
// CHECK:      pto.tload
// CHECK:      pto.vecscope
// CHECK:      pto.vsts
// CHECK:      pto.wait_flag[<PIPE_V>, <PIPE_MTE2>
// CHECK-NEXT: pto.tload
func.func @load_past_a_short_tile(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %xs = pto.make_tensor_view %x, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %ys = pto.make_tensor_view %y, shape = [%c4, %c64], strides = [%c64, %c1] : !rows
  %in = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %out = pto.partition_view %ys, offsets = [%c0, %c0], sizes = [%c1, %c64] : !rows
  %c8 = arith.constant 8 : index
  %few = pto.partition_view %xs, offsets = [%c0, %c0], sizes = [%c1, %c8] : !rows
  %low = arith.constant 0 : i64
  %next = arith.constant 32 : i64
  %a = pto.alloc_tile addr = %low : !pto.tile_buf<vec, 1x8xf32>
  %b = pto.alloc_tile addr = %next : !tile
  %a_ub = pto.tile_buf_addr %a : !pto.tile_buf<vec, 1x8xf32> -> !ub
  pto.tload ins(%few : !pto.partition_tensor_view<1x8xf32>) outs(%a : !pto.tile_buf<vec, 1x8xf32>)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_VL8" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    %square = pto.vmul %v, %v, %all : !v, !v, !m -> !v
    pto.vsts %square, %a_ub[%c0], %all : !v, !ub, !m
  }
  pto.tload ins(%in : !row) outs(%b : !tile)
  pto.tstore ins(%b : !tile) outs(%out : !row)
  return
}
}
