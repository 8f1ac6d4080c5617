// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @no_size() {
  %a = tile.alloc : !tile.buf<256xf32, ub>
  // expected-error @+1 {{needs a size for each '?' of !tile.buf<?xf32, ub>, but has 0; the sizes follow the offsets, as in '%a[0] [%n]'}}
  %v = tile.slice %a[0] : !tile.buf<256xf32, ub> -> !tile.buf<?xf32, ub>
  return
}

// -----

func.func @an_op_that_counts_elements(%n: index) {
  %a = tile.alloc : !tile.buf<256xf32, ub>
  %v = tile.slice %a[0] [%n] : !tile.buf<256xf32, ub> -> !tile.buf<?xf32, ub>
  // expected-error @+1 {{needs a static shape, not !tile.buf<?xf32, ub>}}
  tile.gather_mask ins(%v : !tile.buf<?xf32, ub>) outs(%a : !tile.buf<256xf32, ub>) {pattern = "P0101"}
  return
}

// -----

func.func @a_slice_that_cannot_be_long_enough(%n: index) {
  %a = tile.alloc : !tile.buf<64xf32, ub>
  %b = tile.alloc : !tile.buf<256xf32, ub>
  %v = tile.slice %a[0] [%n] : !tile.buf<64xf32, ub> -> !tile.buf<?xf32, ub>
  // expected-error @+1 {{needs one shape}}
  tile.exp ins(%v : !tile.buf<?xf32, ub>) outs(%b : !tile.buf<256xf32, ub>)
  return
}

// -----

func.func @an_element_past_the_end(%x: memref<8xf32>) {
  %c8 = arith.constant 8 : index
  // expected-error @+1 {{is out of bounds: memref<8xf32> has no element at 8}}
  %v = memref.load %x[%c8] : memref<8xf32>
  return
}
