// RUN: tilec-opt --pass=vmi-to-vpto --pass=licm %s | filecheck %s

!pf32 = !pto.ptr<f32, ub>
!pf16 = !pto.ptr<f16, ub>
!pbf16 = !pto.ptr<bf16, ub>
!f32x128 = !pto.vmi.vreg<128xf32>
!bf16x256 = !pto.vmi.vreg<256xbf16>
!m128 = !pto.vmi.mask<128xpred>

// CHECK-LABEL: func.func @splits_arguments_and_results(
// CHECK-SAME:    %[[LOW:[^:]+]]: !pto.vreg<64xf32>, %[[HIGH:[^:]+]]: !pto.vreg<64xf32>) -> (!pto.vreg<64xf32>, !pto.vreg<64xf32>)
// CHECK:         %[[A:.+]] = pto.vabs %[[LOW]],
// CHECK-NEXT:    %[[B:.+]] = pto.vabs %[[HIGH]],
// CHECK-NEXT:    return %[[A]], %[[B]] :
func.func @splits_arguments_and_results(%x: !f32x128) -> !f32x128 {
  %y = pto.vmi.vabs %x : !f32x128 -> !f32x128
  return %y : !f32x128
}

// CHECK-LABEL: func.func private @declaration(!pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32>, !pto.mask<b32>)
func.func private @declaration(!f32x128, !m128)

// CHECK-LABEL: func.func @masks_the_tail(
// CHECK:         %[[COUNT:.+]] = arith.constant 36 : i32
// CHECK-NEXT:    %[[TAIL:[^:]+]]:2 = pto.plt_b32 %[[COUNT]]
// CHECK:         pto.vsts
// CHECK:         pto.vsts {{.*}}, %[[TAIL]]#0 :
func.func @masks_the_tail(%x: !pto.vmi.vreg<100xf32>, %p: !pf32 {tile.align = 32}) {
  %c0 = arith.constant 0 : index
  pto.vmi.vstore %x, %p[%c0] : !pto.vmi.vreg<100xf32>, !pf32
  return
}

// CHECK-LABEL: func.func @assumes_no_alignment(
// CHECK:         pto.vldas
// CHECK-NEXT:    pto.vldus
// CHECK:         pto.vstus
// CHECK:         pto.vstas
// CHECK-NOT:     pto.vsts
func.func @assumes_no_alignment(%p: !pf32 {tile.align = 32}, %o: index) {
  %x = pto.vmi.vload %p[%o] : !pf32 -> !pto.vmi.vreg<64xf32>
  pto.vmi.vstore %x, %p[%o] : !pto.vmi.vreg<64xf32>, !pf32
  return
}

// A whole register might reach past the end of UB, unless the address is known.
// CHECK-LABEL: func.func @reads_too_much_only_inside_ub(
// CHECK:         pto.vsldb %anywhere
// CHECK:         pto.vlds %start[%c0] {tile.used_bytes = 96}
func.func @reads_too_much_only_inside_ub(%anywhere: !pf32 {tile.align = 32}) -> !pto.vmi.vreg<24xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %start = pto.castptr %zero : i64 -> !pf32
  %x = pto.vmi.vload %anywhere[%c0] : !pf32 -> !pto.vmi.vreg<24xf32>
  %y = pto.vmi.vload %start[%c0] : !pf32 -> !pto.vmi.vreg<24xf32>
  %z = pto.vmi.vadd %x, %y : !pto.vmi.vreg<24xf32>, !pto.vmi.vreg<24xf32> -> !pto.vmi.vreg<24xf32>
  return %z : !pto.vmi.vreg<24xf32>
}

// CHECK-LABEL: func.func @widens_into_parts(
// CHECK:         %[[X:.+]] = pto.vlds
// CHECK:         %[[EVEN:.+]] = pto.vcvt %[[X]], {{.*}} {part = "EVEN"}
// CHECK-NEXT:    %[[ODD:.+]] = pto.vcvt %[[X]], {{.*}} {part = "ODD"}
// CHECK-NOT:     pto.vintlv
// CHECK:         pto.vstsx2 %[[EVEN]], %[[ODD]],
func.func @widens_into_parts(%p: !pf16 {tile.align = 32}, %q: !pf32 {tile.align = 32}) {
  %c0 = arith.constant 0 : index
  %x = pto.vmi.vload %p[%c0] : !pf16 -> !pto.vmi.vreg<128xf16>
  %y = pto.vmi.vcvt %x : !pto.vmi.vreg<128xf16> -> !f32x128
  pto.vmi.vstore %y, %q[%c0] : !f32x128, !pf32
  return
}

// CHECK-LABEL: func.func @narrows_in_the_store(
// CHECK:         %[[Y:.+]] = pto.vcvt {{.*}} {part = "P0", rnd = "R", sat = "SAT"}
// CHECK:         pto.vsts %[[Y]], {{.*}} {dist = "PK4_B32"}
func.func @narrows_in_the_store(%x: !pto.vmi.vreg<64xf32>, %q: !pto.ptr<f8E5M2, ub> {tile.align = 32}) {
  %c0 = arith.constant 0 : index
  %y = pto.vmi.vcvt %x {saturate = "SAT"} : !pto.vmi.vreg<64xf32> -> !pto.vmi.vreg<64xf8E5M2>
  pto.vmi.vstore %y, %q[%c0] : !pto.vmi.vreg<64xf8E5M2>, !pto.ptr<f8E5M2, ub>
  return
}

// CHECK-LABEL: func.func @deinterleaves_for_a_group_reduction(
// CHECK:         %[[PARTS:[^:]+]]:2 = pto.vldsx2
// CHECK:         %[[PAIRS:.+]] = pto.vmax %[[PARTS]]#0, %[[PARTS]]#1,
// CHECK-NEXT:    %[[LARGEST:.+]] = pto.vcgmax %[[PAIRS]],
// CHECK-NEXT:    return %[[LARGEST]] :
func.func @deinterleaves_for_a_group_reduction(%p: !pf32 {tile.align = 32}) -> !pto.vmi.vreg<8xf32> {
  %c0 = arith.constant 0 : index
  %all = pto.vmi.pset "PAT_ALL" : !m128
  %x = pto.vmi.vload %p[%c0] : !pf32 -> !f32x128
  %y = pto.vmi.vcmax %x, %all {group = 8} : !f32x128, !m128 -> !pto.vmi.vreg<8xf32>
  return %y : !pto.vmi.vreg<8xf32>
}

// Each result stays first in a register of its own, from where one instruction repeats it.
// CHECK-LABEL: func.func @reduces_and_broadcasts_whole_registers(
// CHECK-COUNT-2: pto.vcadd
// CHECK-NEXT:    pto.vdup
// CHECK-NEXT:    pto.vdup
// CHECK-NEXT:    return
func.func @reduces_and_broadcasts_whole_registers(%x: !f32x128, %m: !m128) -> !f32x128 {
  %sums = pto.vmi.vcadd %x, %m {group = 2, reassoc} : !f32x128, !m128 -> !pto.vmi.vreg<2xf32>
  %y = pto.vmi.vbrc %sums {group = 2} : !pto.vmi.vreg<2xf32> -> !f32x128
  return %y : !f32x128
}

// CHECK-LABEL: func.func @three_spellings_of_a_grouped_broadcast_load(
// CHECK:         pto.vlds %p[%c8] {dist = "E2B_B16"}
// CHECK-NEXT:    pto.vintlv
// CHECK-NEXT:    pto.vlds %p[%c8] {dist = "E2B_B16"}
// CHECK-NEXT:    pto.vintlv
// CHECK-NEXT:    pto.vlds %p[%c8] {dist = "E2B_B16"}
// CHECK-NEXT:    pto.vintlv
// CHECK-NEXT:    return
func.func @three_spellings_of_a_grouped_broadcast_load(%p: !pbf16 {tile.align = 32})
    -> (!bf16x256, !bf16x256, !bf16x256) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = pto.vmi.group_broadcast_load %p[%c8], %c1 {num_groups = 8} : !pbf16 -> !bf16x256
  %b = pto.vmi.vload %p[%c8], %c1 {dist_mode = "brc", group = 8} : !pbf16 -> !bf16x256
  %slots = pto.vmi.vload %p[%c8], %c1 {group = 8} : !pbf16 -> !pto.vmi.vreg<8xbf16>
  %c = pto.vmi.vbrc %slots {group = 8} : !pto.vmi.vreg<8xbf16> -> !bf16x256
  return %a, %b, %c : !bf16x256, !bf16x256, !bf16x256
}

// CHECK-LABEL: func.func @signless_lanes_are_unsigned(
// CHECK:         pto.vmax {{.*}} -> !pto.vreg<64xui32>
func.func @signless_lanes_are_unsigned(%x: !pto.vmi.vreg<64xi32>, %y: !pto.vmi.vreg<64xi32>)
    -> !pto.vmi.vreg<64xi32> {
  %z = pto.vmi.vmax %x, %y : !pto.vmi.vreg<64xi32>, !pto.vmi.vreg<64xi32> -> !pto.vmi.vreg<64xi32>
  return %z : !pto.vmi.vreg<64xi32>
}

// CHECK-LABEL: func.func @masks_and_indices_leave_the_loop(
// CHECK:         pto.vci
// CHECK:         pto.vcmps
// CHECK:         scf.for {{.*}} -> (!pto.vreg<64xf32>, !pto.vreg<64xf32>) {
// CHECK-NEXT:      pto.vmul
// CHECK-NEXT:      pto.vmul
// CHECK-NEXT:      scf.yield
func.func @masks_and_indices_leave_the_loop(%x: !f32x128, %n: index) -> !f32x128 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%power = %x) -> !f32x128 {
    %m = pto.vmi.create_group_mask %n {num_groups = 8, group_size = 16} : index -> !m128
    %next = pto.vmi.vmul %power, %x, %m : !f32x128, !f32x128, !m128 -> !f32x128
    scf.yield %next : !f32x128
  }
  return %y : !f32x128
}

// CHECK-LABEL: func.func @captures_become_registers(
// CHECK:         pto.strict_vecscope(%{{[^,]+}}, %{{[^,]+}}, %p)
// CHECK-COUNT-2:   pto.vsts
func.func @captures_become_registers(%x: !f32x128, %p: !pf32 {tile.align = 32}) {
  pto.strict_vecscope(%x, %p) {
  ^bb0(%y: !f32x128, %q: !pf32):
    %c0 = arith.constant 0 : index
    pto.vmi.vstore %y, %q[%c0] : !f32x128, !pf32
  } : (!f32x128, !pf32) -> ()
  return
}
