// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @a_reduction_along_a_parallel_loop(%x: memref<8xf32>, %y: memref<f32>, %n: index) {
  array.nest(%n) {
    %v = mem.load %x {array.at = [0]} : memref<8xf32> -> tensor<8xf32>
    // expected-error @below {{reduces along loop 0, which its nest does not reduce}}
    %s = array.sum %v {axis = 0} : tensor<8xf32> -> tensor<f32>
    mem.store %s, %y : tensor<f32>, memref<f32>
  }
  return
}

// -----

func.func @a_load_with_no_place(%x: memref<8xf32>, %n: index) {
  array.nest(%n) {
    // expected-error @below {{needs 'array.at', with a loop of its nest for each axis}}
    %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  }
  return
}

// -----

func.func @a_tensor_from_outside(%x: memref<8xf32>, %n: index) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  array.nest(%n) {
    // expected-error @below {{reads %v from outside its nest}}
    mem.store %v, %x : tensor<8xf32>, memref<8xf32>
  }
  return
}

// -----

func.func @operands_along_different_loops(%x: memref<8xf32>, %n: index) {
  array.nest(%n, %n) {
    %a = mem.load %x {array.at = [0]} : memref<8xf32> -> tensor<8xf32>
    %b = mem.load %x {array.at = [1]} : memref<8xf32> -> tensor<8xf32>
    // expected-error @below {{has operands that lie along different loops of its nest}}
    %c = arith.addf %a, %b : tensor<8xf32>
  }
  return
}
