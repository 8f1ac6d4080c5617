// RUN: tilec-opt --pass=settle-scopes --pass=settle-scopes %s | tilec-opt | filecheck %s
// RUN: tilec check --target=pto %s

// CHECK-LABEL: func.func private @doubled(
// CHECK-SAME:  tile.in_scope
func.func private @doubled(%x: !pto.vreg<64xf32>, %m: !pto.mask<b32>) -> !pto.vreg<64xf32> {
  %y = pto.vadd %x, %x, %m : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
  return %y : !pto.vreg<64xf32>
}

// CHECK-LABEL: func.func @only_a_bounded_loop_in_a_scope_is_counted(
// CHECK:       {tile.trips = [8, 8]}
// CHECK-NOT:   tile.trips
func.func @only_a_bounded_loop_in_a_scope_is_counted(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  pto.vecscope {
    scf.for %i = %c0 to %c8 step %c1 {
    }
    scf.for %i = %c0 to %n step %c1 {
    }
  }
  scf.for %i = %c0 to %c8 step %c1 {
  }
  return
}
