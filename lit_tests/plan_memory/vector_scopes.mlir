// RUN: tilec-opt --arch=a5 --pass=plan-memory --verify-diagnostics --split-input-file %s | filecheck %s

!tile = !pto.tile_buf<vec, 1x64xf32>
!ub = !pto.ptr<f32, ub>
!v = !pto.vreg<64xf32>
!m = !pto.mask<b32>

// A scope is one op, so all that it touches is live at once.
// CHECK-LABEL: func.func @the_tiles_of_one_scope_are_apart(
// CHECK:       %[[A:[^ ]+]] = arith.constant 0 : i64
// CHECK-NEXT:  %a = pto.alloc_tile addr = %[[A]]
// CHECK:       %[[B:[^ ]+]] = arith.constant 256 : i64
// CHECK-NEXT:  %b = pto.alloc_tile addr = %[[B]]
func.func @the_tiles_of_one_scope_are_apart(%one: f32) {
  %c0 = arith.constant 0 : index
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  pto.texpands ins(%one : f32) outs(%a : !tile)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    pto.vsts %v, %b_ub[%c0], %all : !v, !ub, !m
  }
  return
}

// The store covers bytes 128 to 384, so the first gap that fits is above them.
// CHECK-LABEL: func.func @numeric_addresses_are_left_alone(
// CHECK:       %[[A:[^ ]+]] = arith.constant 384 : i64
// CHECK-NEXT:  %a = pto.alloc_tile addr = %[[A]]
func.func @numeric_addresses_are_left_alone(%one: f32) {
  %c0 = arith.constant 0 : index
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %address = arith.constant 128 : i64
  %raw = pto.castptr %address : i64 -> !ub
  pto.texpands ins(%one : f32) outs(%a : !tile)
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %a_ub[%c0] : !ub -> !v
    pto.vsts %v, %raw[%c0], %all : !v, !ub, !m
  }
  return
}

// CHECK-LABEL: func.func @a_chosen_pointer_keeps_both_tiles(
// CHECK:       %[[A:[^ ]+]] = arith.constant 0 : i64
// CHECK-NEXT:  %a = pto.alloc_tile addr = %[[A]]
// CHECK:       %[[B:[^ ]+]] = arith.constant 256 : i64
// CHECK-NEXT:  %b = pto.alloc_tile addr = %[[B]]
// CHECK:       %[[C:[^ ]+]] = arith.constant 512 : i64
// CHECK-NEXT:  %c = pto.alloc_tile addr = %[[C]]
func.func @a_chosen_pointer_keeps_both_tiles(%one: f32, %first: i1) {
  %c0 = arith.constant 0 : index
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  %b = pto.alloc_tile : !tile
  %b_ub = pto.tile_buf_addr %b : !tile -> !ub
  %c = pto.alloc_tile : !tile
  %c_ub = pto.tile_buf_addr %c : !tile -> !ub
  pto.texpands ins(%one : f32) outs(%a : !tile)
  pto.texpands ins(%one : f32) outs(%b : !tile)
  %either = arith.select %first, %a_ub, %b_ub : !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !m
    %v = pto.vlds %either[%c0] : !ub -> !v
    pto.vsts %v, %c_ub[%c0], %all : !v, !ub, !m
  }
  return
}

// -----

!tile = !pto.tile_buf<vec, 1x64xf32>
!ub = !pto.ptr<f32, ub>

func.func @an_address_as_a_number() {
  %a = pto.alloc_tile : !tile
  %a_ub = pto.tile_buf_addr %a : !tile -> !ub
  // expected-error @+1 {{turns the address of %a into a number, which planning cannot follow}}
  %number = pto.castptr %a_ub : !ub -> i64
  return
}

// -----

func.func @another_element_type() {
  %a = pto.alloc_tile : !pto.tile_buf<vec, 1x64xf32>
  // expected-error @+1 {{must give a pointer to f32, not !pto.ptr<f16, ub>}}
  %p = pto.tile_buf_addr %a : !pto.tile_buf<vec, 1x64xf32> -> !pto.ptr<f16, ub>
  return
}

// -----

func.func @a_tile_outside_ub() {
  %a = pto.alloc_tile : !pto.tile_buf<mat, 16x16xf32>
  // expected-error @+1 {{but %a is in L1}}
  %p = pto.tile_buf_addr %a : !pto.tile_buf<mat, 16x16xf32> -> !pto.ptr<f32, ub>
  return
}
