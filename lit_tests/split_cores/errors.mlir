// RUN: tilec-opt --split-cores --verify-diagnostics %s

!x = memref<128x32xf16>
!y = memref<128x32xf32>
!factor = !tile.buf<32x32xf16, l1>
!sums = !tile.buf<32x32xf32, l0c>
!tile = !tile.buf<32x32xf32, ub>
!half = !tile.buf<32x32xf16, ub>
!line = !tile.buf<32xf32, ub>

func.func @part_of_an_accumulators_rows(%x: !x, %y: !y) {
  %a = tile.alloc : !factor
  %c = tile.alloc : !sums
  %s = tile.alloc : !tile.buf<16x32xf32, ub>
  tile.matmul ins(%a, %a : !factor, !factor) outs(%c : !sums)
  // expected-note @below {{its source is defined here}}
  %part = tile.slice %c[16, 0] : !sums -> !tile.buf<16x32xf32, l0c>
  // expected-error @below {{reads L0C, so it must take all the rows of a matrix}}
  tile.copy ins(%part : !tile.buf<16x32xf32, l0c>) outs(%s : !tile.buf<16x32xf32, ub>)
  return
}

func.func @a_factor_from_the_vector_cores_outlives_its_region(%go: i1) {
  %a = tile.alloc : !factor
  %c = tile.alloc : !sums
  %h = tile.alloc : !half
  scf.if %go {
    // expected-note @below {{the copy is here}}
    tile.copy ins(%h : !half) outs(%a : !factor)
  }
  // expected-error @below {{uses %a, which the vector cores fill}}
  tile.matmul ins(%a, %a : !factor, !factor) outs(%c : !sums)
  return
}

func.func @the_cube_is_steered_by_ub(%x: !x) {
  %c0 = arith.constant 0 : index
  %a = tile.alloc : !factor
  %c = tile.alloc : !sums
  %numbers = tile.alloc : !tile.buf<8xi32, ub>
  // expected-note @below {{the value is read here}}
  %number = memref.load %numbers[%c0] : !tile.buf<8xi32, ub>
  %row = arith.index_cast %number : i32 to index
  // expected-error @below {{runs on the cube core, but depends on a value that only the other kind can read}}
  tile.load %x[%row, 0], %a : !x, !factor
  return
}
