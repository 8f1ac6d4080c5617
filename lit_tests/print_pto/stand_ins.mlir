// Each case needs a stand-in for a call that pto-isa's CPU simulator lacks or gets wrong.
// RUN: tilec compile --target=pto %s | filecheck %s

!half = !pto.tile_buf<vec, 8x32xf32>
!i = !pto.tile_buf<vec, 8x64xi32>
!line_i = !pto.tile_buf<vec, 1x64xi32>
!mask = !pto.tile_buf<vec, 8x32xui8, valid=8x8>
!pairs = !pto.tile_buf<vec, 1x256xf32>
!t = !pto.tile_buf<vec, 8x64xf32>
!tall_column = !pto.tile_buf<vec, 16x1xf32, valid=8x1, blayout=col_major>
!view = !pto.tensor_view<?x?xf32>
!wide_line = !pto.tile_buf<vec, 1x128xf32, valid=1x64>
!window_8x32 = !pto.partition_tensor_view<8x32xf32>

// CHECK-LABEL: void TREMS(
// CHECK:       pto::TREMS(dst, src, scalar, dst);
func.func @remainder_by_a_scalar(%s: f32) {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  pto.trems ins(%a, %s : !t, f32) outs(%d : !t)
  return
}

// CHECK-LABEL: void TROWSUM(
// CHECK:       view_of<D::Rows, S::Cols>(src.data(),
func.func @row_sum_into_a_taller_tile() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !tall_column
  pto.trowsum ins(%a : !t) outs(%d : !tall_column)
  return
}

// CHECK-LABEL: void TCOLMAX(
// CHECK:       view_of<D::Rows, S::Cols>(dst.data(),
func.func @column_maximum_into_a_wider_tile() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !wide_line
  pto.tcolmax ins(%a : !t) outs(%d : !wide_line)
  return
}

// CHECK-LABEL: void TLOAD(
// CHECK:       if constexpr (D::isRowMajor
func.func @load_into_a_part_of_a_tile(%gm: !pto.ptr<f32>) {
  %a = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c32], strides = [%c32, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c32] : !view -> !window_8x32
  %part = pto.subview %a[%c0, %c0] sizes [8, 32] : !t -> !half
  pto.tload ins(%window : !window_8x32) outs(%part : !half)
  return
}

// CHECK-LABEL: void TCI(
// CHECK:       pto::TCI<D, T, Down>(dst, start);
func.func @count_with_workspace(%first: i32) {
  %tmp = pto.alloc_tile : !pairs
  %d = pto.alloc_tile : !line_i
  pto.tci ins(%first, %tmp : i32, !pairs) outs(%d : !line_i)
  return
}

// CHECK-LABEL: void TCVT(
// CHECK:       if constexpr (std::is_same_v<typename D::DType, float>
func.func @round_to_whole_numbers() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  pto.tcvt ins(%a : !t) outs(%d : !t)
  return
}

// CHECK-LABEL: void TCMPS(
// CHECK:       row < src.GetValidRow()
func.func @compare_rows_with_a_scalar(%s: f32) {
  %a = pto.alloc_tile : !t
  %m = pto.alloc_tile : !mask
  pto.tcmps ins(%a, %s : !t, f32) outs(%m : !mask)
  return
}

// CHECK-LABEL: void TSCATTER(
// CHECK:       __builtin_memset(dst.data(), 0,
func.func @scatter_by_indices() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  %indices = pto.alloc_tile : !i
  pto.tscatter ins(%a, %indices : !t, !i) outs(%d : !t)
  return
}

// CHECK-LABEL: void TPOW(
// CHECK:       power_of
func.func @power() {
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  pto.tpow ins(%a, %b : !t, !t) outs(%d : !t)
  return
}
