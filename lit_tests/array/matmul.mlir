// RUN: tilec-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK-LABEL: func.func @forms(
// CHECK:         array.matmul %w, %w {transpose_b} : tensor<8x4xf16>, tensor<8x4xf16> -> tensor<8x8xf32>
// CHECK:         array.matmul %x, %w {transpose_a} : tensor<?x8x3xf16>, tensor<8x4xf16> -> tensor<?x3x4xf16>
func.func @forms(%x: tensor<?x8x3xf16>, %w: tensor<8x4xf16>) {
  %a = array.matmul %w, %w {transpose_b} : tensor<8x4xf16>, tensor<8x4xf16> -> tensor<8x8xf32>
  %b = array.matmul %x, %w {transpose_a} : tensor<?x8x3xf16>, tensor<8x4xf16> -> tensor<?x3x4xf16>
  return
}

// -----

func.func @refused(%w: tensor<8x4xf16>, %v: tensor<4xf16>, %d: tensor<4x4xf64>, %f: tensor<4x4xf32>,
                   %two: tensor<2x4x4xf32>, %three: tensor<3x4x4xf32>) {
  // expected-error @+1 {{needs one K, but %w has 4 and %w has 8}}
  %a = array.matmul %w, %w : tensor<8x4xf16>, tensor<8x4xf16> -> tensor<8x4xf32>
  // expected-error @+1 {{needs matrices, or batches of them of one rank, but %v is tensor<4xf16>}}
  %b = array.matmul %w, %v : tensor<8x4xf16>, tensor<4xf16> -> tensor<8xf32>
  // expected-error @+1 {{cannot multiply f64: it takes f16, bf16, f32 or i8}}
  %c = array.matmul %d, %d : tensor<4x4xf64>, tensor<4x4xf64> -> tensor<4x4xf64>
  // expected-error @+1 {{needs one element type}}
  %e = array.matmul %w, %f : tensor<8x4xf16>, tensor<4x4xf32> -> tensor<8x4xf32>
  // expected-error @+1 {{gives f32 of f32, not f16}}
  %g = array.matmul %f, %f : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf16>
  // expected-error @+1 {{needs one batch}}
  %h = array.matmul %two, %three : tensor<2x4x4xf32>, tensor<3x4x4xf32> -> tensor<2x4x4xf32>
  // expected-error @+1 {{must give tensor<2x4x4xf32>, not tensor<4x4xf32>}}
  %i = array.matmul %f, %two : tensor<4x4xf32>, tensor<2x4x4xf32> -> tensor<4x4xf32>
  return
}
