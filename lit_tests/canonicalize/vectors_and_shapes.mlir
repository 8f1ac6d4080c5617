// NOTE: The checks are written by scripts/update_checks.py
// RUN: tilec-opt --pass=canonicalize --split-input-file %s | filecheck %s

// CHECK-LABEL: func.func @bitcast_there_and_back(
// CHECK-SAME:      %[[X:.+]]: !pto.vreg<64xf32>) -> !pto.vreg<64xf32> {
// CHECK-NEXT:    return %[[X]] : !pto.vreg<64xf32>
// CHECK-NEXT:  }
func.func @bitcast_there_and_back(%x: !pto.vreg<64xf32>) -> !pto.vreg<64xf32> {
  %bits = pto.vbitcast %x : !pto.vreg<64xf32> -> !pto.vreg<64xi32>
  %back = pto.vbitcast %bits : !pto.vreg<64xi32> -> !pto.vreg<64xf32>
  return %back : !pto.vreg<64xf32>
}

// -----

// CHECK-LABEL: func.func @only_a_static_extent_folds(
// CHECK-SAME:      %[[X:.+]]: memref<4x?xf32>) -> (index, index) {
// CHECK-NEXT:    %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:    %[[ROWS:.+]] = arith.constant 4 : index
// CHECK-NEXT:    %[[COLS:.+]] = memref.dim %[[X]], %[[C1]] : memref<4x?xf32>
// CHECK-NEXT:    return %[[ROWS]], %[[COLS]] : index, index
// CHECK-NEXT:  }
func.func @only_a_static_extent_folds(%x: memref<4x?xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : memref<4x?xf32>
  %cols = memref.dim %x, %c1 : memref<4x?xf32>
  return %rows, %cols : index, index
}
