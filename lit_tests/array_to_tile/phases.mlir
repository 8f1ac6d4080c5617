// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=pto --target=ascendc %s

// The parts of one store do not overlap, so no block waits. Each is a window of its buffer.
// CHECK-LABEL: func.func @swapped_halves(
// CHECK-NOT:     tile.me
// CHECK:         tile.load %x[{{.*}}, 8] [
// CHECK-NOT:     tile.me
// CHECK:         return
func.func @swapped_halves(%x: memref<5x16xf32>, %y: memref<5x16xf32>) {
  %v = mem.load %x : memref<5x16xf32> -> tensor<5x16xf32>
  %a = tensor.extract_slice %v[0, 0] [5, 8] [1, 1] : tensor<5x16xf32> to tensor<5x8xf32>
  %b = tensor.extract_slice %v[0, 8] [5, 8] [1, 1] : tensor<5x16xf32> to tensor<5x8xf32>
  %r = tensor.concat dim(1) %b, %a : (tensor<5x8xf32>, tensor<5x8xf32>) -> tensor<5x16xf32>
  mem.store %r, %y : tensor<5x16xf32>, memref<5x16xf32>
  return
}

// Another block may overwrite what this one reads, so the reversed elements are saved first.
// CHECK-LABEL: func.func @reversed_in_place(
// CHECK-SAME:    %scratch: memref<9000xf32>
// CHECK:         tile.store %{{.*}}, %scratch
// CHECK:         tile.meet {all_blocks}
// CHECK:         tile.store %{{.*}}, %x
func.func @reversed_in_place(%x: memref<9000xf32>) {
  %v = mem.load %x : memref<9000xf32> -> tensor<9000xf32>
  %r = array.reverse %v {axes = [0]} : tensor<9000xf32> -> tensor<9000xf32>
  mem.store %r, %x : tensor<9000xf32>, memref<9000xf32>
  return
}

// The view changes from trip to trip, so the loop stands around the phases.
// CHECK-LABEL: func.func @loop_of_phases(
// CHECK:         scf.for %i
// CHECK:           cf.assert
// CHECK:           tile.meet {all_blocks}
func.func @loop_of_phases(%x: memref<12xf32>, %y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c9 = arith.constant 9 : index
  %v = mem.load %x : memref<12xf32> -> tensor<12xf32>
  %start = mem.load %y : memref<4xf32> -> tensor<4xf32>
  %sum = scf.for %i = %c0 to %c9 step %c3 iter_args(%so_far = %start) -> (tensor<4xf32>) {
    %part = tensor.extract_slice %v[%i] [4] [1] : tensor<12xf32> to tensor<4xf32>
    %next = arith.addf %so_far, %part : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  mem.store %sum, %y : tensor<4xf32>, memref<4xf32>
  return
}

// CHECK-LABEL: func.func @computed_extent(
// CHECK-SAME:    tile.formula = {{\[}}["muli", ["arg", 1], 2]]
func.func @computed_extent(%x: memref<?xf32>) -> tensor<?xf32> {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %r = tensor.concat dim(0) %v, %v : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// Each block sums some tiles. Then each adds up the parts of all.
// CHECK-LABEL: func.func @shared_sum(
// CHECK:         scf.for %k
// CHECK:         tile.store %{{.*}}, %scratch[%block, 0]
// CHECK:         tile.meet {all_blocks}
// CHECK:         scf.for %other
func.func @shared_sum(%x: memref<20000xf32>, %y: memref<20000xf32>) {
  %v = mem.load %x : memref<20000xf32> -> tensor<20000xf32>
  %a = math.absf %v : tensor<20000xf32>
  %s = array.sum %a : tensor<20000xf32> -> tensor<f32>
  %all = array.broadcast %s, %v : tensor<f32>, tensor<20000xf32> -> tensor<20000xf32>
  %r = arith.divf %a, %all : tensor<20000xf32>
  mem.store %r, %y : tensor<20000xf32>, memref<20000xf32>
  return
}

// CHECK-LABEL: func.func @product_of_views(
// CHECK:         tile.matmul
func.func @product_of_views(%x: memref<20x96xf16>, %y: memref<20x20xf32>) {
  %v = mem.load %x : memref<20x96xf16> -> tensor<20x96xf16>
  %q = tensor.extract_slice %v[0, 3] [20, 40] [1, 1] : tensor<20x96xf16> to tensor<20x40xf16>
  %k = tensor.extract_slice %v[0, 1] [20, 40] [1, 2] : tensor<20x96xf16> to tensor<20x40xf16>
  %s = array.matmul %q, %k {transpose_b} : tensor<20x40xf16>, tensor<20x40xf16> -> tensor<20x20xf32>
  mem.store %s, %y : tensor<20x20xf32>, memref<20x20xf32>
  return
}
