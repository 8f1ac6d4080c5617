// RUN: tilec-opt --rotate-slots %s | filecheck %s
// RUN: tilec check %s

!m = !pto.multi_tile_buf<vec, 8x8xf32, count=2>
!t = !pto.tile_buf<vec, 8x8xf32>
!w = !pto.partition_tensor_view<8x8xf32>

// CHECK-LABEL: func.func @two_slots
// CHECK: arith.constant 2 : index
// CHECK: %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 1 : index
// CHECK: scf.for
// CHECK-NEXT: pto.multi_tile_get %m[%[[ZERO]]]
// CHECK: scf.if
// CHECK-NEXT: pto.multi_tile_get %m[%[[ONE]]]
func.func @two_slots(%y: !pto.ptr<f32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  %rows = arith.muli %n, %c8 : index
  %all = pto.make_tensor_view %y, shape = [%rows, %c8], strides = [%c8, %c1] : !pto.tensor_view<?x?xf32>
  %m = pto.alloc_multi_tile : !m
  scf.for %i = %c0 to %n step %c1 {
    %slot = arith.remui %i, %c2 : index
    %t = pto.multi_tile_get %m[%slot] : !m -> !t
    %row = arith.muli %i, %c8 : index
    %out = pto.partition_view %all, offsets = [%row, %c0], sizes = [%c8, %c8] : !pto.tensor_view<?x?xf32> -> !w
    pto.texpands ins(%one : f32) outs(%t : !t)
    pto.tstore ins(%t : !t) outs(%out : !w)
  }
  return
}

// CHECK-LABEL: func.func @an_unknown_start
// CHECK: pto.multi_tile_get %m[%slot]
// CHECK-NOT: pto.multi_tile_get
func.func @an_unknown_start(%first: index, %n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = pto.alloc_multi_tile : !m
  scf.for %i = %first to %n step %c1 {
    %slot = arith.remui %i, %c2 : index
    %t = pto.multi_tile_get %m[%slot] : !m -> !t
  }
  return
}
