// RUN: tilec compile --launcher %examples/arena.mlir | filecheck %s --check-prefix=VECTOR
// RUN: tilec compile --launcher %examples/scale_registers.mlir | filecheck %s --check-prefix=A5
// RUN: tilec compile --launcher %examples/matmul.pto | filecheck %s --check-prefix=CUBE
// RUN: sed '/@whole/d' %s | tilec compile --launcher | filecheck %s --check-prefix=MIXED
// RUN: not tilec compile --launcher %s 2>&1 | filecheck %s --check-prefix=BOTH

// VECTOR-LABEL: // Build this file with bisheng --cce-aicore-arch=dav-c220-vec.
// VECTOR-NEXT:  #if defined(__DAV_CUBE__)
// VECTOR-NEXT:  #error "Build with --cce-aicore-arch=dav-c220-vec, or two vector cores run each block."

// A5-LABEL: #error "Build with --cce-aicore-arch=dav-c310-vec,

// CUBE-LABEL: // Build this file with bisheng --cce-aicore-arch=dav-c220-cube.
// CUBE-NOT:   #error

// MIXED-LABEL: // Build this file with bisheng --cce-aicore-arch=dav-c220.
// MIXED-NOT:   #error
func.func @halves(%y: !pto.ptr<i64>) {
  %half = pto.get_subblock_idx
  %at = arith.index_cast %half : i64 to index
  pto.store_scalar %half, %y[%at] : !pto.ptr<i64>, i64
  return
}

// BOTH: error: 'func.func' op must be built with --cce-aicore-arch=dav-c220-vec, or it runs twice
// BOTH: note: this kernel cannot be built so
func.func @whole(%y: !pto.ptr<i64>) { return }
