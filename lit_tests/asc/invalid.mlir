// RUN: tilec-opt --split-input-file --verify-diagnostics %s

!t = !tile.buf<64xbf16, ub>
func.func private @dtype(%a: !t) {
  // expected-error @+1 {{takes f16, f32, i16 or i32, not bf16}}
  asc.add %a, %a, %a : !t, !t, !t {count = 64}
  return
}

// -----

!t = !tile.buf<64xf32, ub>
func.func private @past_the_end(%a: !t) {
  // expected-error @+1 {{writes 260 bytes in a call, but %a has room for 256}}
  asc.exp %a, %a : !t, !t {count = 65}
  return
}

// -----

!t = !tile.buf<4x8xf32, ub>
func.func private @over_the_neighbours(%a: !tile.buf<4x16xf32, ub>) {
  %left = tile.slice %a[0, 0] : !tile.buf<4x16xf32, ub> -> !t
  // expected-error @+1 {{writes 128 bytes in a call, but %left has room for 32}}
  asc.exp %left, %left : !t, !t {count = 32}
  return
}

// -----

!t = !tile.buf<100xf32, ub>
func.func private @part_of_a_repeat(%a: !t, %mask: !tile.buf<13xui8, ub>) {
  // expected-error @+1 {{would skip elements: 100 are no multiple of 256 bytes}}
  asc.compare %mask, %a, %a : !tile.buf<13xui8, ub>, !t, !t {count = 100, predicate = "lt"}
  return
}

// -----

!t = !tile.buf<16x200xf32, ub>
!short = !tile.buf<16xf32, ub>
func.func private @short_workspace(%a: !t, %sums: !short, %tmp: !short) {
  // expected-error @+1 {{needs 8192 bytes of workspace, but has 64}}
  asc.reduce_sum %sums, %a, %tmp : !short, !t, !short {pattern = "AR", shape = [16, 200]}
  return
}

// -----

!t = !tile.buf<17000xf32, ub>
func.func private @too_many_repeats(%a: !t, %offsets: !tile.buf<17000xui32, ub>, %base: index) {
  // expected-error @+1 {{needs 'count' from 1 to 16320, not 17000}}
  asc.gather %a, %a, %offsets, %base : !t, !t, !tile.buf<17000xui32, ub>, index {count = 17000}
  return
}

// -----

func.func private @too_many_rows(%a: !tile.buf<5000x8xf32, ub>, %x: memref<?xf32>, %n: index) {
  %rows = arith.constant 4096 : index
  // expected-error @+1 {{needs rows from 1 to 4095, not 4096}}
  asc.copy_in %a, %x[%n] rows(%rows, %n) gaps(%n, %n) : !tile.buf<5000x8xf32, ub>, memref<?xf32>
  return
}

// -----

func.func private @rounding(%a: !tile.buf<8xf32, ub>, %b: !tile.buf<8xi32, ub>) {
  // expected-error @+1 {{needs a 'rounding' from f32 to i32}}
  asc.cast %b, %a : !tile.buf<8xi32, ub>, !tile.buf<8xf32, ub> {count = 8}
  return
}

// -----

!t = !tile.buf<4x20xf32, ub>
module attributes {pto.target_arch = "a5"} {
  func.func private @padded_rows_on_a5(%a: !t, %sums: !tile.buf<4xf32, ub>) {
    // expected-error @+1 {{needs rows of whole blocks, not of 20 elements}}
    asc.reduce_sum %sums, %a : !tile.buf<4xf32, ub>, !t {pattern = "AR", shape = [4, 20]}
    return
  }
}

// -----

func.func private @a_gap_too_long(%a: !tile.buf<2x8xf32, ub>, %x: memref<?xf32>) {
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  // expected-error @+1 {{goes past the 64 bytes of %a}}
  asc.copy_in %a, %x[%c2] rows(%c2, %c32) gaps(%c32, %c2) : !tile.buf<2x8xf32, ub>, memref<?xf32>
  return
}
