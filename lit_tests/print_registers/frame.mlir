// NOTE: The checks are written by scripts/update_checks.py --filter-out='^#|^\s*[)}]( \{)?$|KERNEL_TASK|InitSoc'
// RUN: tilec compile --target=pto %s | filecheck %s --check-prefix=CCE
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefix=REG

!f = !pto.vreg<64xf32>
!i = !pto.vreg<64xi32>
!p = !pto.ptr<f32, ub>

// CCE-LABEL: void buffer_ids(
// CCE-SAME:      ) {
// CCE:         get_buf(PIPE_V, 3, false);
// CCE-NEXT:    rls_buf(PIPE_V, 3, false);
// REG-LABEL: void buffer_ids(
// REG-SAME:      ) {
// REG:         Mutex::Lock<PIPE_V>(3);
// REG-NEXT:    Mutex::Unlock<PIPE_V>(3);
func.func @buffer_ids() {
  pto.get_buf "PIPE_V", 3, 0
  pto.rls_buf "PIPE_V", 3, 0
  return
}

// Registers are returned through references.
// CCE-LABEL: void bitcast_and_two_results(
// CCE-SAME:      vector_f32 x, vector_s32& result, vector_f32& result_1) {
// CCE-NEXT:    vector_s32 bits = (vector_s32&)x;
// CCE-NEXT:    result = bits;
// CCE-NEXT:    result_1 = x;
// REG-LABEL: void bitcast_and_two_results(
// REG-SAME:      Reg::RegTensor<float> x, Reg::RegTensor<int32_t>& result, Reg::RegTensor<float>& result_1) {
// REG-NEXT:    Reg::RegTensor<int32_t> bits = (Reg::RegTensor<int32_t>&)x;
// REG-NEXT:    result = bits;
// REG-NEXT:    result_1 = x;
func.func @bitcast_and_two_results(%x: !f) -> (!i, !f) {
  %bits = pto.vbitcast %x : !f -> !i
  return %bits, %x : !i, !f
}

// CCE-LABEL: void unaligned_store(
// CCE-SAME:      vector_f32 x, __ubuf__ float* p, int32_t n) {
// CCE-NEXT:    vector_align start;
// CCE-NEXT:    vector_align held = start;
// CCE-NEXT:    __ubuf__ float* cursor = p;
// CCE-NEXT:    vstus(held, n, x, cursor, POST_UPDATE);
// CCE-NEXT:    __ubuf__ uint32_t* cursor_1 = (__ubuf__ uint32_t*)(p + n);
// CCE-NEXT:    vstas(held, cursor_1, 0, POST_UPDATE);
// REG-LABEL: void unaligned_store(
// REG-SAME:      Reg::RegTensor<float> x, __ubuf__ float* p, int32_t n) {
// REG-NEXT:    Reg::UnalignRegForStore start;
// REG-NEXT:    Reg::UnalignRegForStore held = start;
// REG-NEXT:    __ubuf__ float* cursor = p;
// REG-NEXT:    Reg::StoreUnAlign(cursor, x, held, n);
// REG-NEXT:    __ubuf__ uint32_t* cursor_1 = (__ubuf__ uint32_t*)(p + n);
// REG-NEXT:    Reg::StoreUnAlignPost(cursor_1, held, 0);
func.func @unaligned_store(%x: !f, %p: !p, %n: i32) {
  %start = pto.init_align : !pto.align
  %held = pto.vstus %start, %n, %x, %p : !pto.align, i32, !f, !p -> !pto.align
  pto.vstas %held, %p, %n : !pto.align, !p, i32
  return
}
