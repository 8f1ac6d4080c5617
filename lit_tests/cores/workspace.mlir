// RUN: not tilec compile --target=pto %s 2>&1 | filecheck %s

!factor = !tile.buf<176x16xf16, l1>
!sums = !tile.buf<176x176xf32, ub>

func.func @the_op_that_needs_the_workspace_is_blamed(%x: memref<176x16xf16>, %y: memref<176xi32>) {
  %a = tile.alloc : !factor
  %s = tile.alloc : !sums
  %at = tile.alloc : !tile.buf<176xi32, ub>
  tile.load %x[0, 0], %a : memref<176x16xf16>, !factor
  tile.matmul ins(%a, %a : !factor, !factor) outs(%s : !sums) {transpose_b}
  // CHECK: error: 'tile.argmax' op is out of memory: it needs
  tile.argmax ins(%s : !sums) outs(%at : !tile.buf<176xi32, ub>) {axis = 0}
  tile.store %at, %y[0] : !tile.buf<176xi32, ub>, memref<176xi32>
  return
}
