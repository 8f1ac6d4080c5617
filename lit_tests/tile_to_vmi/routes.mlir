// RUN: tilec compile --registers %examples/block_dequantize.mlir | filecheck %s --check-prefix=PTO
// RUN: tilec compile --registers --target=ascendc %examples/block_dequantize.mlir | filecheck %s --check-prefix=ASC
// RUN: tilec explain --registers %examples/block_quantize.mlir | filecheck %s --check-prefix=EXPLAIN
// RUN: tilec-opt --arch=a5 --pass=tile-to-vmi %examples/tile_softmax.mlir | tilec check
// RUN: not tilec compile --registers %s 2>&1 | filecheck %s --check-prefix=A2A3
// RUN: not tilec run --registers %s 2>&1 | filecheck %s --check-prefix=A2A3
// RUN: not tilec compile --registers --target=triton %examples/softmax.mlir 2>&1 | filecheck %s --check-prefix=TRITON
// RUN: not tilec compile --no-fusion %s 2>&1 | filecheck %s --check-prefix=FUSION
// RUN: tilec-opt --pass=tile-to-vmi --verify-diagnostics %s

// PTO:     TLOAD(
// PTO:     __VEC_SCOPE__ {
// PTO:     vlds({{.*}}, E2B_B16);
// PTO:     TSTORE(
// ASC:     __simd_vf__ inline void block_dequantize_vf(
// ASC:     Reg::LoadDist::DIST_E2B_B16
// ASC:     DataCopyPad(
// ASC:     asc_vf_call<block_dequantize_vf>(
// EXPLAIN: Fused register loops
// EXPLAIN: ops on {{[0-9]+}}x32: cast, abs, reduce_max,
// EXPLAIN: ends because 'tile.store' follows
// A2A3:    error: --registers needs --arch=a5: a2a3 has no vector registers
// TRITON:  error: --registers is for --target=pto or ascendc, not for triton
// FUSION:  error: --no-fusion needs --registers

func.func @on_a2a3(%x: memref<64xf32>) {
  %v = tile.alloc : !tile.buf<64xf32, ub>
  tile.load %x[0], %v : memref<64xf32>, !tile.buf<64xf32, ub>
  // expected-error @+1 {{needs the vector registers of a5, which a2a3 lacks}}
  tile.neg ins(%v : !tile.buf<64xf32, ub>) outs(%v : !tile.buf<64xf32, ub>)
  tile.store %v, %x[0] : !tile.buf<64xf32, ub>, memref<64xf32>
  return
}
