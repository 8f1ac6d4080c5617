// NOTE: The checks are written by scripts/update_checks.py --scrub=' : .*|\) -> .*'
// The ops that make masks and move lanes. tests/vmi runs each of them before and after the pass.
// RUN: tilec-opt --pass=vmi-to-vpto %s | filecheck %s

!f = !pto.vmi.vreg<64xf32>
!two = !pto.vmi.vreg<128xf32>
!i = !pto.vmi.vreg<64xi32>
!m = !pto.vmi.mask<64xpred>
!bins = !pto.vmi.vreg<256xui16>
!bytes = !pto.vmi.vreg<256xui8>
!register = !pto.vreg<64xf32>
!laid_out = !pto.vmi.vreg<128xf32, #pto.vmi.layout<contiguous>>
!in_parts = !pto.vmi.vreg<128xf32, #pto.vmi.layout<deinterleaved = 2>>

// CHECK-LABEL: func.func @compare_and_select(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xf32>, %[[Y:[^ ,:)]+]]: !pto.vreg<64xf32>{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = pto.pset_b32 "PAT_ALL"{{.*}}
// CHECK-NEXT:    %[[LESS:.+]] = pto.vcmp %[[X]], %[[Y]], %[[V0]], "lt"{{.*}}
// CHECK-NEXT:    %[[R:.+]] = pto.vsel %[[X]], %[[Y]], %[[LESS]]{{.*}}
// CHECK-NEXT:    return %[[R]]{{.*}}
// CHECK-NEXT:  }
func.func @compare_and_select(%x: !f, %y: !f) -> !f {
  %less = pto.vmi.cmpf "olt", %x, %y : !f, !f -> !m
  %r = pto.vmi.select %less, %x, %y : !m, !f, !f -> !f
  return %r : !f
}

// A scalar condition becomes a mask of all lanes or of none.
// CHECK-LABEL: func.func @select_by_a_scalar(
// CHECK-SAME:      %[[C:.+]]: i1, %[[X:[^ ,:)]+]]: !pto.vreg<64xf32>, %[[Y:[^ ,:)]+]]: !pto.vreg<64xf32>{{.*}}
// CHECK-NEXT:    %[[C256_I32:.+]] = arith.constant 256{{.*}}
// CHECK-NEXT:    %[[C0_I32:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = arith.select %[[C]], %[[C256_I32]], %[[C0_I32]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]]:2 = pto.plt_b32 %[[V0]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = pto.vsel %[[X]], %[[Y]], %[[V1]]#0{{.*}}
// CHECK-NEXT:    return %[[R]]{{.*}}
// CHECK-NEXT:  }
func.func @select_by_a_scalar(%c: i1, %x: !f, %y: !f) -> !f {
  %r = arith.select %c, %x, %y : !f
  return %r : !f
}

// CHECK-LABEL: func.func @count_down(
// CHECK-SAME:      %[[N:.+]]: i32{{.*}}
// CHECK-NEXT:    %[[C64_I32:.+]] = arith.constant 64{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = arith.minsi %[[N]], %[[C64_I32]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.subi %[[N]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.index_cast %[[N]]{{.*}}
// CHECK-NEXT:    %[[C0:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = arith.maxsi %[[V2]], %[[C0]]{{.*}}
// CHECK-NEXT:    %[[C64:.+]] = arith.constant 64{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.minsi %[[V3]], %[[C64]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.index_cast %[[V4]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]]:2 = pto.plt_b32 %[[V5]]{{.*}}
// CHECK-NEXT:    return %[[V6]]#0, %[[V1]]{{.*}}
// CHECK-NEXT:  }
func.func @count_down(%n: i32) -> (!m, i32) {
  %first, %rest = pto.vmi.plt %n : i32 -> !m, i32
  return %first, %rest : !m, i32
}

// CHECK-LABEL: func.func @constant_mask(
// CHECK-SAME:      {{.*}}
// CHECK-NEXT:    %[[V0:.+]] = pto.pset_b32 "PAT_ALLF"{{.*}}
// CHECK-NEXT:    return %[[V0]]{{.*}}
// CHECK-NEXT:  }
func.func @constant_mask() -> !m {
  %none = "pto.vmi.constant_mask"() {value = dense<false> : tensor<64xi1>} : () -> !m
  return %none : !m
}

// CHECK-LABEL: func.func @constant(
// CHECK-SAME:      {{.*}}
// CHECK-NEXT:    %[[C1069547520_I32:.+]] = arith.constant 1069547520{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = pto.vbr %[[C1069547520_I32]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = pto.vbitcast %[[V0]]{{.*}}
// CHECK-NEXT:    return %[[V1]]{{.*}}
// CHECK-NEXT:  }
func.func @constant() -> !f {
  %r = "pto.vmi.constant"() {value = dense<1.5> : tensor<64xf32>} : () -> !f
  return %r : !f
}

// CHECK-LABEL: func.func @active_lanes_before_each(
// CHECK-SAME:      %[[M:.+]]: !pto.mask<b32>{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = pto.pset_b32 "PAT_VL4"{{.*}}
// CHECK-NEXT:    %[[M_0:.+]] = pto.pand %[[M]], %[[M]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[C0_I32:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = pto.vbr %[[C0_I32]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = pto.vusqz %[[V1]], %[[M_0]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = pto.vbitcast %[[V2]]{{.*}}
// CHECK-NEXT:    return %[[R]]{{.*}}
// CHECK-NEXT:  }
func.func @active_lanes_before_each(%m: !pto.vmi.mask<4xpred>) -> !pto.vmi.vreg<4xi32> {
  %r = pto.vmi.active_prefix_index %m : !pto.vmi.mask<4xpred> -> !pto.vmi.vreg<4xi32>
  return %r : !pto.vmi.vreg<4xi32>
}

// CHECK-LABEL: func.func @product_in_two_words(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xi32>, %[[Y:[^ ,:)]+]]: !pto.vreg<64xi32>, %[[M:[^ ,:)]+]]: !pto.mask<b32>{{.*}}
// CHECK-NEXT:    %[[LOW:.+]], %[[HIGH:[^ ,:)]+]] = pto.vmull %[[X]], %[[Y]], %[[M]]{{.*}}
// CHECK-NEXT:    return %[[LOW]], %[[HIGH]]{{.*}}
// CHECK-NEXT:  }
func.func @product_in_two_words(%x: !i, %y: !i, %m: !m) -> (!i, !i) {
  %low, %high = pto.vmi.vmull %x, %y, %m : !i, !i, !m -> !i, !i
  return %low, %high : !i, !i
}

// Each register of the source is picked from, and the index says which pick is kept.
// CHECK-LABEL: func.func @pick_from_two_registers(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xf32>, %[[X_0:[^ ,:)]+]]: !pto.vreg<64xf32>, %[[AT:[^ ,:)]+]]: !pto.vreg<64xi32>{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = pto.vbitcast %[[AT]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = pto.vselr %[[X]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[C64_I32:.+]] = arith.constant 64{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = pto.pset_b32 "PAT_ALL"{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = pto.vcmps %[[V0]], %[[C64_I32]], %[[V2]], "ge"{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = pto.vselr %[[X_0]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = pto.vsel %[[V4]], %[[V1]], %[[V3]]{{.*}}
// CHECK-NEXT:    return %[[R]]{{.*}}
// CHECK-NEXT:  }
func.func @pick_from_two_registers(%x: !two, %at: !i) -> !f {
  %r = pto.vmi.vselr %x, %at : !two, !i -> !f
  return %r : !f
}

// CHECK-LABEL: func.func @bitcast(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xf32>{{.*}}
// CHECK-NEXT:    %[[R:.+]] = pto.vbitcast %[[X]]{{.*}}
// CHECK-NEXT:    return %[[R]]{{.*}}
// CHECK-NEXT:  }
func.func @bitcast(%x: !f) -> !pto.vmi.vreg<128xi16> {
  %r = pto.vmi.bitcast %x : !f -> !pto.vmi.vreg<128xi16>
  return %r : !pto.vmi.vreg<128xi16>
}

// CHECK-LABEL: func.func @change_of_layout(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xf32>, %[[X_0:[^ ,:)]+]]: !pto.vreg<64xf32>{{.*}}
// CHECK-NEXT:    %[[V0:.+]]:2 = pto.vdintlv %[[X]], %[[X_0]]{{.*}}
// CHECK-NEXT:    return %[[V0]]#0, %[[V0]]#1{{.*}}
// CHECK-NEXT:  }
func.func @change_of_layout(%x: !laid_out) -> !in_parts {
  %r = pto.vmi.ensure_layout %x : !laid_out -> !in_parts
  return %r : !in_parts
}

// CHECK-LABEL: func.func @unpack_and_pack_cost_nothing(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xf32>, %[[X_0:[^ ,:)]+]]: !pto.vreg<64xf32>{{.*}}
// CHECK-NEXT:    return %[[X_0]], %[[X]]{{.*}}
// CHECK-NEXT:  }
func.func @unpack_and_pack_cost_nothing(%x: !laid_out) -> !laid_out {
  %a, %b = "pto.vmi.unpack"(%x) : (!laid_out) -> (!register, !register)
  %r = "pto.vmi.pack"(%b, %a) : (!register, !register) -> !laid_out
  return %r : !laid_out
}

// One instruction counts into each half of the bins.
// CHECK-LABEL: func.func @histogram(
// CHECK-SAME:      %[[BINS:.+]]: !pto.vreg<128xui16>, %[[BINS_0:[^ ,:)]+]]: !pto.vreg<128xui16>, %[[X:[^ ,:)]+]]: !pto.vreg<256xui8>, %[[M:[^ ,:)]+]]: !pto.mask<b32>, %[[M_0:[^ ,:)]+]]: !pto.mask<b32>, %[[M_1:[^ ,:)]+]]: !pto.mask<b32>, %[[M_2:[^ ,:)]+]]: !pto.mask<b32>{{.*}}
// CHECK-NEXT:    %[[C1_I32:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = pto.vbr %[[C1_I32]]{{.*}}
// CHECK-NEXT:    %[[C0_I32:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = pto.vbr %[[C0_I32]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = pto.vsel %[[V0]], %[[V1]], %[[M]]{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = pto.vsel %[[V0]], %[[V1]], %[[M_0]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = pto.vsel %[[V0]], %[[V1]], %[[M_1]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = pto.vsel %[[V0]], %[[V1]], %[[M_2]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = pto.vbitcast %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = pto.vbitcast %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = pto.vbitcast %[[V4]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = pto.vbitcast %[[V5]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]]:2 = pto.vdintlv %[[V6]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]]:2 = pto.vdintlv %[[V8]], %[[V9]]{{.*}}
// CHECK-NEXT:    %[[V12:.+]]:2 = pto.vdintlv %[[V10]]#0, %[[V11]]#0{{.*}}
// CHECK-NEXT:    %[[C0_I8:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = pto.pset_b8 "PAT_ALL"{{.*}}
// CHECK-NEXT:    %[[M_3:.+]] = pto.vcmps %[[V12]]#0, %[[C0_I8]], %[[V13]], "ne"{{.*}}
// CHECK-NEXT:    %[[R:.+]] = pto.dhistv2 %[[BINS]], %[[X]], %[[M_3]], %[[C0_I32]]{{.*}}
// CHECK-NEXT:    %[[R_0:.+]] = pto.dhistv2 %[[BINS_0]], %[[X]], %[[M_3]], %[[C1_I32]]{{.*}}
// CHECK-NEXT:    return %[[R]], %[[R_0]]{{.*}}
// CHECK-NEXT:  }
func.func @histogram(%bins: !bins, %x: !bytes, %m: !pto.vmi.mask<256xpred>) -> !bins {
  %r = pto.vmi.vdhist %bins, %x, %m : !bins, !bytes, !pto.vmi.mask<256xpred> -> !bins
  return %r : !bins
}
