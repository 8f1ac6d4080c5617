// RUN: tilec-opt --pass=array-to-tile --split-input-file --verify-diagnostics %s

func.func @f64(%x: memref<8xf64>) {
  // expected-error @+1 {{does not compute on f64}}
  %a = mem.load %x : memref<8xf64> -> tensor<8xf64>
  %r = arith.addf %a, %a : tensor<8xf64>
  mem.store %r, %x : tensor<8xf64>, memref<8xf64>
  return
}

// -----

func.func @fp8_on_a2a3(%x: memref<8xf8E5M2>, %y: memref<8xf32>) {
  // expected-error @+1 {{a2a3 has no FP8; a5 has}}
  %a = mem.load %x : memref<8xf8E5M2> -> tensor<8xf8E5M2>
  %r = arith.extf %a : tensor<8xf8E5M2> to tensor<8xf32>
  mem.store %r, %y : tensor<8xf32>, memref<8xf32>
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
