// RUN: tilec-opt --pass=expand-tiles %s | filecheck %s
// RUN: tilec check %s

// CHECK-LABEL: func.func @scalar_functions(
// CHECK-NOT:     math.sqrt
// CHECK:         tile.sqrt ins({{.*}}) outs(%[[ROOT:[^ ]*]] : !tile.buf<1xf32, ub>)
// CHECK:         %root = memref.load %[[ROOT]][
// CHECK-NOT:     math.fma
func.func @scalar_functions(%x: memref<8xf32>, %d: f32) {
  %size = math.absf %d : f32
  %root = math.sqrt %size : f32
  %scale = math.fma %root, %root, %d : f32
  %a = tile.alloc : !tile.buf<8xf32, ub>
  tile.load %x[0], %a : memref<8xf32>, !tile.buf<8xf32, ub>
  tile.mul ins(%a, %scale : !tile.buf<8xf32, ub>, f32) outs(%a : !tile.buf<8xf32, ub>)
  tile.store %a, %x[0] : !tile.buf<8xf32, ub>, memref<8xf32>
  return
}
