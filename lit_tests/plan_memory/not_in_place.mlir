// RUN: tilec-opt --pass=plan-memory --verify-diagnostics %s

!b = !tile.buf<24x1024xf32, ub>
!m = memref<48x1024xf32>

func.func @the_source_is_read_later(%x: !m, %y: !m) {
  // expected-note @+1 {{%a is live}}
  %a = tile.alloc : !b
  // expected-note @+1 {{%b is live}}
  %b = tile.alloc : !b
  tile.load %x[0, 0], %a : !m, !b
  // expected-error @+1 {{is out of memory}}
  tile.exp ins(%a : !b) outs(%b : !b)
  tile.store %a, %y[0, 0] : !b, !m
  tile.store %b, %y[24, 0] : !b, !m
  return
}

func.func @the_next_trip_reads_the_source(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c24 = arith.constant 24 : index
  %c48 = arith.constant 48 : index
  // expected-note @+1 {{%a is live}}
  %a = tile.alloc : !b
  // expected-note @+1 {{%b is live}}
  %b = tile.alloc : !b
  tile.load %x[0, 0], %a : !m, !b
  scf.for %i = %c0 to %c48 step %c24 {
    // expected-error @+1 {{is out of memory}}
    tile.exp ins(%a : !b) outs(%b : !b)
    tile.store %b, %y[%i, 0] : !b, !m
  }
  return
}

func.func @the_op_also_reads_a_view_of_the_source(%x: !m, %y: !m) {
  // expected-note @+1 {{%a is live}}
  %a = tile.alloc : !b
  // expected-note @+1 {{%b is live}}
  %b = tile.alloc : !b
  tile.load %x[0, 0], %a : !m, !b
  %row = tile.slice %a[0, 0] : !b -> !tile.buf<1024xf32, ub>
  // expected-error @+1 {{is out of memory}}
  tile.broadcast_sub ins(%a, %row : !b, !tile.buf<1024xf32, ub>) outs(%b : !b) {axis = 0}
  tile.store %b, %y[0, 0] : !b, !m
  return
}

func.func @the_op_cannot_work_in_place(%x: !m, %y: !m) {
  // expected-note @+1 {{%a is live}}
  %a = tile.alloc : !b
  // expected-note @+1 {{%b is live}}
  %b = tile.alloc : !b
  tile.load %x[0, 0], %a : !m, !b
  // expected-error @+1 {{is out of memory}}
  tile.sin ins(%a : !b) outs(%b : !b)
  tile.store %b, %y[0, 0] : !b, !m
  return
}
