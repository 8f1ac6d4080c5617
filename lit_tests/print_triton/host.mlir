// NOTE: The checks are written by scripts/update_checks.py --filter='^\s+(if|\w+ = (int|_wrap|_rounded|.* if )).*'
// A branch that holds a store runs on the host, which computes its condition in Python.
// RUN: tilec compile --target=triton %s | filecheck %s
// RUN: tilec check --target=triton %s

// Integers wrap, as they would in a kernel.
// CHECK-LABEL: def _integers_elementwise(
// CHECK-LABEL: def integers(
// CHECK:           sum = _wrap(a + b, 32)
// CHECK-NEXT:      chosen = sum if use_sum else a
// CHECK-NEXT:      is_less = int((b % 2**32) < (chosen % 2**32))
// CHECK-NEXT:      if is_less:
func.func @integers(%x: memref<8xf32>, %a: i32, %b: i32, %use_sum: i1) {
  %sum = arith.addi %a, %b : i32
  %chosen = arith.select %use_sum, %sum, %a : i32
  %is_less = arith.cmpi ult, %b, %chosen : i32
  scf.if %is_less {
    %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
    %e = math.exp %v : tensor<8xf32>
    mem.store %e, %x : tensor<8xf32>, memref<8xf32>
  }
  return
}

// Floats are rounded to their type after each op.
// CHECK-LABEL: def _floats_elementwise(
// CHECK-LABEL: def floats(
// CHECK:           a = _rounded(torch.float32, torch.positive, float(a))
// CHECK:           count = _rounded(torch.float32, torch.positive, n)
// CHECK-NEXT:      share = _rounded(torch.float32, torch.div, a, count)
// CHECK-NEXT:      is_less = int(share < count)
// CHECK-NEXT:      if is_less:
func.func @floats(%x: memref<8xf32>, %a: f32, %n: i32) {
  %count = arith.sitofp %n : i32 to f32
  %share = arith.divf %a, %count : f32
  %is_less = arith.cmpf olt, %share, %count : f32
  scf.if %is_less {
    %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
    %e = math.exp %v : tensor<8xf32>
    mem.store %e, %x : tensor<8xf32>, memref<8xf32>
  }
  return
}
