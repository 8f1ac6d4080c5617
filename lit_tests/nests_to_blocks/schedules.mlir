// The schedules that follow from a nest's data flow. tests/triton_route/test_triton_schedules.py
// runs the printed kernels of these functions too.
// RUN: tilec-opt --pass=relax-numerics --pass=nests-to-blocks %s -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: tilec-opt --mlir-print-op-generic %t.mlir | tilec-opt | filecheck %s
// RUN: tilec explain --target=triton %s | filecheck %s --check-prefix=EXPLAIN

// EXPLAIN: %sum down the columns, while writing
// EXPLAIN: reduced along axis 0 and axis 2
// EXPLAIN: scanning yes

!m = memref<?x?xf32>
!t = tensor<?x?xf32>
!r = memref<?xf32>
!v = tensor<?xf32>
!c = tensor<?x?x?xf32>

// One launch, whose programs each keep the column sums of their rows, and hand them on at the end.
// RUN: tilec check --target=triton %s --entry=rows_and_columns \
// RUN:   --arg=rand:7x21 --arg=rand:21 --arg=rand:7x21 --arg=rand:21 --arg=rand:21
// CHECK-LABEL: func.func @rows_and_columns(
// CHECK:         block.launch{{.*}}column_reductions = 2
// CHECK-NEXT:      block.kernel "persistent"
// CHECK:             scf.for {{.*}} to %all_tiles step %n_groups
// CHECK:               block.load %x
// CHECK-NOT:           block.load %x
// CHECK:               block.store {{.*}}, %y
// CHECK:             block.store {{.*}}, %partials
// CHECK:             scf.for {{.*}} to %n_groups
// CHECK:               block.load %partials
// CHECK:             block.reduce {{.*}} by "arith.addf" {down}
// CHECK:             block.reduce {{.*}} by "arith.maximumf" {down}
// CHECK:           block.kernel "split"
// CHECK-NOT:     block.launch
func.func @rows_and_columns(%x: !m, %w: !r, %y: !m, %sums: !r, %tops: !r) {
  %v = mem.load %x : !m -> !t
  %weight = mem.load %w : !r -> !v
  %weights = array.broadcast %weight, %v {axes = [0]} : !v, !t -> !t
  %scaled = arith.mulf %v, %weights : !t
  %max = array.max %scaled {axis = 1} : !t -> !v
  %maxes = array.broadcast %max, %v {axes = [1]} : !v, !t -> !t
  %gap = arith.subf %scaled, %maxes : !t
  mem.store %gap, %y : !t, !m
  %sum = array.sum %gap {axis = 0} : !t -> !v
  %before = mem.load %sums : !r -> !v
  %after = arith.addf %before, %sum : !v
  mem.store %after, %sums : !v, !r
  %top = array.max %v {axis = 0} : !t -> !v
  mem.store %top, %tops : !v, !r
  return
}

// The rows cannot use what is known only after the last of them.
// RUN: tilec check --target=triton %s --entry=a_column_result_that_rows_need \
// RUN:   --arg=rand:7x21 --arg=rand:7
// CHECK-LABEL: func.func @a_column_result_that_rows_need(
// CHECK-NOT:     column_reductions
// CHECK:         block.launch{{.*}}columns = [0]
// CHECK:         block.launch{{.*}}columns = [1]
func.func @a_column_result_that_rows_need(%x: !m, %y: !r) {
  %v = mem.load %x : !m -> !t
  %top = array.max %v {axis = 0} : !t -> !v
  %tops = array.broadcast %top, %v {axes = [0]} : !v, !t -> !t
  %gap = arith.subf %v, %tops : !t
  %sum = array.sum %gap {axis = 1} : !t -> !v
  mem.store %sum, %y : !v, !r
  return
}

// Programs that share a row would race for %rows, so the columns get a launch of their own.
// RUN: tilec check --target=triton %s --entry=a_row_value_in_place \
// RUN:   --arg=rand:7x21 --arg=rand:7 --arg=rand:21
// CHECK-LABEL: func.func @a_row_value_in_place(
// CHECK-NOT:     column_reductions
// CHECK-COUNT-2: block.launch
func.func @a_row_value_in_place(%x: !m, %rows: !r, %columns: !r) {
  %v = mem.load %x : !m -> !t
  %old = mem.load %rows : !r -> !v
  %olds = array.broadcast %old, %v {axes = [1]} : !v, !t -> !t
  %scaled = arith.mulf %v, %olds : !t
  %down = array.sum %scaled {axis = 0} : !t -> !v
  mem.store %down, %columns : !v, !r
  %along = array.sum %scaled {axis = 1} : !t -> !v
  mem.store %along, %rows : !v, !r
  return
}

// %y needs no reduction, so the sweep writes it, and nothing is read twice.
// RUN: tilec check --target=triton %s --entry=written_in_the_sweep \
// RUN:   --arg=rand:7x21 --arg=rand:7x21 --arg=rand:21
// CHECK-LABEL: func.func @written_in_the_sweep(
// CHECK-NOT:     rereads
// CHECK:           block.kernel "looped"
// CHECK:             scf.for
// CHECK:               block.load %x
// CHECK:               block.store {{.*}}, %y
// CHECK-NOT:         scf.for
func.func @written_in_the_sweep(%x: !m, %y: !m, %sums: !r) {
  %v = mem.load %x : !m -> !t
  %square = arith.mulf %v, %v : !t
  mem.store %square, %y : !t, !m
  %sum = array.sum %square {axis = 0} : !t -> !v
  mem.store %sum, %sums : !v, !r
  return
}

// The sum needs the maximum, yet takes no second sweep: it is one load. Columns compare as indices.
// RUN: tilec check --target=triton %s --entry=a_label_is_one_load \
// RUN:   --arg=rand:7x21 --arg=rand:7 --arg=rand:7x21 --arg=rand:7
// CHECK-LABEL: func.func @a_label_is_one_load(
// CHECK:           block.kernel "looped"
// CHECK:             scf.for
// CHECK-NOT:         scf.for
// CHECK:             %v_label = block.load %x
// CHECK:             block.barrier
// CHECK:             scf.for
// CHECK:               block.load %x{{.*}}evict = "first"
// CHECK:               arith.cmpi eq, {{.*}} : !block.of<index>
// CHECK-NOT:         scf.for
func.func @a_label_is_one_load(%x: !m, %labels: memref<?xi64>, %y: !m, %picked: !r) {
  %v = mem.load %x : !m -> !t
  %max = array.max %v {axis = 1} : !t -> !v
  %maxes = array.broadcast %max, %v {axes = [1]} : !v, !t -> !t
  %gap = arith.subf %v, %maxes : !t
  %label = mem.load %labels : memref<?xi64> -> tensor<?xi64>
  %wanted = array.broadcast %label, %v {axes = [1]} : tensor<?xi64>, !t -> tensor<?x?xi64>
  %column = array.iota %v {axis = 1} : !t -> tensor<?x?xi64>
  %hit = arith.cmpi eq, %column, %wanted : tensor<?x?xi64>
  %zero = arith.constant 0.0 : f32
  %zeros = array.broadcast %zero, %v : f32, !t -> !t
  %only = arith.select %hit, %gap, %zeros : tensor<?x?xi1>, !t
  %sum = array.sum %only {axis = 1} : !t -> !v
  mem.store %sum, %picked : !v, !r
  %others = arith.select %hit, %zeros, %gap : tensor<?x?xi1>, !t
  mem.store %others, %y : !t, !m
  return
}

// A row's divisor is inverted once, and the clamped quotient is rounded by an addition.
// RUN: tilec check --target=triton %s --entry=quantised \
// RUN:   --arg=rand:7x21 --arg=rand:7 --arg=rand:7x21
// CHECK-LABEL: func.func @quantised(
// CHECK:           arith.divf {{.*}} fastmath<arcp>
// CHECK-NOT:       math.roundeven
// CHECK:           arith.minimumf
// CHECK:           arith.bitcast
// CHECK-NOT:       arith.fptosi
func.func @quantised(%x: !m, %scales: !r, %y: memref<?x?xi8>) {
  %v = mem.load %x : !m -> !t
  %scale = mem.load %scales : !r -> !v
  %divisors = array.broadcast %scale, %v {axes = [1]} : !v, !t -> !t
  %quotient = arith.divf %v, %divisors : !t
  %rounded = math.roundeven %quotient : !t
  %low = arith.constant -128.0 : f32
  %high = arith.constant 127.0 : f32
  %lows = array.broadcast %low, %v : f32, !t -> !t
  %highs = array.broadcast %high, %v : f32, !t -> !t
  %raised = arith.maxnumf %rounded, %lows : !t
  %clamped = arith.minimumf %highs, %raised : !t
  %whole = arith.fptosi %clamped : !t to tensor<?x?xi8>
  mem.store %whole, %y : tensor<?x?xi8>, memref<?x?xi8>
  return
}

// Both chains become reductions over axes 0 and 2, in one launch and one sweep. %w lacks the last
// axis, so it is loaded once for a run of columns.
// RUN: tilec check --target=triton %s --entry=chains \
// RUN:   --arg=rand:5x3x6 --arg=rand:5x3 --arg=rand:5x3x6 --arg=rand:3
// CHECK-LABEL: func.func @chains(
// CHECK:         block.launch{{.*}}columns = [0, 2]{{.*}}sweeps = 1
// CHECK:           block.kernel "resident"
// CHECK:             arith.remsi {{.*}} : !block.of<index>
// CHECK:             block.repeat %weight_runs
// CHECK-NOT:     block.launch
func.func @chains(%x: memref<?x?x?xf32>, %w: !m, %y: memref<?x?x?xf32>, %sums: !r) {
  %v = mem.load %x : memref<?x?x?xf32> -> !c
  %inner = array.max %v {axis = 2} : !c -> !t
  %max = array.max %inner {axis = 0} : !t -> !v
  %maxes = array.broadcast %max, %v {axes = [0, 2]} : !v, !c -> !c
  %gap = arith.subf %v, %maxes : !c
  %weight = mem.load %w : !m -> !t
  %weights = array.broadcast %weight, %v {axes = [2]} : !t, !c -> !c
  %scaled = arith.mulf %gap, %weights : !c
  mem.store %scaled, %y : !c, memref<?x?x?xf32>
  %position = array.iota %v {axis = 2} : !c -> tensor<?x?x?xi32>
  %offset = arith.sitofp %position : tensor<?x?x?xi32> to !c
  %moved = arith.mulf %v, %offset : !c
  %outer = array.sum %moved {axis = 0} : !c -> !t
  %sum = array.sum %outer {axis = 1} : !t -> !v
  mem.store %sum, %sums : !v, !r
  return
}

// The total takes the rows first, beside their maximum, so that %x is read once.
// RUN: tilec check --target=triton %s --entry=a_total_of_rows --arg=rand:7x21 --arg=rand
// CHECK-LABEL: func.func @a_total_of_rows(
// CHECK:         block.launch{{.*}}buffers(%x, {{.*}}columns = [1]{{.*}}reductions = 2
// CHECK:         block.launch{{.*}}buffers(%total_of_rows_buffer, %y)
// CHECK-NOT:     block.launch
func.func @a_total_of_rows(%x: !m, %y: memref<f32>) {
  %v = mem.load %x : !m -> !t
  %max = array.max %v {axis = 1} : !t -> !v
  %maxes = array.broadcast %max, %v {axes = [1]} : !v, !t -> !t
  %gap = arith.subf %v, %maxes : !t
  %total = array.sum %gap : !t -> tensor<f32>
  mem.store %total, %y : tensor<f32>, memref<f32>
  return
}

// The inner sum is rounded to f16, so it stays.
// CHECK-LABEL: func.func @a_chain_that_rounds(
// CHECK-COUNT-2: block.launch
func.func @a_chain_that_rounds(%x: memref<4x8xf16>, %y: memref<f16>) {
  %v = mem.load %x : memref<4x8xf16> -> tensor<4x8xf16>
  %rows = array.sum %v {axis = 1} : tensor<4x8xf16> -> tensor<4xf16>
  %total = array.sum %rows {axis = 0} : tensor<4xf16> -> tensor<f16>
  mem.store %total, %y : tensor<f16>, memref<f16>
  return
}

// A long row takes a run for each sweep. Then programs go down strips of the columns.
// RUN: tilec check --target=triton %s --entry=two_sweeps_and_columns \
// RUN:   --arg=rand:7x21 --arg=rand:7 --arg=rand:21
// CHECK-LABEL: func.func @two_sweeps_and_columns(
// CHECK:         block.launch{{.*}}column_reductions = 1{{.*}}sweeps = 2
// CHECK:           block.kernel "split"
// CHECK:             %strip = arith.remsi
// CHECK:             scf.for {{.*}} to %all_tiles step %n_groups
// CHECK-NOT:     block.launch
func.func @two_sweeps_and_columns(%x: !m, %rows: !r, %columns: !r) {
  %v = mem.load %x : !m -> !t
  %min = array.min %v {axis = 1} : !t -> !v
  %mins = array.broadcast %min, %v {axes = [1]} : !v, !t -> !t
  %gap = arith.subf %v, %mins : !t
  %range = array.max %gap {axis = 1} : !t -> !v
  mem.store %range, %rows : !v, !r
  %ranges = array.broadcast %range, %v {axes = [1]} : !v, !t -> !t
  %room = arith.subf %ranges, %gap : !t
  %sum = array.sum %room {axis = 0} : !t -> !v
  mem.store %sum, %columns : !v, !r
  return
}

// Several programs may share a row: each starts from the totals of the chunks before its own.
// RUN: tilec check --target=triton %s --entry=few_long_scans \
// RUN:   --arg=rand:7x21 --arg=rand:7x21 --arg=rand:7x21
// CHECK-LABEL: func.func @few_long_scans(
// CHECK:           block.kernel "split"
// CHECK:             arith.cmpi sgt, %parts
// CHECK:             block.scan {{.*}}reverse
// CHECK:           block.kernel "scanning"
// CHECK:           block.kernel "split"
// CHECK:             arith.cmpi slt, %parts
// CHECK:           block.kernel "scanning"
func.func @few_long_scans(%x: !m, %y: !m, %z: !m) {
  %v = mem.load %x : !m -> !t
  %after = array.cumsum %v {axis = 1, reverse} : !t -> !t
  mem.store %after, %y : !t, !m
  %before = array.cummax %v {axis = 1} : !t -> !t
  mem.store %before, %z : !t, !m
  return
}
