// NOTE: The checks are written by scripts/update_checks.py --filter='arith\.(select|m(in|ax)si|subi|shrui)|(add|mul)i.* i64|pto\.t[gs]etval' --no-types
// 64-bit integers are computed by the scalar unit, one element at a time.
// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s
// RUN: tilec check %s

!i32_8 = !tile.buf<8xi32, ub>
!i64_2x8 = !tile.buf<2x8xi64, ub>
!i64_8 = !tile.buf<8xi64, ub>
!i64_8x2 = !tile.buf<8x2xi64, ub>
!ui8_2x1 = !tile.buf<2x1xui8, ub>

// CHECK-LABEL: func.func @clamp(
// CHECK:             %[[ELEMENT:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V1:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK-NEXT:        %[[V2:.+]] = arith.maxsi %[[ELEMENT]], %[[LOW:[^ ,:)]+]] : i64
// CHECK-NEXT:        %[[V3:.+]] = arith.minsi %[[V2]], %[[HIGH:[^ ,:)]+]] : i64
// CHECK-NEXT:        pto.tsetval ins(%[[V1]], %[[V3]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @clamp(%x_gm: memref<2x8xi64>, %y_gm: memref<2x8xi64>) {
  %x = tile.alloc : !i64_2x8
  %y = tile.alloc : !i64_2x8
  tile.load %x_gm[0, 0], %x : memref<2x8xi64>, !i64_2x8
  %low = arith.constant -5 : i64
  %high = arith.constant 7 : i64
  tile.clamp ins(%x, %low, %high : !i64_2x8, i64, i64) outs(%y : !i64_2x8)
  tile.store %y, %y_gm[0, 0] : !i64_2x8, memref<2x8xi64>
  return
}

// The greater of x and 0 - x.
// CHECK-LABEL: func.func @abs(
// CHECK:             %[[ELEMENT:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V1:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK-NEXT:        %[[V2:.+]] = arith.subi %[[C0_I64:[^ ,:)]+]], %[[ELEMENT]] : i64
// CHECK-NEXT:        %[[V3:.+]] = arith.maxsi %[[ELEMENT]], %[[V2]] : i64
// CHECK-NEXT:        pto.tsetval ins(%[[V1]], %[[V3]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @abs(%x_gm: memref<2x8xi64>, %y_gm: memref<2x8xi64>) {
  %x = tile.alloc : !i64_2x8
  %y = tile.alloc : !i64_2x8
  tile.load %x_gm[0, 0], %x : memref<2x8xi64>, !i64_2x8
  tile.abs ins(%x : !i64_2x8) outs(%y : !i64_2x8)
  tile.store %y, %y_gm[0, 0] : !i64_2x8, memref<2x8xi64>
  return
}

// CHECK-LABEL: func.func @iota(
// CHECK:           %[[V1:.+]] = arith.addi %[[FIRST:[^ ,:)]+]], %[[V0:[^ ,:)]+]] : i64
// CHECK-NEXT:      pto.tsetval ins(%[[COL:[^ ,:)]+]], %[[V1]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @iota(%y_gm: memref<8xi64>, %first: i64) {
  %y = tile.alloc : !i64_8
  tile.iota ins(%first : i64) outs(%y : !i64_8)
  tile.store %y, %y_gm[0] : !i64_8, memref<8xi64>
  return
}

// CHECK-LABEL: func.func @broadcast_add(
// CHECK:             %[[ELEMENT:.+]] = pto.tgetval ins(%[[ROW:[^ ,:)]+]], %[[COL:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:             %[[ELEMENT_0:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V1:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK-NEXT:        %[[V2:.+]] = arith.addi %[[ELEMENT_0]], %[[ELEMENT]] : i64
// CHECK-NEXT:        pto.tsetval ins(%[[V1]], %[[V2]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @broadcast_add(%x_gm: memref<2x8xi64>, %row_gm: memref<8xi64>, %y_gm: memref<2x8xi64>) {
  %x = tile.alloc : !i64_2x8
  %row = tile.alloc : !i64_8
  %y = tile.alloc : !i64_2x8
  tile.load %x_gm[0, 0], %x : memref<2x8xi64>, !i64_2x8
  tile.load %row_gm[0], %row : memref<8xi64>, !i64_8
  tile.broadcast_add ins(%x, %row : !i64_2x8, !i64_8) outs(%y : !i64_2x8) {axis = 0}
  tile.store %y, %y_gm[0, 0] : !i64_2x8, memref<2x8xi64>
  return
}

// Each element tests its own bit of the mask.
// CHECK-LABEL: func.func @select(
// CHECK:             %[[ELEMENT:.+]] = pto.tgetval ins(%[[MASK_0:[^ ,:)]+]], %[[V2:[^ ,:)]+]]{{.*}}) outs : i8
// CHECK:             %[[V5:.+]] = arith.shrui %[[V3:[^ ,:)]+]], %[[V4:[^ ,:)]+]] : index
// CHECK:             %[[ELEMENT_0:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V9:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK-NEXT:        %[[V10:.+]] = arith.select %[[V7:[^ ,:)]+]], %[[ELEMENT_0]], %[[OTHER:[^ ,:)]+]] : i64
// CHECK-NEXT:        pto.tsetval ins(%[[V9]], %[[V10]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @select(%mask_gm: memref<2x1xui8>, %x_gm: memref<2x8xi64>, %y_gm: memref<2x8xi64>, %other: i64) {
  %mask = tile.alloc : !ui8_2x1
  %x = tile.alloc : !i64_2x8
  %y = tile.alloc : !i64_2x8
  tile.load %mask_gm[0, 0], %mask : memref<2x1xui8>, !ui8_2x1
  tile.load %x_gm[0, 0], %x : memref<2x8xi64>, !i64_2x8
  tile.select ins(%mask, %x, %other : !ui8_2x1, !i64_2x8, i64) outs(%y : !i64_2x8)
  tile.store %y, %y_gm[0, 0] : !i64_2x8, memref<2x8xi64>
  return
}

// CHECK-LABEL: func.func @transpose(
// CHECK:             %[[ELEMENT:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V1:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:             pto.tsetval ins(%[[V3:[^ ,:)]+]], %[[ELEMENT]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @transpose(%x_gm: memref<2x8xi64>, %y_gm: memref<8x2xi64>) {
  %x = tile.alloc : !i64_2x8
  %y = tile.alloc : !i64_8x2
  tile.load %x_gm[0, 0], %x : memref<2x8xi64>, !i64_2x8
  tile.transpose ins(%x : !i64_2x8) outs(%y : !i64_8x2)
  tile.store %y, %y_gm[0, 0] : !i64_8x2, memref<8x2xi64>
  return
}

// CHECK-LABEL: func.func @gather(
// CHECK:           %[[ELEMENT:.+]] = pto.tgetval ins(%[[AT:[^ ,:)]+]], %[[COL:[^ ,:)]+]]{{.*}}) outs : i32
// CHECK:           %[[ELEMENT_0:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V4:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK-NEXT:      pto.tsetval ins(%[[COL]], %[[ELEMENT_0]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @gather(%x_gm: memref<2x8xi64>, %y_gm: memref<8xi64>) {
  %x = tile.alloc : !i64_2x8
  %at = tile.alloc : !i32_8
  %y = tile.alloc : !i64_8
  tile.load %x_gm[0, 0], %x : memref<2x8xi64>, !i64_2x8
  %first = arith.constant 3 : i32
  tile.iota ins(%first : i32) outs(%at : !i32_8)
  tile.gather_mask ins(%x, %at : !i64_2x8, !i32_8) outs(%y : !i64_8)
  tile.store %y, %y_gm[0] : !i64_8, memref<8xi64>
  return
}

// A scan takes one step for each element, in place too.
// CHECK-LABEL: func.func @scans(
// CHECK:        arith.maxsi
// CHECK-NOT:    arith.maxsi
// CHECK:        arith.muli {{.*}} : i64
func.func @scans(%x: memref<3x9xi64>, %y: memref<3x9xi64>) {
  %a = tile.alloc : !tile.buf<3x9xi64, ub>
  %b = tile.alloc : !tile.buf<3x9xi64, ub>
  tile.load %x[0, 0], %a : memref<3x9xi64>, !tile.buf<3x9xi64, ub>
  tile.cummax ins(%a : !tile.buf<3x9xi64, ub>) outs(%b : !tile.buf<3x9xi64, ub>) {axis = 1, reverse = true}
  tile.cumprod ins(%b : !tile.buf<3x9xi64, ub>) outs(%b : !tile.buf<3x9xi64, ub>) {axis = 0}
  tile.store %b, %y[0, 0] : !tile.buf<3x9xi64, ub>, memref<3x9xi64>
  return
}
