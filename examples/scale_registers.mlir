// scale_broadcast.mlir for one tile of 256 values, written by hand in registers. The caller says
// where the tile's 8 scales start, and promises a multiple of 8 elements, which is 16 bytes.
!gm = !pto.ptr<bf16, gm>
!ub = !pto.ptr<bf16, ub>
!v = !pto.vreg<128xbf16>
!m = !pto.mask<b16>

func.func @scale_tile(%x: !gm, %scales: !gm, %first: index {tile.align = 8}) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %bytes = arith.constant 512 : i64
  %x_ub = pto.castptr %zero : i64 -> !ub
  %scales_ub = pto.castptr %bytes : i64 -> !ub

  pto.mte_gm_ub %x, %x_ub, %zero, %bytes nburst(%one, %bytes, %bytes)
      : !gm, !ub, i64, i64, i64, i64, i64
  pto.mte_gm_ub %scales, %scales_ub, %zero, %bytes nburst(%one, %bytes, %bytes)
      : !gm, !ub, i64, i64, i64, i64, i64
  pto.set_flag["PIPE_MTE2", "PIPE_V", "EVENT_ID0"]
  pto.wait_flag["PIPE_MTE2", "PIPE_V", "EVENT_ID0"]

  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !m
    %packet = pto.vlds %scales_ub[%first] {dist = "E2B_B16"} : !ub -> !v
    %low_scales, %high_scales = pto.vintlv %packet, %packet : !v, !v -> !v, !v
    %low = pto.vlds %x_ub[%c0] : !ub -> !v
    %high = pto.vlds %x_ub[%c128] : !ub -> !v
    %low_scaled = pto.vmul %low, %low_scales, %all : !v, !v, !m -> !v
    %high_scaled = pto.vmul %high, %high_scales, %all : !v, !v, !m -> !v
    pto.vsts %low_scaled, %x_ub[%c0], %all : !v, !ub, !m
    pto.vsts %high_scaled, %x_ub[%c128], %all : !v, !ub, !m
  }

  pto.set_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID0"]
  pto.wait_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID0"]
  pto.mte_ub_gm %x_ub, %x, %bytes nburst(%one, %bytes, %bytes) : !ub, !gm, i64, i64, i64, i64
  pto.barrier #pto.pipe<PIPE_ALL>
  return
}
