// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: func.func private @spellings_are_kept(
// CHECK-NEXT:    dense<0xFF800000> : tensor<f32>
// CHECK-NEXT:    dense<{{\[}}[true, false], [false, true]]> : tensor<2x2xi1>
// CHECK-NEXT:    dense<"0x803F0040"> : tensor<2xbf16>
// CHECK-NEXT:    dense<> : tensor<0x3xi8>
func.func private @spellings_are_kept() {
  %splat = arith.constant dense<0xFF800000> : tensor<f32>
  %lists = arith.constant dense<[[true, false], [false, true]]> : tensor<2x2xi1>
  %bytes = arith.constant dense<"0x803F0040"> : tensor<2xbf16>
  %empty = arith.constant dense<> : tensor<0x3xi8>
  return
}

// CHECK-LABEL: func.func private @strided_layouts(
// CHECK-SAME:    memref<?x?xf32, strided<[?, 1], offset: ?>>
// CHECK-SAME:    memref<4xf32, strided<[2]>>
func.func private @strided_layouts(%a: memref<?x?xf32, strided<[?,1],offset:?>>,
                                   %b: memref<4xf32, strided<[2], offset: 0>>) {
  return
}
