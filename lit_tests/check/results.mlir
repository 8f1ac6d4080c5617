// RUN: not tilec check --target=pto %s | filecheck %s

// CHECK-LABEL: a_register_is_no_result as written
// CHECK:       returns a !pto.mask<b32>, which cannot be compared; store it to a buffer
func.func @a_register_is_no_result() -> !pto.mask<b32> {
  %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
  return %all : !pto.mask<b32>
}

// CHECK-LABEL: a_number_is_compared as written
// CHECK:       pto ok
func.func @a_number_is_compared(%n: i32) -> i32 {
  %twice = arith.addi %n, %n : i32
  return %twice : i32
}
