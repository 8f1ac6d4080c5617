// NOTE: The checks are written by scripts/update_checks.py --filter='divf|sqrt|exp|tanh|erf'
// RUN: tilec-opt --pass=relax-numerics %s | filecheck %s
// RUN: tilec check --target=triton %s

// CHECK-LABEL: func.func @roots_and_quotients_may_be_fast(
// CHECK:         %[[ROOT:.+]] = math.sqrt %[[V:[^ ,:)]+]] fastmath<afn> : tensor<8xf32>
// CHECK-NEXT:    %[[Q:.+]] = arith.divf %[[V]], %[[ROOT]] fastmath<afn> : tensor<8xf32>
func.func @roots_and_quotients_may_be_fast(%x: memref<8xf32>) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %root = math.sqrt %v : tensor<8xf32>
  %q = arith.divf %v, %root : tensor<8xf32>
  mem.store %q, %x : tensor<8xf32>, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @a_floor_needs_every_bit(
// CHECK:         %[[Q:.+]] = arith.divf %[[V:[^ ,:)]+]], %[[W:[^ ,:)]+]] : tensor<8xf32>
func.func @a_floor_needs_every_bit(%x: memref<8xf32>, %d: memref<8xf32>) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %w = mem.load %d : memref<8xf32> -> tensor<8xf32>
  %q = arith.divf %v, %w : tensor<8xf32>
  %whole = math.floor %q : tensor<8xf32>
  mem.store %whole, %x : tensor<8xf32>, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @softmax_multiplies_by_a_reciprocal(
// CHECK:         %[[EXP:.+]] = math.exp %[[GAP:[^ ,:)]+]] fastmath<afn> : tensor<8xf32>
// CHECK-NEXT:    %[[SUM:.+]] = array.sum %[[EXP]] {axis = 0} : tensor<8xf32> -> tensor<f32>
// CHECK:         %[[P:.+]] = arith.divf %[[EXP]], %[[SUMS:[^ ,:)]+]] fastmath<arcp,afn> : tensor<8xf32>
func.func @softmax_multiplies_by_a_reciprocal(%x: memref<8xf32>) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %max = array.max %v {axis = 0} : tensor<8xf32> -> tensor<f32>
  %maxes = array.broadcast %max, %v : tensor<f32>, tensor<8xf32> -> tensor<8xf32>
  %gap = arith.subf %v, %maxes : tensor<8xf32>
  %exp = math.exp %gap : tensor<8xf32>
  %sum = array.sum %exp {axis = 0} : tensor<8xf32> -> tensor<f32>
  %sums = array.broadcast %sum, %v : tensor<f32>, tensor<8xf32> -> tensor<8xf32>
  %p = arith.divf %exp, %sums : tensor<8xf32>
  mem.store %p, %x : tensor<8xf32>, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @tanh_is_fast_only_if_it_ends_in_16_bits(
// CHECK:         %[[FINE:.+]] = math.tanh %[[V:[^ ,:)]+]] : tensor<8xf32>
// CHECK:         %[[COARSE:.+]] = math.tanh %[[FINE]] fastmath<afn> : tensor<8xf32>
func.func @tanh_is_fast_only_if_it_ends_in_16_bits(%x: memref<8xf32>, %y: memref<8xf16>) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %fine = math.tanh %v : tensor<8xf32>
  mem.store %fine, %x : tensor<8xf32>, memref<8xf32>
  %coarse = math.tanh %fine : tensor<8xf32>
  %half = arith.truncf %coarse : tensor<8xf32> to tensor<8xf16>
  mem.store %half, %y : tensor<8xf16>, memref<8xf16>
  return
}

// CHECK-LABEL: func.func @erf_is_fast_only_if_it_ends_in_16_bits(
// CHECK:         %[[FINE:.+]] = math.erf %[[V:[^ ,:)]+]] : tensor<8xf32>
// CHECK:         %[[COARSE:.+]] = math.erf %[[FINE]] fastmath<afn> : tensor<8xf32>
func.func @erf_is_fast_only_if_it_ends_in_16_bits(%x: memref<8xf32>, %y: memref<8xbf16>) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %fine = math.erf %v : tensor<8xf32>
  mem.store %fine, %x : tensor<8xf32>, memref<8xf32>
  %coarse = math.erf %fine : tensor<8xf32>
  %half = arith.truncf %coarse : tensor<8xf32> to tensor<8xbf16>
  mem.store %half, %y : tensor<8xbf16>, memref<8xbf16>
  return
}
