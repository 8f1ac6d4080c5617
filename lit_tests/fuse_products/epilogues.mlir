// RUN: tilec-opt --fuse-products %s | filecheck %s
// RUN: tilec check --target=triton --target=ascendc %s
// RUN: tilec-opt --array-to-tile %s | filecheck %s --check-prefix=TILE

// The cube rounds by itself. Any other epilogue takes the sums in pieces, and phases meet.
// TILE-LABEL: func.func @narrow_result_rounds_in_the_epilogue(
// TILE:         tile.matmul {{.*}} accumulate(
// TILE:         tile.store %sums, %y
// TILE-LABEL: func.func @bytes_are_scaled_by_row(
// TILE:         tile.copy ins(%{{.*}}xi32, l0c>)
// TILE-NOT:     tile.meet
// TILE-LABEL: func.func @overwritten_factor_is_copied(
// TILE:         tile.meet {all_blocks}

// CHECK-LABEL: func.func @narrow_result_rounds_in_the_epilogue(
// CHECK:         array.fused_matmul %x, %w, %[[SUMS:[^ ]+]] {transpose_b} : {{.*}}, memref<2x20x33xf32> {
// CHECK-NEXT:      mem.load %[[SUMS]]
// CHECK-NEXT:      arith.truncf
// CHECK-NEXT:      mem.store
// CHECK-NEXT:    }
func.func @narrow_result_rounds_in_the_epilogue(%x: memref<2x20x40xbf16>, %w: memref<33x40xbf16>, %y: memref<2x20x33xbf16>) {
  %a = mem.load %x : memref<2x20x40xbf16> -> tensor<2x20x40xbf16>
  %b = mem.load %w : memref<33x40xbf16> -> tensor<33x40xbf16>
  %p = array.matmul %a, %b {transpose_b} : tensor<2x20x40xbf16>, tensor<33x40xbf16> -> tensor<2x20x33xbf16>
  mem.store %p, %y : tensor<2x20x33xbf16>, memref<2x20x33xbf16>
  return
}

// CHECK-LABEL: func.func @bytes_are_scaled_by_row(
// CHECK:         array.fused_matmul %x, %w, %{{[^ ]+}} {transpose_a}
// CHECK:           arith.sitofp
// CHECK-NEXT:      arith.mulf
func.func @bytes_are_scaled_by_row(%x: memref<50x37xi8>, %w: memref<50x70xi8>, %s: memref<37xf32>, %y: memref<37x70xf32>) {
  %a = mem.load %x : memref<50x37xi8> -> tensor<50x37xi8>
  %b = mem.load %w : memref<50x70xi8> -> tensor<50x70xi8>
  %p = array.matmul %a, %b {transpose_a} : tensor<50x37xi8>, tensor<50x70xi8> -> tensor<37x70xi32>
  %f = arith.sitofp %p : tensor<37x70xi32> to tensor<37x70xf32>
  %scale = mem.load %s : memref<37xf32> -> tensor<37xf32>
  %scales = array.broadcast %scale, %p {axes = [1]} : tensor<37xf32>, tensor<37x70xi32> -> tensor<37x70xf32>
  %r = arith.mulf %f, %scales : tensor<37x70xf32>
  mem.store %r, %y : tensor<37x70xf32>, memref<37x70xf32>
  return
}

// Another tile may still need the old %x.
// CHECK-LABEL: func.func @overwritten_factor_is_copied(
// CHECK:         mem.store %a, %[[COPY:[^ ]+]] :
// CHECK:         array.fused_matmul %[[COPY]], %w
func.func @overwritten_factor_is_copied(%x: memref<1x24xf32>, %w: memref<24x24xf32>) {
  %a = mem.load %x : memref<1x24xf32> -> tensor<1x24xf32>
  %b = mem.load %w : memref<24x24xf32> -> tensor<24x24xf32>
  %p = array.matmul %a, %b : tensor<1x24xf32>, tensor<24x24xf32> -> tensor<1x24xf32>
  %r = arith.addf %p, %a : tensor<1x24xf32>
  mem.store %r, %x : tensor<1x24xf32>, memref<1x24xf32>
  return
}

// CHECK-LABEL: func.func @second_product_takes_the_shared_epilogue(
// CHECK:         array.fused_matmul %x, %w1
// CHECK-NEXT:      mem.load
// CHECK-NEXT:      mem.store
// CHECK:         array.fused_matmul %x, %w2
// CHECK:           arith.mulf
func.func @second_product_takes_the_shared_epilogue(%x: memref<19x32xf16>, %w1: memref<32x21xf16>, %w2: memref<32x21xf16>, %y: memref<19x21xf32>) {
  %a = mem.load %x : memref<19x32xf16> -> tensor<19x32xf16>
  %b1 = mem.load %w1 : memref<32x21xf16> -> tensor<32x21xf16>
  %b2 = mem.load %w2 : memref<32x21xf16> -> tensor<32x21xf16>
  %gate = array.matmul %a, %b1 : tensor<19x32xf16>, tensor<32x21xf16> -> tensor<19x21xf32>
  %up = array.matmul %a, %b2 : tensor<19x32xf16>, tensor<32x21xf16> -> tensor<19x21xf32>
  %t = math.tanh %gate : tensor<19x21xf32>
  %r = arith.mulf %t, %up : tensor<19x21xf32>
  mem.store %r, %y : tensor<19x21xf32>, memref<19x21xf32>
  return
}

// CHECK-LABEL: func.func @reductions_stay_outside(
// CHECK:         array.fused_matmul %q, %k
// CHECK:           math.absf
// CHECK-NEXT:      mem.store
// CHECK-NEXT:    }
// CHECK:         %[[TOTAL:[^ ]+]] = array.sum
// CHECK-NEXT:    mem.store %[[TOTAL]]
// CHECK:         array.fused_matmul %{{[^ ]+}}, %v
// CHECK:           arith.divf
func.func @reductions_stay_outside(%q: memref<2x19x16xf32>, %k: memref<2x19x16xf32>, %v: memref<2x19x8xf32>, %o: memref<2x19x8xf32>) {
  %qs = mem.load %q : memref<2x19x16xf32> -> tensor<2x19x16xf32>
  %ks = mem.load %k : memref<2x19x16xf32> -> tensor<2x19x16xf32>
  %vs = mem.load %v : memref<2x19x8xf32> -> tensor<2x19x8xf32>
  %s = array.matmul %qs, %ks {transpose_b} : tensor<2x19x16xf32>, tensor<2x19x16xf32> -> tensor<2x19x19xf32>
  %e = math.absf %s : tensor<2x19x19xf32>
  %total = array.sum %e {axis = 2} : tensor<2x19x19xf32> -> tensor<2x19xf32>
  %p = array.matmul %e, %vs : tensor<2x19x19xf32>, tensor<2x19x8xf32> -> tensor<2x19x8xf32>
  %totals = array.broadcast %total, %p {axes = [2]} : tensor<2x19xf32>, tensor<2x19x8xf32> -> tensor<2x19x8xf32>
  %r = arith.divf %p, %totals : tensor<2x19x8xf32>
  mem.store %r, %o : tensor<2x19x8xf32>, memref<2x19x8xf32>
  return
}

// One vector runs along both axes of the result, so the epilogue has no tiles of its own.
// CHECK-LABEL: func.func @distances(
// CHECK:         array.fused_matmul %x, %x
func.func @distances(%x: memref<21x9xf32>, %y: memref<21x21xf32>) {
  %a = mem.load %x : memref<21x9xf32> -> tensor<21x9xf32>
  %squares = arith.mulf %a, %a : tensor<21x9xf32>
  %norm = array.sum %squares {axis = 1} : tensor<21x9xf32> -> tensor<21xf32>
  %p = array.matmul %a, %a {transpose_b} : tensor<21x9xf32>, tensor<21x9xf32> -> tensor<21x21xf32>
  %down = array.broadcast %norm, %p {axes = [1]} : tensor<21xf32>, tensor<21x21xf32> -> tensor<21x21xf32>
  %across = array.broadcast %norm, %p {axes = [0]} : tensor<21xf32>, tensor<21x21xf32> -> tensor<21x21xf32>
  %both = arith.addf %down, %across : tensor<21x21xf32>
  %r = arith.subf %both, %p : tensor<21x21xf32>
  mem.store %r, %y : tensor<21x21xf32>, memref<21x21xf32>
  return
}

// The cube copies only runs, so the vector cores move what has another last stride.
// CHECK-LABEL: func.func @columns_lie_apart(
// CHECK:         mem.store %{{.*}}, %[[COPY:[a-z_0-9]+]] :
// CHECK:         array.fused_matmul %[[COPY]], %w
func.func @columns_lie_apart(%x: memref<5x7xf16, strided<[1, 5]>>, %w: memref<7x9xf16>,
                             %y: memref<5x9xf32, strided<[20, 2]>>) {
  %a = mem.load %x : memref<5x7xf16, strided<[1, 5]>> -> tensor<5x7xf16>
  %b = mem.load %w : memref<7x9xf16> -> tensor<7x9xf16>
  %p = array.matmul %a, %b : tensor<5x7xf16>, tensor<7x9xf16> -> tensor<5x9xf32>
  mem.store %p, %y : tensor<5x9xf32>, memref<5x9xf32, strided<[20, 2]>>
  return
}
