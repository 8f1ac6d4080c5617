// NOTE: The checks are written by scripts/update_checks.py --filter='mem\.|array\.(sum|max)|select|cf\.|scf\.for|math\.' --scrub=' : (memref|tensor).*'
// Any other index is computed, and gathers from the buffer.
// RUN: tilec-opt --pass=results-to-buffers,compose-indices %s | filecheck %s
// RUN: tilec check %s

// CHECK-LABEL: func.func @reversal(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[X_VALUE:.+]] = mem.gather %[[X:[^ ,:)]+]][%[[V9:[^ ,:)]+]]] {along = [0, -1]}{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT0]]{{.*}}
func.func @reversal(%x: tensor<3x20xf32>) -> tensor<3x20xf32> {
  %r = array.reverse %x {axes = [1]} : tensor<3x20xf32> -> tensor<3x20xf32>
  return %r : tensor<3x20xf32>
}

// CHECK-LABEL: func.func @shapes_with_no_finer_one(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[X_VALUE:.+]] = mem.gather %[[X:[^ ,:)]+]][%[[V13:[^ ,:)]+]], %[[V14:[^ ,:)]+]]] {along = [-1, -1]}{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT0]]{{.*}}
func.func @shapes_with_no_finer_one(%x: tensor<6x4xf32>) -> tensor<8x3xf32> {
  %r = array.reshape %x : tensor<6x4xf32> -> tensor<8x3xf32>
  return %r : tensor<8x3xf32>
}

// Only the rows that are taken are computed.
// CHECK-LABEL: func.func @take_passes_through_arithmetic(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[IDS_VALUE:.+]] = mem.load %[[IDS:[^ ,:)]+]]{{.*}}
// CHECK:         %[[X_VALUE:.+]] = mem.gather %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]]] {along = [-1, 1]}{{.*}}
// CHECK-NEXT:    %[[E:.+]] = math.exp %[[X_VALUE]]{{.*}}
// CHECK:         %[[R:.+]] = arith.select %[[V12:[^ ,:)]+]], %[[E]], %[[V14:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @take_passes_through_arithmetic(%x: tensor<100x8xf32>, %ids: tensor<5xi32>) -> tensor<5x8xf32> {
  %e = math.exp %x : tensor<100x8xf32>
  %r = array.take %e, %ids {axis = 0} : tensor<100x8xf32>, tensor<5xi32> -> tensor<5x8xf32>
  return %r : tensor<5x8xf32>
}

// CHECK-LABEL: func.func @gather_along_rows(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[AT_VALUE:.+]] = mem.load %[[AT:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.gather %[[X:[^ ,:)]+]][%[[AT_VALUE]]] {along = [0, -1]}{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT0]]{{.*}}
func.func @gather_along_rows(%x: tensor<4x100xf32>, %at: tensor<4x3xi64>) -> tensor<4x3xf32> {
  %r = array.gather %x, %at {axis = 1} : tensor<4x100xf32>, tensor<4x3xi64> -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}

// A reduction is not computed again for each index: it goes through memory.
// CHECK-LABEL: func.func @take_of_a_reduction(
// CHECK-NEXT:    %[[SUMS_BUFFER:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[IDS_VALUE:.+]] = mem.load %[[IDS:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[SUMS:.+]] = array.sum %[[X_VALUE]] {axis = 1}{{.*}}
// CHECK-NEXT:    mem.store %[[SUMS]], %[[SUMS_BUFFER]]{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = mem.gather %[[SUMS_BUFFER]][%[[IDS_VALUE]]] {along = [-1]}{{.*}}
// CHECK:         %[[R:.+]] = arith.select %[[V8:[^ ,:)]+]], %[[V0]], %[[V11:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @take_of_a_reduction(%x: tensor<100x8xf32>, %ids: tensor<5xi32>) -> tensor<5xf32> {
  %sums = array.sum %x {axis = 1} : tensor<100x8xf32> -> tensor<100xf32>
  %r = array.take %sums, %ids : tensor<100xf32>, tensor<5xi32> -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// CHECK-LABEL: func.func @concat_under_a_reduction_selects(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[A_VALUE:.+]] = mem.gather %[[A:[^ ,:)]+]][%[[V1:[^ ,:)]+]]] {along = [-1]}{{.*}}
// CHECK:         %[[B_VALUE:.+]] = mem.gather %[[B:[^ ,:)]+]][%[[V6:[^ ,:)]+]]] {along = [-1]}{{.*}}
// CHECK:         %[[BOTH:.+]] = arith.select %[[V14:[^ ,:)]+]], %[[A_VALUE]], %[[B_VALUE]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = array.max %[[BOTH]] {axis = 0}{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @concat_under_a_reduction_selects(%a: tensor<8xf32>, %b: tensor<5xf32>) -> tensor<f32> {
  %both = tensor.concat dim(0) %a, %b : (tensor<8xf32>, tensor<5xf32>) -> tensor<13xf32>
  %r = array.max %both : tensor<13xf32> -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: func.func @insert_with_a_step(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X:[^ ,:)]+]]{{.*}}
// CHECK:         %[[PART_VALUE:.+]] = mem.gather %[[PART:[^ ,:)]+]][%[[V7:[^ ,:)]+]]] {along = [-1]}{{.*}}
// CHECK:         %[[R:.+]] = arith.select %[[V25:[^ ,:)]+]], %[[PART_VALUE]], %[[X_VALUE]]{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @insert_with_a_step(%x: tensor<9xf32>, %part: tensor<3xf32>) -> tensor<9xf32> {
  %r = tensor.insert_slice %part into %x[1] [3] [3] : tensor<3xf32> into tensor<9xf32>
  return %r : tensor<9xf32>
}

// The table is overwritten before the indices are known, so the old one is saved.
// CHECK-LABEL: func.func @table_is_overwritten(
// CHECK-NEXT:    %[[OLD:.+]] = mem.load %[[X:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[OLD_BUFFER:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[OLD_0:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    mem.store %[[OLD_0]], %[[OLD_BUFFER]]{{.*}}
// CHECK-NEXT:    %[[NEW:.+]] = math.exp %[[OLD]]{{.*}}
// CHECK-NEXT:    mem.store %[[NEW]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[AT:.+]] = mem.load %[[IDS:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = mem.gather %[[OLD_BUFFER]][%[[AT]]] {along = [-1]}{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[Y:[^ ,:)]+]]{{.*}}
func.func @table_is_overwritten(%x: memref<100xf32>, %ids: memref<5xi32>, %y: memref<5xf32>) {
  %old = mem.load %x : memref<100xf32> -> tensor<100xf32>
  %new = math.exp %old : tensor<100xf32>
  mem.store %new, %x : tensor<100xf32>, memref<100xf32>
  %at = mem.load %ids : memref<5xi32> -> tensor<5xi32>
  %r = array.take %old, %at : tensor<100xf32>, tensor<5xi32> -> tensor<5xf32>
  mem.store %r, %y : tensor<5xf32>, memref<5xf32>
  return
}

// CHECK-LABEL: func.func @a_scatter_into_one_element(
// CHECK-NEXT:    %[[U_VALUE:.+]] = mem.load %[[U:[^ ,:)]+]]{{.*}}
// CHECK:         mem.scatter_add %[[U_VALUE]], %[[X:[^ ,:)]+]][%[[ZEROS:[^ ,:)]+]]] {along = [-1]}{{.*}}
func.func @a_scatter_into_one_element(%x: memref<1xf32>, %u: tensor<4xf32>) {
  %four = arith.constant 4 : i32
  %fours = array.broadcast %four, %u : i32, tensor<4xf32> -> tensor<4xi32>
  %places = array.iota %u {axis = 0} : tensor<4xf32> -> tensor<4xi32>
  %zeros = arith.divsi %places, %fours : tensor<4xi32>
  mem.scatter_add %u, %x[%zeros] {along = [-1]} : tensor<4xf32>, memref<1xf32>, tensor<4xi32>
  return
}
