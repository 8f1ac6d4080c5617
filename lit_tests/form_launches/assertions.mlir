// RUN: tilec compile --target=triton --emit=ir %s | filecheck %s
// RUN: tilec check --target=triton --arg=rand:9 --arg=4 %s

// A temporary is made only once its extent is known not to be negative.
// CHECK-LABEL: func.func @shift_in_place(
// CHECK-NOT:     mem.alloc
// CHECK:         cf.assert {{.*}} needs no negative size
// CHECK:         mem.alloc
// CHECK-NOT:     cf.assert
func.func @shift_in_place(%x: memref<?xf32>, %n: index) {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %part = tensor.extract_slice %v[1] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  %moved = tensor.insert_slice %part into %v[0] [%n] [1] : tensor<?xf32> into tensor<?xf32>
  mem.store %moved, %x : tensor<?xf32>, memref<?xf32>
  return
}
