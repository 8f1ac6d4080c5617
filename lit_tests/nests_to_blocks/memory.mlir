// RUN: tilec-opt --pass=results-to-buffers,expand-ops,compose-indices,nests-to-blocks %s | filecheck %s
// RUN: tilec check --target=triton %s

// CHECK-LABEL: func.func @held_rows_prefetch_after_their_load(
// CHECK:         block.kernel "resident"
// CHECK:           block.load %[[X:[^ ]+]][
// CHECK:           arith.cmpi sgt, %AHEAD
// CHECK:           scf.if
// CHECK:             block.prefetch %[[X]][
// CHECK:           block.reduce
func.func @held_rows_prefetch_after_their_load(%x: tensor<9x40xf32>) -> tensor<9xf32> {
  %r = array.sum %x {axis = 1} : tensor<9x40xf32> -> tensor<9xf32>
  return %r : tensor<9xf32>
}

// CHECK-LABEL: func.func @two_streams_do_not_prefetch(
// CHECK:         block.kernel "resident"
// CHECK-NOT:       block.prefetch
func.func @two_streams_do_not_prefetch(%x: tensor<9x40xf32>, %y: tensor<9x40xf32>) -> tensor<9xf32> {
  %p = arith.mulf %x, %y : tensor<9x40xf32>
  %r = array.sum %p {axis = 1} : tensor<9x40xf32> -> tensor<9xf32>
  return %r : tensor<9xf32>
}

// A tile may wrap around the short loop of rows, and the table that every batch reads stays cached.
// CHECK-LABEL: func.func @tiles_wrap_and_keep_tables(
// CHECK:         block.kernel "elementwise"
// CHECK:           arith.cmpi sgt, %WRAP
// CHECK:           scf.if
// CHECK:             arith.remsi %count
// CHECK:             arith.divsi %count
// CHECK:           } else {
// CHECK:           block.load %x{{[^{]*}} : !block.of<f32>
// CHECK:           block.load %table{{.*}} {evict = "last"} : !block.of<f32>
func.func @tiles_wrap_and_keep_tables(%x: tensor<5x7x8xf32>, %table: tensor<7x8xf32>) -> tensor<5x7x8xf32> {
  %all = array.broadcast %table, %x {axes = [0]} : tensor<7x8xf32>, tensor<5x7x8xf32> -> tensor<5x7x8xf32>
  %r = arith.mulf %x, %all : tensor<5x7x8xf32>
  return %r : tensor<5x7x8xf32>
}
