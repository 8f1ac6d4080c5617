// RUN: tilec-opt %S/../compose_indices/views.mlir -o %t.mlir
// RUN: tilec-opt --mlir-print-op-generic %t.mlir | tilec-opt | diff - %t.mlir
// RUN: tilec-opt %S/../expand_ops/expansions.mlir -o %t.mlir
// RUN: tilec-opt --mlir-print-op-generic %t.mlir | tilec-opt | diff - %t.mlir
// RUN: tilec-opt --pass=results-to-buffers,compose-indices %S/../compose_indices/gathers.mlir -o %t.mlir
// RUN: tilec-opt --mlir-print-op-generic %t.mlir | tilec-opt | diff - %t.mlir
