// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @wrong_shape() {
  // expected-error @+1 {{has 3 elements, but the type tensor<2xi32>}}
  %c = arith.constant dense<[1, 2, 3]> : tensor<2xi32>
  return
}

// -----

func.func @ragged() {
  // expected-error @+1 {{has lists of different lengths}}
  %c = arith.constant dense<[[1, 2], [3]]> : tensor<2x2xi32>
  return
}

// -----

func.func @out_of_range() {
  // expected-error @+1 {{'300' is not a value of type i8}}
  %c = arith.constant dense<300> : tensor<2xi8>
  return
}

// -----

func.func @float_for_integer() {
  // expected-error @+1 {{'1.5' is not a value of type i32}}
  %c = arith.constant dense<1.5> : tensor<2xi32>
  return
}

// -----

func.func @short_bytes() {
  // expected-error @+1 {{has 2 elements, but the type tensor<3xf16>}}
  %c = arith.constant dense<"0x003C0040"> : tensor<3xf16>
  return
}

// -----

func.func @dynamic_shape() {
  // expected-error @+1 {{needs a type of a static shape}}
  %c = arith.constant dense<1.0> : tensor<?xf32>
  return
}

// -----

func.func @elided() {
  // expected-error @+1 {{is a dense_resource}}
  %c = arith.constant dense_resource<__elided__> : tensor<2xf32>
  return
}

// -----

// expected-error @+1 {{a memref of rank 2 cannot have 1 stride}}
func.func @too_few_strides(%x: memref<4x4xf32, strided<[1]>>) {
  return
}

// -----

// expected-error @+1 {{cannot be negative}}
func.func @negative_stride(%x: memref<4x4xf32, strided<[-4, 1]>>) {
  return
}
