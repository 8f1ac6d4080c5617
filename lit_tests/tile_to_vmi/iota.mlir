// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.vmi\.' --scrub=' : (!pto|i32).*'
// RUN: tilec-opt --arch=a5 --pass=tile-to-vmi %s | filecheck %s
// RUN: tilec check --arch=a5 --registers %s

!i32_64 = !tile.buf<64xi32, ub>

// CHECK-LABEL: func.func @iota(
// CHECK:           %[[V0:.+]] = pto.vmi.vci %[[C0_I32:[^ ,:)]+]] {group = 1}{{.*}}
// CHECK-NEXT:      %[[V1:.+]] = pto.vmi.create_mask %[[C64:[^ ,:)]+]] : index -> !pto.vmi.mask<64xpred>
// CHECK-NEXT:      %[[V2:.+]] = pto.vmi.vadds %[[V0]], %[[FIRST:[^ ,:)]+]], %[[V1]]{{.*}}
// CHECK-NEXT:      %[[V3:.+]] = pto.vmi.vinterpret_cast %[[V2]]{{.*}}
// CHECK-NEXT:      pto.vmi.vstore %[[V3]], %[[Y_UB:[^ ,:)]+]][%[[C0:[^ ,:)]+]]]{{.*}}
func.func @iota(%y_gm: memref<64xi32>, %first: i32) {
  %y = tile.alloc : !i32_64
  tile.iota ins(%first : i32) outs(%y : !i32_64)
  tile.store %y, %y_gm[0] : !i32_64, memref<64xi32>
  return
}
