// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.t|scf\.for' --filter-out='pto\.t(load|store)|= (pto\.(alloc|make|part|subv)|tile\.view)' --no-types
// RUN: tilec-opt --arch=a5 --pass=inject-tmp-buffer --pass=tile-to-pto %s | filecheck %s
// RUN: tilec check --target=pto --arch=a5 %s

// The scalar unit computes on 64-bit integers.

// CHECK-LABEL: func.func @arithmetic(
// CHECK:         scf.for %[[COL:[^ ,:)]+]] = %[[C0:[^ ,:)]+]] to %[[C16:[^ ,:)]+]] step %[[C1:[^ ,:)]+]] {
// CHECK-NEXT:      %[[ELEMENT:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[COL]]{{.*}}) outs : i64
// CHECK-NEXT:      %[[ELEMENT_0:.+]] = pto.tgetval ins(%[[Y:[^ ,:)]+]], %[[COL]]{{.*}}) outs : i64
// CHECK:           pto.tsetval ins(%[[COL]], %[[V0:[^ ,:)]+]] : index, i64) outs(%[[X]]{{.*}})
func.func @arithmetic(%x_gm: memref<16xi64>, %y_gm: memref<16xi64>) {
  %x = tile.alloc : !tile.buf<16xi64, ub>
  tile.load %x_gm[0], %x : memref<16xi64>, !tile.buf<16xi64, ub>
  %y = tile.alloc : !tile.buf<16xi64, ub>
  tile.load %y_gm[0], %y : memref<16xi64>, !tile.buf<16xi64, ub>
  tile.mul ins(%x, %y : !tile.buf<16xi64, ub>, !tile.buf<16xi64, ub>) outs(%x : !tile.buf<16xi64, ub>)
  tile.store %x, %x_gm[0] : !tile.buf<16xi64, ub>, memref<16xi64>
  return
}

// CHECK-LABEL: func.func @compare(
// CHECK:         scf.for %[[BYTE:[^ ,:)]+]] = %[[C0:[^ ,:)]+]] to %[[C2:[^ ,:)]+]] step %[[C1:[^ ,:)]+]] {
// CHECK:           %[[ELEMENT:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[V0:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_0:.+]] = pto.tgetval ins(%[[X]], %[[V3:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_1:.+]] = pto.tgetval ins(%[[X]], %[[V7:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_2:.+]] = pto.tgetval ins(%[[X]], %[[V11:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_3:.+]] = pto.tgetval ins(%[[X]], %[[V15:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_4:.+]] = pto.tgetval ins(%[[X]], %[[V19:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_5:.+]] = pto.tgetval ins(%[[X]], %[[V23:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           %[[ELEMENT_6:.+]] = pto.tgetval ins(%[[X]], %[[V27:[^ ,:)]+]]{{.*}}) outs : i64
// CHECK:           pto.tsetval ins(%[[BYTE]], %[[V30:[^ ,:)]+]] : index, i8) outs(%[[MASK_0:[^ ,:)]+]]{{.*}})
func.func @compare(%x_gm: memref<16xi64>, %mask_gm: memref<2xui8>) {
  %x = tile.alloc : !tile.buf<16xi64, ub>
  tile.load %x_gm[0], %x : memref<16xi64>, !tile.buf<16xi64, ub>
  %c = arith.constant 2 : i64
  %mask = tile.alloc : !tile.buf<2xui8, ub>
  tile.compare ins(%x, %c : !tile.buf<16xi64, ub>, i64) outs(%mask : !tile.buf<2xui8, ub>) {predicate = "lt"}
  tile.store %mask, %mask_gm[0] : !tile.buf<2xui8, ub>, memref<2xui8>
  return
}

// CHECK-LABEL: func.func @broadcast(
// CHECK:         scf.for %[[COL:[^ ,:)]+]] = %[[C0:[^ ,:)]+]] to %[[C16:[^ ,:)]+]] step %[[C1:[^ ,:)]+]] {
// CHECK-NEXT:      %[[ELEMENT:.+]] = pto.tgetval ins(%[[X:[^ ,:)]+]], %[[C0]]{{.*}}) outs : i64
// CHECK-NEXT:      pto.tsetval ins(%[[COL]], %[[ELEMENT]] : index, i64) outs(%[[Y:[^ ,:)]+]]{{.*}})
func.func @broadcast(%x_gm: memref<1xi64>, %y_gm: memref<16xi64>) {
  %x = tile.alloc : !tile.buf<1xi64, ub>
  tile.load %x_gm[0], %x : memref<1xi64>, !tile.buf<1xi64, ub>
  %y = tile.alloc : !tile.buf<16xi64, ub>
  tile.broadcast ins(%x : !tile.buf<1xi64, ub>) outs(%y : !tile.buf<16xi64, ub>)
  tile.store %y, %y_gm[0] : !tile.buf<16xi64, ub>, memref<16xi64>
  return
}
