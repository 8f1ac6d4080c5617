// RUN: tilec compile --emit=ir %s | sed '/<PIPE_MTE3>, <PIPE_MTE2>/d' > %t.pto
// RUN: not tilec check %t.pto 2>&1 | filecheck %s

!t = !tile.buf<64xf32, ub>

// Without the flag from the store to the next load, only a second trip races.
// CHECK-LABEL: error: 'pto.tload' op races
// CHECK:       note: the arguments were made up: {{.*}} %n = 192
func.func @race_between_trips(%x: memref<1024xf32>, %y: memref<1024xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %b = tile.alloc : !t
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %b : memref<1024xf32>, !t
    tile.exp ins(%b : !t) outs(%b : !t)
    tile.store %b, %y[%i] : !t, memref<1024xf32>
  }
  return
}

// No value of %mode could make this store right.
// CHECK-LABEL: error: 'pto.tstore' op writes undefined data
// CHECK:       note: the arguments were made up: {{.*}} %mode = 9
func.func @fault_in_a_branch(%y: memref<64xf32>, %mode: i32) {
  %c9 = arith.constant 9 : i32
  %b = tile.alloc : !t
  %is = arith.cmpi eq, %mode, %c9 : i32
  scf.if %is {
    tile.store %b, %y[0] : !t, memref<64xf32>
  }
  return
}
