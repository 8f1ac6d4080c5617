// RUN: tilec-opt --pass=cse %s | filecheck %s

// CHECK-LABEL: func.func @operands_in_either_order(
// CHECK-NEXT:    %a = arith.muli %i, %n
// CHECK-NEXT:    %c = arith.subi %i, %n
// CHECK-NEXT:    %d = arith.subi %n, %i
// CHECK-NEXT:    return %a, %a, %c, %d
func.func @operands_in_either_order(%i: index, %n: index) -> (index, index, index, index) {
  %a = arith.muli %i, %n : index
  %b = arith.muli %n, %i : index
  %c = arith.subi %i, %n : index
  %d = arith.subi %n, %i : index
  return %a, %b, %c, %d : index, index, index, index
}

// CHECK-LABEL: func.func @zeros_have_signs(
// CHECK:         return %plus, %minus
func.func @zeros_have_signs() -> (f32, f32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  return %plus, %minus : f32, f32
}

// CHECK-LABEL: func.func @only_what_dominates(
// CHECK:           scf.yield %outer, %inner
// CHECK:         %after = arith.addi %i, %i
func.func @only_what_dominates(%i: index, %c: i1) -> (index, index, index) {
  %outer = arith.muli %i, %i : index
  %r:2 = scf.if %c -> (index, index) {
    %again = arith.muli %i, %i : index
    %inner = arith.addi %i, %i : index
    scf.yield %again, %inner : index, index
  } else {
    scf.yield %i, %i : index, index
  }
  %after = arith.addi %i, %i : index
  return %r#0, %r#1, %after : index, index, index
}

// CHECK-LABEL: func.func @a_store_parts_two_loads(
// CHECK-COUNT-2: mem.load
func.func @a_store_parts_two_loads(%x: memref<4xf32>) {
  %before = mem.load %x : memref<4xf32> -> tensor<4xf32>
  mem.atomic_add %before, %x : tensor<4xf32>, memref<4xf32>
  %after = mem.load %x : memref<4xf32> -> tensor<4xf32>
  mem.atomic_add %after, %x : tensor<4xf32>, memref<4xf32>
  return
}
