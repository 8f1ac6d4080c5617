// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// DEFINE: %{check} = tilec check --target=pto --target=ascendc --blocks=3
// RUN: %{check} %s --entry=a_square_against_its_own_columns --arg=rand:150x150 --arg=zeros:150x150
// RUN: sed -e 's/?/40/g' %s | %{check} --entry=a_square_against_its_own_columns
// RUN: %{check} %s --entry=outputs_with_no_axis_in_common \
// RUN:   --arg=rand:40x600 --arg=zeros:40x600 --arg=zeros:40 --arg=zeros:600
// RUN: %{check} %s --entry=nothing_is_stored
// RUN: %{check} %s --entry=a_scalar_from_a_loop_whose_tensor_is_unused --arg=rand:3x5 --arg=rand:3x5
// RUN: %{check} %s --entry=only_wide_rows_need_scratch --arg=rand:9x70 --arg=zeros:9x70 --arg=2

!t = tensor<?x?xf32>
!m = memref<?x?xf32>
!row = tensor<?xf32>
!col = tensor<?xf32>

// The sums of the columns are broadcast along the rows, so the two axes have one extent.
// CHECK-LABEL: func.func @a_square_against_its_own_columns(
// CHECK:         tile.reduce_sum
// CHECK:         tile.store {{.*}}, %y[
func.func @a_square_against_its_own_columns(%x: !m, %y: !m) {
  %v = mem.load %x : !m -> !t
  %cols = array.sum %v {axis = 0} : !t -> !col
  %across = array.broadcast %cols, %v {axes = [1]} : !row, !t -> !t
  %r = arith.addf %v, %across : !t
  mem.store %r, %y : !t, !m
  return
}

// Each output is dealt out to the blocks by itself. No block may read back %y, of which it wrote
// only some rows.
// CHECK-LABEL: func.func @outputs_with_no_axis_in_common(
// CHECK-NOT:     tile.load %y
func.func @outputs_with_no_axis_in_common(%x: !m, %y: !m, %r: memref<?xf32>, %c: memref<?xf32>) {
  %v = mem.load %x : !m -> !t
  %e = math.exp %v : !t
  mem.store %e, %y : !t, !m
  %rows = array.max %e {axis = 1} : !t -> !row
  %cols = array.max %e {axis = 0} : !t -> !col
  mem.store %rows, %r : !row, memref<?xf32>
  mem.store %cols, %c : !col, memref<?xf32>
  return
}

// CHECK-LABEL: func.func @nothing_is_stored(
// CHECK-NEXT:    return
func.func @nothing_is_stored(%x: !m, %y: !m) {
  %v = mem.load %x : !m -> !t
  return
}

// CHECK-LABEL: func.func @a_scalar_from_a_loop_whose_tensor_is_unused(
// CHECK-NOT:     tile.exp
func.func @a_scalar_from_a_loop_whose_tensor_is_unused(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %half = arith.constant 0.5 : f32
  %v = mem.load %x : !m -> !t
  %taken = arith.cmpi sgt, %c3, %c1 : index
  %s = scf.if %taken -> (f32) {
    %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %v, %b = %half) -> (!t, f32) {
      %next = math.exp %a : !t
      %more = arith.addf %b, %half : f32
      scf.yield %next, %more : !t, f32
    }
    scf.yield %r#1 : f32
  } else {
    scf.yield %half : f32
  }
  %w = array.broadcast %s, %v : f32, !t -> !t
  mem.store %w, %y : !t, !m
  return
}

// The version for narrow rows keeps the carried row in UB.
// CHECK-LABEL: func.func @only_wide_rows_need_scratch(
// CHECK-SAME:    %[[SCRATCH:[a-z_0-9]+]]: memref<?x?xf32> {tile.scratch
// CHECK:         scf.if
// CHECK-NOT:       %[[SCRATCH]][
// CHECK:         {{^    [}] else [{]}}
// CHECK:           tile.store {{.*}}, %[[SCRATCH]][
func.func @only_wide_rows_need_scratch(%x: !m, %y: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = mem.load %x : !m -> !t
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %v) -> (!t) {
    %abs = math.absf %a : !t
    %top = array.max %abs {axis = 1} : !t -> !row
    %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
    %part = arith.divf %a, %tops : !t
    %next = arith.addf %part, %v : !t
    scf.yield %next : !t
  }
  mem.store %r, %x : !t, !m
  return
}

// CHECK-LABEL: func.func @a_free_output_spares_the_scratch(
// CHECK-NOT:     tile.scratch
func.func @a_free_output_spares_the_scratch(%x: !m, %y: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = mem.load %x : !m -> !t
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %v) -> (!t) {
    %abs = math.absf %a : !t
    %top = array.max %abs {axis = 1} : !t -> !row
    %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
    %part = arith.divf %a, %tops : !t
    %next = arith.addf %part, %v : !t
    scf.yield %next : !t
  }
  mem.store %r, %y : !t, !m
  return
}
