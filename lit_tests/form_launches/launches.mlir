// NOTE: The checks are written by scripts/update_checks.py --filter='nest|mem\.|array\.(sum|max)|scf|select' --scrub=' : (memref|tensor).*'
// RUN: tilec-opt --pass=form-launches %s | filecheck %s
// RUN: tilec-opt --pass=form-launches %s -o %t.mlir
// RUN: tilec check --target=pto %t.mlir

// CHECK-LABEL: func.func @two_domains(
// CHECK:         %[[ROWS_BUFFER:.+]] = mem.alloc(%[[N0:[^ ,:)]+]]){{.*}}
// CHECK:         array.nest(%[[N0]], %[[N1:[^ ,:)]+]]) {reduced = [1], variants = ["two_pieces", "resident", "split", "looped"]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[ROWS:.+]] = array.sum %[[V]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK-NEXT:      mem.store %[[ROWS]], %[[ROWS_BUFFER]]{{.*}}
// CHECK:         array.nest(%[[N0]]) {reduced = [0], variants = ["two_pieces", "resident", "split", "looped"]} {
// CHECK-NEXT:      %[[ROWS_AGAIN:.+]] = mem.load %[[ROWS_BUFFER]] {array.at = [0]}{{.*}}
// CHECK-NEXT:      %[[ALL:.+]] = array.max %[[ROWS_AGAIN]] {array.sweep = 0, axis = 0}{{.*}}
// CHECK-NEXT:      mem.store %[[ALL]], %[[Y:[^ ,:)]+]]{{.*}}
func.func @two_domains(%x: memref<?x?xf32>, %y: memref<f32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %rows = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %all = array.max %rows {axis = 0} : tensor<?xf32> -> tensor<f32>
  mem.store %all, %y : tensor<f32>, memref<f32>
  return
}

// No identity covers the magnitude, so the second sum waits for the first.
// CHECK-LABEL: func.func @two_sweeps(
// CHECK:         array.nest(%[[N0:[^ ,:)]+]], %[[N1:[^ ,:)]+]]) {reduced = [1], variants = ["two_pieces", "resident", "split", "looped"]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[SUM:.+]] = array.sum %[[V]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK:           %[[SPREAD:.+]] = array.sum %[[SIZE:[^ ,:)]+]] {array.sweep = 1, axis = 1}{{.*}}
// CHECK-NEXT:      mem.store %[[SPREAD]], %[[Y:[^ ,:)]+]]{{.*}}
func.func @two_sweeps(%x: memref<?x?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %sums = array.broadcast %sum, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %gap = arith.subf %v, %sums : tensor<?x?xf32>
  %size = math.absf %gap : tensor<?x?xf32>
  %spread = array.sum %size {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %spread, %y : tensor<?xf32>, memref<?xf32>
  return
}

// The second launch needs %x as it was before the first overwrote it.
// CHECK-LABEL: func.func @overwritten_input(
// CHECK:         %[[V_BUFFER:.+]] = mem.alloc(%[[N0:[^ ,:)]+]]){{.*}}
// CHECK-NEXT:    array.nest(%[[N0]]) {variants = ["elementwise"]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0]}{{.*}}
// CHECK-NEXT:      mem.store %[[V]], %[[V_BUFFER]]{{.*}}
// CHECK:         array.nest(%[[N0]]) {variants = ["elementwise"]} {
// CHECK-NEXT:      %[[V_AGAIN:.+]] = mem.load %[[V_BUFFER]] {array.at = [0]}{{.*}}
// CHECK:           mem.store %[[EXP:[^ ,:)]+]], %[[X]]{{.*}}
// CHECK:         array.nest(%[[N0]]) {variants = ["elementwise"]} {
// CHECK-NEXT:      %[[V_AGAIN:.+]] = mem.load %[[V_BUFFER]] {array.at = [0]}{{.*}}
// CHECK-NEXT:      %[[NEW:.+]] = mem.load %[[X]] {array.at = [0]}{{.*}}
// CHECK:           mem.store %[[BOTH:[^ ,:)]+]], %[[Y:[^ ,:)]+]]{{.*}}
func.func @overwritten_input(%x: memref<?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %exp = math.exp %v : tensor<?xf32>
  mem.store %exp, %x : tensor<?xf32>, memref<?xf32>
  %new = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %both = arith.addf %v, %new : tensor<?xf32>
  mem.store %both, %y : tensor<?xf32>, memref<?xf32>
  return
}

// CHECK-LABEL: func.func @a_loop_over_short_rows_stays_in_the_kernel(
// CHECK:         array.nest(%[[N0:[^ ,:)]+]], %[[C64:[^ ,:)]+]]) {reduced = [1], variants = ["resident"]} {
// CHECK:           %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C1:[^ ,:)]+]] to %[[K:[^ ,:)]+]] step %[[C1]] iter_args(%[[A:[^ ,:)]+]] = %[[V]]) -> (tensor<?x64xf32>) {
// CHECK-NEXT:        %[[SUM:.+]] = array.sum %[[A]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK:             scf.yield %[[B:[^ ,:)]+]]{{.*}}
// CHECK:           mem.store %[[R]], %[[X]]{{.*}}
func.func @a_loop_over_short_rows_stays_in_the_kernel(%x: memref<?x64xf32>, %k: index) {
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?x64xf32> -> tensor<?x64xf32>
  %r = scf.for %i = %c1 to %k step %c1 iter_args(%a = %v) -> (tensor<?x64xf32>) {
    %sum = array.sum %a {axis = 1} : tensor<?x64xf32> -> tensor<?xf32>
    %b = array.broadcast %sum, %a {axes = [1]} : tensor<?xf32>, tensor<?x64xf32> -> tensor<?x64xf32>
    scf.yield %b : tensor<?x64xf32>
  }
  mem.store %r, %x : tensor<?x64xf32>, memref<?x64xf32>
  return
}

// CHECK-LABEL: func.func @a_loop_over_any_rows_goes_to_the_host(
// CHECK:         %[[R_BUFFER:.+]] = mem.alloc(%[[N0:[^ ,:)]+]], %[[N1:[^ ,:)]+]]){{.*}}
// CHECK:         array.nest(%[[N0]], %[[N1]]) {variants = ["elementwise"]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      mem.store %[[V]], %[[R_BUFFER]]{{.*}}
// CHECK:         scf.for %[[I:[^ ,:)]+]] = %[[C1:[^ ,:)]+]] to %[[K:[^ ,:)]+]] step %[[C1]] {
// CHECK-NEXT:      array.nest(%[[N0]], %[[N1]]) {reduced = [1], variants = ["two_pieces", "resident", "split", "looped"]} {
// CHECK-NEXT:        %[[A_AGAIN:.+]] = mem.load %[[R_BUFFER]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:        %[[SUM:.+]] = array.sum %[[A_AGAIN]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK:             mem.store %[[B:[^ ,:)]+]], %[[R_BUFFER]]{{.*}}
// CHECK:         array.nest(%[[N0]], %[[N1]]) {variants = ["elementwise"]} {
// CHECK-NEXT:      %[[R_AGAIN:.+]] = mem.load %[[R_BUFFER]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      mem.store %[[R_AGAIN]], %[[X]]{{.*}}
func.func @a_loop_over_any_rows_goes_to_the_host(%x: memref<?x?xf32>, %k: index) {
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %r = scf.for %i = %c1 to %k step %c1 iter_args(%a = %v) -> (tensor<?x?xf32>) {
    %sum = array.sum %a {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    %b = array.broadcast %sum, %a {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
    scf.yield %b : tensor<?x?xf32>
  }
  mem.store %r, %x : tensor<?x?xf32>, memref<?x?xf32>
  return
}

// Splitting a row would let one program store %y before another has loaded it.
// CHECK-LABEL: func.func @a_branch_becomes_a_select(
// CHECK:         array.nest(%[[N0:[^ ,:)]+]], %[[N1:[^ ,:)]+]]) {reduced = [1], variants = ["two_pieces", "resident", "looped"]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[OLD:.+]] = mem.load %[[Y:[^ ,:)]+]] {array.at = [0]}{{.*}}
// CHECK-NEXT:      %[[SUM:.+]] = array.sum %[[V]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK-NEXT:      %[[R:.+]] = arith.select %[[FLAG:[^ ,:)]+]], %[[SUM]], %[[OLD]]{{.*}}
// CHECK:           mem.store %[[R]], %[[Y]]{{.*}}
// CHECK-NEXT:      mem.store %[[B:[^ ,:)]+]], %[[X]]{{.*}}
func.func @a_branch_becomes_a_select(%x: memref<?x?xf32>, %y: memref<?xf32>, %flag: i1) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %old = mem.load %y : memref<?xf32> -> tensor<?xf32>
  %r = scf.if %flag -> (tensor<?xf32>) {
    %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    scf.yield %sum : tensor<?xf32>
  } else {
    scf.yield %old : tensor<?xf32>
  }
  %b = array.broadcast %r, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  mem.store %r, %y : tensor<?xf32>, memref<?xf32>
  mem.store %b, %x : tensor<?x?xf32>, memref<?x?xf32>
  return
}

// The last launch loads the maxima that the first has saved, and does not read the rows again.
// CHECK-LABEL: func.func @a_saved_result_is_not_reduced_again(
// CHECK-NEXT:    %[[TOPS_BUFFER:.+]] = mem.alloc(){{.*}}
// CHECK:         array.nest(%[[C8:[^ ,:)]+]], %[[C40:[^ ,:)]+]]) {reduced = [1], variants = ["two_pieces", "resident"]} {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X:[^ ,:)]+]] {array.at = [0, 1]}{{.*}}
// CHECK-NEXT:      %[[TOPS:.+]] = array.max %[[V]] {array.sweep = 0, axis = 1}{{.*}}
// CHECK-NEXT:      mem.store %[[TOPS]], %[[TOPS_BUFFER]]{{.*}}
// CHECK:         array.nest(%[[C8]]) {reduced = [0], variants = ["resident"]} {
// CHECK-NEXT:      %[[TOPS_AGAIN:.+]] = mem.load %[[TOPS_BUFFER]] {array.at = [0]}{{.*}}
// CHECK-NEXT:      %[[SUM:.+]] = array.sum %[[TOPS_AGAIN]] {array.sweep = 0, axis = 0}{{.*}}
// CHECK-NEXT:      mem.store %[[SUM]], %[[TOTAL:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[TOPS_AGAIN_0:.+]] = mem.load %[[TOPS_BUFFER]] {array.at = [0]}{{.*}}
// CHECK-NEXT:      mem.store %[[TOPS_AGAIN_0]], %[[Y:[^ ,:)]+]]{{.*}}
func.func @a_saved_result_is_not_reduced_again(
    %x: memref<8x40xf32>, %total: memref<f32>, %y: memref<8xf32>) {
  %v = mem.load %x : memref<8x40xf32> -> tensor<8x40xf32>
  %tops = array.max %v {axis = 1} : tensor<8x40xf32> -> tensor<8xf32>
  %sum = array.sum %tops {axis = 0} : tensor<8xf32> -> tensor<f32>
  mem.store %sum, %total : tensor<f32>, memref<f32>
  mem.store %tops, %y : tensor<8xf32>, memref<8xf32>
  return
}
