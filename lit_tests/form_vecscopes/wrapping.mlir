// RUN: tilec-opt --pass=form-vecscopes --pass=form-vecscopes --split-input-file --verify-diagnostics %s | filecheck %s

!f = !pto.vreg<64xf32>
!m = !pto.mask<b32>
!p = !pto.ptr<f32, ub>

// CHECK-LABEL: func.func @runs_between_sync_become_scopes(
// CHECK:         %[[AT:.*]] = arith.addi
// CHECK-NEXT:    pto.vecscope {
// CHECK-NEXT:      pto.pset_b32
// CHECK-NEXT:      pto.vlds
// CHECK-NEXT:      pto.vsts
// CHECK-NEXT:    }
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      pto.barrier
// CHECK-NEXT:      pto.vecscope {
// CHECK-NEXT:        pto.vbr
// CHECK-NEXT:        %[[AGAIN:.*]] = pto.pset_b32
// CHECK-NEXT:        pto.vsts %{{.*}}, %p[%[[AT]]], %[[AGAIN]]
func.func @runs_between_sync_become_scopes(%p: !p, %o: index, %x: f32) {
  %all = pto.pset_b32 "PAT_ALL" : !m
  %v = pto.vlds %p[%o] : !p -> !f
  %at = arith.addi %o, %o : index
  pto.vsts %v, %p[%at], %all : !f, !p, !m
  scf.for %i = %o to %at step %o {
    pto.barrier <PIPE_ALL>
    %w = pto.vbr %x : f32 -> !f
    pto.vsts %w, %p[%at], %all : !f, !p, !m
  }
  return
}

// CHECK-LABEL: func.func @constants_move_into_the_scope(
// CHECK-NEXT:    pto.vecscope {
// CHECK-NEXT:      pto.pset_b32
// CHECK-NEXT:      pto.vdup
// CHECK-NEXT:      pto.vsts
// CHECK-NEXT:    }
// CHECK-NEXT:    return
func.func @constants_move_into_the_scope(%p: !p, %o: index, %x: f32) {
  %all = pto.pset_b32 "PAT_ALL" : !m
  %v = pto.vdup %x, %all : f32, !m -> !f
  pto.vecscope {
    pto.vsts %v, %p[%o], %all : !f, !p, !m
  }
  return
}

// CHECK-LABEL: func.func @registers_in_and_out_need_none(
// CHECK-NEXT:    pto.vexp
func.func @registers_in_and_out_need_none(%x: !f, %m: !m) -> !f {
  %y = pto.vexp %x, %m : !f, !m -> !f
  return %y : !f
}

// -----

func.func @a_loaded_register_cannot_cross(%p: !pto.ptr<f32, ub>, %o: index) {
  // expected-note @+1 {{it is computed here}}
  %v = pto.vlds %p[%o] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
  pto.barrier <PIPE_ALL>
  // expected-error @+1 {{uses %v, which does not live beyond its vector scope}}
  %w = pto.vbitcast %v : !pto.vreg<64xf32> -> !pto.vreg<64xi32>
  return
}

// -----

// CHECK-LABEL: func.func @a_loop_whose_scalar_is_needed_later_stays_outside(
// CHECK-NOT:   pto.vecscope
// CHECK:       scf.for
// CHECK-NEXT:  pto.vecscope
func.func @a_loop_whose_scalar_is_needed_later_stays_outside(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c1 to %n step %c1 iter_args(%so_far = %c1) -> (index) {
    pto.sprclr "AR"
    %next = arith.addi %so_far, %i : index
    scf.yield %next : index
  }
  pto.barrier <PIPE_ALL>
  return %sum : index
}
