// RUN: tilec compile --target=pto %s | filecheck %s --check-prefix=PTO
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefix=A2A3
// RUN: tilec compile --target=ascendc --arch=a5 %s | filecheck %s --check-prefix=A5
// RUN: tilec check %s
// RUN: tilec check --arch=a5 %s

// The halves of L0 take turns, and the bias starts the first step.
// PTO-LABEL:  void tails_bias_and_relu(
// PTO:          TFILLPAD(
// PTO:          TMATMUL_BIAS(
// PTO:          TASSIGN({{.*}}, 32768);
// PTO:          TMATMUL_ACC(
// PTO:          TSTORE<{{.*}}NormalRelu>(
// A2A3-LABEL: void tails_bias_and_relu(
// A2A3:         KERNEL_TYPE_AIC_ONLY
// A2A3:         Nd2NzParams(1, 17, 50, 0, 50, 32, 1, 0)
// A2A3:         LoadData3DParamsV2<half>
// A2A3:         MmadParams(32, 32, 32, 0, true, false)
// A2A3:         reluEn = true; {{.*}}quantPre = QuantMode_t::F322F16;
// A5-LABEL:   void tails_bias_and_relu(
// A5:           LoadData2DParamsV2(
// A5:           FixpipeParamsArch3510
func.func @tails_bias_and_relu(%x: memref<17x50xf16>, %b: memref<17xf32>, %y: memref<17x17xf16>) {
  %a = tile.alloc : !tile.buf<17x50xf16, l1>
  %bias = tile.alloc : !tile.buf<17xf32, l1>
  %c = tile.alloc : !tile.buf<17x17xf32, l0c>
  tile.load %x[0, 0], %a : memref<17x50xf16>, !tile.buf<17x50xf16, l1>
  tile.load %b[0], %bias : memref<17xf32>, !tile.buf<17xf32, l1>
  tile.matmul ins(%a, %a, %bias : !tile.buf<17x50xf16, l1>, !tile.buf<17x50xf16, l1>, !tile.buf<17xf32, l1>) outs(%c : !tile.buf<17x17xf32, l0c>) {transpose_b}
  tile.store %c, %y[0, 0] {relu} : !tile.buf<17x17xf32, l0c>, memref<17x17xf16>
  return
}

// A2A3-LABEL: void bytes_are_transposed_in_squares(
// A2A3-COUNT-2: LoadDataWithTranspose(
// A2A3:         SetAtomicAdd<int32_t>();
func.func @bytes_are_transposed_in_squares(%x: memref<70x40xi8>, %y: memref<40x40xi32>) {
  %a = tile.alloc : !tile.buf<70x40xi8, l1>
  %c = tile.alloc : !tile.buf<40x40xi32, l0c>
  tile.load %x[0, 0], %a : memref<70x40xi8>, !tile.buf<70x40xi8, l1>
  tile.matmul ins(%a, %a : !tile.buf<70x40xi8, l1>, !tile.buf<70x40xi8, l1>) outs(%c : !tile.buf<40x40xi32, l0c>) {transpose_a}
  tile.atomic_add %c, %y[0, 0] : !tile.buf<40x40xi32, l0c>, memref<40x40xi32>
  return
}

// On a2a3 the field for the distance between two rows has 16 bits.
// A2A3-LABEL: void far_rows_are_loaded_one_by_one(
// A2A3:         for (
// A2A3:           Nd2NzParams(1, 1, 24,
// A5-LABEL:   void far_rows_are_loaded_one_by_one(
// A5:           Nd2NzParams(1, 3, 24, 0, 70000,
func.func @far_rows_are_loaded_one_by_one(%x: memref<3x70000xbf16>, %y: memref<3x3xf32>) {
  %a = tile.alloc : !tile.buf<3x24xbf16, l1>
  %c = tile.alloc : !tile.buf<3x3xf32, l0c>
  tile.load %x[0, 5], %a : memref<3x70000xbf16>, !tile.buf<3x24xbf16, l1>
  tile.matmul ins(%a, %a : !tile.buf<3x24xbf16, l1>, !tile.buf<3x24xbf16, l1>) outs(%c : !tile.buf<3x3xf32, l0c>) {transpose_b}
  tile.store %c, %y[0, 0] : !tile.buf<3x3xf32, l0c>, memref<3x3xf32>
  return
}

// PTO-LABEL:  void sums_reach_the_vector_cores(
// PTO:          TPUSH<{{.*}}TILE_UP_DOWN>(
// PTO:          TPOP<
// PTO:          TFREE<
// A2A3-LABEL: void sums_reach_the_vector_cores(
// A2A3:         KERNEL_TYPE_MIX_AIC_1_2
// A2A3:         if ASCEND_IS_AIC {
// A2A3:           CrossCoreWaitFlag<2, PIPE_FIX>(1);
// A2A3:           Fixpipe(from_cube0[
// A2A3-NEXT:      CrossCoreSetFlag<2, PIPE_FIX>(0);
// A2A3:         if ASCEND_IS_AIV {
// A2A3:           CrossCoreWaitFlag<2, PIPE_MTE2>(0);
func.func @sums_reach_the_vector_cores(%x: memref<20x8xf32>, %y: memref<20x20xf32>) {
  %a = tile.alloc : !tile.buf<20x8xf32, l1>
  %s = tile.alloc : !tile.buf<20x20xf32, ub>
  tile.load %x[0, 0], %a : memref<20x8xf32>, !tile.buf<20x8xf32, l1>
  tile.matmul ins(%a, %a : !tile.buf<20x8xf32, l1>, !tile.buf<20x8xf32, l1>) outs(%s : !tile.buf<20x20xf32, ub>) {transpose_b}
  tile.abs ins(%s : !tile.buf<20x20xf32, ub>) outs(%s : !tile.buf<20x20xf32, ub>)
  tile.store %s, %y[0, 0] : !tile.buf<20x20xf32, ub>, memref<20x20xf32>
  return
}
