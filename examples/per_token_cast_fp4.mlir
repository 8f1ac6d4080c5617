// Casts 4 tokens of 3072 bf16 values to FP4, with one power-of-two scale for each 32 values.
// A scale is stored as its biased exponent (E8M0): that of the group's largest magnitude, less 2,
// which is the exponent of the largest FP4 number. A byte holds two E2M1 values, the first in its low half.
!values = !pto.vmi.vreg<256xbf16>
!bits = !pto.vmi.vreg<256xui16>
!groups = !pto.vmi.vreg<8xui16>

module attributes {pto.target_arch = "a5", pto.kernel_kind = #pto.kernel_kind<vector>} {
  func.func @per_token_cast_fp4(%x: !pto.ptr<bf16, gm>, %y: !pto.ptr<!pto.f4E2M1x2, gm>,
      %scales: !pto.ptr<ui8, gm>) attributes {pto.kernel} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c128 = arith.constant 128 : index
    %c256 = arith.constant 256 : index
    %tiles = arith.constant 48 : index
    %magnitude = arith.constant 0x7FFF : i16
    %mantissa_bits = arith.constant 7 : i16
    %headroom = arith.constant 2 : i16
    %twice_bias = arith.constant 254 : i16
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %x_bytes = arith.constant 24576 : i64
    %y_bytes = arith.constant 6144 : i64
    %scale_bytes = arith.constant 384 : i64
    %scales_addr = arith.constant 36864 : i64
    %inverses_addr = arith.constant 37888 : i64
    %x_ub = pto.castptr %zero : i64 -> !pto.ptr<bf16, ub>
    %y_ub = pto.castptr %x_bytes : i64 -> !pto.ptr<!pto.f4E2M1x2, ub>
    %scales_ub = pto.castptr %scales_addr : i64 -> !pto.ptr<ui8, ub>
    %inverses_ub = pto.castptr %inverses_addr : i64 -> !pto.ptr<bf16, ub>

    pto.mte_gm_ub %x, %x_ub, %zero, %x_bytes nburst(%one, %x_bytes, %x_bytes)
        : !pto.ptr<bf16, gm>, !pto.ptr<bf16, ub>, i64, i64, i64, i64, i64
    pto.set_flag["PIPE_MTE2", "PIPE_V", "EVENT_ID0"]
    pto.wait_flag["PIPE_MTE2", "PIPE_V", "EVENT_ID0"]

    pto.vecscope {
      %all = pto.vmi.create_mask %c256 : index -> !pto.vmi.mask<256xpred>
      %each = pto.vmi.create_mask %c8 : index -> !pto.vmi.mask<8xpred>
      %magnitudes = pto.vmi.vbrc %magnitude : i16 -> !bits
      %headrooms = pto.vmi.vbrc %headroom : i16 -> !groups
      %twice_biases = pto.vmi.vbrc %twice_bias : i16 -> !groups

      // The scales. Magnitudes order as their bits do, so the maximum is taken on integers.
      scf.for %tile = %c0 to %tiles step %c1 {
        %first_value = arith.muli %tile, %c256 : index
        %first_group = arith.muli %tile, %c8 : index
        %values = pto.vmi.vload %x_ub[%first_value] : !pto.ptr<bf16, ub> -> !values
        %bits = pto.vmi.vinterpret_cast %values : !values -> !bits
        %sizes = pto.vmi.vand %bits, %magnitudes : !bits, !bits -> !bits
        %largest = pto.vmi.vcmax %sizes, %all {group = 8} : !bits, !pto.vmi.mask<256xpred> -> !groups
        %exponents = pto.vmi.vshrs %largest, %mantissa_bits, %each
            : !groups, i16, !pto.vmi.mask<8xpred> -> !groups
        %raised = pto.vmi.vmax %exponents, %headrooms : !groups, !groups -> !groups
        %scale = pto.vmi.vsub %raised, %headrooms : !groups, !groups -> !groups
        pto.vmi.vstore %scale, %scales_ub[%first_group], %c1 {group = 8} : !groups, !pto.ptr<ui8, ub>
        %negated = pto.vmi.vsub %twice_biases, %scale : !groups, !groups -> !groups
        %inverse_bits = pto.vmi.vshls %negated, %mantissa_bits, %each
            : !groups, i16, !pto.vmi.mask<8xpred> -> !groups
        %inverse = pto.vmi.vinterpret_cast %inverse_bits : !groups -> !pto.vmi.vreg<8xbf16>
        pto.vmi.vstore %inverse, %inverses_ub[%first_group] : !pto.vmi.vreg<8xbf16>, !pto.ptr<bf16, ub>
      }

      // The scale-and-cast step. The compiler adds the barrier that it needs after the loop above.
      scf.for %tile = %c0 to %tiles step %c1 {
        %first_value = arith.muli %tile, %c256 : index
        %first_group = arith.muli %tile, %c8 : index
        %values = pto.vmi.vload %x_ub[%first_value] : !pto.ptr<bf16, ub> -> !values
        %inverses = pto.vmi.vload %inverses_ub[%first_group], %c1 {dist_mode = "brc", group = 8}
            : !pto.ptr<bf16, ub> -> !values
        %scaled = pto.vmi.vmul %values, %inverses : !values, !values -> !values
        %pairs = pto.vmi.vinterpret_cast %scaled : !values -> !pto.vmi.vreg<128x!pto.bf16x2>
        %cast = pto.vmi.vcvt %pairs {rounding = "R"}
            : !pto.vmi.vreg<128x!pto.bf16x2> -> !pto.vmi.vreg<128x!pto.f4E2M1x2>
        %first_byte = arith.muli %tile, %c128 : index
        pto.vmi.vstore %cast, %y_ub[%first_byte]
            : !pto.vmi.vreg<128x!pto.f4E2M1x2>, !pto.ptr<!pto.f4E2M1x2, ub>
      }
    }

    pto.set_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID0"]
    pto.wait_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID0"]
    pto.mte_ub_gm %y_ub, %y, %y_bytes nburst(%one, %y_bytes, %y_bytes)
        : !pto.ptr<!pto.f4E2M1x2, ub>, !pto.ptr<!pto.f4E2M1x2, gm>, i64, i64, i64, i64
    pto.mte_ub_gm %scales_ub, %scales, %scale_bytes nburst(%one, %scale_bytes, %scale_bytes)
        : !pto.ptr<ui8, ub>, !pto.ptr<ui8, gm>, i64, i64, i64, i64
    pto.barrier #pto.pipe<PIPE_ALL>
    return
  }
}
