// RUN: tilec-opt --pass=double-buffer --verify-diagnostics %s | filecheck %s

!b = !tile.buf<64xf32, ub>
!m = memref<320xf32>

// CHECK-LABEL: func.func @pinned(
// CHECK-NOT:   _next
// CHECK:       return
func.func @pinned(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  %a = tile.alloc {addr = 0} : !b
  // expected-warning @+1 {{is not double-buffered: each buffer that it loads or stores is pinned}}
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.store %a, %y[%i] : !b, !m
  }
  return
}

// CHECK-LABEL: func.func @narrow_counter(
// CHECK-NOT:   _next
// CHECK:       return
func.func @narrow_counter(%x: !m, %y: !m, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  %a = tile.alloc : !b
  // expected-warning @+1 {{two steps may overflow its i32 counter; count in 'index'}}
  scf.for %k = %c0 to %n step %c64 : i32 {
    %i = arith.index_cast %k : i32 to index
    tile.load %x[%i], %a : !m, !b
    tile.store %a, %y[%i] : !b, !m
  }
  return
}
