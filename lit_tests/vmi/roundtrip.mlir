// RUN: %roundtrip | filecheck %s

!p = !pto.ptr<f32, ub>
!v = !pto.vmi.vreg<128xf32>
!i = !pto.vmi.vreg<128xi32>
!m = !pto.vmi.mask<128xpred>

// CHECK-LABEL: func.func private @layouts(
// CHECK-SAME:    !pto.vmi.vreg<64x!pto.bf16x2, #pto.vmi.layout<contiguous>>,
// CHECK-SAME:    !pto.vmi.vreg<256xf32, #pto.vmi.layout<deinterleaved = 4>>,
// CHECK-SAME:    !pto.vmi.vreg<128xf32, #pto.vmi.layout<block_deinterleaved = 2>>,
// CHECK-SAME:    !pto.vmi.vreg<8xui8, #pto.vmi.layout<num_groups = 8, slots = 8, lane_stride = 4>>,
// CHECK-SAME:    !pto.vmi.mask<64xb16, #pto.vmi.layout<contiguous, lane_stride = 2>>)
func.func private @layouts(
    !pto.vmi.vreg<64x!pto.bf16x2, #pto.vmi.layout<contiguous, lane_stride = 1>>,
    !pto.vmi.vreg<256xf32, #pto.vmi.layout<deinterleaved=4>>,
    !pto.vmi.vreg<128xf32, #pto.vmi.layout<block_deinterleaved = 2>>,
    !pto.vmi.vreg<8xui8, #pto.vmi.layout<num_groups = 8, lane_stride = 4, slots = 8>>,
    !pto.vmi.mask<64xb16, #pto.vmi.layout<contiguous, lane_stride = 2>>)

// Both generations are read, and the one without the offset's type is printed.
// CHECK-LABEL: func.func @unified_memory(
// CHECK-NEXT:    %a = pto.vmi.vload %p[%o] : !pto.ptr<f32, ub> -> !pto.vmi.vreg<128xf32>
// CHECK-NEXT:    %b = pto.vmi.vload %p[%w] : !pto.ptr<f32, ub> -> !pto.vmi.vreg<128xf32>
// CHECK-NEXT:    %c = pto.vmi.vload %p[%o], %o {group = 8} : !pto.ptr<f32, ub> -> !pto.vmi.vreg<128xf32>
// CHECK-NEXT:    %d = pto.vmi.vload %p[%o], %s : !pto.ptr<f32, ub> -> !pto.vmi.vreg<128xf32>
// CHECK-NEXT:    %e:2 = pto.vmi.vload %p[%o] {dist_mode = "dintlv"} : !pto.ptr<f32, ub> -> !pto.vmi.vreg<128xf32>, !pto.vmi.vreg<128xf32>
// CHECK-NEXT:    pto.vmi.vstore %a, %p[%o], %m : !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>, !pto.vmi.mask<128xpred>
// CHECK-NEXT:    pto.vmi.vstore %a, %p[%o], %s, %s, %m : !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>, !pto.vmi.mask<128xpred>
// CHECK-NEXT:    pto.vmi.vstore %a, %b, %p[%o] {dist_mode = "dintlv"} : !pto.vmi.vreg<128xf32>, !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>
func.func @unified_memory(%p: !p, %o: index, %w: i32, %s: i16, %m: !m) {
  %a = pto.vmi.vload %p[%o] : !p -> !v
  %b = pto.vmi.vload %p[%w] : !p, i32 -> !v
  %c = pto.vmi.vload %p[%o], %o {group = 8} : !p, index -> !v
  %d = pto.vmi.vload %p[%o], %s : !p, index, i16 -> !v
  %e:2 = pto.vmi.vload %p[%o] {dist_mode = "dintlv"} : !p -> !v, !v
  pto.vmi.vstore %a, %p[%o], %m : !v, !p, index, !m
  pto.vmi.vstore %a, %p[%o], %s, %s, %m : !v, !p, !m
  pto.vmi.vstore %a, %b, %p[%o] {dist_mode = "dintlv"} : !v, !v, !p
  return
}

// CHECK-LABEL: func.func @older_memory(
// CHECK-NEXT:    pto.vmi.load %p[%o] : !pto.ptr<f32, ub> ->
// CHECK-NEXT:    pto.vmi.deinterleave_load %p[%o] : !pto.ptr<f32, ub> ->
// CHECK-NEXT:    pto.vmi.group_load %p[%o], %o {num_groups = 2} : !pto.ptr<f32, ub> ->
// CHECK-NEXT:    pto.vmi.group_slot_load %p[%o], %o {num_groups = 128} : !pto.ptr<f32, ub> ->
// CHECK-NEXT:    pto.vmi.stride_load %p[%o], %s, %s, %m : !pto.ptr<f32, ub>, i16, i16, !pto.vmi.mask<128xpred> ->
// CHECK-NEXT:    pto.vmi.gather %p[%i], %m, %a : !pto.ptr<f32, ub>, !pto.vmi.vreg<128xi32>, !pto.vmi.mask<128xpred>, !pto.vmi.vreg<128xf32> ->
// CHECK-NEXT:    pto.vmi.store %a, %p[%o] : !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>
// CHECK-NEXT:    pto.vmi.interleave_store %a, %a, %p[%o] :
// CHECK-NEXT:    pto.vmi.group_store %a, %p[%o], %o {num_groups = 4} :
// CHECK-NEXT:    pto.vmi.stride_store %a, %p[%o], %s, %s, %m : !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>, i16, i16,
// CHECK-NEXT:    pto.vmi.vsstb %a, %p[%o], %s, %m : !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>, !pto.vmi.mask<128xpred>
// CHECK-NEXT:    pto.vmi.vsstb %a, %p[%o], %s, %m : !pto.vmi.vreg<128xf32>, !pto.ptr<f32, ub>, !pto.vmi.mask<128xpred>
// CHECK-NEXT:    pto.vmi.scatter %a, %p[%i], %m :
func.func @older_memory(%p: !p, %o: index, %s: i16, %m: !m, %i: !i) {
  %a = pto.vmi.load %p[%o] : !p -> !v
  %b:2 = pto.vmi.deinterleave_load %p[%o] : !p -> !v, !v
  %c = pto.vmi.group_load %p[%o], %o {num_groups = 2} : !p -> !v
  %d = pto.vmi.group_slot_load %p[%o], %o {num_groups = 128} : !p -> !v
  %e = pto.vmi.stride_load %p[%o], %s, %s, %m : !p, i16, i16, !m -> !v
  %f = pto.vmi.gather %p[%i], %m, %a : !p, !i, !m, !v -> !v
  pto.vmi.store %a, %p[%o] : !v, !p
  pto.vmi.interleave_store %a, %a, %p[%o] : !v, !v, !p
  pto.vmi.group_store %a, %p[%o], %o {num_groups = 4} : !v, !p
  pto.vmi.stride_store %a, %p[%o], %s, %s, %m : !v, !p, i16, i16, !m
  pto.vmi.vsstb %a, %p[%o], %s, %m : !v, !p, !m
  pto.vmi.vsstb %a, %p[%o], %s, %m : !v, !p, i16, !m
  pto.vmi.scatter %a, %p[%i], %m : !v, !p, !i, !m
  return
}

// CHECK-LABEL: func.func @inline_attributes(
// CHECK-NEXT:    pto.vmi.cmpf "olt", %x, %x :
// CHECK-NEXT:    pto.vmi.pge "PAT_VL16" {group = 2} : !pto.vmi.mask<128xpred>
// CHECK-NEXT:    pto.vmi.shuffle %x[3, 0] :
// CHECK-NEXT:    "pto.vmi.constant"() <{value = dense<1.5> : tensor<128xf32>}>
func.func @inline_attributes(%x: !v) {
  %a = pto.vmi.cmpf "olt", %x, %x : !v, !v -> !m
  %b = pto.vmi.pge "PAT_VL16" {group = 2} : !m
  %c = pto.vmi.shuffle %x[3, 0] : !v -> !pto.vmi.vreg<2xf32>
  %d = "pto.vmi.constant"() {value = dense<1.5> : tensor<128xf32>} : () -> !v
  return
}
