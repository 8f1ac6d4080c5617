// RUN: tilec-opt --verify-diagnostics %s

!t = tensor<4x8xf32>

func.func @a_bad_axis(%v: !t) {
  // expected-error @below {{has axis 2, which is out of range for tensor<4x8xf32>}}
  %r = array.cumsum %v {axis = 2} : !t -> !t
  return
}

func.func @an_axis_twice(%v: !t) {
  // expected-error @below {{names an axis twice in [1, -1]}}
  %r = array.sum %v {axes = [1, -1]} : !t -> tensor<4xf32>
  return
}

func.func @axis_and_axes(%v: !t) {
  // expected-error @below {{takes 'axis' or 'axes', not both}}
  %r = array.sum %v {axis = 0, axes = [0]} : !t -> tensor<8xf32>
  return
}

func.func @any_of_floats(%v: !t) {
  // expected-error @below {{cannot combine f32 elements; compare them first}}
  %r = array.any %v : !t -> tensor<f32>
  return
}

func.func @argmax_as_floats(%v: !t) {
  // expected-error @below {{must give i32, i64 or index, not f32}}
  %r = array.argmax %v {axis = 0} : !t -> tensor<8xf32>
  return
}

func.func @a_short_permutation(%v: !t) {
  // expected-error @below {{needs each axis of tensor<4x8xf32> in its 'permutation'}}
  %r = array.transpose %v {permutation = [1]} : !t -> tensor<8xf32>
  return
}

func.func @a_transpose_of_another_shape(%v: !t) {
  // expected-error @below {{must give tensor<8x4xf32>, not tensor<4x8xf32>}}
  %r = array.transpose %v : !t -> !t
  return
}

func.func @a_reshape_of_another_size(%v: !t) {
  // expected-error @below {{needs the same number of elements (32 == 30)}}
  %r = array.reshape %v : !t -> tensor<5x6xf32>
  return
}

func.func @a_reshape_with_a_remainder(%v: !t) {
  // expected-error @below {{needs the same number of elements (32 == 30)}}
  %r = array.reshape %v : !t -> tensor<?x5xf32>
  return
}

func.func @a_reshape_that_no_extent_satisfies(%v: tensor<?x6xf32>) {
  // expected-error @below {{needs the same number of elements (6 * %v[0] == 25)}}
  %r = array.reshape %v : tensor<?x6xf32> -> tensor<25xf32>
  return
}

func.func @a_reshape_with_two_unknowns(%v: !t) {
  // expected-error @below {{needs 2 extents for tensor<?x?xf32>}}
  %r = array.reshape %v : !t -> tensor<?x?xf32>
  return
}

func.func @axes_out_of_order(%v: !t) {
  // expected-error @below {{needs the axes of tensor<4x8xf32>, in order, in 1 list}}
  %r = tensor.collapse_shape %v [[1, 0]] : !t into tensor<32xf32>
  return
}

func.func @a_slice_past_the_end(%v: !t) {
  // expected-error @below {{needs its part of axis 1 to be in range (9 <= 8)}}
  %r = tensor.extract_slice %v[0, 2] [4, 4] [1, 2] : !t to tensor<4x4xf32>
  return
}

func.func @a_slice_before_the_start(%v: !t) {
  // expected-error @below {{needs its part of axis 0 to be in range (0 <= -1)}}
  %r = tensor.extract_slice %v[-1, 0] [2, 8] [1, 1] : !t to tensor<2x8xf32>
  return
}

func.func @a_slice_that_stands_still(%v: !t) {
  // expected-error @below {{needs strides of at least 1}}
  %r = tensor.extract_slice %v[0, 0] [2, 8] [0, 1] : !t to tensor<2x8xf32>
  return
}

func.func @a_slice_of_one_axis(%v: !t) {
  // expected-error @below {{needs an offset, a size and a stride for each axis}}
  %r = tensor.extract_slice %v[0] [2] [1] : !t to tensor<2xf32>
  return
}

func.func @a_concat_of_another_length(%v: !t) {
  // expected-error @below {{must give tensor<8x8xf32>, not tensor<9x8xf32>}}
  %r = tensor.concat dim(0) %v, %v : (!t, !t) -> tensor<9x8xf32>
  return
}

func.func @a_gather_with_few_axes(%v: !t, %i: tensor<3xi32>) {
  // expected-error @below {{needs indices of the rank of tensor<4x8xf32>; see array.take}}
  %r = array.gather %v, %i : !t, tensor<3xi32> -> tensor<3xf32>
  return
}

func.func @a_scatter_with_few_indices(%v: !t, %i: tensor<3xi32>) {
  // expected-error @below {{needs two extents to agree, but they are 3 and 4}}
  %r = array.scatter_add %v, %i, %v : !t, tensor<3xi32>, !t
  return
}

func.func @a_seed_that_is_many(%v: !t, %i: tensor<3xi32>) {
  // expected-error @below {{needs one i32 or i64 as its seed}}
  %r = array.random %i, %v : tensor<3xi32>, !t -> !t
  return
}
