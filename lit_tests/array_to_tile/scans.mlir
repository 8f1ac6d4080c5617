// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=ascendc %s

// CHECK-LABEL: func.func @held(
// CHECK:         tile.cumprod {{.*}}{axis = 0
func.func @held(%x: memref<5x9xi8>) {
  %v = mem.load %x : memref<5x9xi8> -> tensor<5x9xi8>
  %s = array.cumprod %v {axis = 0} : tensor<5x9xi8> -> tensor<5x9xi8>
  mem.store %s, %x : tensor<5x9xi8>, memref<5x9xi8>
  return
}

// The loop starts at the last tile, and carries each row's total.
// CHECK-LABEL: func.func @carried_backwards(
// CHECK:         scf.for %j
// CHECK:           arith.subi %{{.*}}, %j
// CHECK:           tile.cumsum {{.*}}reverse = true
// CHECK:           tile.broadcast_add
// CHECK-NOT:     scf.for %k
// CHECK:         return
func.func @carried_backwards(%x: memref<2x5000xf32>, %y: memref<2x5000xf32>) {
  %v = mem.load %x : memref<2x5000xf32> -> tensor<2x5000xf32>
  %a = math.absf %v : tensor<2x5000xf32>
  %s = array.cumsum %a {axis = 1, reverse} : tensor<2x5000xf32> -> tensor<2x5000xf32>
  mem.store %s, %y : tensor<2x5000xf32>, memref<2x5000xf32>
  return
}

// One loop cannot carry both, so what follows a tile is reduced anew.
// CHECK-LABEL: func.func @both_directions(
// CHECK:         scf.for %j
// CHECK:           tile.cummax
// CHECK:           tile.cummin
// CHECK:           scf.for %k
// CHECK:             tile.reduce_min
func.func @both_directions(%x: memref<300x70xf16>, %y: memref<300x70xf16>) {
  %v = mem.load %x : memref<300x70xf16> -> tensor<300x70xf16>
  %high = array.cummax %v {axis = 0} : tensor<300x70xf16> -> tensor<300x70xf16>
  %low = array.cummin %v {axis = 0, reverse} : tensor<300x70xf16> -> tensor<300x70xf16>
  %range = arith.subf %high, %low : tensor<300x70xf16>
  mem.store %range, %y : tensor<300x70xf16>, memref<300x70xf16>
  return
}

// The halves of the low words and the high words are each scanned as i32.
// CHECK-LABEL:   func.func @longs(
// CHECK-COUNT-3:   tile.cumsum {{.*}}xi32
func.func @longs(%x: memref<5000xi32>, %y: memref<5000xi64>) {
  %v = mem.load %x : memref<5000xi32> -> tensor<5000xi32>
  %big = arith.constant dense<-123456789> : tensor<5000xi32>
  %p = arith.muli %v, %big : tensor<5000xi32>
  %w = arith.extsi %p : tensor<5000xi32> to tensor<5000xi64>
  %s = array.cumsum %w {axis = 0} : tensor<5000xi64> -> tensor<5000xi64>
  mem.store %s, %y : tensor<5000xi64>, memref<5000xi64>
  return
}
