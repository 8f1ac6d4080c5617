// RUN: tilec-opt --pass=vmi-to-vpto %s | filecheck %s
// RUN: tilec check --target=pto --entry=a_second_pass_waits_once %s
// RUN: tilec check --target=pto --entry=an_iteration_reads_what_the_last_one_wrote %s

!v = !pto.vmi.vreg<64xf32>
!p = !pto.ptr<f32, ub>

// CHECK-LABEL: func.func @a_loop_in_place_needs_none(
// CHECK-NOT:     pto.mem_bar
func.func @a_loop_in_place_needs_none(%p: !p {tile.align = 32}, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %n step %c64 {
    %x = pto.vmi.vload %p[%i] : !p -> !v
    %y = pto.vmi.vexp %x : !v -> !v
    pto.vmi.vstore %y, %p[%i] : !v, !p
  }
  return
}

// CHECK-LABEL: func.func @a_second_pass_waits_once(
// CHECK-NOT:     pto.mem_bar
// CHECK:         pto.vsts
// CHECK:         pto.mem_bar "VST_VLD"
// CHECK-NEXT:    scf.for
// CHECK-NOT:     pto.mem_bar
func.func @a_second_pass_waits_once(%p: !p {tile.align = 32}, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %n step %c64 {
    %x = pto.vmi.vload %p[%i] : !p -> !v
    %y = pto.vmi.vexp %x : !v -> !v
    pto.vmi.vstore %y, %p[%i] : !v, !p
  }
  scf.for %i = %c0 to %n step %c64 {
    %x = pto.vmi.vload %p[%i] : !p -> !v
    %y = pto.vmi.vln %x : !v -> !v
    pto.vmi.vstore %y, %p[%i] : !v, !p
  }
  return
}

// CHECK-LABEL: func.func @an_iteration_reads_what_the_last_one_wrote(
// CHECK:         scf.for
// CHECK:           pto.mem_bar "VST_VLD"
// CHECK-NEXT:      pto.vlds
// CHECK-NOT:     pto.mem_bar
func.func @an_iteration_reads_what_the_last_one_wrote(%p: !p {tile.align = 32}, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  scf.for %i = %c0 to %n step %c64 {
    %x = pto.vmi.vload %p[%i] : !p -> !v
    %next = arith.addi %i, %c64 : index
    pto.vmi.vstore %x, %p[%next] : !v, !p
  }
  return
}

// CHECK-LABEL: func.func @columns_and_carried_pointers_do_not_meet(
// CHECK-NOT:     pto.mem_bar
func.func @columns_and_carried_pointers_do_not_meet(%p: !p {tile.align = 32}, %x: !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  scf.for %column = %c0 to %c256 step %c64 {
    %end = scf.for %row = %c0 to %c4 step %c1 iter_args(%at = %p) -> !p {
      pto.vmi.vstore %x, %at[%column] : !v, !p
      %next = pto.addptr %at, %c256 : !p -> !p
      scf.yield %next : !p
    }
  }
  return
}

// CHECK-LABEL: func.func @the_end_of_a_scope_orders_nothing(
// CHECK:         pto.vsts
// CHECK:         pto.vecscope {
// CHECK-NEXT:      pto.mem_bar "VST_VST"
// CHECK:         pto.barrier
// CHECK-NOT:     pto.mem_bar
func.func @the_end_of_a_scope_orders_nothing(%p: !p {tile.align = 32}, %a: f32, %b: f32) {
  %c0 = arith.constant 0 : index
  pto.vecscope {
    %x = pto.vmi.vbrc %a : f32 -> !v
    pto.vmi.vstore %x, %p[%c0] : !v, !p
  }
  pto.vecscope {
    %x = pto.vmi.vbrc %b : f32 -> !v
    pto.vmi.vstore %x, %p[%c0] : !v, !p
  }
  pto.barrier <PIPE_ALL>
  pto.vecscope {
    %x = pto.vmi.vbrc %a : f32 -> !v
    pto.vmi.vstore %x, %p[%c0] : !v, !p
  }
  return
}

// CHECK-LABEL: func.func private @copy(
// CHECK-NOT:     pto.mem_bar
func.func private @copy(%from: !p, %to: !p) {
  %c0 = arith.constant 0 : index
  %x = pto.vmi.vload %from[%c0] : !p -> !v
  pto.vmi.vstore %x, %to[%c0] : !v, !p
  return
}

// CHECK-LABEL: func.func @calls_are_ordered(
// CHECK:         call @copy
// CHECK-NEXT:    pto.mem_bar "VV_ALL"
// CHECK-NEXT:    call @copy
func.func @calls_are_ordered(%p: !p {tile.align = 32}, %q: !p {tile.align = 32}) {
  call @copy(%p, %q) : (!p, !p) -> ()
  call @copy(%q, %p) : (!p, !p) -> ()
  return
}

// CHECK-LABEL: func.func @a_gather_reaches_as_far_as_its_indices(
// CHECK-NOT:     pto.mem_bar
// CHECK:         pto.vgather2
// CHECK-NOT:     pto.mem_bar
// CHECK:         pto.vsts
// CHECK:         pto.mem_bar "VST_VLD"
// CHECK:         pto.vgather2
func.func @a_gather_reaches_as_far_as_its_indices(%p: !p {tile.align = 32}, %x: !v) -> (!v, !v) {
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %all = pto.vmi.create_mask %c64 : index -> !pto.vmi.mask<64xpred>
  %below = pto.vmi.vci %zero : i32 -> !pto.vmi.vreg<64xi32>
  %into = pto.vmi.vci %one : i32 -> !pto.vmi.vreg<64xi32>
  pto.vmi.vstore %x, %p[%c64] : !v, !p
  %a = pto.vmi.vgather %p, %below, %all : !p, !pto.vmi.vreg<64xi32>, !pto.vmi.mask<64xpred> -> !v
  pto.vmi.vstore %a, %p[%c128] : !v, !p
  %b = pto.vmi.vgather %p, %into, %all : !p, !pto.vmi.vreg<64xi32>, !pto.vmi.mask<64xpred> -> !v
  return %a, %b : !v, !v
}
