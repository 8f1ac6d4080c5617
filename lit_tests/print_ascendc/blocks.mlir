// RUN: tilec compile --target=ascendc %s | filecheck %s
// RUN: tilec check --target=ascendc --blocks=2 %s

// The second pass over %x reads what other blocks have written, so all the blocks meet before it.
// CHECK-LABEL: void blocks_meet(
// CHECK:       DataCopyPad(x
// CHECK:       SyncAll<true>();
// CHECK:       DataCopyPad(y
func.func @blocks_meet(%x: memref<64xf32>, %y: memref<32xf32>) {
  %v = mem.load %x : memref<64xf32> -> tensor<64xf32>
  %e = math.exp %v : tensor<64xf32>
  mem.store %e, %x : tensor<64xf32>, memref<64xf32>
  %half = mem.view %x[32] [32] [1] {axes = [0]} : memref<64xf32> to memref<32xf32>
  %w = mem.load %half : memref<32xf32> -> tensor<32xf32>
  mem.store %w, %y : tensor<32xf32>, memref<32xf32>
  return
}
