// RUN: tilec compile --target=pto %s | filecheck %s

!t = !pto.tile_buf<vec, 8x64xf32>
!view = !pto.tensor_view<?x?x?xf32>

// The stand-ins for the CPU simulator come first, in one block.
// CHECK:      #include <pto/pto-inst.hpp>
// CHECK:      #if defined(__CPU_SIM)
// CHECK:      void TRSQRT(
// CHECK:      #define TRSQRT cpu_stand_ins_of_{{.*}}::TRSQRT
// CHECK-NEXT: #endif

// Extents of 1 are dropped, so that the two that are left move with one instruction.
// CHECK-LABEL: __global__ AICORE void dynamic_window(__gm__ float* p, int64_t n) {
// CHECK-NEXT:  #if defined(__DAV_VEC__)
// CHECK:       using [[TILE:[^ ]+]] = Tile<TileType::Vec, float, 8, 64, BLayout::RowMajor, 8, -1, SLayout::NoneBox, 512, PadValue::Min>;
// CHECK:       using [[GLOBAL:[^ ]+]] = GlobalTensor<float, pto::Shape<1, 1, 1, 8, -1>, pto::Stride<4096, 4096, 4096, 512, 1>, pto::Layout::ND>;
// CHECK:       [[TILE]] t(n); TASSIGN(t, 0);
// CHECK:       [[GLOBAL]] w(p + n * 64 + 512, {1, 1, 1, 8, n}, {});
// CHECK-NEXT:  TLOAD(t, w);
// CHECK:       #endif
func.func @dynamic_window(%p: !pto.ptr<f32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %c512 = arith.constant 512 : index
  %v = pto.make_tensor_view %p, shape = [%c64, %c8, %c64], strides = [%c512, %c64, %c1] : !view
  %w = pto.partition_view %v, offsets = [%c1, %n, %c0], sizes = [%c8, %c1, %n] : !view
  %t = pto.alloc_tile valid_col = %n : !pto.tile_buf<vec, 8x64xf32, valid=8x?, pad=3>
  pto.tload ins(%w : !pto.partition_tensor_view<8x1x?xf32>) outs(%t : !pto.tile_buf<vec, 8x64xf32, valid=8x?, pad=3>)
  return
}

// A subview keeps its parent's width, and a2a3 fills such a tile rightly only if its valid shape is dynamic.
// CHECK-LABEL: void subview(
// CHECK:       using [[PART:[^ ]+]] = Tile<TileType::Vec, float, 2, 64, BLayout::RowMajor, 2, 16>;
// CHECK:       using [[OPEN:[^ ]+]] = Tile<TileType::Vec, float, 2, 64, BLayout::RowMajor, -1, -1>;
// CHECK:       [[PART]] s; TASSIGN(s, 1056 + i * 256);
// CHECK-NEXT:  [[OPEN]] s_as(s.GetValidRow(), s.GetValidCol()); TASSIGN(s_as, 1056 + i * 256);
// CHECK-NEXT:  TEXPANDS(s_as, x);
func.func @subview(%i: index, %x: f32) {
  %c8 = arith.constant 8 : index
  %at = arith.constant 1024 : i64
  %t = pto.alloc_tile addr = %at : !t
  %s = pto.subview %t[%i, %c8] sizes [2, 16] : !t -> !pto.tile_buf<vec, 2x16xf32>
  pto.texpands ins(%x : f32) outs(%s : !pto.tile_buf<vec, 2x16xf32>)
  return
}

// CHECK-LABEL: void only_on_the_chip(
// CHECK-NOT:   #else
// CHECK:       TRSQRT(a, a, tmp);
// CHECK:       #if !(defined(__CPU_SIM) || defined(__COSTMODEL))
// CHECK-NEXT:  dcci((__gm__ void*)(p), cache_line_t::SINGLE_CACHE_LINE);
// CHECK:       pipe_barrier(PIPE_ALL);
// CHECK:       dsb(DSB_DDR);
func.func @only_on_the_chip(%p: !pto.ptr<f32>) {
  %a = pto.alloc_tile : !t
  %tmp = pto.alloc_tile : !t
  pto.trsqrt ins(%a, %tmp : !t, !t) outs(%a : !t)
  pto.cmo.cacheinvalid %p single_cache_line : !pto.ptr<f32>
  pto.fence.barrier_all #pto.fence_scope<gm>
  return
}
