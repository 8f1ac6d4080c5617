// RUN: tilec-opt --pass=form-launches --split-input-file %s | filecheck %s
// RUN: tilec-opt --pass=form-launches %examples/softmax.mlir | filecheck %s --check-prefix=SOFTMAX
// RUN: tilec-opt --pass=form-launches %examples/add_rmsnorm.mlir | filecheck %s --check-prefix=FUSED

// SOFTMAX: array.max %v {array.sweep = 0,
// SOFTMAX: array.sum %exp {array.online = "rescale", array.sweep = 0,
// SOFTMAX: {array.launch = 0, array.variants = ["two_pieces", "resident", "split", "looped"]}

// FUSED-NOT: mem.alloc
// FUSED:     mem.store %after, %residual {array.launch = 0}
// FUSED:     mem.store %out, %y {array.launch = 0, array.variants

// CHECK-LABEL: func.func @two_domains(
// CHECK:         %[[BUFFER:[^ ]+]] = mem.alloc(
// CHECK:         mem.store %rows, %[[BUFFER]] {array.launch = 0,
// CHECK-NEXT:    %[[AGAIN:[^ ]+]] = mem.load %[[BUFFER]]
// CHECK-NEXT:    array.max %[[AGAIN]]
// CHECK-NEXT:    mem.store %all, %y {array.launch = 1,
func.func @two_domains(%x: memref<?x?xf32>, %y: memref<f32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %rows = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %all = array.max %rows {axis = 0} : tensor<?xf32> -> tensor<f32>
  mem.store %all, %y : tensor<f32>, memref<f32>
  return
}

// -----

// No identity covers the magnitude, so the second sum waits for the first.
// CHECK-LABEL: func.func @two_sweeps(
// CHECK:         array.sum %v {array.sweep = 0,
// CHECK:         array.sum %size {array.sweep = 1,
func.func @two_sweeps(%x: memref<?x?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %sums = array.broadcast %sum, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %gap = arith.subf %v, %sums : tensor<?x?xf32>
  %size = math.absf %gap : tensor<?x?xf32>
  %spread = array.sum %size {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %spread, %y : tensor<?xf32>, memref<?xf32>
  return
}

// -----

// The second launch needs %x as it was before the first overwrote it.
// CHECK-LABEL: func.func @overwritten_input(
// CHECK:         mem.store %v, %[[SAVED:[^ ]+]] {array.launch = 0, array.variants = ["elementwise"]}
// CHECK-NEXT:    %[[OLD:[^ ]+]] = mem.load %[[SAVED]]
// CHECK:         arith.addf %[[OLD]], %new
func.func @overwritten_input(%x: memref<?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %exp = math.exp %v : tensor<?xf32>
  mem.store %exp, %x : tensor<?xf32>, memref<?xf32>
  %new = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %both = arith.addf %v, %new : tensor<?xf32>
  mem.store %both, %y : tensor<?xf32>, memref<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @a_loop_over_short_rows_stays_in_the_kernel(
// CHECK-NOT:     mem.alloc
// CHECK:         iter_args
// CHECK:         array.variants = ["resident"]
func.func @a_loop_over_short_rows_stays_in_the_kernel(%x: memref<?x64xf32>, %k: index) {
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?x64xf32> -> tensor<?x64xf32>
  %r = scf.for %i = %c1 to %k step %c1 iter_args(%a = %v) -> (tensor<?x64xf32>) {
    %sum = array.sum %a {axis = 1} : tensor<?x64xf32> -> tensor<?xf32>
    %b = array.broadcast %sum, %a {axes = [1]} : tensor<?xf32>, tensor<?x64xf32> -> tensor<?x64xf32>
    scf.yield %b : tensor<?x64xf32>
  }
  mem.store %r, %x : tensor<?x64xf32>, memref<?x64xf32>
  return
}

// CHECK-LABEL: func.func @a_loop_over_any_rows_goes_to_the_host(
// CHECK:         mem.store %v, %[[CARRIED:[^ ]+]] {array.launch = 0,
// CHECK-NEXT:    scf.for %i = %c1 to %k step %c1 {
// CHECK-NEXT:      mem.load %[[CARRIED]]
// CHECK:           mem.store %b, %[[CARRIED]] {array.launch = 1,
func.func @a_loop_over_any_rows_goes_to_the_host(%x: memref<?x?xf32>, %k: index) {
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %r = scf.for %i = %c1 to %k step %c1 iter_args(%a = %v) -> (tensor<?x?xf32>) {
    %sum = array.sum %a {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    %b = array.broadcast %sum, %a {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
    scf.yield %b : tensor<?x?xf32>
  }
  mem.store %r, %x : tensor<?x?xf32>, memref<?x?xf32>
  return
}

// -----

// Splitting a row would let one program store %y before another has loaded it.
// CHECK-LABEL: func.func @a_branch_becomes_a_select(
// CHECK-NOT:     scf.if
// CHECK:         arith.select %flag, %sum, %old
// CHECK:         array.variants = ["two_pieces", "resident", "looped"]
func.func @a_branch_becomes_a_select(%x: memref<?x?xf32>, %y: memref<?xf32>, %flag: i1) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %old = mem.load %y : memref<?xf32> -> tensor<?xf32>
  %r = scf.if %flag -> (tensor<?xf32>) {
    %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    scf.yield %sum : tensor<?xf32>
  } else {
    scf.yield %old : tensor<?xf32>
  }
  %b = array.broadcast %r, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  mem.store %r, %y : tensor<?xf32>, memref<?xf32>
  mem.store %b, %x : tensor<?x?xf32>, memref<?x?xf32>
  return
}
