// RUN: %roundtrip %s | filecheck %s

!f = !pto.vreg<64xf32>
!h = !pto.vreg<128xbf16>
!m = !pto.mask<b32>
!p = !pto.ptr<f32, ub>

// CHECK-LABEL: func.func @frame(
func.func @frame(%g: !pto.ptr<f32, gm>, %n: i64, %x: f32, %id: index) {
  // CHECK: %u = pto.castptr %n : i64 -> !pto.ptr<f32, ub>
  %u = pto.castptr %n : i64 -> !p
  // CHECK: pto.castptr %u : !pto.ptr<f32, ub> -> !pto.ptr<!pto.f4E2M1x2, ub>
  %packed = pto.castptr %u : !p -> !pto.ptr<!pto.f4E2M1x2, ub>
  // CHECK: pto.addptr %u, %id : !pto.ptr<f32, ub> -> !pto.ptr<f32, ub>
  %moved = pto.addptr %u, %id : <f32, ub> -> <f32, ub>
  // CHECK: pto.addptr %packed, %id : !pto.ptr<!pto.f4E2M1x2, ub> ->
  %next = pto.addptr %packed, %id : <!pto.f4E2M1x2, ub> -> <!pto.f4E2M1x2, ub>
  // CHECK: pto.mte_gm_ub %g, %u, %n, %n nburst(%n, %n, %n) loop(%n, %n, %n) pad(%x, %n, %n) :
  // CHECK-SAME: i64, loop i64, i64, i64, pad f32, i64, i64
  pto.mte_gm_ub %g, %u, %n, %n nburst(%n, %n, %n) loop(%n, %n, %n) pad(%x, %n, %n)
      : !pto.ptr<f32, gm>, !p, i64, i64, i64, i64, i64, loop i64, i64, i64, pad f32, i64, i64
  // CHECK: pto.mte_ub_gm %u, %g, %n nburst(%n, %n, %n) l2_cache_ctl(%n) :
  pto.mte_ub_gm %u, %g, %n nburst(%n, %n, %n) l2_cache_ctl(%n)
      : !p, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64
  // CHECK: pto.get_buf "PIPE_V", 3, 0
  pto.get_buf "PIPE_V", 3, 0
  // CHECK: pto.rls_buf_dyn "PIPE_V", %id, 0
  pto.rls_buf_dyn "PIPE_V", %id, 0
  // CHECK: pto.strict_vecscope(%u) {
  // CHECK-NEXT: ^bb0(%inner: !pto.ptr<f32, ub>):
  // CHECK-NEXT: pto.mem_bar "VST_VLD"
  // CHECK-NEXT: } : (!pto.ptr<f32, ub>) -> ()
  pto.strict_vecscope(%u) {
  ^bb0(%inner: !p):
    pto.mem_bar "VST_VLD"
  } : (!p) -> ()
  return
}

// CHECK-LABEL: func.func @memory(
func.func @memory(%p: !p, %o: index, %s: i16, %n: i32, %i: !pto.vreg<64xui32>) {
  pto.vecscope {
    // CHECK: %m = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
    %m = pto.pset_b32 "PAT_ALL" : !m
    // CHECK: %v = pto.vlds %p[%o] {dist = "E2B_B32"} : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
    %v = pto.vlds %p[%o] {dist = "E2B_B32"} : !p -> !f
    // CHECK: %w, %q = pto.vlds %p[%o] : {{.*}} -> !pto.vreg<64xf32>, !pto.ptr<f32, ub>
    %w, %q = pto.vlds %p[%o] : !p -> !f, !p
    // CHECK: %a, %b = pto.vldsx2 %p[%o], "DINTLV_B32" : !pto.ptr<f32, ub>, index ->
    %a, %b = pto.vldsx2 %p[%o], "DINTLV_B32" : !p, index -> !f, !f
    // CHECK: pto.vsts %v, %p[%o], %m {dist = "PK4_B32"} :
    pto.vsts %v, %p[%o], %m {dist = "PK4_B32"} : !f, !p, !m
    // CHECK: %r = pto.vsts %v, %p[%o], %m : {{.*}} -> !pto.ptr<f32, ub>
    %r = pto.vsts %v, %p[%o], %m : !f, !p, !m -> !p
    // CHECK: pto.vstsx2 %a, %b, %p[%o], "INTLV_B32", %m :
    pto.vstsx2 %a, %b, %p[%o], "INTLV_B32", %m : !f, !f, !p, index, !m
    // CHECK: pto.vsldb %p, %s, %s, %m :
    %blocks = pto.vsldb %p, %s, %s, %m : !p, i16, i16, !m -> !f
    // CHECK: pto.vsstb %blocks, %p, %s, %s, %m :
    pto.vsstb %blocks, %p, %s, %s, %m : !f, !p, i16, i16, !m
    %in = pto.vldas %p : !p -> !pto.align
    // CHECK: pto.vldus %p, %in, %o : !pto.ptr<f32, ub>, !pto.align, index ->
    %u:3 = pto.vldus %p, %in, %o : !p, !pto.align, index -> !f, !pto.align, !p
    %out = pto.init_align : !pto.align
    // CHECK: pto.vstus %out, %n, %v, %p :
    %held = pto.vstus %out, %n, %v, %p : !pto.align, i32, !f, !p -> !pto.align
    // CHECK: pto.vstas %held, %p, %n :
    pto.vstas %held, %p, %n : !pto.align, !p, i32
    // CHECK: pto.vgather2 %p, %i, %m :
    %g = pto.vgather2 %p, %i, %m : !p, !pto.vreg<64xui32>, !m -> !f
  }
  return
}

// CHECK-LABEL: func.func @registers(
func.func @registers(%v: !f, %x: f32, %n: i32) {
  // CHECK: %m, %rest = pto.plt_b32 %n : i32 -> !pto.mask<b32>, i32
  %m, %rest = pto.plt_b32 %n : i32 -> !m, i32
  // CHECK: pto.vcmps %v, %x, %m, "lt" :
  %less = pto.vcmps %v, %x, %m, "lt" : !f, f32, !m -> !m
  // CHECK: pto.ppack %less, "LOWER" : !pto.mask<b32> -> !pto.mask<b16>
  %narrow = pto.ppack %less, "LOWER" : !m -> !pto.mask<b16>
  // CHECK: pto.vcvt %v, %m {part = "EVEN", rnd = "R", sat = "SAT"} :
  %h = pto.vcvt %v, %m {rnd = "R", sat = "SAT", part = "EVEN"} : !f, !m -> !h
  // CHECK: %low, %high = pto.vintlv %h, %h :
  %low, %high = pto.vintlv %h, %h : !h, !h -> !h, !h
  // CHECK: pto.vtrc %v, %m, "F" :
  %floor = pto.vtrc %v, %m, "F" : !f, !m -> !f
  return
}
