// RUN: tilec-opt --pass=order-copies --pass=order-copies %s | filecheck %s
// RUN: tilec check --target=pto %s

!g = !pto.ptr<f32, gm>
!p = !pto.ptr<f32, ub>

// CHECK-LABEL: func.func @no_sync_at_all(
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    pto.mte_gm_ub
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    pto.mte_ub_gm
// CHECK-NEXT:    pto.barrier <PIPE_ALL>
// CHECK-NEXT:    return
func.func @no_sync_at_all(%g: !g, %p: !p, %n: i64) {
  pto.mte_gm_ub %g, %p, %n, %n nburst(%n, %n, %n) : !g, !p, i64, i64, i64, i64, i64
  pto.mte_ub_gm %p, %g, %n nburst(%n, %n, %n) : !p, !g, i64, i64, i64, i64
  return
}

// CHECK-LABEL: func.func @sync_of_its_own(
// CHECK-NOT:     pto.barrier
func.func @sync_of_its_own(%g: !g, %p: !p, %n: i64) {
  pto.get_buf "PIPE_MTE2", 0, 0
  pto.mte_gm_ub %g, %p, %n, %n nburst(%n, %n, %n) : !g, !p, i64, i64, i64, i64, i64
  pto.rls_buf "PIPE_MTE2", 0, 0
  return
}
