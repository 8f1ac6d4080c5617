// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=pto %s

// CHECK-LABEL: func.func @embedding(
// CHECK:         scf.for %row
// CHECK:           scf.if %is_inside
// CHECK:             tile.matrix %table
// CHECK:             tile.load
func.func @embedding(%table: memref<100x24xbf16>, %ids: memref<7xi64>, %y: memref<7x24xbf16>) {
  %t = mem.load %table : memref<100x24xbf16> -> tensor<100x24xbf16>
  %i = mem.load %ids : memref<7xi64> -> tensor<7xi64>
  %r = array.take %t, %i : tensor<100x24xbf16>, tensor<7xi64> -> tensor<7x24xbf16>
  mem.store %r, %y : tensor<7x24xbf16>, memref<7x24xbf16>
  return
}

// Indices that lie close together are picked from a copy of their range, and others one by one.
// CHECK-LABEL: func.func @along_rows(
// CHECK:         scf.if
// CHECK:           scf.for %first
// CHECK:             tile.gather_mask
// CHECK:         } else {
// CHECK:           memref.load %x{{.*}} : memref
func.func @along_rows(%x: memref<3x20000xf16>, %ids: memref<3x9xi32>, %y: memref<3x9xf16>) {
  %v = mem.load %x : memref<3x20000xf16> -> tensor<3x20000xf16>
  %i = mem.load %ids : memref<3x9xi32> -> tensor<3x9xi32>
  %steps = arith.constant dense<[1, 40, 200]> : tensor<3xi32>
  %step = array.broadcast %steps, %i {axes = [1]} : tensor<3xi32>, tensor<3x9xi32> -> tensor<3x9xi32>
  %far = arith.muli %i, %step : tensor<3x9xi32>
  %r = array.gather %v, %far {axis = 1} : tensor<3x20000xf16>, tensor<3x9xi32> -> tensor<3x9xf16>
  mem.store %r, %y : tensor<3x9xf16>, memref<3x9xf16>
  return
}

// CHECK-LABEL: func.func @scatter_rows(
// CHECK:         tile.store
// CHECK:         tile.meet {all_blocks}
// CHECK:         scf.if %is_inside
// CHECK:           tile.atomic_add {{.*}}1x24xf32
func.func @scatter_rows(%g: memref<7x24xf32>, %ids: memref<7xi32>, %y: memref<100x24xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<100x24xf32>
  %u = mem.load %g : memref<7x24xf32> -> tensor<7x24xf32>
  %i = mem.load %ids : memref<7xi32> -> tensor<7xi32>
  %r = array.scatter_add %zeros, %i, %u : tensor<100x24xf32>, tensor<7xi32>, tensor<7x24xf32>
  mem.store %r, %y : tensor<100x24xf32>, memref<100x24xf32>
  return
}

// There is no atomic add of 64 bits, so one block reads and writes.
// CHECK-LABEL: func.func @counts(
// CHECK:         arith.addi %{{.*}} : i64
// CHECK-NEXT:    memref.store
func.func @counts(%ids: memref<30xi64>, %y: memref<100xi64>) {
  %before = mem.load %y : memref<100xi64> -> tensor<100xi64>
  %ones = arith.constant dense<1> : tensor<30xi64>
  %i = mem.load %ids : memref<30xi64> -> tensor<30xi64>
  %r = array.scatter_add %before, %i, %ones : tensor<100xi64>, tensor<30xi64>, tensor<30xi64>
  mem.store %r, %y : tensor<100xi64>, memref<100xi64>
  return
}
