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

// With no launcher, sums along rows and down columns are launches of their own.
// RUN: tilec compile --target=triton --runtime=none %examples/layernorm_backward.mlir | filecheck %s --check-prefix=BOTH-WAYS
// RUN: tilec check --target=triton --runtime=none %examples/layernorm_backward.mlir --arg=rand:5x40 --arg=rand:5x40 --arg=rand:40 --arg=rand:5 --arg=rand:5 --arg=zeros:5x40 --arg=zeros:40 --arg=zeros:40
// BOTH-WAYS-LABEL: def layernorm_backward(
// BOTH-WAYS:         assert not any([
// BOTH-WAYS-NEXT:      x.is_neg(),
// BOTH-WAYS:         _layernorm_backward_0_scalar[
// BOTH-WAYS:         _layernorm_backward_1_scalar[

// Only the launcher can tell a kernel to prefetch or to wrap its tiles, so these do neither.
// RUN: tilec compile --target=triton --runtime=none %examples/row_norm.mlir | filecheck %s --check-prefix=UNTUNED
// RUN: tilec compile --target=triton --runtime=none %examples/rope.mlir | filecheck %s --check-prefix=UNTUNED
// UNTUNED-NOT: {{AHEAD|WRAP}}
// UNTUNED:     enable_fp_fusion=False

// A row along two dynamic axes gets its width at the call.
// RUN: tilec compile --target=triton --runtime=none --schedule=row-vector %examples/batchnorm.mlir | filecheck %s --check-prefix=TWO-AXES
// TWO-AXES: BLOCK=triton.next_power_of_2(max({{.+}} * {{.+}}, 1))
