// RUN: tilec check --target=pto %s | filecheck %s

// CHECK-LABEL: Arguments of @needs_positive_data
// CHECK:         then with %x = random 0.1..0.9, 8x256xf32
func.func @needs_positive_data(%x: memref<8x256xf32>, %y: memref<8xf32>) {
  %v = mem.load %x : memref<8x256xf32> -> tensor<8x256xf32>
  %l = math.log %v : tensor<8x256xf32>
  %s = array.sum %l {axis = -1} : tensor<8x256xf32> -> tensor<8xf32>
  mem.store %s, %y : tensor<8xf32>, memref<8xf32>
  return
}

func.func @never_finite(%x: memref<64xf32>, %y: memref<64xf32>, %z: memref<64xf32>) {
  %v = mem.load %x : memref<64xf32> -> tensor<64xf32>
  %e = math.exp %v : tensor<64xf32>
  %n = arith.negf %e : tensor<64xf32>
  %r = math.sqrt %n : tensor<64xf32>
  mem.store %e, %y : tensor<64xf32>, memref<64xf32>
  mem.store %r, %z : tensor<64xf32>, memref<64xf32>
  return
}

// The lowering has a version for narrow rows and one for any, each with its own loops.
// CHECK-LABEL: Arguments of @each_tiling
// CHECK:         then with %x = random 70x32xf32, %y = random 70xf32, 3 blocks
// CHECK:         then with %x = random 2x2309xf32, %y = random 2xf32, 3 blocks
func.func @each_tiling(%x: memref<?x?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %s = array.max %v {axis = -1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %s, %y : tensor<?xf32>, memref<?xf32>
  return
}

// CHECK-LABEL: Arguments of @returns_a_logarithm
// CHECK:         then with %x = random 0.1..0.9, 256xf32
func.func @returns_a_logarithm(%x: tensor<256xf32>) -> (tensor<f32>, tensor<256xf32>) {
  %l = math.log %x : tensor<256xf32>
  %s = array.sum %l : tensor<256xf32> -> tensor<f32>
  %e = math.exp %x : tensor<256xf32>
  %n = arith.negf %e : tensor<256xf32>
  %root = math.sqrt %n : tensor<256xf32>
  return %s, %root : tensor<f32>, tensor<256xf32>
}

// CHECK-LABEL: file kernel target result detail
// CHECK-NEXT:  needs_positive_data as written ok{{$}}
// CHECK:       never_finite as written ok only NaN or infinity was compared in %z{{$}}
// CHECK:       each_tiling pto ok
// CHECK:       returns_a_logarithm as written ok only NaN or infinity was compared in %root{{$}}
