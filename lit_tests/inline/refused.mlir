// RUN: tilec-opt --pass=inline --split-input-file --verify-diagnostics %s | filecheck %s

func.func private @outside(i32)

// CHECK-LABEL: func.func @a_function_with_no_body_is_still_called(
// CHECK-NEXT:    call @outside(
func.func @a_function_with_no_body_is_still_called(%a: i32) {
  func.call @outside(%a) : (i32) -> ()
  return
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
