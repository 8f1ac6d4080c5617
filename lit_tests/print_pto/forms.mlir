// RUN: tilec compile --target=pto %s | filecheck %s
// RUN: tilec check %s

!t = !pto.tile_buf<vec, 8x8xf32>
!rows = !pto.tile_buf<vec, 1x8xi32>
!both = !pto.multi_tile_buf<vec, 8x8xf32, count=2>
!view = !pto.tensor_view<?x?xf32>
!window = !pto.partition_tensor_view<8x8xf32>
!pair = !pto.struct<f32, !pto.struct<i32>>

// The second step waits for the first.
// CHECK-LABEL: void two_steps(
// CHECK:       TSUBS(d, a, x);
// CHECK-NEXT:  pipe_barrier(PIPE_V);
// CHECK-NEXT:  TADD(d, d, a);
func.func @two_steps(%x: f32, %out: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  pto.texpands ins(%x : f32) outs(%a : !t)
  pto.tsubsc ins(%a, %x, %a : !t, f32, !t) outs(%d : !t)
  %y = pto.tgetval ins(%d, %c0 : !t, index) outs : f32
  pto.store_scalar %y, %out[%c0] : !pto.ptr<f32>, f32
  return
}

// On a2a3 the scalar unit reads the indices, so it waits for the pipe that was ordered.
// CHECK-LABEL: void gather_rows(
// CHECK:       wait_flag(PIPE_MTE2, PIPE_S, EVENT_ID0);
// CHECK-NEXT:  MGATHER<Coalesce::Row, GatherOOB::Wrap>(d, table, i);
// CHECK-NEXT:  set_flag(PIPE_S, PIPE_MTE2, EVENT_ID0);
func.func @gather_rows(%x: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %first = arith.constant 5 : i32
  %all = pto.make_tensor_view %x, shape = [%c8, %c8], strides = [%c8, %c1] : !view
  %table = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c8] : !view -> !window
  %i = pto.alloc_tile : !rows
  %d = pto.alloc_tile : !t
  pto.tci ins(%first : i32) outs(%i : !rows)
  pto.mgather ins(%table, %i : !window, !rows) outs(%d : !t)
      {coalesce = #pto<coalesce row>, gatherOob = #pto<gather_oob wrap>}
  pto.tstore ins(%d : !t) outs(%table : !window)
  return
}

// A slot that is known only at run time becomes arithmetic on the address.
// CHECK-LABEL: void slots(
// CHECK:       TASSIGN(t, {{.*}} * 256);
// CHECK:       TLOAD(t,
func.func @slots(%x: !pto.ptr<f32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %all = pto.make_tensor_view %x, shape = [%c32, %c8], strides = [%c8, %c1] : !view
  %both = pto.alloc_multi_tile : !both
  scf.for %row = %c0 to %c32 step %c8 {
    %slot = arith.remui %n, %c2 : index
    %t = pto.multi_tile_get %both[%slot] : !both -> !t
    %part = pto.partition_view %all, offsets = [%row, %c0], sizes = [%c8, %c8] : !view -> !window
    pto.tload ins(%part : !window) outs(%t : !t)
    pto.tabs ins(%t : !t) outs(%t : !t)
    pto.tstore ins(%t : !t) outs(%part : !window)
  }
  return
}

// A format stays text, and its length is that of the value that is passed.
// CHECK-LABEL: void struct_and_print(
// CHECK:       struct { float f0; struct { int32_t f0; } f1; } s;
// CHECK-NEXT:  s.f1.f0 = n;
// CHECK:       cce::printf("\042n\042 is %4lld%%\012", static_cast<long long>(m));
func.func @struct_and_print(%n: i32, %out: !pto.ptr<i32>) {
  %c0 = arith.constant 0 : index
  %s = pto.declare_struct -> !pair
  pto.struct_set %s[1, 0], %n : !pair, i32
  %m = pto.struct_get %s[1, 0] : !pair -> i32
  pto.print ins("\"n\" is %4d%%\n", %m : i32)
  pto.store_scalar %m, %out[%c0] : !pto.ptr<i32>, i32
  return
}
