// RUN: tilec-opt --split-input-file --verify-diagnostics --split-cores --tile-to-pto --plan-memory %s

func.func @operands() {
  %a = tile.alloc : !tile.buf<16x32xf16, l1>
  %b = tile.alloc : !tile.buf<32x16xbf16, l1>
  %wide = tile.alloc : !tile.buf<16x16xi32, l1>
  %narrow = tile.alloc : !tile.buf<16x16xf16, l0c>
  %c = tile.alloc : !tile.buf<16x16xf32, l0c>
  %bias = tile.alloc : !tile.buf<32xf32, l1>
  // expected-error @+2 {{needs one K, but %a has 32 and %a has 16}}
  // expected-note @+1 {{they would agree if you add 'transpose_b'}}
  tile.matmul ins(%a, %a : !tile.buf<16x32xf16, l1>, !tile.buf<16x32xf16, l1>) outs(%c : !tile.buf<16x16xf32, l0c>)
  // expected-error @below {{cannot multiply i32: the cube takes f16, bf16, f32 or i8}}
  tile.matmul ins(%wide, %wide : !tile.buf<16x16xi32, l1>, !tile.buf<16x16xi32, l1>) outs(%c : !tile.buf<16x16xf32, l0c>)
  // expected-error @below {{needs one element type, but %a has f16 and %b has bf16}}
  tile.matmul ins(%a, %b : !tile.buf<16x32xf16, l1>, !tile.buf<32x16xbf16, l1>) outs(%c : !tile.buf<16x16xf32, l0c>)
  // expected-error @below {{sums f16 in f32, but %narrow has f16}}
  tile.matmul ins(%a, %a : !tile.buf<16x32xf16, l1>, !tile.buf<16x32xf16, l1>) outs(%narrow : !tile.buf<16x16xf16, l0c>) {transpose_b}
  // expected-error @below {{gives 32x32 elements}}
  tile.matmul ins(%a, %a : !tile.buf<16x32xf16, l1>, !tile.buf<16x32xf16, l1>) outs(%c : !tile.buf<16x16xf32, l0c>) {transpose_a}
  // expected-error @below {{needs its bias to be !tile.buf<16xf32, l1>}}
  tile.matmul ins(%a, %a, %bias : !tile.buf<16x32xf16, l1>, !tile.buf<16x32xf16, l1>, !tile.buf<32xf32, l1>) outs(%c : !tile.buf<16x16xf32, l0c>) {transpose_b}
  // expected-error @below {{needs its left factor in L1 or UB, but %c is in l0c}}
  tile.matmul ins(%c, %a : !tile.buf<16x16xf32, l0c>, !tile.buf<16x32xf16, l1>) outs(%c : !tile.buf<16x16xf32, l0c>)
  return
}

// -----

func.func @transfers(%x: memref<16x16xf32>) {
  %a = tile.alloc : !tile.buf<16x16xf32, l1>
  %u = tile.alloc : !tile.buf<16x16xf32, ub>
  // expected-error @below {{takes no 'pad' for a buffer in L1}}
  tile.load %x[0, 0], %a {pad = 1.0} : memref<16x16xf32>, !tile.buf<16x16xf32, l1>
  // expected-error @below {{takes 'fill_axis' only for a matrix in L1}}
  tile.load %x[0, 0], %u {fill_axis = 0} : memref<16x16xf32>, !tile.buf<16x16xf32, ub>
  // expected-error @below {{takes 'relu' only for a buffer in L0C}}
  tile.store %u, %x[0, 0] {relu} : !tile.buf<16x16xf32, ub>, memref<16x16xf32>
  return
}

// -----

func.func @sums_do_not_fit(%x: memref<256x256xf32>) {
  %a = tile.alloc : !tile.buf<256x16xf32, l1>
  // expected-error @below {{L0C}}
  %c = tile.alloc : !tile.buf<256x256xf32, l0c>
  tile.load %x[0, 0], %a : memref<256x256xf32>, !tile.buf<256x16xf32, l1>
  tile.matmul ins(%a, %a : !tile.buf<256x16xf32, l1>, !tile.buf<256x16xf32, l1>) outs(%c : !tile.buf<256x256xf32, l0c>) {transpose_b}
  tile.store %c, %x[0, 0] : !tile.buf<256x256xf32, l0c>, memref<256x256xf32>
  return
}

// -----

func.func @too_many_rows() {
  %a = tile.alloc : !tile.buf<1040x16xf32, l1>
  %b = tile.alloc : !tile.buf<16x16xf32, l1>
  %c = tile.alloc : !tile.buf<1040x16xf32, l0c>
  // expected-error @below {{has a tile that does not fit: L0A holds 1024 rows of f32, not 1040}}
  tile.matmul ins(%a, %b : !tile.buf<1040x16xf32, l1>, !tile.buf<16x16xf32, l1>) outs(%c : !tile.buf<1040x16xf32, l0c>)
  return
}
