// Under auto a rejection is only recorded. Under row-vector it is the fallback, or an error.
// RUN: tilec-opt --pass=schedule-reductions --split-input-file %s | filecheck %s
// RUN: tilec-opt --pass='schedule-reductions{schedule=row-vector}' --split-input-file --verify-diagnostics %s \
// RUN:   | filecheck %s --check-prefix=FORCED

// CHECK-LABEL:  func.func @legal(
// CHECK-SAME:     attributes {array.schedule = "auto"}
// FORCED-LABEL: func.func @legal(
// FORCED-SAME:    attributes {array.num_warps = [4, 8, 1], array.schedule = "row-vector"}
func.func @legal(%x: memref<?x?xf32>, %y: memref<?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 0} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %sum, %y : tensor<?xf32>, memref<?xf32>
  return
}

// -----

// CHECK-LABEL:  func.func @several_domains(
// CHECK:          rejection = "several-domains"{{.*}}row_vector = false
// FORCED-LABEL: func.func @several_domains(
// FORCED-SAME:    attributes {array.schedule = "scalar"}
func.func @several_domains(%x: memref<?x?xf32>, %y: memref<f32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %rows = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  // expected-warning @+1 {{%all reduces axis 0 of [n0], but %rows axis 1 of [n0, n1]; using the scalar fallback}}
  %all = array.max %rows {axis = 0} : tensor<?xf32> -> tensor<f32>
  mem.store %all, %y : tensor<f32>, memref<f32>
  return
}

// -----

// The shapes allow it because the input is square, but each row would need every row's sum.
// CHECK-LABEL:  func.func @wrong_axes(
// CHECK:          rejection = "broadcast"
// FORCED-LABEL: func.func @wrong_axes(
// FORCED-SAME:    array.schedule = "scalar"
func.func @wrong_axes(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  // expected-warning @+1 {{%sum is broadcast along the wrong axes}}
  %sums = array.broadcast %sum, %v {axes = [0]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  mem.store %sums, %y : tensor<?x?xf32>, memref<?x?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @outer_product(
// CHECK:         rejection = "two-placements"
func.func @outer_product(%x: memref<?x?xf32>, %w: memref<?xf32>, %y: memref<?xf32>) {
  %like = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %v = mem.load %w : memref<?xf32> -> tensor<?xf32>
  // expected-warning @+1 {{%v is used along two different axes}}
  %down = array.broadcast %v, %like {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %along = array.broadcast %v, %like {axes = [0]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %product = arith.mulf %down, %along : tensor<?x?xf32>
  %sum = array.sum %product {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %sum, %y : tensor<?xf32>, memref<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @too_long(
// CHECK:         rejection = "extent"
func.func @too_long(%x: memref<2000000xf32>, %y: memref<f32>) {
  %v = mem.load %x : memref<2000000xf32> -> tensor<2000000xf32>
  // expected-warning @+1 {{a row has 2000000 elements, but a vector holds at most 1048576}}
  %sum = array.sum %v {axis = 0} : tensor<2000000xf32> -> tensor<f32>
  mem.store %sum, %y : tensor<f32>, memref<f32>
  return
}

// -----

// CHECK-LABEL: func.func @differing_output_domains(
// CHECK:         rejection = "output-domain"
func.func @differing_output_domains(%x: memref<?x?xf32>, %y: memref<?xf32>, %z: memref<?x?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %like = mem.load %z : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %sum, %y : tensor<?xf32>, memref<?xf32>
  %sums = array.broadcast %sum, %like {axes = [1]} : tensor<?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  // expected-error @+2 {{%z has the shape [n0, n2], which is neither the input's nor the result's}}
  // expected-note @+1 {{the scalar fallback needs one output domain, not [n0, n2] and [n0]}}
  mem.store %sums, %z : tensor<?x?xf32>, memref<?x?xf32>
  return
}

// -----

func.func private @elsewhere(tensor<?xf32>)

// CHECK-LABEL: func.func @incompatible_consumer(
// CHECK:         rejection = "consumer"
func.func @incompatible_consumer(%x: memref<?x?xf32>) {
  %v = mem.load %x : memref<?x?xf32> -> tensor<?x?xf32>
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  // expected-error @+1 {{'func.call' uses a reduced value, and is not an elementwise op or a store}}
  func.call @elsewhere(%sum) : (tensor<?xf32>) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @unknown_layout(
// CHECK:         rejection = "layout"
func.func @unknown_layout(%v: tensor<?x?xf32>, %y: memref<?xf32>) {
  // expected-error @+1 {{%v has an unknown layout}}
  %sum = array.sum %v {axis = 1} : tensor<?x?xf32> -> tensor<?xf32>
  mem.store %sum, %y : tensor<?xf32>, memref<?xf32>
  return
}
