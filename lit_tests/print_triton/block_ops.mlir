// The variants and the `block` ops that variants.mlir does not reach.
// RUN: tilec compile --target=triton %s | filecheck %s
// RUN: tilec check --target=triton %s

// CHECK-LABEL: def _scan_scanning(
// CHECK:         tl.cumsum({{.*}}, 1, reverse=True)
func.func @scan(%x: memref<3x40xf32>, %y: memref<3x40xf32>) {
  %v = mem.load %x : memref<3x40xf32> -> tensor<3x40xf32>
  %sums = array.cumsum %v {axis = 1, reverse} : tensor<3x40xf32> -> tensor<3x40xf32>
  mem.store %sums, %y : tensor<3x40xf32>, memref<3x40xf32>
  return
}

// CHECK-LABEL: def _both_ways_persistent(
// CHECK:         for {{.*}} in tl.range({{.*}}num_stages=DEPTH
// CHECK:         tl.store(rows_ptr
// CHECK:         else:
// CHECK:         tl.store(cols_ptr
func.func @both_ways(%x: memref<6x32xf32>, %rows: memref<6xf32>, %cols: memref<32xf32>) {
  %v = mem.load %x : memref<6x32xf32> -> tensor<6x32xf32>
  %along = array.sum %v {axis = 1} : tensor<6x32xf32> -> tensor<6xf32>
  %down = array.sum %v {axis = 0} : tensor<6x32xf32> -> tensor<32xf32>
  mem.store %along, %rows : tensor<6xf32>, memref<6xf32>
  mem.store %down, %cols : tensor<32xf32>, memref<32xf32>
  return
}

// CHECK-LABEL: def _matmul_product(
// CHECK:         = _load_tile(
// CHECK:         = _load_tile(
// CHECK:         = _dot(
func.func @matmul(%x: memref<16x16xf32>, %y: memref<16x16xf32>) {
  %v = mem.load %x : memref<16x16xf32> -> tensor<16x16xf32>
  %p = array.matmul %v, %v : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
  mem.store %p, %y : tensor<16x16xf32>, memref<16x16xf32>
  return
}

// CHECK-LABEL: def _add_to_memory_elementwise(
// CHECK:         tl.atomic_add({{.*}}, sem="relaxed")
func.func @add_to_memory(%x: memref<40xf32>, %y: memref<40xf32>) {
  %v = mem.load %x : memref<40xf32> -> tensor<40xf32>
  mem.atomic_add %v, %y : tensor<40xf32>, memref<40xf32>
  return
}

// Every warp must have read a row's old value before one of them overwrites it.
// CHECK-LABEL: def _update_in_place_resident(
// CHECK:         tl.debug_barrier()
// CHECK-NEXT:    tl.store(sums_ptr
func.func @update_in_place(%x: memref<6x32xf32>, %sums: memref<6xf32>) {
  %v = mem.load %x : memref<6x32xf32> -> tensor<6x32xf32>
  %old = mem.load %sums : memref<6xf32> -> tensor<6xf32>
  %more = array.sum %v {axis = 1} : tensor<6x32xf32> -> tensor<6xf32>
  %new = arith.addf %old, %more : tensor<6xf32>
  mem.store %new, %sums : tensor<6xf32>, memref<6xf32>
  return
}

// A row runs through two axes. A weight that lacks the last is loaded once for each run of columns.
// CHECK-LABEL: def _weight_for_each_run_resident(
// CHECK:         _repeat_columns(weight_runs, RUN)
func.func @weight_for_each_run(%x: memref<2x4x8xf32>, %w: memref<4xf32>, %y: memref<2xf32>) {
  %v = mem.load %x : memref<2x4x8xf32> -> tensor<2x4x8xf32>
  %weight = mem.load %w : memref<4xf32> -> tensor<4xf32>
  %weights = array.broadcast %weight, %v {axes = [0, 2]} : tensor<4xf32>, tensor<2x4x8xf32> -> tensor<2x4x8xf32>
  %scaled = arith.mulf %v, %weights : tensor<2x4x8xf32>
  %inner = array.sum %scaled {axis = 2} : tensor<2x4x8xf32> -> tensor<2x4xf32>
  %sum = array.sum %inner {axis = 1} : tensor<2x4xf32> -> tensor<2xf32>
  mem.store %sum, %y : tensor<2xf32>, memref<2xf32>
  return
}

// CHECK-LABEL: def _to_bf16_and_back_elementwise(
// CHECK:         wide = _round_as_bf16(v)
func.func @to_bf16_and_back(%x: memref<3x40xf32>, %y: memref<3x40xf32>) {
  %v = mem.load %x : memref<3x40xf32> -> tensor<3x40xf32>
  %narrow = arith.truncf %v : tensor<3x40xf32> to tensor<3x40xbf16>
  %wide = arith.extf %narrow : tensor<3x40xbf16> to tensor<3x40xf32>
  mem.store %wide, %y : tensor<3x40xf32>, memref<3x40xf32>
  return
}
