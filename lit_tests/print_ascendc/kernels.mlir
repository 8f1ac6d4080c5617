// RUN: tilec compile --target=ascendc %examples/arena.mlir | filecheck %s --check-prefix=ARENA
// RUN: tilec compile --target=ascendc --launcher %s | filecheck %s
// RUN: tilec compile --target=pto --launcher %examples/arena.mlir | filecheck %s --check-prefix=PTO

// The arena keeps its slice's offset, and each view of it has its own size.
// ARENA:      extern "C" __global__ __aicore__ void two_row_sums(GM_ADDR a_gm, GM_ADDR b_gm, GM_ADDR y_gm) {
// ARENA:        pipe.InitBuffer(ub, 49152);
// ARENA:        auto storage = ub.GetWithOffset<float>(4096, 32768);
// ARENA-NEXT:   auto arena = storage[8]; arena.SetSize(4088);
// ARENA:        auto [[MAIN:[a-z_0-9]+]] = arena.ReinterpretCast<uint8_t>(); {{[a-z_0-9]+}}.SetSize(4096);
// ARENA-NEXT:   auto [[OUT:[a-z_0-9]+]] = arena[1024]; {{[a-z_0-9]+}}.SetSize(8);
// ARENA:        ReduceSum<float, Pattern::Reduce::AR, false>([[OUT]], src, [[MAIN]], {{[a-z_0-9]+}}, true);
// ARENA-NEXT:   PipeBarrier<PIPE_V>();
// ARENA-NEXT:   Add(sums, sums, [[OUT]], 8);
// ARENA-NEXT:   SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
// ARENA-NEXT:   WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
// ARENA-NEXT:   DataCopyPad(y[{{[a-z_0-9]+}}], sums, DataCopyExtParams(1, 32, 0, 0, 0));
// ARENA-NOT:  <<<

// PTO:      extern "C" void launch_two_row_sums(void* a, void* b, void* y, uint32_t blocks, void* stream) {
// PTO-NEXT:   two_row_sums<<<blocks, nullptr, stream>>>((__gm__ float*)a, (__gm__ float*)b, (__gm__ float*)y);

// The user's names give way to the library's, and the printer's own to the user's.
// CHECK-LABEL: void names(GM_ADDR pipe_gm, half blocks, int64_t pipe_dim0) {
// CHECK:         TPipe pipe_1;
// CHECK:         auto v_Add = ub.GetWithOffset<half>(16, 0);
// CHECK:         Duplicate(v_Add, blocks, 16);
// CHECK:           SetAtomicAdd<half>();
// CHECK-NEXT:      DataCopyPad(pipe, v_Add,
// CHECK-NEXT:      SetAtomicNone();
func.func @names(%pipe: memref<?xf16>, %blocks: f16) {
  %Add = tile.alloc : !tile.buf<16xf16, ub>
  tile.fill ins(%blocks : f16) outs(%Add : !tile.buf<16xf16, ub>)
  tile.atomic_add %Add, %pipe[0] : !tile.buf<16xf16, ub>, memref<?xf16>
  return
}

// CHECK-LABEL: void rows(int64_t i) {
// CHECK:         auto part = a[i * 128 + 16]; part.SetSize(404);
// CHECK:         for (uint32_t r = 0; r < 4; ++r) {
// CHECK-NEXT:      Cast(b[r * 32], part[r * 128], RoundMode::CAST_RINT, 20);
func.func @rows(%i: index) {
  %a = tile.alloc : !tile.buf<8x128xf32, ub>
  %b = tile.alloc : !tile.buf<4x20xf16, ub>
  %part = tile.slice %a[%i, 16] : !tile.buf<8x128xf32, ub> -> !tile.buf<4x20xf32, ub>
  tile.cast ins(%part : !tile.buf<4x20xf32, ub>) outs(%b : !tile.buf<4x20xf16, ub>)
  return
}

// The library writes the start of a ramp from the scalar pipe.
// CHECK-LABEL: void ramp(int32_t first) {
// CHECK:         SetFlag<HardEvent::V_S>(EVENT_ID0);
// CHECK-NEXT:    WaitFlag<HardEvent::V_S>(EVENT_ID0);
// CHECK-NEXT:    ArithProgression(a, first, 1, 64);
func.func @ramp(%first: i32) {
  %a = tile.alloc : !tile.buf<64xi32, ub>
  tile.iota ins(%first : i32) outs(%a : !tile.buf<64xi32, ub>)
  return
}

// CHECK:      // `pipe_dim0` is the extent of axis 0 of pipe.
// CHECK-NEXT: extern "C" void launch_names(void* pipe, half blocks, int64_t pipe_dim0, uint32_t blocks_1, void* stream) {
// CHECK-NEXT:   names<<<blocks_1, nullptr, stream>>>((GM_ADDR)pipe, blocks, pipe_dim0);
