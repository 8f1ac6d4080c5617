// RUN: tilec-opt -cse --canonicalize="max-iterations=2" %s | filecheck %s
// RUN: tilec-opt --pass-pipeline='builtin.module(func.func(cse,canonicalize{max-iterations=2}))' --verify-roundtrip < %s | filecheck %s
// CHECK:      module {
// CHECK-NEXT:   func.func @f(%x: i32) -> i32 {
// CHECK-NEXT:     %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK-NEXT:     return %[[ZERO]]

// RUN: tilec-opt --cse --licm --mlir-print-ir-before=cse --mlir-print-ir-after-all --mlir-print-ir-after-change --mlir-timing --mlir-pass-statistics %s -o %t 2>&1 | filecheck %s --check-prefix=DUMP
// DUMP:     // -----// IR Dump Before CSE (cse) //----- //
// DUMP:       arith.subi %a, %b
// DUMP:     // -----// IR Dump After CSE (cse) //----- //
// DUMP:       arith.subi %a, %a
// DUMP-NOT: IR Dump
// DUMP:     Execution time report
// DUMP:     %)  licm
// DUMP:     cse: 6 ops before, 5 after

// RUN: tilec-opt --mlir-print-op-generic --mlir-print-debuginfo %s | tilec-opt --mlir-print-debuginfo | filecheck %s --check-prefix=LOC
// LOC:      %a = arith.muli %x, %x : i32 loc("{{.*}}flags.mlir":{{[0-9]+}}:8)
// LOC-NEXT: %b = arith.muli %x, %x : i32 loc("model.py":12:4)

// RUN: tilec-opt --cse --canonicalize --mlir-generate-reproducer=%t.again %s -o %t
// RUN: tilec-opt --run-reproducer %t.again | filecheck %s

// RUN: not tilec-opt --pass=csee %s 2>&1 | filecheck %s --check-prefix=PASS
// PASS: error: unknown pass 'csee'; did you mean 'cse'?
// RUN: not tilec compile --target=tritn %s 2>&1 | filecheck %s --check-prefix=TARGET
// TARGET: did you mean 'triton'?

func.func @f(%x: i32) -> i32 {
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32 loc(#origin)
  %c = arith.subi %a, %b : i32
  return %c : i32
}
#origin = loc("model.py":12:4)
