// NOTE: The checks are written by scripts/update_checks.py --filter='block\.(launch|kernel|load|store|scan|atomic)|scf\.for|mem.view' --scrub='\{parameters.*| : memref.*'
// RUN: tilec-opt --pass=results-to-buffers,expand-ops,compose-indices,nests-to-blocks %s | filecheck %s
// RUN: tilec check --target=triton %s

// CHECK-LABEL: func.func @gather_masks_what_is_out_of_range(
// CHECK:         block.launch(%[[C5:[^ ,:)]+]], %[[C8:[^ ,:)]+]]) buffers(%[[IDS:[^ ,:)]+]], %[[X:[^ ,:)]+]], %[[RESULT0:[^ ,:)]+]]) {columns = [1], placements = {{\[\[}}0], [-2, 1], [0, 1]], written = [2]} {
// CHECK-NEXT:      block.kernel "elementwise" {{.*}}
// CHECK:             %[[IDS_VALUE:.+]] = block.load %[[IDS_0:[^ ,:)]+]][%[[IDS_ROW:[^ ,:)]+]]] if %[[LIVE:[^ ,:)]+]] : !block.of<i64>
// CHECK:             %[[X_VALUE:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V18:[^ ,:)]+]], %[[V25:[^ ,:)]+]]] if %[[V26:[^ ,:)]+]] {zeros} : !block.of<f32>
// CHECK:             block.store %[[X_VALUE]], %[[RESULT0_0:[^ ,:)]+]][%[[RESULT0_ROW:[^ ,:)]+]], %[[V27:[^ ,:)]+]]] if %[[V28:[^ ,:)]+]] : !block.of<f32>
func.func @gather_masks_what_is_out_of_range(%x: tensor<100x8xf32>, %ids: tensor<5xi64>) -> tensor<5x8xf32> {
  %r = array.take %x, %ids : tensor<100x8xf32>, tensor<5xi64> -> tensor<5x8xf32>
  return %r : tensor<5x8xf32>
}

// CHECK-LABEL: func.func @scatter_is_atomic(
// CHECK:         block.launch(%[[C9:[^ ,:)]+]]) buffers(%[[U:[^ ,:)]+]], %[[AT:[^ ,:)]+]], %[[Y:[^ ,:)]+]]) {columns = [0], placements = {{\[\[}}0], [0], [-2]], written = [2]} {
// CHECK-NEXT:      block.kernel "elementwise" {{.*}}
// CHECK:             %[[V:.+]] = block.load %[[U_0:[^ ,:)]+]][%[[U_ROW:[^ ,:)]+]], %[[V20:[^ ,:)]+]]] if %[[V21:[^ ,:)]+]] : !block.of<f32>
// CHECK:             %[[I:.+]] = block.load %[[AT_0:[^ ,:)]+]][%[[AT_ROW:[^ ,:)]+]], %[[V22:[^ ,:)]+]]] if %[[V23:[^ ,:)]+]] : !block.of<i32>
// CHECK:             block.atomic_add %[[V]], %[[Y_0:[^ ,:)]+]][%[[Y_ROW:[^ ,:)]+]], %[[V24:[^ ,:)]+]], %[[V29:[^ ,:)]+]]] if %[[V30:[^ ,:)]+]] : !block.of<f32>
func.func @scatter_is_atomic(%u: memref<9xf32>, %at: memref<9xi32>, %y: memref<100xf32>) {
  %v = mem.load %u : memref<9xf32> -> tensor<9xf32>
  %i = mem.load %at : memref<9xi32> -> tensor<9xi32>
  mem.scatter_add %v, %y[%i] {along = [-1]} : tensor<9xf32>, memref<100xf32>, tensor<9xi32>
  return
}

// CHECK-LABEL: func.func @two_scans_share_a_walk(
// CHECK:         block.launch(%[[C3:[^ ,:)]+]], %[[C50:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[RESULT0:[^ ,:)]+]]) {columns = [1], placements = {{\[\[}}0, 1], [0, 1]], reductions = 2, rereads, scans, written = [1]} {
// CHECK-NEXT:      block.kernel "scanning" {{.*}}
// CHECK:             %[[SUMS_CARRY_1:.+]], %[[R_CARRY_1:[^ ,:)]+]] = scf.for %[[START:[^ ,:)]+]] = %[[V3:[^ ,:)]+]] to %[[N_COLS:[^ ,:)]+]] step %[[BLOCK:[^ ,:)]+]] iter_args(%[[SUMS_CARRY_0:[^ ,:)]+]] = %[[SUMS_CARRY:[^ ,:)]+]], %[[R_CARRY_0:[^ ,:)]+]] = %[[R_CARRY:[^ ,:)]+]]) -> (!block.of<f32>, !block.of<f32>) {
// CHECK:               %[[X_VALUE:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V18:[^ ,:)]+]]] if %[[V19:[^ ,:)]+]] : !block.of<f32>
// CHECK:               %[[V20:.+]] = block.scan %[[SUMS_TERMS:[^ ,:)]+]] by "arith.addf" : !block.of<f32>
// CHECK:               %[[V23:.+]] = block.scan %[[R_TERMS:[^ ,:)]+]] by "arith.maximumf" : !block.of<f32>
// CHECK:               block.store %[[R:[^ ,:)]+]], %[[RESULT0_0:[^ ,:)]+]][%[[RESULT0_ROW:[^ ,:)]+]], %[[V26:[^ ,:)]+]]] if %[[V27:[^ ,:)]+]] : !block.of<f32>
func.func @two_scans_share_a_walk(%x: tensor<3x50xf32>) -> tensor<3x50xf32> {
  %sums = array.cumsum %x {axis = 1} : tensor<3x50xf32> -> tensor<3x50xf32>
  %r = array.cummax %sums {axis = 1} : tensor<3x50xf32> -> tensor<3x50xf32>
  return %r : tensor<3x50xf32>
}

// CHECK-LABEL: func.func @opposite_scans_are_two_launches(
// CHECK:         block.launch(%[[C50:[^ ,:)]+]], %[[C3:[^ ,:)]+]]) buffers(%[[X:[^ ,:)]+]], %[[DOWN_BUFFER:[^ ,:)]+]]) {columns = [0], placements = {{\[\[}}0, 1], [0, 1]], reductions = 1, rereads, scans, written = [1]} {
// CHECK-NEXT:      block.kernel "scanning" {{.*}}
// CHECK:             %[[DOWN_CARRY_1:.+]] = scf.for %[[START:[^ ,:)]+]] = %[[V3:[^ ,:)]+]] to %[[N_COLS:[^ ,:)]+]] step %[[BLOCK:[^ ,:)]+]] iter_args(%[[DOWN_CARRY_0:[^ ,:)]+]] = %[[DOWN_CARRY:[^ ,:)]+]]) -> (!block.of<i32>) {
// CHECK:               %[[X_VALUE:.+]] = block.load %[[X_0:[^ ,:)]+]][%[[X_ROW:[^ ,:)]+]], %[[V16:[^ ,:)]+]]] if %[[V17:[^ ,:)]+]] : !block.of<i8>
// CHECK:               %[[V19:.+]] = block.scan %[[DOWN_TERMS:[^ ,:)]+]] by "arith.muli" : !block.of<i32>
// CHECK:               block.store %[[DOWN:[^ ,:)]+]], %[[DOWN_BUFFER_0:[^ ,:)]+]][%[[DOWN_BUFFER_ROW:[^ ,:)]+]], %[[V23:[^ ,:)]+]]] if %[[V24:[^ ,:)]+]] : !block.of<i8>
// CHECK:         block.launch(%[[C50]], %[[C3]]) buffers(%[[DOWN_BUFFER]], %[[RESULT0:[^ ,:)]+]]) {columns = [0], placements = {{\[\[}}0, 1], [0, 1]], reductions = 1, rereads, scans, written = [1]} {
// CHECK-NEXT:      block.kernel "scanning" {{.*}}
// CHECK:             %[[R_CARRY_1:.+]] = scf.for %[[STEP:[^ ,:)]+]] = %[[V28:[^ ,:)]+]] to %[[STEPS:[^ ,:)]+]] step %[[V29:[^ ,:)]+]] iter_args(%[[R_CARRY_0:[^ ,:)]+]] = %[[R_CARRY:[^ ,:)]+]]) -> (!block.of<i32>) {
// CHECK:               %[[DOWN_AGAIN:.+]] = block.load %[[DOWN_BUFFER_1:[^ ,:)]+]][%[[DOWN_BUFFER_ROW]], %[[V43:[^ ,:)]+]]] if %[[V44:[^ ,:)]+]] : !block.of<i8>
// CHECK:               %[[V46:.+]] = block.scan %[[R_TERMS:[^ ,:)]+]] by "arith.minsi" {reverse} : !block.of<i32>
// CHECK:               block.store %[[R:[^ ,:)]+]], %[[RESULT0_0:[^ ,:)]+]][%[[RESULT0_ROW:[^ ,:)]+]], %[[V50:[^ ,:)]+]]] if %[[V51:[^ ,:)]+]] : !block.of<i8>
func.func @opposite_scans_are_two_launches(%x: tensor<50x3xi8>) -> tensor<50x3xi8> {
  %down = array.cumprod %x {axis = 0} : tensor<50x3xi8> -> tensor<50x3xi8>
  %r = array.cummin %down {axis = 0, reverse} : tensor<50x3xi8> -> tensor<50x3xi8>
  return %r : tensor<50x3xi8>
}

// CHECK-LABEL: func.func @parts_of_a_store_share_a_launch(
// CHECK:         %[[RESULT0_VIEW:.+]] = mem.view %[[RESULT0:[^ ,:)]+]][0, 8] [4, 8] [1, 1] {axes = [0, 1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW_0:.+]] = mem.view %[[RESULT0]][0, 0] [4, 8] [1, 1] {axes = [0, 1]}{{.*}}
// CHECK-NEXT:    block.launch(%[[C4:[^ ,:)]+]], %[[C8:[^ ,:)]+]]) buffers(%[[A:[^ ,:)]+]], %[[RESULT0_VIEW_0]], %[[RESULT0_VIEW]]) {columns = [1], placements = {{\[\[}}0, 1], [0, 1], [0, 1]], written = [1, 2]} {
// CHECK-NEXT:      block.kernel "elementwise" {{.*}}
// CHECK:             %[[A_VALUE:.+]] = block.load %[[A_0:[^ ,:)]+]][%[[A_ROW:[^ ,:)]+]], %[[V16:[^ ,:)]+]]] if %[[V17:[^ ,:)]+]] : !block.of<f32>
// CHECK:             block.store %[[N:[^ ,:)]+]], %[[RESULT0_VIEW_1:[^ ,:)]+]][%[[RESULT0_VIEW_ROW:[^ ,:)]+]], %[[V18:[^ ,:)]+]]] if %[[V19:[^ ,:)]+]] : !block.of<f32>
// CHECK:             block.store %[[A_VALUE]], %[[RESULT0_VIEW_2:[^ ,:)]+]][%[[RESULT0_VIEW_ROW_0:[^ ,:)]+]], %[[V20:[^ ,:)]+]]] if %[[V21:[^ ,:)]+]] : !block.of<f32>
func.func @parts_of_a_store_share_a_launch(%a: tensor<4x8xf32>) -> tensor<4x16xf32> {
  %n = arith.negf %a : tensor<4x8xf32>
  %r = tensor.concat dim(1) %n, %a : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x16xf32>
  return %r : tensor<4x16xf32>
}
