// NOTE: The checks are written by scripts/update_checks.py
// RUN: tilec-opt --pass=inline %s | filecheck %s
// RUN: tilec-opt --pass=inline %s | not grep -E "call|private"
// RUN: tilec check --target=pto %s

func.func private @twice(%v: tensor<8xi32>) -> tensor<8xi32> {
  %r = arith.addi %v, %v : tensor<8xi32>
  return %r : tensor<8xi32>
}

func.func private @four_times(%v: tensor<8xi32>) -> tensor<8xi32> {
  %a = call @twice(%v) : (tensor<8xi32>) -> tensor<8xi32>
  %b = call @twice(%a) : (tensor<8xi32>) -> tensor<8xi32>
  return %b : tensor<8xi32>
}

func.func private @swapped(%a: tensor<8xi32>, %b: tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>) {
  return %b, %a : tensor<8xi32>, tensor<8xi32>
}

// It is public, but a function that another calls is no kernel.
func.func @double_in_place(%x: memref<8xi32>) {
  %v = mem.load %x : memref<8xi32> -> tensor<8xi32>
  %r = call @twice(%v) : (tensor<8xi32>) -> tensor<8xi32>
  mem.store %r, %x : tensor<8xi32>, memref<8xi32>
  return
}

func.func private @never_used() {
  return
}

// CHECK-LABEL: func.func @nested_helpers(
// CHECK-SAME:      %[[X:.+]]: memref<8xi32>) {
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X]] : memref<8xi32> -> tensor<8xi32>
// CHECK-NEXT:    %[[R:.+]] = arith.addi %[[V]], %[[V]] : tensor<8xi32>
// CHECK-NEXT:    %[[R_0:.+]] = arith.addi %[[R]], %[[R]] : tensor<8xi32>
// CHECK-NEXT:    mem.store %[[R_0]], %[[X]] : tensor<8xi32>, memref<8xi32>
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @nested_helpers(%x: memref<8xi32>) {
  %v = mem.load %x : memref<8xi32> -> tensor<8xi32>
  %r = call @four_times(%v) : (tensor<8xi32>) -> tensor<8xi32>
  mem.store %r, %x : tensor<8xi32>, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @results_that_are_arguments(
// CHECK-SAME:      %[[X:.+]]: memref<8xi32>, %[[Y:[^ ,:)]+]]: memref<8xi32>) {
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X]] : memref<8xi32> -> tensor<8xi32>
// CHECK-NEXT:    %[[W:.+]] = mem.load %[[Y]] : memref<8xi32> -> tensor<8xi32>
// CHECK-NEXT:    %[[D:.+]] = arith.subi %[[W]], %[[V]] : tensor<8xi32>
// CHECK-NEXT:    mem.store %[[D]], %[[X]] : tensor<8xi32>, memref<8xi32>
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @results_that_are_arguments(%x: memref<8xi32>, %y: memref<8xi32>) {
  %v = mem.load %x : memref<8xi32> -> tensor<8xi32>
  %w = mem.load %y : memref<8xi32> -> tensor<8xi32>
  %r:2 = call @swapped(%v, %w) : (tensor<8xi32>, tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>)
  %d = arith.subi %r#0, %r#1 : tensor<8xi32>
  mem.store %d, %x : tensor<8xi32>, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @inside_a_branch(
// CHECK-SAME:      %[[X:.+]]: memref<8xi32>, %[[C:[^ ,:)]+]]: i1) {
// CHECK-NEXT:    scf.if %[[C]] {
// CHECK-NEXT:      %[[V:.+]] = mem.load %[[X]] : memref<8xi32> -> tensor<8xi32>
// CHECK-NEXT:      %[[R:.+]] = arith.addi %[[V]], %[[V]] : tensor<8xi32>
// CHECK-NEXT:      mem.store %[[R]], %[[X]] : tensor<8xi32>, memref<8xi32>
// CHECK-NEXT:    }
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @inside_a_branch(%x: memref<8xi32>, %c: i1) {
  scf.if %c {
    func.call @double_in_place(%x) : (memref<8xi32>) -> ()
  }
  return
}
