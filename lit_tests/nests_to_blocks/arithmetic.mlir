// NOTE: The checks are written by scripts/update_checks.py --filter='arith\.(divf|mulf|extsi.*i16)|round_as'
// RUN: tilec-opt --pass=nests-to-blocks %s | filecheck %s
// RUN: tilec check --target=triton %s

// The reciprocal is taken once, and each element is multiplied by it.
// CHECK-LABEL: func.func @division_by_a_reciprocal(
// CHECK:             %[[V15:.+]] = arith.divf %[[V0:[^ ,:)]+]], %[[D_0:[^ ,:)]+]] fastmath<afn> : f32
// CHECK:             %[[Q:.+]] = arith.mulf %[[V:[^ ,:)]+]], %[[V16:[^ ,:)]+]] : !block.of<f32>
func.func @division_by_a_reciprocal(%x: memref<64xf32>, %d: f32) {
  %v = mem.load %x : memref<64xf32> -> tensor<64xf32>
  %ds = array.broadcast %d, %v : f32, tensor<64xf32> -> tensor<64xf32>
  %q = arith.divf %v, %ds fastmath<arcp,afn> : tensor<64xf32>
  mem.store %q, %x : tensor<64xf32>, memref<64xf32>
  return
}

// A kernel holds a value of type index as an i64.
// CHECK-LABEL: func.func @index_cast(
// CHECK:             %[[WIDE:.+]] = arith.extsi %[[V:[^ ,:)]+]] : !block.of<i16> to !block.of<i64>
func.func @index_cast(%x: memref<64xi16>, %y: memref<64xindex>) {
  %v = mem.load %x : memref<64xi16> -> tensor<64xi16>
  %wide = arith.index_cast %v : tensor<64xi16> to tensor<64xindex>
  mem.store %wide, %y : tensor<64xindex>, memref<64xindex>
  return
}

// A value that goes to bf16 and back is rounded where it is.
// CHECK-LABEL: func.func @there_and_back(
// CHECK:             %[[BACK:.+]] = block.round_as_bf16 %[[V:[^ ,:)]+]] : !block.of<f32>
func.func @there_and_back(%x: memref<64xf32>) {
  %v = mem.load %x : memref<64xf32> -> tensor<64xf32>
  %half = arith.truncf %v : tensor<64xf32> to tensor<64xbf16>
  %back = arith.extf %half : tensor<64xbf16> to tensor<64xf32>
  mem.store %back, %x : tensor<64xf32>, memref<64xf32>
  return
}
