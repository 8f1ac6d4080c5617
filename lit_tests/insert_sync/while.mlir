// RUN: tilec-opt --plan-memory --insert-sync %s | filecheck %s
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefix=CPP
// RUN: tilec check %s --arg=rand:200 --arg=zeros:200 --arg=200
// RUN: %roundtrip

// The two buffers change places on each trip, and no trip overlaps the next.
// CHECK-LABEL: func.func @swapped_buffers(
// CHECK:       scf.while
// CHECK:       pto.barrier <PIPE_ALL>
// CHECK-NEXT:  scf.condition
// CHECK:       pto.set_flag[<PIPE_MTE2>, <PIPE_V>
// CHECK:       pto.barrier <PIPE_ALL>
// CHECK-NEXT:  scf.yield
// CPP:         while (true) {
// CPP:         if (!more) break;
!row = !tile.buf<64xf32, ub>
func.func @swapped_buffers(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %a = tile.alloc : !row
  %b = tile.alloc : !row
  %r:3 = scf.while (%i = %c0, %p = %a, %q = %b) : (index, !row, !row) -> (index, !row, !row) {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i, %p, %q : index, !row, !row
  } do {
  ^bb0(%j: index, %u: !row, %w: !row):
    tile.load %x[%j], %u : memref<?xf32>, !row
    tile.exp ins(%u : !row) outs(%w : !row)
    tile.store %w, %y[%j] : !row, memref<?xf32>
    %m = arith.addi %j, %c64 : index
    scf.yield %m, %w, %u : index, !row, !row
  }
  return
}
