// RUN: tilec-opt --split-cores %s | filecheck %s
// RUN: tilec-opt --pass='split-cores{pipeline=false}' %s | filecheck %s --check-prefix=PLAIN
// RUN: tilec check --target=pto --arch=a5 %s
// RUN: tilec check --target=ascendc %s

!x = memref<128x32xf16>
!y = memref<128x32xf32>
!factor = !tile.buf<32x32xf16, l1>
!sums = !tile.buf<32x32xf32, l0c>
!tile = !tile.buf<32x32xf32, ub>
!half = !tile.buf<32x32xf16, ub>
!line = !tile.buf<32xf32, ub>

// CHECK-LABEL: func.func @cube_alone_is_not_split(
// CHECK-NOT:   pto.section
func.func @cube_alone_is_not_split(%x: !x, %y: !y) {
  %a = tile.alloc : !factor
  %c = tile.alloc : !sums
  tile.load %x[0, 0], %a : !x, !factor
  tile.matmul ins(%a, %a : !factor, !factor) outs(%c : !sums)
  tile.store %c, %y[0, 0] : !sums, !y
  return
}

// CHECK-LABEL: func.func @each_lane_has_half_of_the_rows(
// CHECK:       pto.section.cube
// CHECK:         tile.receive %[[SLOT:.+]] {channel = 0} : !tile.buf<32x32xf16, l1>
// CHECK:         tile.matmul
// CHECK:         tile.send %s_l0c {channel = 1}
// CHECK:       pto.section.vector
// CHECK:         tile.send %h {channel = 0} : !tile.buf<16x32xf16, ub>
// CHECK:         tile.receive {{.*}} {channel = 1} : !tile.buf<16x32xf32, ub>
// CHECK:         tile.reduce_max {{.*}} outs(%top : !tile.buf<16xf32, ub>)
func.func @each_lane_has_half_of_the_rows(%x: !x, %y: !y) {
  %h = tile.alloc : !half
  %s = tile.alloc : !tile
  %top = tile.alloc : !line
  %b = tile.alloc : !factor
  tile.load %x[0, 0], %h : !x, !half
  tile.load %x[32, 0], %b : !x, !factor
  tile.matmul ins(%h, %b : !half, !factor) outs(%s : !tile)
  tile.reduce_max ins(%s : !tile) outs(%top : !line) {axis = 1}
  tile.broadcast_sub ins(%s, %top : !tile, !line) outs(%s : !tile) {axis = 1}
  tile.store %s, %y[0, 0] : !tile, !y
  return
}

// CHECK-LABEL: func.func @a_column_sum_keeps_to_one_lane(
// CHECK:       pto.section.vector
// CHECK:         scf.if
// CHECK:           tile.receive {{.*}} share = "whole"} : !tile.buf<32x32xf32, ub>
// CHECK:           tile.reduce_sum
// CHECK:         else
// CHECK:           tile.receive {{.*}} share = "none"
// CHECK-NOT:       tile.reduce_sum
// CHECK:         return
func.func @a_column_sum_keeps_to_one_lane(%x: !x, %y: !y) {
  %a = tile.alloc : !factor
  %s = tile.alloc : !tile
  %total = tile.alloc : !line
  tile.load %x[0, 0], %a : !x, !factor
  tile.matmul ins(%a, %a : !factor, !factor) outs(%s : !tile)
  tile.reduce_sum ins(%s : !tile) outs(%total : !line) {axis = 0}
  tile.store %total, %y[0, 0] : !line, !y
  return
}

// CHECK-LABEL: func.func @cores_meet_around_global_memory(
// CHECK:       pto.section.cube
// CHECK:         tile.meet
// CHECK:         tile.load %x
// CHECK:       pto.section.vector
// CHECK:         tile.store %h, %x
// CHECK:         tile.meet
func.func @cores_meet_around_global_memory(%x: !x, %y: !y) {
  %h = tile.alloc : !half
  %a = tile.alloc : !factor
  %c = tile.alloc : !sums
  tile.load %x[0, 0], %h : !x, !half
  tile.store %h, %x[32, 0] : !half, !x
  tile.load %x[32, 0], %a : !x, !factor
  tile.matmul ins(%a, %a : !factor, !factor) outs(%c : !sums)
  tile.store %c, %y[0, 0] : !sums, !y
  return
}

// The cube sends this trip's first product before it takes the last trip's answer.
// CHECK-LABEL: func.func @a_round_trip_is_pipelined(
// CHECK:       pto.section.cube
// CHECK:         tile.send
// CHECK-NOT:     tile.receive
// CHECK:         scf.for
// CHECK:           tile.send
// CHECK:           tile.receive {{.*}} depth = 2
// CHECK:           tile.store {{.*}} %y[%i_before, 0]
// CHECK:         tile.store {{.*}} %y[%i_last, 0]
// PLAIN-LABEL: func.func @a_round_trip_is_pipelined(
// PLAIN-NOT:   %i_before
func.func @a_round_trip_is_pipelined(%x: !x, %y: !y) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %a = tile.alloc : !factor
  %b = tile.alloc : !factor
  %p = tile.alloc : !factor
  %first = tile.alloc : !sums
  %second = tile.alloc : !sums
  %s = tile.alloc : !tile
  tile.load %x[0, 0], %b : !x, !factor
  scf.for %i = %c0 to %c128 step %c32 {
    tile.load %x[%i, 0], %a : !x, !factor
    tile.matmul ins(%a, %b : !factor, !factor) outs(%first : !sums)
    tile.copy ins(%first : !sums) outs(%s : !tile)
    tile.relu ins(%s : !tile) outs(%s : !tile)
    tile.cast ins(%s : !tile) outs(%p : !factor)
    tile.matmul ins(%p, %b : !factor, !factor) outs(%second : !sums)
    tile.store %second, %y[%i, 0] : !sums, !y
  }
  return
}

// CHECK-LABEL: func.func @a_large_accumulator_goes_in_pieces(
// CHECK:       tile.send %s_l0c {channel = 0, cols = 64}
// CHECK-NEXT:  tile.send %s_l0c from %c64{{.*}} {channel = 0, cols = 48}
func.func @a_large_accumulator_goes_in_pieces(%x: !x, %y: !y) {
  %a = tile.alloc : !tile.buf<128x32xf16, l1>
  %b = tile.alloc : !tile.buf<100x32xf16, l1>
  %s = tile.alloc : !tile.buf<128x100xf32, ub>
  tile.load %x[0, 0], %a : !x, !tile.buf<128x32xf16, l1>
  tile.load %x[0, 0], %b : !x, !tile.buf<100x32xf16, l1>
  tile.matmul ins(%a, %b : !tile.buf<128x32xf16, l1>, !tile.buf<100x32xf16, l1>) outs(%s : !tile.buf<128x100xf32, ub>) {transpose_b}
  tile.store %s, %y[0, 0] : !tile.buf<128x100xf32, ub>, !y
  return
}

// The first copy's product runs early, so it stands ahead of the loop and inside it too.
// CHECK-LABEL: func.func @two_factors_come_from_the_vector_cores_in_one_trip(
// CHECK:       pto.section.cube
// CHECK:         tile.receive
// CHECK:         tile.matmul
// CHECK:         scf.for
// CHECK:           tile.receive
// CHECK:           tile.receive
func.func @two_factors_come_from_the_vector_cores_in_one_trip(%x: !x, %y: !y, %z: !y) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %b = tile.alloc : !factor
  %h = tile.alloc : !half
  %p = tile.alloc : !factor
  %first = tile.alloc : !sums
  %second = tile.alloc : !sums
  tile.load %x[0, 0], %b : !x, !factor
  scf.for %i = %c0 to %c128 step %c32 {
    tile.load %x[%i, 0], %h : !x, !half
    tile.matmul ins(%h, %b : !half, !factor) outs(%first : !sums)
    tile.store %first, %y[%i, 0] : !sums, !y
    tile.load %x[%i, 0], %h : !x, !half
    tile.copy ins(%h : !half) outs(%p : !factor)
    tile.matmul ins(%b, %p : !factor, !factor) outs(%second : !sums)
    %s = tile.alloc : !tile
    tile.copy ins(%second : !sums) outs(%s : !tile)
    tile.store %s, %z[%i, 0] : !tile, !y
  }
  return
}

// A single element goes through UB, so the cores meet for it as they do for a window.
// CHECK-LABEL: func.func @an_element_of_the_cubes_output_is_read(
// CHECK:       pto.section.cube
// CHECK:         tile.store
// CHECK-NEXT:    tile.meet
// CHECK:       pto.section.vector
// CHECK:         tile.meet
// CHECK:         memref.load %y
func.func @an_element_of_the_cubes_output_is_read(%x: !x, %y: !y) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = tile.alloc : !factor
  %c = tile.alloc : !sums
  tile.load %x[0, 0], %a : !x, !factor
  tile.matmul ins(%a, %a : !factor, !factor) outs(%c : !sums)
  tile.store %c, %y[0, 0] : !sums, !y
  %e = memref.load %y[%c1, %c2] : !y
  memref.store %e, %y[%c2, %c1] : !y
  return
}

// CHECK-LABEL: func.func @scans_searches_and_sorts_of_rows_are_shared(
// CHECK:       tile.cumsum ins(%{{.*}} : !tile.buf<16x32xf32, ub>)
// CHECK:       tile.argmax ins({{.*}}) outs(%{{.*}} : !tile.buf<16xi32, ub>)
// CHECK:       tile.topk ins({{.*}}) outs(%{{.*}} : !tile.buf<16x4xf32, ub>)
func.func @scans_searches_and_sorts_of_rows_are_shared(%x: !x, %y: !y, %z: memref<27xi32>) {
  %a = tile.alloc : !tile.buf<27x32xf16, l1>
  %b = tile.alloc : !factor
  %s = tile.alloc : !tile.buf<27x32xf32, ub>
  %at = tile.alloc : !tile.buf<27xi32, ub>
  %best = tile.alloc : !tile.buf<27x4xf32, ub>
  tile.load %x[0, 0], %a : !x, !tile.buf<27x32xf16, l1>
  tile.load %x[32, 0], %b : !x, !factor
  tile.matmul ins(%a, %b : !tile.buf<27x32xf16, l1>, !factor) outs(%s : !tile.buf<27x32xf32, ub>)
  tile.cumsum ins(%s : !tile.buf<27x32xf32, ub>) outs(%s : !tile.buf<27x32xf32, ub>)
  tile.argmax ins(%s : !tile.buf<27x32xf32, ub>) outs(%at : !tile.buf<27xi32, ub>)
  tile.topk ins(%s : !tile.buf<27x32xf32, ub>) outs(%best : !tile.buf<27x4xf32, ub>) {k = 2}
  tile.store %at, %z[0] : !tile.buf<27xi32, ub>, memref<27xi32>
  tile.store %best, %y[0, 0] : !tile.buf<27x4xf32, ub>, !y
  return
}
