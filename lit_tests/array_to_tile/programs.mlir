// NOTE: The checks are written by scripts/update_checks.py --filter='tile\.(load|store|atomic_add) ' --scrub=' : .*'
// Whole programs whose loads and stores must keep their order. All run with static extents, for
// which the transfers are checked, and then each runs with dynamic ones.
// DEFINE: %{static} = sed -e 's/?x?/19x300/' -e '/^!row/s/?/19/' -e '/^!col/s/?/300/' %s
// DEFINE: %{dynamic} = tilec check --target=pto --blocks=3 %s --arg=rand:19x1100 --arg=rand:19x1100 --arg=2
// RUN: %{static} | tilec-opt --pass=array-to-tile | filecheck %s
// RUN: %{static} | tilec check --target=pto --target=ascendc --blocks=3

!t = tensor<?x?xf32>
!m = memref<?x?xf32>
!row = tensor<?xf32>
!col = tensor<?xf32>
!row_longs = tensor<?xi64>
!longs = tensor<?x?xi64>
!bits = tensor<?x?xi1>

// RUN: %{dynamic} --entry=in_place
// CHECK-LABEL: func.func @in_place(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[R:[^ ,:)]+]], %[[X]][%[[V1]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V3:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[R_0:[^ ,:)]+]], %[[X]][%[[V3]], 0]{{.*}}
func.func @in_place(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %abs = math.absf %v : !t
  %top = array.max %abs {axis = 1} : !t -> !row
  %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
  %part = arith.divf %v, %tops : !t
  %r = arith.addf %part, %v : !t
  mem.store %r, %x : !t, !m
  return
}

// Both loads must be taken into UB before either store.
// RUN: %{dynamic} --entry=swap
// CHECK-LABEL: func.func @swap(
// CHECK:           tile.load %[[Y:[^ ,:)]+]][0, %[[V1:[^ ,:)]+]]], %[[Y_TILE:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.load %[[X:[^ ,:)]+]][0, %[[V1]]], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.store %[[X_TILE]], %[[Y]][0, %[[V1]]]{{.*}}
// CHECK-NEXT:      tile.store %[[Y_TILE]], %[[X]][0, %[[V1]]]{{.*}}
// CHECK:             tile.load %[[Y]][0, %[[V3:[^ ,:)]+]]], %[[Y_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:        tile.load %[[X]][0, %[[V3]]], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:        tile.store %[[X_TILE_0]], %[[Y]][0, %[[V3]]]{{.*}}
// CHECK-NEXT:        tile.store %[[Y_TILE_0]], %[[X]][0, %[[V3]]]{{.*}}
func.func @swap(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %w = mem.load %y : !m -> !t
  mem.store %v, %y : !t, !m
  mem.store %w, %x : !t, !m
  return
}

// The second load must see what the store has written.
// RUN: %{dynamic} --entry=load_after_store
// CHECK-LABEL: func.func @load_after_store(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[R:[^ ,:)]+]], %[[Y:[^ ,:)]+]][%[[V1]], 0]{{.*}}
// CHECK-NEXT:      tile.load %[[Y]][%[[V1]], 0], %[[Y_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.atomic_add %[[S:[^ ,:)]+]], %[[Y]][%[[V1]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V3:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[R_0:[^ ,:)]+]], %[[Y]][%[[V3]], 0]{{.*}}
// CHECK-NEXT:        tile.load %[[Y]][%[[V3]], 0], %[[Y_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.atomic_add %[[S_0:[^ ,:)]+]], %[[Y]][%[[V3]], 0]{{.*}}
func.func @load_after_store(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %abs = math.absf %v : !t
  %top = array.max %abs {axis = 1} : !t -> !row
  %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
  %part = arith.divf %v, %tops : !t
  %r = arith.addf %part, %v : !t
  mem.store %r, %y : !t, !m
  %w = mem.load %y : !m -> !t
  %second_abs = math.absf %w : !t
  %second_top = array.max %second_abs {axis = 1} : !t -> !row
  %second_tops = array.broadcast %second_top, %v {axes = [1]} : !row, !t -> !t
  %second_part = arith.divf %w, %second_tops : !t
  %s = arith.addf %second_part, %v : !t
  mem.atomic_add %s, %y : !t, !m
  return
}

// No axis is parallel, because each is reduced somewhere.
// RUN: %{dynamic} --entry=both_axes
// CHECK-LABEL: func.func @both_axes(
// CHECK:           tile.load %[[X:[^ ,:)]+]][0, 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[C:[^ ,:)]+]], %[[Y:[^ ,:)]+]][0, 0]{{.*}}
func.func @both_axes(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %rows = array.max %v {axis = 1} : !t -> !row
  %cols = array.min %v {axis = 0} : !t -> !col
  %a = array.broadcast %rows, %v {axes = [1]} : !row, !t -> !t
  %b = array.broadcast %cols, %v {axes = [0]} : !col, !t -> !t
  %c = arith.subf %v, %a : !t
  %r = arith.mulf %c, %b : !t
  mem.store %r, %y : !t, !m
  return
}

// RUN: %{dynamic} --entry=both_axes_in_place
// CHECK-LABEL: func.func @both_axes_in_place(
// CHECK:           tile.load %[[X:[^ ,:)]+]][0, 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[C:[^ ,:)]+]], %[[X]][0, 0]{{.*}}
func.func @both_axes_in_place(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %rows = array.max %v {axis = 1} : !t -> !row
  %cols = array.min %v {axis = 0} : !t -> !col
  %a = array.broadcast %rows, %v {axes = [1]} : !row, !t -> !t
  %b = array.broadcast %cols, %v {axes = [0]} : !col, !t -> !t
  %c = arith.subf %v, %a : !t
  %r = arith.mulf %c, %b : !t
  mem.store %r, %x : !t, !m
  return
}

// A row that does not fit UB is carried through a scratch argument.
// RUN: %{dynamic} --entry=carried_row_with_no_free_output
// CHECK-LABEL: func.func @carried_row_with_no_free_output(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[A:[^ ,:)]+]], %[[X]][%[[V1]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V3:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[A_0:[^ ,:)]+]], %[[X]][%[[V3]], 0]{{.*}}
func.func @carried_row_with_no_free_output(%x: !m, %y: !m, %n: index) {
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

// Every element waits for a sum over both axes.
// RUN: %{dynamic} --entry=whole_sum
// CHECK-LABEL: func.func @whole_sum(
// CHECK:         tile.load %[[X:[^ ,:)]+]][0, %[[C0:[^ ,:)]+]]], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:         tile.load %[[X]][0, %[[C192:[^ ,:)]+]]], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:           tile.load %[[X]][0, %[[V8:[^ ,:)]+]]], %[[X_TILE_0]]{{.*}}
// CHECK:           tile.atomic_add %[[X_TILE]], %[[Y:[^ ,:)]+]][0, %[[V8]]]{{.*}}
// CHECK:             tile.load %[[X]][0, %[[V10:[^ ,:)]+]]], %[[X_TILE_1:[^ ,:)]+]]{{.*}}
// CHECK:             tile.atomic_add %[[R:[^ ,:)]+]], %[[Y]][0, %[[V10]]]{{.*}}
func.func @whole_sum(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %squares = arith.mulf %v, %v : !t
  %rows = array.sum %squares {axis = 1} : !t -> !row
  %all = array.sum %rows {axis = 0} : !row -> tensor<f32>
  %alls = array.broadcast %all, %v : tensor<f32>, !t -> !t
  %r = arith.divf %v, %alls : !t
  mem.atomic_add %r, %y : !t, !m
  return
}

// RUN: %{dynamic} --entry=carried_row_in_a_constant_loop
// CHECK-LABEL: func.func @carried_row_in_a_constant_loop(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[A:[^ ,:)]+]], %[[Y:[^ ,:)]+]][%[[V1]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V3:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[A_0:[^ ,:)]+]], %[[Y]][%[[V3]], 0]{{.*}}
func.func @carried_row_in_a_constant_loop(%x: !m, %y: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %v = mem.load %x : !m -> !t
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %v) -> (!t) {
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

// The output is free until the loop ends, so it carries the row, and no scratch is needed.
// RUN: %{dynamic} --entry=carried_row_in_a_dynamic_loop
// CHECK-LABEL: func.func @carried_row_in_a_dynamic_loop(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[A:[^ ,:)]+]], %[[Y:[^ ,:)]+]][%[[V1]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V3:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[A_0:[^ ,:)]+]], %[[Y]][%[[V3]], 0]{{.*}}
func.func @carried_row_in_a_dynamic_loop(%x: !m, %y: !m, %n: index) {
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

// RUN: %{dynamic} --entry=carried_statistic_and_scalar
// CHECK-LABEL: func.func @carried_statistic_and_scalar(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V5:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[V1:[^ ,:)]+]], %[[Y:[^ ,:)]+]][%[[V5]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V8:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[V2:[^ ,:)]+]], %[[Y]][%[[V8]], 0]{{.*}}
func.func @carried_statistic_and_scalar(%x: !m, %y: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f32
  %v = mem.load %x : !m -> !t
  %top = array.max %v {axis = 1} : !t -> !row
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %top, %s = %half) -> (!row, f32) {
    %ts = array.broadcast %t, %v {axes = [1]} : !row, !t -> !t
    %ss = array.broadcast %s, %v : f32, !t -> !t
    %d = arith.subf %ts, %v : !t
    %e = arith.mulf %d, %ss : !t
    %next = array.max %e {axis = 1} : !t -> !row
    %less = arith.mulf %s, %half : f32
    scf.yield %next, %less : !row, f32
  }
  %a = array.broadcast %r#0, %v {axes = [1]} : !row, !t -> !t
  %b = array.broadcast %r#1, %v : f32, !t -> !t
  %c = arith.addf %a, %b : !t
  mem.store %c, %y : !t, !m
  return
}

// RUN: %{dynamic} --entry=carried_values_that_swap
// CHECK-LABEL: func.func @carried_values_that_swap(
// CHECK:           tile.load %[[X:[^ ,:)]+]][0, %[[V3:[^ ,:)]+]]], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:             tile.atomic_add %[[SUM:[^ ,:)]+]], %[[Y:[^ ,:)]+]][0, %[[V3]]]{{.*}}
// CHECK:           tile.store %[[P:[^ ,:)]+]], %[[X]][0, %[[V3]]]{{.*}}
// CHECK:             tile.load %[[X]][0, %[[V5:[^ ,:)]+]]], %[[SUM]]{{.*}}
// CHECK:               tile.atomic_add %[[SUM_0:[^ ,:)]+]], %[[Y]][0, %[[V5]]]{{.*}}
// CHECK:             tile.store %[[P_0:[^ ,:)]+]], %[[X]][0, %[[V5]]]{{.*}}
func.func @carried_values_that_swap(%x: !m, %y: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %v = mem.load %x : !m -> !t
  %w = math.absf %v : !t
  %a, %b = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %v, %q = %w) -> (!t, !t) {
    %sum = arith.addf %p, %q : !t
    mem.atomic_add %sum, %y : !t, !m
    scf.yield %q, %p : !t, !t
  }
  mem.store %a, %x : !t, !m
  return
}

// RUN: %{dynamic} --entry=stores_in_a_loop
// CHECK-LABEL: func.func @stores_in_a_loop(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V1:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:             tile.load %[[Y:[^ ,:)]+]][%[[V1]], 0], %[[Y_TILE:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[Y_TILE]], %[[Y]][%[[V1]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V3:[^ ,:)]+]], 0], %[[Y_TILE]]{{.*}}
// CHECK:               tile.load %[[Y]][%[[V3]], 0], %[[Y_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:               tile.store %[[Y_TILE_0]], %[[Y]][%[[V3]], 0]{{.*}}
func.func @stores_in_a_loop(%x: !m, %y: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = mem.load %x : !m -> !t
  scf.for %i = %c0 to %n step %c1 {
    %w = mem.load %y : !m -> !t
    %abs = math.absf %w : !t
    %top = array.max %abs {axis = 1} : !t -> !row
    %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
    %part = arith.divf %w, %tops : !t
    %r = arith.addf %part, %v : !t
    mem.store %r, %y : !t, !m
  }
  return
}

// The branch that is not taken would divide by zero.
// RUN: %{dynamic} --entry=branches
// CHECK-LABEL: func.func @branches(
// CHECK:             tile.store %[[V0:[^ ,:)]+]], %[[Y:[^ ,:)]+]][%[[V5:[^ ,:)]+]], 0]{{.*}}
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V5]], 0], %[[V0]]{{.*}}
// CHECK:           tile.store %[[R:[^ ,:)]+]], %[[X]][%[[V5]], 0]{{.*}}
// CHECK:             tile.atomic_add %[[R]], %[[Y]][%[[V5]], 0]{{.*}}
// CHECK:               tile.store %[[V1:[^ ,:)]+]], %[[Y]][%[[V7:[^ ,:)]+]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V7]], 0], %[[V1]]{{.*}}
// CHECK:             tile.store %[[R_0:[^ ,:)]+]], %[[X]][%[[V7]], 0]{{.*}}
// CHECK:               tile.atomic_add %[[R_0]], %[[Y]][%[[V7]], 0]{{.*}}
func.func @branches(%x: !m, %y: !m, %n: index) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %v = mem.load %x : !m -> !t
  %taken = arith.cmpi sgt, %n, %c1 : index
  %r = scf.if %taken -> (!t) {
    %abs = math.absf %v : !t
    %top = array.max %abs {axis = 1} : !t -> !row
    %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
    %part = arith.divf %v, %tops : !t
    %s = arith.addf %part, %v : !t
    scf.yield %s : !t
  } else {
    %never = arith.subi %n, %n : index
    %fault = arith.divsi %c3, %never : index
    %whole = arith.index_cast %fault : index to i32
    %number = arith.sitofp %whole : i32 to f32
    %w = array.broadcast %number, %v : f32, !t -> !t
    mem.store %w, %y : !t, !m
    scf.yield %w : !t
  }
  mem.store %r, %x : !t, !m
  scf.if %taken {
    mem.atomic_add %r, %y : !t, !m
  }
  return
}

// RUN: %{dynamic} --entry=argmax
// CHECK-LABEL: func.func @argmax(
// CHECK:           tile.load %[[X:[^ ,:)]+]][%[[V19:[^ ,:)]+]], 0], %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.store %[[V15:[^ ,:)]+]], %[[Y:[^ ,:)]+]][%[[V19]], 0]{{.*}}
// CHECK:             tile.load %[[X]][%[[V33:[^ ,:)]+]], 0], %[[X_TILE_0:[^ ,:)]+]]{{.*}}
// CHECK:             tile.store %[[V16:[^ ,:)]+]], %[[Y]][%[[V33]], 0]{{.*}}
func.func @argmax(%x: !m, %y: !m, %n: index) {
  %v = mem.load %x : !m -> !t
  %top = array.max %v {axis = 1} : !t -> !row
  %tops = array.broadcast %top, %v {axes = [1]} : !row, !t -> !t
  %is_top = arith.cmpf oeq, %v, %tops : !t
  %column = array.iota %v {axis = 1} : !t -> !longs
  %far = arith.constant 1000000 : i64
  %fars = array.broadcast %far, %v : i64, !t -> !longs
  %hits = arith.select %is_top, %column, %fars : !bits, !longs
  %first = array.min %hits {axis = 1} : !longs -> !row_longs
  %number = arith.sitofp %first : !row_longs to !row
  %r = array.broadcast %number, %v {axes = [1]} : !row, !t -> !t
  mem.store %r, %y : !t, !m
  return
}
