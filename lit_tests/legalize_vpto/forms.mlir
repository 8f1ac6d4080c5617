// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s
// RUN: tilec-opt --pass=legalize-vpto --pass=legalize-vpto %s | filecheck %s

!u32 = !pto.vreg<64xui32>
!s32 = !pto.vreg<64xsi32>
!i32 = !pto.vreg<64xi32>
!i16 = !pto.vreg<128xi16>
!u16 = !pto.vreg<128xui16>
!fp8 = !pto.vreg<256xf8E4M3FN>
!pairs = !pto.vreg<64x!pto.bf16x2>
!b8 = !pto.mask<b8>
!b16 = !pto.mask<b16>
!b32 = !pto.mask<b32>

// CHECK-LABEL: @unsigned_counts(
// CHECK-NEXT:    %[[N:.+]] = pto.vbitcast %n : !pto.vreg<64xui32> -> !pto.vreg<64xsi32>
// CHECK-NEXT:    pto.vshl %x, %[[N]], %m : !pto.vreg<64xui32>, !pto.vreg<64xsi32>
func.func @unsigned_counts(%x: !u32, %n: !u32, %m: !b32) -> !u32 {
  %r = pto.vshl %x, %n, %m : !u32, !u32, !b32 -> !u32
  return %r : !u32
}

// CHECK-LABEL: @signed_counts_stay(
// CHECK-NEXT:    pto.vshr %x, %n, %m
func.func @signed_counts_stay(%x: !u32, %n: !s32, %m: !b32) -> !u32 {
  %r = pto.vshr %x, %n, %m : !u32, !s32, !b32 -> !u32
  return %r : !u32
}

// CHECK-LABEL: @select_fp8(
// CHECK:         %[[BITS:.+]] = pto.vsel {{.*}} -> !pto.vreg<256xui8>
// CHECK-NEXT:    pto.vbitcast %[[BITS]] : !pto.vreg<256xui8> -> !pto.vreg<256xf8E4M3FN>
func.func @select_fp8(%x: !fp8, %y: !fp8, %m: !b8) -> !fp8 {
  %r = pto.vsel %x, %y, %m : !fp8, !fp8, !b8 -> !fp8
  return %r : !fp8
}

// CHECK-LABEL: @duplicate_an_fp8_scalar(
// CHECK-NEXT:    pto.vbr %s
// CHECK-NEXT:    pto.vbitcast
// CHECK-NEXT:    pto.vdup {{.*}} -> !pto.vreg<256xui8>
func.func @duplicate_an_fp8_scalar(%s: f8E4M3FN, %m: !b8) -> !fp8 {
  %r = pto.vdup %s, %m : f8E4M3FN, !b8 -> !fp8
  return %r : !fp8
}

// CHECK-LABEL: @logic_takes_fp8_but_no_pairs(
// CHECK-NEXT:    pto.vor %x, %x, %m
// CHECK:         pto.vand {{.*}} -> !pto.vreg<64xui32>
func.func @logic_takes_fp8_but_no_pairs(%x: !fp8, %m: !b8, %y: !pairs, %n: !b32) -> (!fp8, !pairs) {
  %a = pto.vor %x, %x, %m : !fp8, !fp8, !b8 -> !fp8
  %b = pto.vand %y, %y, %n : !pairs, !pairs, !b32 -> !pairs
  return %a, %b : !fp8, !pairs
}

// CHECK-LABEL: @gather_signed_bytes(
// CHECK-NEXT:    pto.vgather2 %p, %i, %m {{.*}} -> !pto.vreg<128xsi16>
// CHECK-NEXT:    pto.vbitcast
func.func @gather_signed_bytes(%p: !pto.ptr<si8, ub>, %i: !u16, %m: !b16) -> !u16 {
  %r = pto.vgather2 %p, %i, %m : !pto.ptr<si8, ub>, !u16, !b16 -> !u16
  return %r : !u16
}

// CHECK-LABEL: @gather_fp8(
// CHECK-NEXT:    %[[BYTES:.+]] = pto.castptr %p : !pto.ptr<f8E4M3FN, ub> -> !pto.ptr<ui8, ub>
// CHECK-NEXT:    pto.vgather2 %[[BYTES]], %i, %m
func.func @gather_fp8(%p: !pto.ptr<f8E4M3FN, ub>, %i: !u16, %m: !b16) -> !u16 {
  %r = pto.vgather2 %p, %i, %m : !pto.ptr<f8E4M3FN, ub>, !u16, !b16 -> !u16
  return %r : !u16
}

// CHECK-LABEL: @block_sums_of_16_bits(
// CHECK-NEXT:    %[[EVEN:.+]] = pto.vcvt %x, %m {part = "EVEN"}
// CHECK-NEXT:    %[[ODD:.+]] = pto.vcvt %x, %m {part = "ODD"}
// CHECK:         %[[SUM:.+]] = pto.vadd %[[EVEN]], %[[ODD]]
// CHECK-NEXT:    pto.vcgadd %[[SUM]], {{.*}} : !pto.vreg<64xi32>, !pto.mask<b32> -> !pto.vreg<64xi32>
func.func @block_sums_of_16_bits(%x: !i16, %m: !b16) -> !i32 {
  %r = pto.vcgadd %x, %m : !i16, !b16 -> !i32
  return %r : !i32
}

// CHECK-LABEL: @reduction_to_another_sign(
// CHECK-NEXT:    pto.vcmax %x, %m {{.*}} -> !pto.vreg<64xsi32>
// CHECK-NEXT:    pto.vbitcast
func.func @reduction_to_another_sign(%x: !s32, %m: !b32) -> !i32 {
  %r = pto.vcmax %x, %m : !s32, !b32 -> !i32
  return %r : !i32
}

// CHECK-LABEL: @scalar_with_a_sign(
// CHECK-NEXT:    %[[S:.+]] = {{.*}}unrealized_conversion_cast %s : ui32 to i32
// CHECK-NEXT:    pto.vadds %x, %[[S]], %m
func.func @scalar_with_a_sign(%x: !s32, %s: ui32, %m: !b32) -> !s32 {
  %r = pto.vadds %x, %s, %m : !s32, ui32, !b32 -> !s32
  return %r : !s32
}

// CHECK-LABEL: @packing_store(
// CHECK-NEXT:    %[[M:.+]] = pto.pbitcast %m : !pto.mask<b16> -> !pto.mask<b32>
// CHECK-NEXT:    pto.vsts %x, %p[%o], %[[M]]
func.func @packing_store(%x: !u16, %p: !pto.ptr<ui16, ub>, %o: index, %m: !b16) {
  pto.vsts %x, %p[%o], %m {dist = "PK_B32"} : !u16, !pto.ptr<ui16, ub>, !b16
  return
}

// CHECK-LABEL: @stream_in_a_branch_in_a_loop(
// CHECK:         scf.if %c {
// CHECK:           scf.for %once
// CHECK-NEXT:        pto.vldas
// CHECK-NEXT:        pto.vldus
// CHECK-NEXT:        pto.vsts
// CHECK-NEXT:      }
func.func @stream_in_a_branch_in_a_loop(%p: !pto.ptr<ui16, ub>, %n: index, %c: i1, %m: !b16) {
  scf.for %i = %n to %n step %n {
    scf.if %c {
      %s = pto.vldas %p : !pto.ptr<ui16, ub> -> !pto.align
      %x, %t = pto.vldus %p, %s : !pto.ptr<ui16, ub>, !pto.align -> !u16, !pto.align
      pto.vsts %x, %p[%i], %m : !u16, !pto.ptr<ui16, ub>, !b16
    }
  }
  return
}
