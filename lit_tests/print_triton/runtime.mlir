// RUN: tilec compile --target=triton %examples/softmax.mlir | filecheck %s --check-prefix=INLINE
// INLINE-LABEL: def softmax(x, y):
// INLINE:       class _Launch

// RUN: mkdir -p %t.d
// RUN: tilec compile --target=triton --runtime=shared %examples/softmax.mlir -o %t.d/softmax.py
// RUN: filecheck %s --check-prefix=SHARED < %t.d/softmax.py
// RUN: filecheck %s --check-prefix=INLINE-ONLY < %t.d/tilec_runtime.py
// SHARED-LABEL: from tilec_runtime import (
// SHARED-NOT:   class
// SHARED:       def softmax(x, y):
// INLINE-ONLY:  class _Launch

// RUN: tilec compile --target=triton --runtime=none --schedule=row-vector %examples/softmax.mlir | filecheck %s --check-prefix=NONE
// NONE-NOT:     class
// NONE-LABEL:   def softmax(x, y):
// NONE:           _softmax_row_vector[
