// RUN: tilec-opt --pass=results-to-buffers,compose-indices --split-input-file --verify-diagnostics %s

func.func @a_slice_past_a_known_end(%x: tensor<?xf32>, %y: tensor<8xf32>) -> tensor<4xf32> {
  %same = tensor.cast %y : tensor<8xf32> to tensor<?xf32>
  %sum = arith.addf %x, %same : tensor<?xf32>
  // expected-error @below {{needs its part of axis 0 to be in range (10 <= 8)}}
  %r = tensor.extract_slice %sum[6] [4] [1] : tensor<?xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @a_reshape_that_always_has_one_more(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %more = arith.addi %n, %c1 : index
  // expected-error @below {{needs the same number of elements}}
  %r = array.reshape %x(%more) : tensor<?xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}
