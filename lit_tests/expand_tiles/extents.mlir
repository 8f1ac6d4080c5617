// RUN: tilec-opt --pass=expand-tiles %s | filecheck %s
// RUN: tilec check %s
// RUN: %roundtrip

!row = !tile.buf<100xf32, ub>
!part = !tile.buf<?xf32, ub>
!grid = !tile.buf<6x20xf32, ub>
!box = !tile.buf<?x?xf32, ub>
!one = !tile.buf<1xf32, ub>

// CHECK-LABEL: func.func @sum_of_the_first_n(
// CHECK:         tile.fill ins(%{{.*}} : f32) outs(%[[INSIDE:.*]] :
// CHECK:         tile.compare
// CHECK:         tile.select
// CHECK:         tile.reduce_sum ins(%[[INSIDE]] :
func.func @sum_of_the_first_n(%x: memref<100xf32>, %y: memref<1xf32>, %length: index) {
  %c101 = arith.constant 101 : index
  %n = arith.remui %length, %c101 : index
  %a = tile.alloc : !row
  %s = tile.alloc : !one
  tile.load %x[0], %a : memref<100xf32>, !row
  %v = tile.slice %a[0] [%n] : !row -> !part
  tile.reduce_sum ins(%v : !part) outs(%s : !one)
  tile.store %s, %y[0] : !one, memref<1xf32>
  return
}

// Nothing reads the buffer outside the slice, so the ops work on all of it.
// CHECK-LABEL: func.func @private_buffer(
// CHECK:         tile.load %x[0] [%n], %a
// CHECK-NEXT:    tile.exp ins(%a : {{.*}}) outs(%a :
// CHECK-NEXT:    tile.store %a, %y[0] [%n]
func.func @private_buffer(%x: memref<100xf32>, %y: memref<100xf32>, %length: index) {
  %c101 = arith.constant 101 : index
  %n = arith.remui %length, %c101 : index
  %a = tile.alloc : !row
  %v = tile.slice %a[0] [%n] : !row -> !part
  tile.load %x[0], %v : memref<100xf32>, !part
  tile.exp ins(%v : !part) outs(%v : !part)
  tile.store %v, %y[0] : !part, memref<100xf32>
  return
}

// Each trip has other extents, and the whole buffer is stored, so only the slice may change.
// CHECK-LABEL: func.func @neighbours_are_kept(
// CHECK:         tile.broadcast_sub {{.*}} outs(%[[RESULT:[^ ]*]] :
// CHECK:         scf.for %row
// CHECK:           tile.select
func.func @neighbours_are_kept(%x: memref<6x20xf32>, %where: memref<7x6xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %a = tile.alloc : !grid
  %tops = tile.alloc : !tile.buf<6xf32, ub>
  %ats = tile.alloc : !tile.buf<6xi32, ub>
  tile.load %x[0, 0], %a : memref<6x20xf32>, !grid
  scf.for %m = %c0 to %c7 step %c1 {
    %n = arith.muli %m, %c3 : index
    %v = tile.slice %a[0, 0] [%m, %n] : !grid -> !box
    %top = tile.slice %tops[0] [%m] : !tile.buf<6xf32, ub> -> !part
    %at = tile.slice %ats[0] [%m] : !tile.buf<6xi32, ub> -> !tile.buf<?xi32, ub>
    tile.reduce_max ins(%v : !box) outs(%top : !part)
    tile.argmin ins(%v : !box) outs(%at : !tile.buf<?xi32, ub>)
    tile.broadcast_sub ins(%v, %top : !box, !part) outs(%v : !box) {axis = 1}
    tile.cumsum ins(%v : !box) outs(%v : !box) {axis = 0, reverse = true}
    tile.store %at, %where[%m, 0] : !tile.buf<?xi32, ub>, memref<7x6xi32>
  }
  tile.store %a, %x[0, 0] : !grid, memref<6x20xf32>
  return
}

// The hull of such a slice could leave its buffer, so the scalar unit copies it.
// CHECK-LABEL: func.func @offset_and_extent(
// CHECK:         memref.load %a[
// CHECK:         tile.neg
// CHECK:         memref.store %{{.*}}, %a[
func.func @offset_and_extent(%x: memref<100xf32>) {
  %c0 = arith.constant 0 : index
  %c48 = arith.constant 48 : index
  %c97 = arith.constant 97 : index
  %a = tile.alloc : !row
  tile.load %x[0], %a : memref<100xf32>, !row
  scf.for %start = %c0 to %c97 step %c48 {
    %n = arith.subi %c97, %start : index
    %v = tile.slice %a[%start] [%n] : !row -> !part
    tile.neg ins(%v : !part) outs(%v : !part)
  }
  tile.store %a, %x[0] : !row, memref<100xf32>
  return
}

// CHECK-LABEL: func.func @masks(
// CHECK:         tile.compare ins(%a, %zero
// CHECK:         tile.bitwise_and
func.func @masks(%x: memref<6x20xf32>, %bits: memref<3x6x3xui8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %zero = arith.constant 0.0 : f32
  %a = tile.alloc : !grid
  %m = tile.alloc : !tile.buf<6x3xui8, ub>
  tile.load %x[0, 0], %a : memref<6x20xf32>, !grid
  scf.for %i = %c0 to %c3 step %c1 {
    %n = arith.muli %i, %c7 : index
    %v = tile.slice %a[0, 0] [%n] : !grid -> !tile.buf<6x?xf32, ub>
    %mask = tile.slice %m[0, 0] [%i] : !tile.buf<6x3xui8, ub> -> !tile.buf<6x?xui8, ub>
    tile.compare ins(%v, %zero : !tile.buf<6x?xf32, ub>, f32) outs(%mask : !tile.buf<6x?xui8, ub>) {predicate = "lt"}
    tile.select ins(%mask, %v, %zero : !tile.buf<6x?xui8, ub>, !tile.buf<6x?xf32, ub>, f32) outs(%v : !tile.buf<6x?xf32, ub>)
    tile.store %mask, %bits[%i, 0, 0] : !tile.buf<6x?xui8, ub>, memref<3x6x3xui8>
  }
  tile.store %a, %x[0, 0] : !grid, memref<6x20xf32>
  return
}
