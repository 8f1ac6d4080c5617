// The kernels of the cases in ../nests_to_blocks, which runs them.
// RUN: tilec-opt --pass=nests-to-blocks %S/../nests_to_blocks/variants.mlir -o %t.mlir
// RUN: tilec compile --target=triton %t.mlir | filecheck %s

// CHECK-LABEL: def _elementwise_elementwise(
// CHECK:         cols = pid % n_parts * BLOCK + tl.arange(0, BLOCK)
// CHECK:         e = tl.exp(v)
// CHECK-NEXT:    tl.store(x_ptr + x_row + cols * x_col_stride, e, live & inside)

// CHECK-LABEL: def _resident_resident(
// CHECK:         sum = _per_row(tl.sum(tl.where(inside, v, 0.0), -1))

// CHECK-LABEL: def _two_pieces_two_pieces(
// CHECK:         sum = _per_row(tl.sum(tl.where(inside_rest, v_rest, 0.0), -1))
// CHECK-NEXT:    sum_0 = sum + _per_row(tl.sum(tl.where(inside, v, 0.0), -1))

// CHECK-LABEL: def _split_and_looped_split(
// CHECK:         if STAGE == 0:
// CHECK:           for start in tl.range(first, tl.cast(end, INDEX), BLOCK, num_stages=DEPTH):
// CHECK:           tl.store(partials +
// CHECK:         else:
// CHECK:           tl.load(partials +

// CHECK-LABEL: def _split_and_looped_looped(
// CHECK:         for start in tl.range(0, tl.cast(body, INDEX), BLOCK, num_stages=DEPTH):
// CHECK:         if PEEL > 1:

// CHECK-LABEL: def _row_vector_row_vector(
// CHECK:         row = tl.program_id(0)
// CHECK:         sum = tl.sum(tl.where(inside, v, 0.0), -1)

// CHECK-LABEL: def _scalar_scalar(
// CHECK:         for start in tl.range(0, tl.cast(n_cols, INDEX), BLOCK, num_stages=DEPTH):
