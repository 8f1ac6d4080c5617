// NOTE: The checks are written by scripts/update_checks.py --filter='block\.(launch|kernel|load|store|reduce)|scf\.(for|if)' --scrub='\{parameters.*'
// RUN: tilec-opt --pass=nests-to-blocks %s | filecheck %s
// RUN: tilec-opt --pass=nests-to-blocks %s | tilec-opt --mlir-print-op-generic | tilec-opt | filecheck %s
// RUN: tilec check --target=triton %s

// CHECK-LABEL: func.func @elementwise(
// CHECK:         block.launch(%[[N0:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]]) {columns = [0], placements = {{\[\[}}0]], written = [0]} {
// CHECK-NEXT:      block.kernel "elementwise" {{.*}}
// CHECK:             %[[V:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V12:[^ ,:)]+]]] if %[[V13:[^ ,:)]+]] : !block.of<f32>
// CHECK:             block.store %[[E:[^ ,:)]+]], %[[X_0]][%[[X_ROW]], %[[V14:[^ ,:)]+]]] if %[[V15:[^ ,:)]+]] : !block.of<f32>
func.func @elementwise(%x: memref<?xf32>) {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %e = math.exp %v : tensor<?xf32>
  mem.store %e, %x : tensor<?xf32>, memref<?xf32>
  return
}

// A row that fills a block.
// CHECK-LABEL: func.func @resident(
// CHECK:         block.launch(%[[C5:[^ ,:)]+]], %[[C64:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]) {columns = [1], placements = {{\[\[}}0, 1], [0]], reductions = 1, written = [1]} {
// CHECK-NEXT:      block.kernel "resident" {{.*}}
// CHECK:             %[[V:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V11:[^ ,:)]+]]] if %[[V12:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[SUM:.+]] = block.reduce %[[V13:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK-NEXT:        block.store %[[SUM]], %[[Y_0:[^ ,:)]+]][%[[Y_ROW:[^ ,:)]+]]] if %[[LIVE:[^ ,:)]+]] : !block.of<f32>
func.func @resident(%x: memref<5x64xf32>, %y: memref<5xf32>) {
  %v = mem.load %x : memref<5x64xf32> -> tensor<5x64xf32>
  %sum = array.sum %v {axis = 1} : tensor<5x64xf32> -> tensor<5xf32>
  mem.store %sum, %y : tensor<5xf32>, memref<5xf32>
  return
}

// A row that does not gets a second kernel.
// CHECK-LABEL: func.func @two_pieces(
// CHECK:         block.launch(%[[C5:[^ ,:)]+]], %[[C80:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]) {columns = [1], placements = {{\[\[}}0, 1], [0]], reductions = 1, written = [1]} {
// CHECK-NEXT:      block.kernel "two_pieces" {{.*}}
// CHECK:             %[[V_REST:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V34:[^ ,:)]+]]] if %[[V35:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[V:.+]] = block.load %[[X_0]][%[[X_BODY:[^ ,:)]+]], %[[V36:[^ ,:)]+]]] if %[[V37:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[SUM:.+]] = block.reduce %[[V38:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK:             %[[V40:.+]] = block.reduce %[[V39:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK:             block.store %[[SUM_0:[^ ,:)]+]], %[[Y_0:[^ ,:)]+]][%[[Y_ROW:[^ ,:)]+]]] if %[[LIVE:[^ ,:)]+]] : !block.of<f32>
// CHECK:           block.kernel "resident" {{.*}}
// CHECK:             %[[V:.+]] = block.load %[[X_1:[^ ,:)]+]][%[[X_ROW]], %[[V52:[^ ,:)]+]]] if %[[V53:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[SUM:.+]] = block.reduce %[[V54:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK-NEXT:        block.store %[[SUM]], %[[Y_1:[^ ,:)]+]][%[[Y_ROW]]] if %[[LIVE]] : !block.of<f32>
func.func @two_pieces(%x: memref<5x80xf32>, %y: memref<5xf32>) {
  %v = mem.load %x : memref<5x80xf32> -> tensor<5x80xf32>
  %sum = array.sum %v {axis = 1} : tensor<5x80xf32> -> tensor<5xf32>
  mem.store %sum, %y : tensor<5xf32>, memref<5xf32>
  return
}

// A row that no block holds.
// CHECK-LABEL: func.func @split_and_looped(
// CHECK:         block.launch(%[[C2:[^ ,:)]+]], %[[C40000:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]) {columns = [1], partials = 1, placements = {{\[\[}}0, 1], [0]], reductions = 1, sweeps = 1, written = [1]} {
// CHECK-NEXT:      block.kernel "split" {{.*}}
// CHECK:             scf.if %[[V29:[^ ,:)]+]] {
// CHECK:               %[[SUM_LANES_1:.+]] = scf.for %[[START:[^ ,:)]+]] = %[[FIRST:[^ ,:)]+]] to %[[END:[^ ,:)]+]] step %[[BLOCK:[^ ,:)]+]] iter_args(%[[SUM_LANES_0:[^ ,:)]+]] = %[[SUM_LANES:[^ ,:)]+]]) -> (!block.of<f32>) {
// CHECK:                 %[[V:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V32:[^ ,:)]+]]] if %[[V33:[^ ,:)]+]] : !block.of<f32>
// CHECK:               %[[SUM_SO_FAR:.+]] = block.reduce %[[SUM_LANES_1]] by "arith.addf" : !block.of<f32>
// CHECK:               block.store %[[SUM_SO_FAR]], %[[PARTIALS:[^ ,:)]+]][%[[SLOTS:[^ ,:)]+]], %[[V36:[^ ,:)]+]]] : !block.of<f32>
// CHECK:               %[[SUM_SO_FAR:.+]] = block.load %[[PARTIALS]][%[[SLOTS]], %[[V37:[^ ,:)]+]]] if %[[EXISTS:[^ ,:)]+]] : !block.of<f32>
// CHECK:               %[[SUM:.+]] = block.reduce %[[V38:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK-NEXT:          block.store %[[SUM]], %[[Y_0:[^ ,:)]+]][%[[Y_ROW:[^ ,:)]+]]] if %[[LIVE:[^ ,:)]+]] : !block.of<f32>
// CHECK:           block.kernel "looped" {{.*}}
// CHECK:             %[[SUM_LANES_3:.+]] = scf.for %[[START:[^ ,:)]+]] = %[[V41:[^ ,:)]+]] to %[[BODY:[^ ,:)]+]] step %[[BLOCK]] iter_args(%[[SUM_LANES_2:[^ ,:)]+]] = %[[SUM_LANES]]) -> (!block.of<f32>) {
// CHECK:               %[[V:.+]] = block.load %[[X_1:[^ ,:)]+]][%[[X_BODY:[^ ,:)]+]], %[[V70:[^ ,:)]+]]] if %[[V71:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[SUM_SO_FAR:.+]] = block.reduce %[[SUM_LANES_3]] by "arith.addf" : !block.of<f32>
// CHECK:             %[[SUM_SO_FAR_0:.+]] = scf.if %[[V74:[^ ,:)]+]] -> (!block.of<f32>) {
// CHECK:               %[[V_REST:.+]] = block.load %[[X_1]][%[[X_ROW]], %[[V77:[^ ,:)]+]]] if %[[V78:[^ ,:)]+]] : !block.of<f32>
// CHECK:               %[[V80:.+]] = block.reduce %[[V79:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK:             block.store %[[SUM_SO_FAR_0]], %[[Y_1:[^ ,:)]+]][%[[Y_ROW]]] if %[[LIVE]] : !block.of<f32>
func.func @split_and_looped(%x: memref<2x40000xf32>, %y: memref<2xf32>) {
  %v = mem.load %x : memref<2x40000xf32> -> tensor<2x40000xf32>
  %sum = array.sum %v {axis = 1} : tensor<2x40000xf32> -> tensor<2xf32>
  mem.store %sum, %y : tensor<2xf32>, memref<2xf32>
  return
}

// The two schedules that a user can ask for.
// CHECK-LABEL: func.func @row_vector(
// CHECK:         block.launch(%[[C5:[^ ,:)]+]], %[[C80:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]) {columns = [1], placements = {{\[\[}}0, 1], [0]], reductions = 1, written = [1]} {
// CHECK-NEXT:      block.kernel "row_vector" {{.*}}
// CHECK:             %[[V:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V4:[^ ,:)]+]]] if %[[INSIDE:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[SUM:.+]] = block.reduce %[[V5:[^ ,:)]+]] by "arith.addf" : f32
// CHECK-NEXT:        block.store %[[SUM]], %[[Y_0:[^ ,:)]+]][%[[Y_ROW:[^ ,:)]+]]] : f32
func.func @row_vector(%x: memref<5x80xf32>, %y: memref<5xf32>) attributes {array.schedule = "row-vector"} {
  %v = mem.load %x : memref<5x80xf32> -> tensor<5x80xf32>
  %sum = array.sum %v {axis = 1} : tensor<5x80xf32> -> tensor<5xf32>
  mem.store %sum, %y : tensor<5xf32>, memref<5xf32>
  return
}

// The fallback.
// CHECK-LABEL: func.func @scalar(
// CHECK:         block.launch(%[[C5:[^ ,:)]+]], %[[C8:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[Y:[^ ,:)]+]]) {columns = [1], placements = {{\[\[}}0, 1], [0]], reductions = 1, written = [1]} {
// CHECK-NEXT:      block.kernel "scalar" {{.*}}
// CHECK:             %[[SUM_LANES_1:.+]] = scf.for %[[START:[^ ,:)]+]] = %[[V2:[^ ,:)]+]] to %[[N_COLS:[^ ,:)]+]] step %[[BLOCK:[^ ,:)]+]] iter_args(%[[SUM_LANES_0:[^ ,:)]+]] = %[[SUM_LANES:[^ ,:)]+]]) -> (!block.of<f32>) {
// CHECK:               %[[V:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V14:[^ ,:)]+]]] if %[[V15:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[SUM_SO_FAR:.+]] = block.reduce %[[SUM_LANES_1]] by "arith.addf" : !block.of<f32>
// CHECK-NEXT:        block.store %[[SUM_SO_FAR]], %[[Y_0:[^ ,:)]+]][%[[Y_ROW:[^ ,:)]+]]] if %[[LIVE:[^ ,:)]+]] : !block.of<f32>
func.func @scalar(%x: memref<5x8xf32>, %y: memref<5xf32>) attributes {array.schedule = "scalar"} {
  %v = mem.load %x : memref<5x8xf32> -> tensor<5x8xf32>
  %sum = array.sum %v {axis = 1} : tensor<5x8xf32> -> tensor<5xf32>
  mem.store %sum, %y : tensor<5xf32>, memref<5xf32>
  return
}
