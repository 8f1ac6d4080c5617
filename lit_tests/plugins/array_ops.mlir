// An array op that a plugin gives only a definition and a meaning compiles for every target.
// RUN: tilec check --load %examples/plugin/transpose_and_prod.py %s | filecheck %s

// CHECK: float_product triton ok
func.func @float_product(%x: memref<40x9xf32>, %y: memref<40xf32>) {
  %v = mem.load %x : memref<40x9xf32> -> tensor<40x9xf32>
  %p = demo.prod %v {axis = 1} : tensor<40x9xf32> -> tensor<40xf32>
  mem.store %p, %y : tensor<40xf32>, memref<40xf32>
  return
}

// CHECK: product_of_columns triton ok
func.func @product_of_columns(%x: memref<5x70xf16>, %y: memref<70xf16>) {
  %v = mem.load %x : memref<5x70xf16> -> tensor<5x70xf16>
  %p = demo.prod %v {axis = 0} : tensor<5x70xf16> -> tensor<70xf16>
  mem.store %p, %y : tensor<70xf16>, memref<70xf16>
  return
}

// CHECK: three_axes triton ok
func.func @three_axes(%x: memref<3x20x7xf32>, %y: memref<7x3x20xf32>) {
  %v = mem.load %x : memref<3x20x7xf32> -> tensor<3x20x7xf32>
  %t = demo.transpose %v {permutation = [2, 0, 1]} : tensor<3x20x7xf32> -> tensor<7x3x20xf32>
  mem.store %t, %y : tensor<7x3x20xf32>, memref<7x3x20xf32>
  return
}

// CHECK: plus_its_transpose triton ok
// CHECK: 1 file: 16 ok
func.func @plus_its_transpose(%x: memref<70x70xf16>, %y: memref<70x70xf16>) {
  %v = mem.load %x : memref<70x70xf16> -> tensor<70x70xf16>
  %t = demo.transpose %v {permutation = [1, 0]} : tensor<70x70xf16> -> tensor<70x70xf16>
  %s = arith.addf %v, %t : tensor<70x70xf16>
  mem.store %s, %y : tensor<70x70xf16>, memref<70x70xf16>
  return
}
