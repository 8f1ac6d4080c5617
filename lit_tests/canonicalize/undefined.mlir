// NOTE: The checks are written by scripts/update_checks.py --skip=every_case
// RUN: tilec-opt --pass=canonicalize %s | filecheck %s
// RUN: tilec-opt --pass=canonicalize %s | not tilec run --entry=division_by_zero_stays 2>&1 | grep "divides by zero"

// An op with no defined result is left for the simulator to trap on.

// CHECK-LABEL: func.func @division_by_zero_stays(
// CHECK-SAME:      ) -> i32 {
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-NEXT:    %[[Q:.+]] = arith.divsi %[[ZERO]], %[[ZERO]] : i32
// CHECK-NEXT:    return %[[Q]] : i32
// CHECK-NEXT:  }
func.func @division_by_zero_stays() -> i32 {
  %zero = arith.constant 0 : i32
  %q = arith.divsi %zero, %zero : i32
  return %q : i32
}

// CHECK-LABEL: func.func @shift_by_the_width_stays(
// CHECK-SAME:      ) -> i32 {
// CHECK-NEXT:    %[[N:.+]] = arith.constant 32 : i32
// CHECK-NEXT:    %[[SHLI:.+]] = arith.shli %[[N]], %[[N]] : i32
// CHECK-NEXT:    return %[[SHLI]] : i32
// CHECK-NEXT:  }
func.func @shift_by_the_width_stays() -> i32 {
  %n = arith.constant 32 : i32
  %shli = arith.shli %n, %n : i32
  return %shli : i32
}
