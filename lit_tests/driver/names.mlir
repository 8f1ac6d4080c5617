// RUN: tilec compile --target=pto --launcher %s 2> %t.err | filecheck %s --check-prefixes=CHECK,PTO
// RUN: filecheck %s --check-prefix=WARN < %t.err
// RUN: tilec compile --target=ascendc --launcher %s | filecheck %s --check-prefixes=CHECK,ASC

// A value whose name starts a whole family of reserved names still gets one.
// CHECK-LABEL: void RmsNorm(
// PTO-SAME:      __gm__ float* X, __gm__ float* vector)
func.func @RmsNorm(%X: memref<8xf32>, %vector: memref<8xf32>) {
  %b = tile.alloc : !tile.buf<8xf32, ub>
  tile.load %X[0], %b : memref<8xf32>, !tile.buf<8xf32, ub>
  tile.store %b, %vector[0] : !tile.buf<8xf32, ub>, memref<8xf32>
  return
}

// CHECK-LABEL: void vector_add(
func.func @vector_add() { return }

// CHECK-LABEL: void _fused__GELU_(
func.func @_fused__GELU_() { return }

// The C library has this name.
// CHECK-LABEL: void v_exp(
// WARN:        warning: the kernel @exp is 'v_exp' in C++
func.func @exp() { return }

// This is a macro.
// CHECK-LABEL: void v_EOF(
// WARN:        warning: the kernel @EOF is 'v_EOF' in C++
func.func @EOF() { return }

// Only the code for PTO uses this name.
// PTO-LABEL: void v_Tile(
// ASC-LABEL: void Tile(
// WARN:      warning: the kernel @Tile is 'v_Tile' in C++
// WARN-NOT:  warning
func.func @Tile() { return }

// CHECK-LABEL: extern "C" void launch_RmsNorm(
// CHECK-NEXT:    using ::RmsNorm;
// CHECK-NEXT:    RmsNorm<<<blocks, nullptr, stream>>>(
// CHECK:       extern "C" void launch_v_RmsNorm(
// CHECK-NEXT:    launch_RmsNorm(X, vector, blocks, stream);
// CHECK-LABEL: extern "C" void launch_vector_add(
// CHECK:       extern "C" void launch_v_vector_add(
// CHECK-LABEL: extern "C" void launch__fused__GELU_(
// CHECK:       extern "C" void launch_fused_GELU(
// CHECK-LABEL: extern "C" void launch_exp(
// CHECK-NEXT:    v_exp<<<
// CHECK:       extern "C" void launch_v_exp(
