// RUN: tilec-opt --pass=inline --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK-NOT:   func.func private @
// CHECK-LABEL: func.func @kernel(
// CHECK-NEXT:    %[[TWICE:[^ ]+]] = arith.addi %x, %x
// CHECK-NEXT:    %[[FOUR_TIMES:[^ ]+]] = arith.addi %[[TWICE]], %[[TWICE]]
// CHECK-NEXT:    return %[[FOUR_TIMES]]
func.func private @twice(%v: i32) -> i32 {
  %r = arith.addi %v, %v : i32
  return %r : i32
}
func.func private @four_times(%v: i32) -> i32 {
  %a = func.call @twice(%v) : (i32) -> i32
  %b = func.call @twice(%a) : (i32) -> i32
  return %b : i32
}
func.func @kernel(%x: i32) -> i32 {
  %y = func.call @four_times(%x) : (i32) -> i32
  return %y : i32
}

// -----

func.func private @forever() {
  // expected-error @+1 {{calls @forever recursively, so it cannot be inlined}}
  func.call @forever() : () -> ()
  return
}
func.func @kernel() {
  func.call @forever() : () -> ()
  return
}
