// RUN: tilec compile --target=pto %s | filecheck %s --check-prefix=CCE
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefix=REG

!f = !pto.vreg<64xf32>
!h = !pto.vreg<128xbf16>
!m = !pto.mask<b32>
!p = !pto.ptr<f32, ub>

// REG: constexpr Reg::CastTrait CAST_Z_NOSAT_ODD = {Reg::RegLayout::ONE, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_TRUNC};

// Registers come back through references.
// CCE-LABEL: PTO_INTERNAL void narrow(vector_f32 x, vector_bool m, vector_bf16& result) {
// CCE:         vcvt(y, x, m, ROUND_Z, RS_DISABLE, PART_ODD, MODE_ZEROING);
// REG-LABEL: __simd_callee__ inline void narrow(
// REG:         Reg::Cast<bfloat16_t, float, CAST_Z_NOSAT_ODD>(y, x, m);
func.func private @narrow(%x: !f, %m: !m) -> !h {
  %y = pto.vcvt %x, %m {rnd = "Z", sat = "NOSAT", part = "ODD"} : !f, !m -> !h
  return %y : !h
}

// CCE-LABEL: __global__ AICORE void kernel(__gm__ float* g, int32_t v_vadd) {
// CCE:         set_mov_pad_val(static_cast<uint32_t>(0x3f800000));
// CCE-NEXT:    copy_gm_to_ubuf_align_v2((__ubuf__ uint32_t*)u, (__gm__ uint32_t*)g, 0, 4, 100, 0, 0, true, 0, 100, 128);
// CCE:         uint64_t control = get_ctrl();
// CCE-NEXT:    set_ctrl(sbitset0(control, 60));
// CCE-NEXT:    __VEC_SCOPE__ {
// CCE:           for (uint16_t i_count = 0; i_count < 2; ++i_count) {
// CCE:             vector_bool m = plt_b32(left, POST_UPDATE);
// CCE:             vlds(x, u, i, NORM);
// CCE:             vmula(sum, x, x, m, MODE_ZEROING);
// CCE:             vand((vector_u32&)bits, (vector_u32&)sum, (vector_u32&)x, m, MODE_ZEROING);
// CCE:             narrow(bits, m, y);
// CCE:             vcvt(z, y, all, RS_ENABLE, ROUND_R, MODE_ZEROING);
// CCE:             vsts(z, (__ubuf__ half*)(u + i), 0, PK_B32, m);
// CCE:           mem_bar(VST_VLD);
// CCE:         set_ctrl(control);
// CCE:         copy_ubuf_to_gm_align_v2((__gm__ uint8_t*)g, (__ubuf__ uint8_t*)u, 0, 4, 100, 0, 100, 128);

// REG-LABEL: __simd_vf__ inline void kernel_vf(int32_t vadd, __ubuf__ float* u) {
// REG:         Reg::MaskReg m = Reg::UpdateMask<uint32_t>(left);
// REG:         Reg::RegTensor<float> sum = x;
// REG-NEXT:    Reg::MulAddDst(sum, x, x, m);
// REG:         Reg::StoreAlign<half, Reg::StoreDist::DIST_PACK_B32>((__ubuf__ half*)(u + i), z, m);
// REG:         Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
// REG-LABEL: extern "C" __global__ __aicore__ void kernel(
// REG:         CopyIn({{.*}}, 4, 100, 100, 128, DataCopyPadExtParams<uint32_t>(true, 0, 0,
// REG:         int64_t control = GetCtrlSpr<60, 60>();
// REG-NEXT:    SetCtrlSpr<60, 60>(0);
// REG-NEXT:    asc_vf_call<kernel_vf>(vadd, u);
// REG-NEXT:    SetCtrlSpr<60, 60>(control);
// REG:         CopyOut((__gm__ uint8_t*)g, (__ubuf__ uint8_t*)u, 4, 100, 128, 100);
func.func @kernel(%g: !pto.ptr<f32, gm>, %vadd: i32) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0 : i64
  %rows = arith.constant 4 : i64
  %length = arith.constant 100 : i64
  %pitch = arith.constant 128 : i64
  %one = arith.constant 1.0 : f32
  %u = pto.castptr %zero : i64 -> !p
  pto.mte_gm_ub %g, %u, %zero, %length nburst(%rows, %length, %pitch) pad(%one)
      : !pto.ptr<f32, gm>, !p, i64, i64, i64, i64, i64, pad f32
  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !pto.mask<b16>
    %end = scf.for %i = %c0 to %c128 step %c64 iter_args(%count = %vadd) -> i32 {
      %m, %rest = pto.plt_b32 %count : i32 -> !m, i32
      %x = pto.vlds %u[%i] : !p -> !f
      %sum = pto.vmula %x, %x, %x, %m : !f, !f, !f, !m -> !f
      %bits = pto.vand %sum, %x, %m : !f, !f, !m -> !f
      %y = func.call @narrow(%bits, %m) : (!f, !m) -> !h
      %z = pto.vcvt %y, %all {rnd = "R", sat = "SAT"} : !h, !pto.mask<b16> -> !pto.vreg<128xf16>
      pto.mem_bar "VLD_VST"
      pto.vsts %z, %u[%i], %m {dist = "PK_B32"} : !pto.vreg<128xf16>, !p, !m
      scf.yield %rest : i32
    }
    pto.mem_bar "VST_VLD"
  }
  pto.mte_ub_gm %u, %g, %length nburst(%rows, %pitch, %length) : !p, !pto.ptr<f32, gm>, i64, i64, i64, i64
  return
}
