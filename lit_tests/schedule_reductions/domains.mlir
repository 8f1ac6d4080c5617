// RUN: tilec-opt --pass=schedule-reductions --split-input-file --verify-diagnostics %s | filecheck %s
// RUN: tilec-opt --pass=schedule-reductions %examples/layernorm.mlir | filecheck %s --check-prefix=LAYERNORM

// Two reductions share a domain. The first reaches a full output and a reduced one.
// LAYERNORM:      attributes {array.schedule = "auto"}
// LAYERNORM:      %sum = array.sum
// LAYERNORM-SAME:   {axis = 1, broadcasts = {{\[\[}}1]], extent = "n1", input = ["n0", "n1"], kind = "sum", number = 0,
// LAYERNORM-SAME:   outputs = {{\[\[}}"mem.store", ["n0", "n1"]], ["mem.store", ["n0"]]],
// LAYERNORM-SAME:   parallel = ["n0"], peers = 1, result = ["n0"], row_vector = true, scope = []}
// LAYERNORM:      %square_sum = array.sum
// LAYERNORM-SAME:   number = 0, outputs = {{\[\[}}"mem.store", ["n0", "n1"]]], parallel = ["n0"], peers = 1

// CHECK-LABEL: func.func @negative_middle_axis(
// CHECK:         array.min %v {array.domain = {axis = 1, broadcasts = [], extent = 7, input = ["n0", 7, 1, 5],
// CHECK-SAME:      kind = "min", number = 0, outputs = {{\[\[}}"mem.atomic_add", ["n0", 1, 5]]],
// CHECK-SAME:      parallel = ["n0", 5], peers = 0, result = ["n0", 1, 5], row_vector = true
func.func @negative_middle_axis(%x: memref<?x7x1x5xf32>, %y: memref<?x1x5xf32>) {
  %v = mem.load %x : memref<?x7x1x5xf32> -> tensor<?x7x1x5xf32>
  %m = array.min %v {axis = -3} : tensor<?x7x1x5xf32> -> tensor<?x1x5xf32>
  mem.atomic_add %m, %y : tensor<?x1x5xf32>, memref<?x1x5xf32>
  return
}

// -----

// The two inputs are only known to agree because a branch yields either.
// CHECK-LABEL: func.func @through_a_branch(
// CHECK:         array.max %a {{.*}}broadcasts = {{\[\[}}1]], extent = "n1", input = ["n0", "n1"], kind = "max", number = 0
// CHECK-SAME:      outputs = {{\[\[}}"mem.store", ["n0", "n1"]]]{{.*}}peers = 1{{.*}}row_vector = true, scope = ["scf.if"]
// CHECK:         array.sum %b {{.*}}input = ["n0", "n1"], kind = "sum", number = 0
func.func @through_a_branch(%x: memref<?x?xf32>, %z: memref<?x?xf32>, %y: memref<?x?xf32>, %flag: i1) {
  %a = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %b = mem.load %z : memref<?x?xf32> -> tensor<?x?xf32>
  %s, %v = scf.if %flag -> (tensor<?xf32>, tensor<?x?xf32>) {
    %max = array.max %a {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    scf.yield %max, %a : tensor<?xf32>, tensor<?x?xf32>
  } else {
    %sum = array.sum %b {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    scf.yield %sum, %b : tensor<?xf32>, tensor<?x?xf32>
  }
  %out = array.broadcast %s, %v {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  mem.store %out, %y : tensor<?x?xf32>, memref<?x?xf32>
  return
}

// -----

// The sum reaches the store only in the iteration after its own, by way of the other carried value.
// CHECK-LABEL: func.func @loop_carried(
// CHECK:         array.sum {{.*}}outputs = {{\[\[}}"mem.store", ["n0"]]]{{.*}}row_vector = true, scope = ["scf.for"]
func.func @loop_carried(%x: memref<?x?xf32>, %y: memref<?xf32>, %k: index) {
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %start = mem.load %y : memref<?xf32> -> tensor<?xf32>
  %r:2 = scf.for %i = %c1 to %k step %c1 iter_args(%new = %start, %old = %start) -> (tensor<?xf32>, tensor<?xf32>) {
    %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
    scf.yield %sum, %new : tensor<?xf32>, tensor<?xf32>
  }
  mem.store %r#1, %y : tensor<?xf32>, memref<?xf32>
  return
}

// -----

// A dead reduction rules nothing out, and a kept axis of 1 is the result's shape still.
// CHECK-LABEL: func.func @dead_and_keepdims(
// CHECK:         %dead = array.sum {{.*}}number = 0, outputs = [],
// CHECK:         %sum = array.sum {{.*}}number = 1, outputs = {{\[\[}}"mem.store", ["n0", 1]]]{{.*}}row_vector = true
func.func @dead_and_keepdims(%x: memref<?x?xf32>, %y: memref<?x1xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %like = mem.load %y : memref<?x1xf32> -> tensor<?x1xf32>
  %dead = array.sum %v {axis = 0} : tensor<?x?xf32> -> tensor<?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  %kept = array.broadcast %sum, %like {axes = [1]} : tensor<?xf32>, tensor<?x1xf32> -> tensor<?x1xf32>
  mem.store %kept, %y : tensor<?x1xf32>, memref<?x1xf32>
  return
}

// -----

func.func @extents_that_cannot_agree(%x: memref<?xf32>, %four: memref<4xf32>, %five: memref<5xf32>) {
  %v = mem.load %x : memref<?xf32> -> tensor<?xf32>
  %sum = array.sum %v {axis = 0} : tensor<?xf32> -> tensor<f32>
  mem.store %v, %four : tensor<?xf32>, memref<4xf32>
  // expected-error @+1 {{needs two extents to agree, but they are 4 and 5}}
  mem.store %v, %five : tensor<?xf32>, memref<5xf32>
  return
}
