// NOTE: The checks are written by scripts/update_checks.py --filter='nest|mem\.|array\.(sum|max)|scf|select' --scrub=' : (memref|tensor).*'
// RUN: tilec-opt --pass=form-nests %s | filecheck %s
// RUN: tilec-opt --pass=form-nests %s -o %t.mlir
// RUN: tilec check --target=pto %t.mlir

// One nest reduces along both of its loops.
// CHECK-LABEL: func.func @row_and_column_sums(
// CHECK:         array.nest(%[[C9:[^ ,:)]+]], %[[C70:[^ ,:)]+]]) {reduced = [0, 1]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[R:.+]] = array.sum %[[V]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK-NEXT:      %[[C:.+]] = array.sum %[[V]] {array.sweep = 0, axis = 0}{{.*}}
// CHECK-NEXT:      mem.store %[[R]], %[[ROWS:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      mem.store %[[C]], %[[COLS:[^ ,:)]+]]{{.*}}
func.func @row_and_column_sums(%x: memref<9x70xf32>, %rows: memref<9xf32>, %cols: memref<70xf32>) {
  %v = mem.load %x : memref<9x70xf32> -> tensor<9x70xf32>
  %r = array.sum %v {axis = 1} : tensor<9x70xf32> -> tensor<9xf32>
  %c = array.sum %v {axis = 0} : tensor<9x70xf32> -> tensor<70xf32>
  mem.store %r, %rows : tensor<9xf32>, memref<9xf32>
  mem.store %c, %cols : tensor<70xf32>, memref<70xf32>
  return
}

// The sum shares the first sweep with the maximum.
// CHECK-LABEL: func.func @online_sum(
// CHECK:         array.nest(%[[C2:[^ ,:)]+]], %[[C70000:[^ ,:)]+]]) {reduced = [1]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[MAX:.+]] = array.max %[[V]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK:           %[[SUM:.+]] = array.sum %[[EXP:[^ ,:)]+]] {array.online = "rescale", array.sweep = 0, axis = 1}{{.*}}
// CHECK-NEXT:      mem.store %[[SUM]], %[[Y:[^ ,:)]+]]{{.*}}
func.func @online_sum(%x: memref<2x70000xf32>, %y: memref<2xf32>) {
  %v = mem.load %x : memref<2x70000xf32> -> tensor<2x70000xf32>
  %max = array.max %v {axis = 1} : tensor<2x70000xf32> -> tensor<2xf32>
  %maxes = array.broadcast %max, %v {axes = [1]} : tensor<2xf32>, tensor<2x70000xf32> -> tensor<2x70000xf32>
  %gap = arith.subf %v, %maxes : tensor<2x70000xf32>
  %exp = math.exp %gap : tensor<2x70000xf32>
  %sum = array.sum %exp {axis = 1} : tensor<2x70000xf32> -> tensor<2xf32>
  mem.store %sum, %y : tensor<2xf32>, memref<2xf32>
  return
}
