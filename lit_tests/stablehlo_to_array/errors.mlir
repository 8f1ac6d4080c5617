// RUN: tilec-opt --stablehlo-to-array --split-input-file --verify-diagnostics %s

func.func @convolution(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{'stablehlo.convolution' op is not supported: convolutions are outside tilec's scope}}
  %y = stablehlo.convolution(%x, %x) dim_numbers = [b, f]x[o, i]->[b, f], window = {} : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}

// -----

func.func @collective(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{collectives are outside tilec's scope}}
  %y = "stablehlo.all_gather"(%x) {all_gather_dim = 0} : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}

// -----

func.func @fourier_transform(%x: tensor<4x6xf32>) {
  %z = stablehlo.convert %x : (tensor<4x6xf32>) -> tensor<4x6xcomplex<f32>>
  // expected-error @+1 {{Fourier transforms are outside tilec's scope}}
  %y = stablehlo.fft %z, type = FFT, length = [6] : (tensor<4x6xcomplex<f32>>) -> tensor<4x6xcomplex<f32>>
  return
}

// -----

func.func @library_call(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{calls @lapack_spotrf_ffi: library calls are outside tilec's scope}}
  %y = stablehlo.custom_call @lapack_spotrf_ffi(%x) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}

// -----

func.func @wrong_result(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{gives tensor<6x4xf32>, but is written with tensor<4x6xf32>}}
  %y = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}

// -----

func.func @repeated_axis(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{needs distinct axes of a tensor of rank 2, not [1, 1]}}
  %y = stablehlo.reverse %x, dims = [1, 1] : tensor<4x6xf32>
  return
}

// -----

func.func @slice_outside(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{has bounds that lie outside axis 1}}
  %y = stablehlo.slice %x [0:4, 2:8] : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}

// -----

func.func @other_size(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{cannot make 5x5xf32 of tensor<4x6xf32>}}
  %y = stablehlo.reshape %x : (tensor<4x6xf32>) -> tensor<5x5xf32>
  return
}

// -----

func.func @bits_of_floats(%x: tensor<4x6xf32>) {
  // expected-error @+1 {{is not defined for f32}}
  %y = stablehlo.xor %x, %x : tensor<4x6xf32>
  return
}

// -----

func.func @shape_from_data(%x: tensor<4x6xf32>, %n: tensor<2xi32>) {
  // expected-error @+1 {{has a shape that depends on data, which is outside tilec's scope}}
  %y = stablehlo.dynamic_reshape %x, %n : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @loop_on_data(%p: tensor<i1>) {
  // expected-error @+1 {{a loop that ends by its data is outside tilec's scope}}
  %y = stablehlo.while(%going = %p) : tensor<i1>
  cond {
    stablehlo.return %going : tensor<i1>
  } do {
    stablehlo.return %going : tensor<i1>
  }
  return
}

// -----

func.func @mixed_with_array_ops(%x: tensor<4x6xf32>) {
  %y = stablehlo.negate %x : tensor<4x6xf32>
  // expected-error @+1 {{cannot stand in a function of StableHLO ops}}
  %z = math.exp %y : tensor<4x6xf32>
  return
}
