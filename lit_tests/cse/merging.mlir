// NOTE: The checks are written by scripts/update_checks.py --skip=every_case
// RUN: tilec-opt --pass=cse %s | filecheck %s
// DEFINE: %{run} = tilec run --entry=every_case --arg=-77 --arg=5 --arg=2 --arg=7 --arg=1
// RUN: %{run} %s > %t
// RUN: tilec-opt --pass=cse %s | %{run} | diff %t -

// Which ops count as the same.

// CHECK-LABEL: func.func @chains_merge_link_by_link(
// CHECK-SAME:      %[[A:.+]]: i32, %[[B:[^ ,:)]+]]: i32) -> (i32, i32) {
// CHECK-NEXT:    %[[P:.+]] = arith.muli %[[A]], %[[B]] : i32
// CHECK-NEXT:    %[[S:.+]] = arith.subi %[[P]], %[[A]] : i32
// CHECK-NEXT:    return %[[S]], %[[S]] : i32, i32
// CHECK-NEXT:  }
func.func @chains_merge_link_by_link(%a: i32, %b: i32) -> (i32, i32) {
  %p = arith.muli %a, %b : i32
  %q = arith.muli %a, %b : i32
  %s = arith.subi %p, %a : i32
  %t = arith.subi %q, %a : i32
  return %s, %t : i32, i32
}

// CHECK-LABEL: func.func @operands_in_either_order(
// CHECK-SAME:      %[[I:.+]]: index, %[[N:[^ ,:)]+]]: index) -> (index, index, index, index) {
// CHECK-NEXT:    %[[A:.+]] = arith.muli %[[I]], %[[N]] : index
// CHECK-NEXT:    %[[C:.+]] = arith.subi %[[I]], %[[N]] : index
// CHECK-NEXT:    %[[D:.+]] = arith.subi %[[N]], %[[I]] : index
// CHECK-NEXT:    return %[[A]], %[[A]], %[[C]], %[[D]] : index, index, index, index
// CHECK-NEXT:  }
func.func @operands_in_either_order(%i: index, %n: index) -> (index, index, index, index) {
  %a = arith.muli %i, %n : index
  %b = arith.muli %n, %i : index
  %c = arith.subi %i, %n : index
  %d = arith.subi %n, %i : index
  return %a, %b, %c, %d : index, index, index, index
}

// CHECK-LABEL: func.func @zeros_have_signs(
// CHECK-SAME:      ) -> (f32, f32) {
// CHECK-NEXT:    %[[PLUS:.+]] = arith.constant 0.0 : f32
// CHECK-NEXT:    %[[MINUS:.+]] = arith.constant -0.0 : f32
// CHECK-NEXT:    return %[[PLUS]], %[[MINUS]] : f32, f32
// CHECK-NEXT:  }
func.func @zeros_have_signs() -> (f32, f32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  return %plus, %minus : f32, f32
}

// CHECK-LABEL: func.func @predicates_differ(
// CHECK-SAME:      %[[A:.+]]: i32, %[[B:[^ ,:)]+]]: i32) -> (i1, i1, i1) {
// CHECK-NEXT:    %[[S:.+]] = arith.cmpi slt, %[[A]], %[[B]] : i32
// CHECK-NEXT:    %[[U:.+]] = arith.cmpi ult, %[[A]], %[[B]] : i32
// CHECK-NEXT:    return %[[S]], %[[U]], %[[S]] : i1, i1, i1
// CHECK-NEXT:  }
func.func @predicates_differ(%a: i32, %b: i32) -> (i1, i1, i1) {
  %s = arith.cmpi slt, %a, %b : i32
  %u = arith.cmpi ult, %a, %b : i32
  %t = arith.cmpi slt, %a, %b : i32
  return %s, %u, %t : i1, i1, i1
}

// CHECK-LABEL: func.func @result_types_differ(
// CHECK-SAME:      %[[A:.+]]: i32) -> (i8, i16) {
// CHECK-NEXT:    %[[B:.+]] = arith.trunci %[[A]] : i32 to i8
// CHECK-NEXT:    %[[H:.+]] = arith.trunci %[[A]] : i32 to i16
// CHECK-NEXT:    return %[[B]], %[[H]] : i8, i16
// CHECK-NEXT:  }
func.func @result_types_differ(%a: i32) -> (i8, i16) {
  %b = arith.trunci %a : i32 to i8
  %h = arith.trunci %a : i32 to i16
  return %b, %h : i8, i16
}

// CHECK-LABEL: func.func @divisions_merge_though_they_may_trap(
// CHECK-SAME:      %[[A:.+]]: i32, %[[B:[^ ,:)]+]]: i32) -> (i32, i32) {
// CHECK-NEXT:    %[[P:.+]] = arith.divsi %[[A]], %[[B]] : i32
// CHECK-NEXT:    return %[[P]], %[[P]] : i32, i32
// CHECK-NEXT:  }
func.func @divisions_merge_though_they_may_trap(%a: i32, %b: i32) -> (i32, i32) {
  %p = arith.divsi %a, %b : i32
  %q = arith.divsi %a, %b : i32
  return %p, %q : i32, i32
}

// CHECK-LABEL: func.func @only_what_dominates(
// CHECK-SAME:      %[[I:.+]]: index, %[[C:[^ ,:)]+]]: i1) -> (index, index, index) {
// CHECK-NEXT:    %[[OUTER:.+]] = arith.muli %[[I]], %[[I]] : index
// CHECK-NEXT:    %[[R:.+]]:2 = scf.if %[[C]] -> (index, index) {
// CHECK-NEXT:      %[[INNER:.+]] = arith.addi %[[I]], %[[I]] : index
// CHECK-NEXT:      scf.yield %[[OUTER]], %[[INNER]] : index, index
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %[[I]], %[[I]] : index, index
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[AFTER:.+]] = arith.addi %[[I]], %[[I]] : index
// CHECK-NEXT:    return %[[R]]#0, %[[R]]#1, %[[AFTER]] : index, index, index
// CHECK-NEXT:  }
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

// CHECK-LABEL: func.func @sibling_regions_keep_their_own(
// CHECK-SAME:      %[[C:.+]]: i1, %[[A:[^ ,:)]+]]: i32) -> i32 {
// CHECK-NEXT:    %[[R:.+]] = scf.if %[[C]] -> (i32) {
// CHECK-NEXT:      %[[P:.+]] = arith.muli %[[A]], %[[A]] : i32
// CHECK-NEXT:      scf.yield %[[P]] : i32
// CHECK-NEXT:    } else {
// CHECK-NEXT:      %[[Q:.+]] = arith.muli %[[A]], %[[A]] : i32
// CHECK-NEXT:      scf.yield %[[Q]] : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[R]] : i32
// CHECK-NEXT:  }
func.func @sibling_regions_keep_their_own(%c: i1, %a: i32) -> i32 {
  %r = scf.if %c -> i32 {
    %p = arith.muli %a, %a : i32
    scf.yield %p : i32
  } else {
    %q = arith.muli %a, %a : i32
    scf.yield %q : i32
  }
  return %r : i32
}

// CHECK-LABEL: func.func @dead_ops_go(
// CHECK-SAME:      %[[A:.+]]: i32) -> i32 {
// CHECK-NEXT:    return %[[A]] : i32
// CHECK-NEXT:  }
func.func @dead_ops_go(%a: i32) -> i32 {
  %unused = arith.muli %a, %a : i32
  return %a : i32
}

// CHECK-LABEL: func.func @a_store_parts_two_loads(
// CHECK-SAME:      %[[X:.+]]: memref<4xf32>) {
// CHECK-NEXT:    %[[BEFORE:.+]] = mem.load %[[X]] : memref<4xf32> -> tensor<4xf32>
// CHECK-NEXT:    mem.atomic_add %[[BEFORE]], %[[X]] : tensor<4xf32>, memref<4xf32>
// CHECK-NEXT:    %[[AFTER:.+]] = mem.load %[[X]] : memref<4xf32> -> tensor<4xf32>
// CHECK-NEXT:    mem.atomic_add %[[AFTER]], %[[X]] : tensor<4xf32>, memref<4xf32>
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @a_store_parts_two_loads(%x: memref<4xf32>) {
  %before = mem.load %x : memref<4xf32> -> tensor<4xf32>
  mem.atomic_add %before, %x : tensor<4xf32>, memref<4xf32>
  %after = mem.load %x : memref<4xf32> -> tensor<4xf32>
  mem.atomic_add %after, %x : tensor<4xf32>, memref<4xf32>
  return
}

// CHECK-LABEL: func.func @two_allocations_are_two_buffers(
// CHECK-SAME:      %[[X:.+]]: f32) {
// CHECK-NEXT:    %[[A:.+]] = tile.alloc : !tile.buf<8xf32, ub>
// CHECK-NEXT:    %[[B:.+]] = tile.alloc : !tile.buf<8xf32, ub>
// CHECK-NEXT:    tile.fill ins(%[[X]] : f32) outs(%[[A]] : !tile.buf<8xf32, ub>)
// CHECK-NEXT:    tile.fill ins(%[[X]] : f32) outs(%[[B]] : !tile.buf<8xf32, ub>)
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @two_allocations_are_two_buffers(%x: f32) {
  %a = tile.alloc : !tile.buf<8xf32, ub>
  %b = tile.alloc : !tile.buf<8xf32, ub>
  tile.fill ins(%x : f32) outs(%a : !tile.buf<8xf32, ub>)
  tile.fill ins(%x : f32) outs(%b : !tile.buf<8xf32, ub>)
  return
}

// Must return the same values before and after the pass.
func.func @every_case(%a: i32, %b: i32, %m: index, %n: index, %c: i1)
    -> (i32, i32, index, index, index, index, f32, f32, i1, i1, i1, i8, i16, i32, i32, index, index, index, i32, i32) {
  %r0:2 = call @chains_merge_link_by_link(%a, %b) : (i32, i32) -> (i32, i32)
  %r1:4 = call @operands_in_either_order(%m, %n) : (index, index) -> (index, index, index, index)
  %r2:2 = call @zeros_have_signs() : () -> (f32, f32)
  %r3:3 = call @predicates_differ(%a, %b) : (i32, i32) -> (i1, i1, i1)
  %r4:2 = call @result_types_differ(%a) : (i32) -> (i8, i16)
  %r5:2 = call @divisions_merge_though_they_may_trap(%a, %b) : (i32, i32) -> (i32, i32)
  %r6:3 = call @only_what_dominates(%m, %c) : (index, i1) -> (index, index, index)
  %r7 = call @sibling_regions_keep_their_own(%c, %a) : (i1, i32) -> (i32)
  %r8 = call @dead_ops_go(%a) : (i32) -> (i32)
  return %r0#0, %r0#1, %r1#0, %r1#1, %r1#2, %r1#3, %r2#0, %r2#1, %r3#0, %r3#1, %r3#2, %r4#0, %r4#1, %r5#0, %r5#1, %r6#0, %r6#1, %r6#2, %r7, %r8
    : i32, i32, index, index, index, index, f32, f32, i1, i1, i1, i8, i16, i32, i32, index, index, index, i32, i32
}
