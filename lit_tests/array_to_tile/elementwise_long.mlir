// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=pto --target=ascendc %s

// The recipes that take dozens of tile ops. The checks name the step that marks each, and
// tests/array_to_tile/test_rounding.py compares the results bit for bit.

!f32s = tensor<8xf32>
!f16s = tensor<8xf16>
!i32s = tensor<8xi32>

// The factors are cut into halves of 12 bits, and the tail of the sum is rounded to odd.
// CHECK-LABEL: func.func @fma_of_f32(
// CHECK:         arith.constant -4096 : i32
// CHECK:         tile.bitwise_and
// CHECK:         tile.bitwise_or
func.func @fma_of_f32(%x: memref<8xf32>, %w: memref<8xf32>, %z: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %c = mem.load %z : memref<8xf32> -> !f32s
  %r = math.fma %a, %b, %c : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// The product is exact in f32, so it is not cut.
// CHECK-LABEL: func.func @fma_of_f16(
// CHECK-NOT:     arith.constant -4096
// CHECK:         tile.bitwise_or
func.func @fma_of_f16(%x: memref<8xf16>, %w: memref<8xf16>, %z: memref<8xf16>, %y: memref<8xf16>) {
  %a = mem.load %x : memref<8xf16> -> !f16s
  %b = mem.load %w : memref<8xf16> -> !f16s
  %c = mem.load %z : memref<8xf16> -> !f16s
  %r = math.fma %a, %b, %c : !f16s
  mem.store %r, %y : !f16s, memref<8xf16>
  return
}

// Multiples of the divisor are taken off in i32.
// CHECK-LABEL: func.func @remf(
// CHECK:         tile.div
// CHECK:         tile.mul ins({{.*}}xi32, ub>)
func.func @remf(%x: memref<8xf32>, %w: memref<8xf32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %b = mem.load %w : memref<8xf32> -> !f32s
  %r = arith.remf %a, %b : !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @unsigned_division_halves_the_dividend(
// CHECK:         arith.constant 2147483647 : i32
// CHECK:         tile.div
func.func @unsigned_division_halves_the_dividend(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %n = arith.constant 1 : i32
  %k = array.broadcast %n, %a : i32, !i32s -> !i32s
  %odd = arith.ori %b, %k : !i32s
  %r =  arith.divui %a, %odd : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @shift_right_by_a_tensor(
// CHECK:         tile.shift_right
func.func @shift_right_by_a_tensor(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %n = arith.constant 31 : i32
  %k = array.broadcast %n, %a : i32, !i32s -> !i32s
  %count = arith.andi %b, %k : !i32s
  %r =  arith.shrui %a, %count : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}
