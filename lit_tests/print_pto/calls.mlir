// NOTE: The checks are written by scripts/update_checks.py --filter-out='^(\S.*)?\) \{$|^\s*(using |\w+ \w+(\(.*\))?; TASSIGN|[{}]$|set_mask_norm|set_vector_mask|#(if defined\(__DAV|endif))'
// The calls that take more than their operands in order, on a2a3. tests/pto runs each of them on
// pto-isa's CPU simulator.
// RUN: tilec compile --target=pto %s | filecheck %s

!acc = !pto.tile_buf<acc, 32x64xf32, blayout=col_major, slayout=row_major, fractal=1024>
!block = !pto.tile_buf<vec, 1x8xf32>
!bytes = !pto.tile_buf<vec, 8x64xi8>
!column = !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
!h = !pto.tile_buf<vec, 8x64xf16>
!half = !pto.tile_buf<vec, 8x32xf32>
!i = !pto.tile_buf<vec, 8x64xi32>
!left = !pto.tile_buf<left, 32x64xf16, blayout=col_major, slayout=row_major>
!line = !pto.tile_buf<vec, 1x64xf32>
!line_i = !pto.tile_buf<vec, 1x64xi32>
!long = !pto.tile_buf<vec, 1x512xf32>
!many = !pto.tile_buf<vec, 256x8xf32>
!mask = !pto.tile_buf<vec, 8x32xui8, valid=8x8>
!mat = !pto.tile_buf<mat, 32x64xf16, blayout=col_major, slayout=row_major>
!open = !pto.tile_buf<vec, 8x64xf32, valid=?x?>
!padded = !pto.tile_buf<vec, 8x64xf32, pad=1>
!pairs = !pto.tile_buf<vec, 1x256xf32>
!right = !pto.tile_buf<right, 64x64xf16, slayout=col_major>
!sixty = !pto.tile_buf<vec, 8x64xf32, valid=8x60>
!t = !pto.tile_buf<vec, 8x64xf32>
!thirty = !pto.tile_buf<vec, 8x32xf32, valid=8x30>
!view = !pto.tensor_view<?x?xf32>
!wide = !pto.tile_buf<vec, 8x128xf32, valid=8x64>
!window_1x64 = !pto.partition_tensor_view<1x64xf32>
!window_8x64 = !pto.partition_tensor_view<8x64xf32>

// CHECK-LABEL: void axpy(
// CHECK-SAME:      float s) {
// CHECK:         TAXPY(d, a, static_cast<half>(s));
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @axpy(%s: f32) {
  %a = pto.alloc_tile : !h
  %d = pto.alloc_tile : !h
  pto.taxpy ins(%a, %s : !h, f32) outs(%d : !h)
  return
}

// CHECK-LABEL: void axpy_takes_its_scalar_in_the_type_of_the_source(
// CHECK-SAME:      float s) {
// CHECK:         TAXPY(d, a, static_cast<half>(s));
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @axpy_takes_its_scalar_in_the_type_of_the_source(%s: f32) {
  %a = pto.alloc_tile : !h
  %d = pto.alloc_tile : !t
  pto.taxpy ins(%a, %s : !h, f32) outs(%d : !t)
  return
}

// The library would count the 256 rows in 8 bits, so it gets a type that hides their number.
// CHECK-LABEL: void column_broadcast_over_many_rows(
// CHECK-SAME:      ) {
// CHECK:         TCOLEXPANDADD(a_as, a, row);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @column_broadcast_over_many_rows() {
  %a = pto.alloc_tile : !many
  %row = pto.alloc_tile : !block
  pto.tcolexpandadd ins(%a, %row : !many, !block) outs(%a : !many)
  return
}

// CHECK-LABEL: void column_sum_by_halves(
// CHECK-SAME:      ) {
// CHECK:         TCOLSUM(sums, a, tmp, true);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @column_sum_by_halves() {
  %a = pto.alloc_tile : !t
  %tmp = pto.alloc_tile : !t
  %sums = pto.alloc_tile : !line
  pto.tcolsum ins(%a, %tmp : !t, !t) outs(%sums : !line) {isBinary = true}
  return
}

// CHECK-LABEL: void compare(
// CHECK-SAME:      ) {
// CHECK:         TCMP(m, a, b, CmpMode::LT);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @compare() {
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !t
  %m = pto.alloc_tile : !mask
  pto.tcmp ins(%a, %b {cmpMode = #pto<cmp lt>} : !t, !t) outs(%m : !mask)
  return
}

// Older releases want one type for both sources, so they are compared row by row.
// CHECK-LABEL: void compare_tiles_of_two_types(
// CHECK-SAME:      ) {
// CHECK:         for (int row = 0; row < a.GetValidRow(); ++row) {
// CHECK:           TCMP(m_row, a_row, b_row, CmpMode::EQ);
// CHECK:         pipe_barrier(PIPE_ALL);
func.func @compare_tiles_of_two_types() {
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !wide
  %m = pto.alloc_tile : !mask
  pto.tcmp ins(%a, %b : !t, !wide) outs(%m : !mask)
  return
}

// Older releases want one type for all three tiles, so these are selected row by row.
// CHECK-LABEL: void select_tiles(
// CHECK-SAME:      ) {
// CHECK:         for (int row = 0; row < d.GetValidRow(); ++row) {
// CHECK:           TSEL(d_row, m_row, a_row, b_row, tmp);
// CHECK:         pipe_barrier(PIPE_ALL);
func.func @select_tiles() {
  %m = pto.alloc_tile : !mask
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !wide
  %d = pto.alloc_tile : !t
  pto.tsel ins(%m, %a, %b : !mask, !t, !wide) outs(%d : !t)
  return
}

// The scalar unit writes the workspace, so it first waits for the vector pipe.
// CHECK-LABEL: void select_a_scalar(
// CHECK-SAME:      float s) {
// CHECK:         set_flag(PIPE_V, PIPE_S, EVENT_ID0);
// CHECK-NEXT:    wait_flag(PIPE_V, PIPE_S, EVENT_ID0);
// CHECK-NEXT:    TSELS(d, m, a, tmp, s);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @select_a_scalar(%s: f32) {
  %m = pto.alloc_tile : !mask
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  pto.tsels ins(%m, %a, %s : !mask, !t, f32) outs(%d : !t)
  return
}

// A scalar loop copies the second tile, and the vector pipe must wait for it.
// CHECK-LABEL: void concatenate_inside_a_block(
// CHECK-SAME:      ) {
// CHECK:         TCONCAT(d, a, b);
// CHECK-NEXT:    set_flag(PIPE_S, PIPE_V, EVENT_ID0);
// CHECK-NEXT:    wait_flag(PIPE_S, PIPE_V, EVENT_ID0);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @concatenate_inside_a_block() {
  %a = pto.alloc_tile : !thirty
  %b = pto.alloc_tile : !thirty
  %d = pto.alloc_tile : !sixty
  pto.tconcat ins(%a, %b : !thirty, !thirty) outs(%d : !sixty)
  return
}

// CHECK-LABEL: void concatenate_rows_of_any_length(
// CHECK-SAME:      ) {
// CHECK:         set_flag(PIPE_V, PIPE_S, EVENT_ID0);
// CHECK-NEXT:    wait_flag(PIPE_V, PIPE_S, EVENT_ID0);
// CHECK-NEXT:    TCONCAT(d, a, b, a_lengths, b_lengths);
// CHECK-NEXT:    set_flag(PIPE_S, PIPE_V, EVENT_ID0);
// CHECK-NEXT:    wait_flag(PIPE_S, PIPE_V, EVENT_ID0);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @concatenate_rows_of_any_length() {
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  %a_lengths = pto.alloc_tile : !i
  %b_lengths = pto.alloc_tile : !i
  pto.tconcatidx ins(%a, %b, %a_lengths, %b_lengths : !t, !t, !i, !i) outs(%d : !t)
  return
}

// CHECK-LABEL: void convert(
// CHECK-SAME:      ) {
// CHECK:         TCVT(d, a, RoundMode::CAST_RINT, SaturationMode::OFF);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @convert() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !h
  pto.tcvt ins(%a : !t) outs(%d : !h)
  return
}

// CHECK-LABEL: void count_down(
// CHECK-SAME:      int32_t first) {
// CHECK:         TCI<Vec1x64i32_0, int32_t, 1>(d, first);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @count_down(%first: i32) {
  %d = pto.alloc_tile : !line_i
  pto.tci ins(%first : i32) outs(%d : !line_i) {descending = true}
  return
}

// CHECK-LABEL: void fill_padding_of_a_wider_tile(
// CHECK-SAME:      ) {
// CHECK:         TFILLPAD_EXPAND(d, a);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @fill_padding_of_a_wider_tile() {
  %a = pto.alloc_tile : !half
  %d = pto.alloc_tile : !padded
  pto.tfillpad ins(%a : !half) outs(%d : !padded)
  return
}

// CHECK-LABEL: void gather_by_pattern(
// CHECK-SAME:      ) {
// CHECK:         TGATHER<Vec8x32f32_1, Vec8x64f32_0, MaskPattern::P0101>(d, a);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @gather_by_pattern() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !half
  pto.tgather ins(%a, {maskPattern = #pto.mask_pattern<P0101>} : !t, "row") outs(%d : !half)
  return
}

// CHECK-LABEL: void scatter_by_pattern(
// CHECK-SAME:      ) {
// CHECK:         TSCATTER<MaskPattern::P0101>(d, a);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @scatter_by_pattern() {
  %a = pto.alloc_tile : !half
  %d = pto.alloc_tile : !t
  pto.tscatter ins(%a, {maskPattern = #pto.mask_pattern<P0101>} : !half, "row") outs(%d : !t)
  return
}

// CHECK-LABEL: void copy_one_element(
// CHECK-SAME:      int64_t at) {
// CHECK:         float x = a.GetValue(at);
// CHECK-NEXT:    d.SetValue(at, x);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @copy_one_element(%at: index) {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  %x = pto.tgetval ins(%a, %at : !t, index) outs : f32
  pto.tsetval ins(%at, %x : index, f32) outs(%d : !t)
  return
}

// CHECK-LABEL: void sort_groups(
// CHECK-SAME:      ) {
// CHECK:         TSORT32(d, a, indices_as);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @sort_groups() {
  %a = pto.alloc_tile : !line
  %indices = pto.alloc_tile : !line_i
  %d = pto.alloc_tile : !pairs
  pto.tsort32 ins(%a, %indices : !line, !line_i) outs(%d : !pairs)
  return
}

// CHECK-LABEL: void merge_four_lists(
// CHECK-SAME:      ) {
// CHECK:         TMRGSORT(d, a, 64);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @merge_four_lists() {
  %a = pto.alloc_tile : !pairs
  %d = pto.alloc_tile : !pairs
  %length = arith.constant 64 : i32
  pto.tmrgsort ins(%a, %length : !pairs, i32) outs(%d : !pairs)
  return
}

// CHECK-LABEL: void parametric_relu(
// CHECK-SAME:      ) {
// CHECK:         TPRELU(d, a, slopes, signs_as);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @parametric_relu() {
  %a = pto.alloc_tile : !t
  %slopes = pto.alloc_tile : !t
  %d = pto.alloc_tile : !t
  %signs = pto.alloc_tile : !pto.tile_buf<vec, 9x32xi8>
  pto.tprelu ins(%a, %slopes, %signs : !t, !t, !pto.tile_buf<vec, 9x32xi8>) outs(%d : !t)
  return
}

// CHECK-LABEL: void quantise(
// CHECK-SAME:      ) {
// CHECK:         TQUANT<QuantType::INT8_SYM>(d, a, scale, tmp);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @quantise() {
  %a = pto.alloc_tile : !t
  %scale = pto.alloc_tile : !column
  %d = pto.alloc_tile : !bytes
  pto.tquant ins(%a, %scale : !t, !column) outs(%d : !bytes) {quant_type = #pto<quant_type INT8_SYM>}
  return
}

// CHECK-LABEL: void upper_triangle(
// CHECK-SAME:      int32_t diagonal) {
// CHECK:         TTRI<Vec8x64f32_0, 1>(d, diagonal);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @upper_triangle(%diagonal: i32) {
  %d = pto.alloc_tile : !t
  pto.ttri ins(%diagonal {upperOrLower = 1 : i32} : i32) outs(%d : !t)
  return
}

// CHECK-LABEL: void move(
// CHECK-SAME:      ) {
// CHECK:         for (int row = 0; row < d.GetValidRow() && row < a.GetValidRow(); ++row) {
// CHECK:           TMOV(d_row, a_row);
// CHECK:         pipe_barrier(PIPE_ALL);
func.func @move() {
  %a = pto.alloc_tile : !t
  %d = pto.alloc_tile : !wide
  pto.tmov ins(%a : !t) outs(%d : !wide)
  return
}

// CHECK-LABEL: void extract_a_factor(
// CHECK-SAME:      int64_t row, int64_t col) {
// CHECK:         TEXTRACT(d, a, row, col);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @extract_a_factor(%row: index, %col: index) {
  %a = pto.alloc_tile : !mat
  %d = pto.alloc_tile : !left
  pto.textract ins(%a, %row, %col : !mat, index, index) outs(%d : !left)
  return
}

// CHECK-LABEL: void product_in_its_last_phase(
// CHECK-SAME:      ) {
// CHECK:         TMATMUL<AccPhase::Final>(d, a, b);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @product_in_its_last_phase() {
  %a = pto.alloc_tile : !left
  %b = pto.alloc_tile : !right
  %d = pto.alloc_tile : !acc
  pto.tmatmul ins(%a, %b : !left, !right) outs(%d : !acc) {accPhase = #pto<acc_phase final>}
  return
}

// CHECK-LABEL: void prefetch(
// CHECK-SAME:      __gm__ float* gm) {
// CHECK:         Global_1 window(gm);
// CHECK-NEXT:    TPREFETCH(d, window);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @prefetch(%gm: !pto.ptr<f32>) {
  %d = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.tprefetch ins(%window : !window_8x64) outs(%d : !t)
  return
}

// The session is named in place, because only the first prefetch opens it.
// CHECK-LABEL: void prefetch_into_the_cache(
// CHECK-SAME:      __gm__ float* gm, __gm__ int8_t* workspace) {
// CHECK:         PrefetchAsyncContext context = PrefetchAsyncContext((__gm__ uint8_t*)workspace);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
// CHECK-NEXT:    Global_0 window(gm);
// CHECK-NEXT:    comm::AsyncEvent event = TPREFETCH_ASYNC(window, context);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
// CHECK-NEXT:    bool done = event.Wait(context.session);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @prefetch_into_the_cache(%gm: !pto.ptr<f32>, %workspace: !pto.ptr<i8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c1, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c1, %c64] : !view -> !window_1x64
  %context = pto.make_prefetch_async_context(%workspace : !pto.ptr<i8>) -> !pto.prefetch_async_context
  %session = pto.get_prefetch_async_session %context : !pto.prefetch_async_context -> !pto.async_session
  %event = pto.tprefetch_async(%window, %context : !window_1x64, !pto.prefetch_async_context) -> !pto.async_event
  %done = pto.comm.wait_async_event(%event, %session : !pto.async_event, !pto.async_session) -> i1
  return
}

// CHECK-LABEL: void print_a_tile(
// CHECK-SAME:      ) {
// CHECK:       #if defined(_DEBUG) || defined(__CPU_SIM)
// CHECK-NEXT:    TPRINT<PrintFormat::Width8_Precision4>(a);
// CHECK:         pipe_barrier(PIPE_ALL);
func.func @print_a_tile() {
  %a = pto.alloc_tile : !t
  pto.tprint ins(%a : !t)
  return
}

// pto-isa's own TSYNC takes no tiles.
// CHECK-LABEL: void wait_for_a_tile(
// CHECK-SAME:      ) {
// CHECK:         pipe_barrier(PIPE_ALL);
// CHECK-NEXT:    trap();
func.func @wait_for_a_tile() {
  %a = pto.alloc_tile : !t
  pto.tsync ins(%a : !t)
  pto.trap
  return
}

// CHECK-LABEL: void valid_shape(
// CHECK-SAME:      int64_t n) {
// CHECK:         int64_t rows = a.GetValidRow();
// CHECK-NEXT:    int64_t cols = a.GetValidCol();
// CHECK-NEXT:    a.SetValidShape(cols, rows);
// CHECK-NEXT:    TABS(a, a);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @valid_shape(%n: index) {
  %a = pto.alloc_tile valid_row = %n valid_col = %n : !open
  %rows, %cols = pto.get_validshape %a : !open
  pto.set_validshape %a, %cols, %rows : !open
  pto.tabs ins(%a : !open) outs(%a : !open)
  return
}

// CHECK-LABEL: void extent_of_a_view(
// CHECK-SAME:      __gm__ float* gm, int64_t axis) {
// CHECK-NEXT:    int64_t size = axis == 0 ? 8 : 64;
// CHECK-NEXT:    cce::printf("%lld", static_cast<long long>(size));
func.func @extent_of_a_view(%gm: !pto.ptr<f32>, %axis: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  %size = pto.get_tensor_view_dim %all, %axis : !view -> index
  pto.print ins("%d", %size : index)
  return
}

// The call reports how many records it took from each list.
// CHECK-LABEL: void merge_two_lists(
// CHECK-SAME:      ) {
// CHECK:         MrgSortExecutedNumList counts{0, 0, 0, 0};
// CHECK:         TMRGSORT<Vec1x512f32_1, Vec1x512f32_1, Vec1x256f32_0, Vec1x256f32_0, false>(d, counts, tmp, a, b);
// CHECK-NEXT:    pipe_barrier(PIPE_ALL);
func.func @merge_two_lists() {
  %a = pto.alloc_tile : !pairs
  %b = pto.alloc_tile : !pairs
  %d = pto.alloc_tile : !long
  %counts = arith.constant dense<0> : vector<4xi16>
  pto.tmrgsort ins(%a, %b no_tmp {exhausted = false} : !pairs, !pairs) outs(%d, %counts : !long, vector<4xi16>)
  return
}
