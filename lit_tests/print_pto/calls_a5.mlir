// NOTE: The checks are written by scripts/update_checks.py --filter-out='^(\S.*)?\) \{$|^\s*(using |\w+ \w+(\(.*\))?; TASSIGN|[{}]$|set_mask_norm|set_vector_mask|#(if defined\(__DAV|endif))'
// The calls that only a5 has, or that differ there.
// RUN: tilec compile --target=pto %s | filecheck %s

!big = !pto.tile_buf<vec, 32x64xf32>
!bins = !pto.tile_buf<vec, 32x256xui32>
!exponents = !pto.tile_buf<vec, 1x64xui8>
!factors = !pto.tile_buf<vec, 1x256xf32, valid=1x64>
!filter = !pto.tile_buf<vec, 32x1xui8, blayout=col_major>
!fp8 = !pto.tile_buf<vec, 32x64xi8>
!i = !pto.tile_buf<vec, 8x64xi32>
!left8 = !pto.tile_buf<left, 32x64xf8E4M3FN, blayout=col_major, slayout=row_major>
!line = !pto.tile_buf<vec, 1x64xf32>
!scales = !pto.tile_buf<scaling, 32x2x!pto.f8E8M0, slayout=row_major, fractal=32>
!t = !pto.tile_buf<vec, 8x64xf32>
!u16 = !pto.tile_buf<vec, 32x64xui16>

module attributes {pto.target_arch = "a5"} {

// CHECK-LABEL: void histogram(
// CHECK-SAME:      ) {
// CHECK:         THISTOGRAM<HistByte::BYTE_1>(bins, a, filter);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @histogram() {
  %a = pto.alloc_tile : !u16
  %filter = pto.alloc_tile : !filter
  %bins = pto.alloc_tile : !bins
  pto.thistogram ins(%a, %filter : !u16, !filter) outs(%bins : !bins)
  return
}

// CHECK-LABEL: void address_of_scales(
// CHECK-SAME:      ) {
// CHECK:         TASSIGN(scales, GetScaleAddr(a.data()));
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @address_of_scales() {
  %a = pto.alloc_tile : !left8
  %scales = pto.alloc_tile : !scales
  pto.tget_scale_addr ins(%a : !left8) outs(%scales : !scales)
  return
}

// CHECK-LABEL: void quantise_groups(
// CHECK-SAME:      ) {
// CHECK:         TQUANT<QuantType::MXFP8>(d_as, a, &exponents, &maxima, &factors);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @quantise_groups() {
  %a = pto.alloc_tile : !big
  %d = pto.alloc_tile : !fp8
  %exponents = pto.alloc_tile : !exponents
  %maxima = pto.alloc_tile : !line
  %factors = pto.alloc_tile : !factors
  pto.tquant.mx ins(%a : !big) outs(%d, %exponents, %maxima, %factors : !fp8, !exponents, !line, !factors) {quant_type = #pto<quant_type MXFP8>}
  return
}

// CHECK-LABEL: void random_bits(
// CHECK-SAME:      int32_t key, int32_t counter) {
// CHECK:         TRandomKey key_1 = {static_cast<uint32_t>(key), static_cast<uint32_t>(key)};
// CHECK-NEXT:    TRandomCounter counter_1 = {static_cast<uint32_t>(counter), static_cast<uint32_t>(counter), static_cast<uint32_t>(counter), static_cast<uint32_t>(counter)};
// CHECK-NEXT:    TRANDOM<10>(d, key_1, counter_1);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @random_bits(%key: i32, %counter: i32) {
  %d = pto.alloc_tile : !i
  pto.trandom ins(%key, %key, %counter, %counter, %counter, %counter : i32, i32, i32, i32, i32, i32) outs(%d : !i)
  return
}

// The type of the source must show just one valid column.
// CHECK-LABEL: void expand_the_first_column(
// CHECK-SAME:      ) {
// CHECK:         TROWEXPAND(d, a_as);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @expand_the_first_column() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  pto.trowexpand ins(%a : !t) outs(%d : !t)
  return
}

}
