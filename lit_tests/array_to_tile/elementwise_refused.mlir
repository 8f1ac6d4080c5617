// RUN: tilec-opt --pass=array-to-tile --split-input-file --verify-diagnostics %s

func.func @f64(%x: memref<8xf64>) {
  // expected-error @+1 {{does not compute on f64}}
  %a = mem.load %x : memref<8xf64> -> tensor<8xf64>
  %r = arith.addf %a, %a : tensor<8xf64>
  mem.store %r, %x : tensor<8xf64>, memref<8xf64>
  return
}

// -----

func.func @i64_arithmetic(%x: memref<8xi64>) {
  // expected-error @+1 {{no i64 arithmetic}}
  %a = mem.load %x : memref<8xi64> -> tensor<8xi64>
  %r = arith.addi %a, %a : tensor<8xi64>
  mem.store %r, %x : tensor<8xi64>, memref<8xi64>
  return
}

// -----

func.func @shift_by_the_width(%x: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> tensor<8xi32>
  %n = arith.constant 32 : i32
  %k = array.broadcast %n, %a : i32, tensor<8xi32> -> tensor<8xi32>
  // expected-error @+1 {{a shift needs a count from 0 to 31}}
  %r = arith.shli %a, %k : tensor<8xi32>
  mem.store %r, %x : tensor<8xi32>, memref<8xi32>
  return
}
