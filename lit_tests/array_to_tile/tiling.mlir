// RUN: tilec-opt --pass=array-to-tile --split-input-file --verify-diagnostics %s | filecheck %s

// Rows are dealt out to the blocks and held whole. The broadcast is folded, the arithmetic is in
// place, and the second trip has other buffers for its load and its store.
// CHECK-LABEL: func.func @rows_that_fit(
// CHECK-SAME:    walk = "spread"
// CHECK-SAME:    walk = "held"
// CHECK:         %[[BLOCK:[a-z_0-9]+]] = tile.block_idx
// CHECK:         scf.for %{{[a-z_0-9]+}} = %[[BLOCK]] to
// CHECK:           tile.load %x[%{{[a-z_0-9]+}}, 0], %[[PING:[a-z_0-9]+]] :
// CHECK-NEXT:      tile.reduce_max ins(%[[PING]] :
// CHECK-NEXT:      tile.broadcast_sub ins(%[[PING]], {{.*}} outs(%[[WORK:[a-z_0-9]+]] : {{.*}} {axis = 1}
// CHECK-NEXT:      tile.exp ins(%[[WORK]] : {{.*}} outs(%[[WORK]] :
// CHECK-NEXT:      tile.sqrt ins(%[[WORK]] : {{.*}} outs(%[[OUT:[a-z_0-9]+]] :
// CHECK-NEXT:      tile.store %[[OUT]], %y[
// CHECK:           scf.if
// CHECK-NOT:         %[[PING]] :
// CHECK-NOT:         tile.store %[[OUT]],
// CHECK:         return
func.func @rows_that_fit(%x: memref<?x200xf32>, %y: memref<?x200xf32>) {
  %v = mem.load %x : memref<?x200xf32> -> tensor<?x200xf32>
  %top = array.max %v {axis = 1} : tensor<?x200xf32> -> tensor<?xf32>
  %tops = array.broadcast %top, %v {axes = [1]} : tensor<?xf32>, tensor<?x200xf32> -> tensor<?x200xf32>
  %d = arith.subf %v, %tops : tensor<?x200xf32>
  %e = math.exp %d : tensor<?x200xf32>
  %r = math.sqrt %e : tensor<?x200xf32>
  mem.store %r, %y : tensor<?x200xf32>, memref<?x200xf32>
  return
}

// -----

// A dynamic extent becomes an argument. The axis is looped over, its tail is masked with the
// identity, and f16 is summed in f32.
// CHECK-LABEL: func.func @a_row_of_any_length(
// CHECK-SAME:    %x_dim0: index {tile.extent_of = [0, 0]}
// CHECK:         tile.fill
// CHECK:         scf.for %k = %c0 to %x_dim0
// CHECK-NEXT:      tile.load %x[%k]
// CHECK-NEXT:      tile.cast {{.*}}xf32, ub>)
// CHECK:           tile.select
// CHECK:           tile.reduce_sum
// CHECK:         tile.atomic_add %{{[a-z_0-9]+}}, %total[]
func.func @a_row_of_any_length(%x: memref<?xf16>, %total: memref<f16>) {
  %v = mem.load %x : memref<?xf16> -> tensor<?xf16>
  %sum = array.sum %v {axis = 0} : tensor<?xf16> -> tensor<f16>
  mem.atomic_add %sum, %total : tensor<f16>, memref<f16>
  return
}

// -----

// What does not change from tile to tile is loaded and computed before the loop.
// CHECK-LABEL: func.func @invariant_weight(
// CHECK:         tile.load %weight[0]
// CHECK-NEXT:    tile.cast
// CHECK:         scf.for
// CHECK:           tile.broadcast_mul {{.*}} {axis = 0}
func.func @invariant_weight(%x: memref<?x64xf32>, %weight: memref<64xbf16>) {
  %v = mem.load %x : memref<?x64xf32> -> tensor<?x64xf32>
  %narrow = mem.load %weight : memref<64xbf16> -> tensor<64xbf16>
  %w = arith.extf %narrow : tensor<64xbf16> to tensor<64xf32>
  %ws = array.broadcast %w, %v {axes = [0]} : tensor<64xf32>, tensor<?x64xf32> -> tensor<?x64xf32>
  %r = arith.mulf %ws, %v : tensor<?x64xf32>
  mem.store %r, %x : tensor<?x64xf32>, memref<?x64xf32>
  return
}

// -----

// The loop needs all of a vector of unknown length, and no output can hold it.
// CHECK-LABEL: func.func @needs_scratch(
// CHECK-SAME:    %scratch: memref<?xf32> {tile.scratch = [-1]}
func.func @needs_scratch(%x: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %v) -> (tensor<?xf32>) {
    %sum = array.sum %a {axis = 0} : tensor<?xf32> -> tensor<f32>
    %sums = array.broadcast %sum, %a : tensor<f32>, tensor<?xf32> -> tensor<?xf32>
    %next = arith.divf %a, %sums : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  mem.store %r, %x : tensor<?xf32>, memref<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @other_levels_are_left_alone() {
// CHECK-NEXT:    %unused = tile.alloc
func.func @other_levels_are_left_alone() {
  %unused = tile.alloc : !tile.buf<8xf32, ub>
  return
}

// -----

func.func @double_precision(%x: memref<8xf64>) {
  // expected-error @below {{cannot be lowered to Ascend tiles: the vector unit does not compute on f64}}
  %v = mem.load %x : memref<8xf64> -> tensor<8xf64>
  mem.store %v, %x : tensor<8xf64>, memref<8xf64>
  return
}

// -----

func.func @a_buffer_chosen_at_run_time(%x: memref<8xf32>, %y: memref<8xf32>, %c: i1) {
  %either = arith.select %c, %x, %y : memref<8xf32>
  // expected-error @below {{%either is chosen at run time}}
  %v = mem.load %either : memref<8xf32> -> tensor<8xf32>
  mem.store %v, %y : tensor<8xf32>, memref<8xf32>
  return
}

// -----

// Tiles of many rows would leave most blocks idle, so there is a version with one row in each.
// CHECK-LABEL: func.func @few_long_rows(
// CHECK:         %has_few_rows = arith.cmpi sle
// CHECK:         scf.if %has_few_rows {
// CHECK:           tile.load {{.*}} !tile.buf<1x2048xf32, ub>
// CHECK:         } else {
// CHECK:           tile.load {{.*}} !tile.buf<16x1024xf32, ub>
func.func @few_long_rows(%x: memref<?x2048xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x2048xf32> -> tensor<?x2048xf32>
  %s = array.sum %v {axis = 1} : tensor<?x2048xf32> -> tensor<?xf32>
  mem.store %s, %y : tensor<?xf32>, memref<?xf32>
  return
}
