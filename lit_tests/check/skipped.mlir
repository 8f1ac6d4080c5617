// RUN: tilec check --target=pto %s | filecheck %s

// A branch with no `else` is mentioned if the runs that skip it trap.
// CHECK: skips_its_load as written ok never ran the way past the branch at line 9 (with %n = {{[0-9]+}}, line 12 traps)
func.func @skips_its_load(%x: memref<64xf32>, %y: memref<64xf32>, %n: index) {
  %c5 = arith.constant 5 : index
  %b = tile.alloc : !tile.buf<64xf32, ub>
  %is_short = arith.cmpi ult, %n, %c5 : index
  scf.if %is_short {
    tile.load %x[0], %b : memref<64xf32>, !tile.buf<64xf32, ub>
  }
  tile.store %b, %y[0] : !tile.buf<64xf32, ub>, memref<64xf32>
  return
}
