// RUN: tilec compile --target=pto %s | filecheck %s --check-prefixes=BOTH,CCE
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefixes=BOTH,REG
// RUN: tilec run %s --entry=many_rows --arg=rand:10000 --arg=5000

!gm = !pto.ptr<ui8>
!ub = !pto.ptr<ui8, ub>

// One call takes 4095 rows, so a count that may be larger is copied in runs.
// BOTH-LABEL: void many_rows(
// BOTH:        for (int64_t row = 0; row < n; row += 4064) {
// BOTH-NEXT:     uint16_t rows = n - row < 4064 ? n - row : 4064;
// CCE-NEXT:      copy_gm_to_ubuf_align_v2(u + row * 1, g + row * 2, 0, rows, 1,
// REG-NEXT:      CopyIn(u + row * 1, g + row * 2, rows, 1, 2, 1,
func.func @many_rows(%g: !gm, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %u = pto.castptr %c0 : i64 -> !ub
  pto.mte_gm_ub %g, %u, %c0, %c1 nburst(%n, %c2, %c1) : !gm, !ub, i64, i64, i64, i64, i64
  return
}

// UB holds only 2048 rows of 128 bytes.
// BOTH-LABEL: void rows_that_ub_bounds(
// BOTH-NOT:    for
// CCE:         copy_gm_to_ubuf_align_v2(u, g, 0, n, 128,
// REG:         CopyIn(u, g, n, 128,
func.func @rows_that_ub_bounds(%g: !gm, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c128 = arith.constant 128 : i64
  %u = pto.castptr %c0 : i64 -> !ub
  pto.mte_gm_ub %g, %u, %c0, %c128 nburst(%n, %c128, %c128) : !gm, !ub, i64, i64, i64, i64, i64
  return
}

// Only a scope can call a function that takes a register, so its own scope opens nothing.
// BOTH-LABEL: void scope_beside_a_register_argument(
// CCE-NEXT:    vector_bool all = pset_b8(PAT_ALL);
// CCE-NEXT:    vsts(x, p, o, NORM_B8, all);
// REG-NEXT:    Reg::MaskReg all =
// REG-NEXT:    Reg::StoreAlign
func.func @scope_beside_a_register_argument(%x: !pto.vreg<256xui8>, %p: !ub, %o: index) {
  pto.vecscope {
    %all = pto.pset_b8 "PAT_ALL" : !pto.mask<b8>
    pto.vsts %x, %p[%o], %all : !pto.vreg<256xui8>, !ub, !pto.mask<b8>
  }
  return
}
