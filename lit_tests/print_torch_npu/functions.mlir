// tests/matmul/test_torch_npu.py runs such modules against stand-ins for torch_npu.
// RUN: tilec compile --target=ascendc --emit=python %s | filecheck %s
// RUN: tilec compile --target=ascendc --launcher=python %s | filecheck %s
// RUN: tilec compile --target=pto --launcher python %s | filecheck %s
// RUN: tilec compile --target=pto --launcher %s -o %t.py
// RUN: filecheck %s < %t.py

// The caller passes only tensors. The function works out the extent that the kernel takes.
// CHECK-LABEL: def exponential(x, y, *, blocks=None):
// CHECK:         call = _exponential_kernel.bind(x, y)
// CHECK-NEXT:    x_dim0 = x.shape[0]
// CHECK-NEXT:    blocks = call.blocks(blocks, "vector_core_num",
// CHECK-NEXT:    call.launch(x, y, x_dim0, blocks)
func.func @exponential(%x: memref<?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %e = math.exp %v : tensor<?xf32>
  mem.store %e, %y : tensor<?xf32>, memref<?xf32>
  return
}
