// RUN: tilec-opt --arch=a5 --pass=tile-to-vmi --pass=tile-to-vmi %s | tilec-opt | filecheck %s
// RUN: tilec check --arch=a5 --registers %s

// PyPTO turns a column into a row by a second tile at its address.
// CHECK-LABEL: func.func @tiles_at_one_address_are_one_value(
// CHECK: ops = ["pto.trowmax", "pto.tmuls", "pto.trowexpandsub"]
func.func @tiles_at_one_address_are_one_value(%x.gm: !pto.ptr<f32>, %y.out.gm: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c0_i64 = arith.constant 0 : i64
  %c0.5_f32 = arith.constant 0.5 : f32
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c4096_i64 = arith.constant 4096 : i64
  %c8 = arith.constant 8 : index
  %c8192_i64 = arith.constant 8192 : i64
  %x = pto.alloc_tile addr = %c0_i64 : !pto.tile_buf<vec, 8x128xf32>
  %y = pto.alloc_tile addr = %c8192_i64 : !pto.tile_buf<vec, 8x128xf32>
  %column = pto.alloc_tile addr = %c4096_i64 : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
  %row = pto.alloc_tile addr = %c4096_i64 : !pto.tile_buf<vec, 1x8xf32>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c8, %c128], strides = [%c128, %c1] : !pto.tensor_view<?x?xf32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c8, %c128] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x128xf32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<8x128xf32>) outs(%x : !pto.tile_buf<vec, 8x128xf32>)
  pto.trowmax ins(%x : !pto.tile_buf<vec, 8x128xf32>) outs(%column : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>)
  pto.tmuls ins(%row, %c0.5_f32 : !pto.tile_buf<vec, 1x8xf32>, f32) outs(%row : !pto.tile_buf<vec, 1x8xf32>)
  pto.trowexpandsub ins(%x, %column : !pto.tile_buf<vec, 8x128xf32>, !pto.tile_buf<vec, 8x1xf32, blayout=col_major>) outs(%y : !pto.tile_buf<vec, 8x128xf32>)
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c8, %c128], strides = [%c128, %c1] : !pto.tensor_view<?x?xf32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c8, %c128] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x128xf32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 8x128xf32>) outs(%y.out.window : !pto.partition_tensor_view<8x128xf32>)
  return
}

// CHECK-LABEL: func.func @a_valid_shape_of_the_run_is_a_mask(
// CHECK: pto.vmi.vsel
// CHECK: pto.vmi.vcadd
// CHECK: shape = "?x?"
func.func @a_valid_shape_of_the_run_is_a_mask(%x.gm: !pto.ptr<f32>, %y.out.gm: !pto.ptr<f32>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c127 = arith.constant 127 : index
  %c136 = arith.constant 136 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %x = pto.alloc_tile : !pto.tile_buf<vec, 8x136xf32>
  %y = pto.alloc_tile : !pto.tile_buf<vec, 8x136xf32>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c8, %c136], strides = [%c136, %c1] : !pto.tensor_view<?x?xf32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c8, %c136] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x136xf32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<8x136xf32>) outs(%x : !pto.tile_buf<vec, 8x136xf32>)
  %some = arith.andi %n, %c127 : index
  %cols = arith.addi %some, %c1 : index
  %rows = arith.andi %m, %c7 : index
  %part = pto.subview %x[%c0, %c0] sizes [8, 136] valid [%rows, %cols] : !pto.tile_buf<vec, 8x136xf32> -> !pto.tile_buf<vec, 8x136xf32, valid=?x?>
  %sums = pto.alloc_tile valid_row = %rows : !pto.tile_buf<vec, 8x1xf32, valid=?x1, blayout=col_major>
  pto.trowsum ins(%part : !pto.tile_buf<vec, 8x136xf32, valid=?x?>) outs(%sums : !pto.tile_buf<vec, 8x1xf32, valid=?x1, blayout=col_major>)
  pto.trowexpandsub ins(%part, %sums : !pto.tile_buf<vec, 8x136xf32, valid=?x?>, !pto.tile_buf<vec, 8x1xf32, valid=?x1, blayout=col_major>) outs(%part : !pto.tile_buf<vec, 8x136xf32, valid=?x?>)
  pto.tmov ins(%x : !pto.tile_buf<vec, 8x136xf32>) outs(%y : !pto.tile_buf<vec, 8x136xf32>)
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c8, %c136], strides = [%c136, %c1] : !pto.tensor_view<?x?xf32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c8, %c136] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x136xf32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 8x136xf32>) outs(%y.out.window : !pto.partition_tensor_view<8x136xf32>)
  return
}

// CHECK-LABEL: func.func @a_search_is_two_reductions(
// CHECK: pto.vmi.vci
// CHECK: pto.vmi.vcmax
// CHECK: pto.vmi.vcmin
func.func @a_search_is_two_reductions(%x.gm: !pto.ptr<f32>, %y.out.gm: !pto.ptr<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c72 = arith.constant 72 : index
  %c8 = arith.constant 8 : index
  %x = pto.alloc_tile : !pto.tile_buf<vec, 8x72xf32>
  %y = pto.alloc_tile : !pto.tile_buf<vec, 8x1xi32, blayout=col_major>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c8, %c72], strides = [%c72, %c1] : !pto.tensor_view<?x?xf32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c8, %c72] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x72xf32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<8x72xf32>) outs(%x : !pto.tile_buf<vec, 8x72xf32>)
  pto.trowargmax ins(%x : !pto.tile_buf<vec, 8x72xf32>) outs(%y : !pto.tile_buf<vec, 8x1xi32, blayout=col_major>)
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c8, %c1], strides = [%c1, %c8] : !pto.tensor_view<?x?xi32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c8, %c1] : !pto.tensor_view<?x?xi32> -> !pto.partition_tensor_view<8x1xi32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 8x1xi32, blayout=col_major>) outs(%y.out.window : !pto.partition_tensor_view<8x1xi32>)
  return
}

// CHECK-LABEL: func.func @a_product_halves_its_lanes(
// CHECK: pto.vmi.shuffle
// CHECK: pto.vmi.vmul
func.func @a_product_halves_its_lanes(%x.gm: !pto.ptr<f32>, %y.out.gm: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c24 = arith.constant 24 : index
  %c8 = arith.constant 8 : index
  %x = pto.alloc_tile : !pto.tile_buf<vec, 8x24xf32>
  %y = pto.alloc_tile : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c8, %c24], strides = [%c24, %c1] : !pto.tensor_view<?x?xf32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c8, %c24] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x24xf32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<8x24xf32>) outs(%x : !pto.tile_buf<vec, 8x24xf32>)
  pto.trowprod ins(%x : !pto.tile_buf<vec, 8x24xf32>) outs(%y : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>)
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c8, %c1], strides = [%c1, %c8] : !pto.tensor_view<?x?xf32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c8, %c1] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x1xf32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>) outs(%y.out.window : !pto.partition_tensor_view<8x1xf32>)
  return
}

// CHECK-LABEL: func.func @a_division_by_eight_is_a_shift(
// CHECK: pto.vmi.vshr
func.func @a_division_by_eight_is_a_shift(%x.gm: !pto.ptr<i32>, %y.out.gm: !pto.ptr<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c8_i32 = arith.constant 8 : i32
  %x = pto.alloc_tile : !pto.tile_buf<vec, 2x64xi32>
  %y = pto.alloc_tile : !pto.tile_buf<vec, 2x64xi32>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c2, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xi32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c2, %c64] : !pto.tensor_view<?x?xi32> -> !pto.partition_tensor_view<2x64xi32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<2x64xi32>) outs(%x : !pto.tile_buf<vec, 2x64xi32>)
  pto.tdivs ins(%x, %c8_i32 : !pto.tile_buf<vec, 2x64xi32>, i32) outs(%y : !pto.tile_buf<vec, 2x64xi32>)
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c2, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xi32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c2, %c64] : !pto.tensor_view<?x?xi32> -> !pto.partition_tensor_view<2x64xi32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 2x64xi32>) outs(%y.out.window : !pto.partition_tensor_view<2x64xi32>)
  return
}

// CHECK-LABEL: func.func @other_divisions_of_words_stay_calls(
// CHECK: pto.tdivs
func.func @other_divisions_of_words_stay_calls(%x.gm: !pto.ptr<i32>, %y.out.gm: !pto.ptr<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c7_i32 = arith.constant 7 : i32
  %x = pto.alloc_tile : !pto.tile_buf<vec, 2x64xi32>
  %y = pto.alloc_tile : !pto.tile_buf<vec, 2x64xi32>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c2, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xi32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c2, %c64] : !pto.tensor_view<?x?xi32> -> !pto.partition_tensor_view<2x64xi32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<2x64xi32>) outs(%x : !pto.tile_buf<vec, 2x64xi32>)
  pto.tdivs ins(%x, %c7_i32 : !pto.tile_buf<vec, 2x64xi32>, i32) outs(%y : !pto.tile_buf<vec, 2x64xi32>)
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c2, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xi32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c2, %c64] : !pto.tensor_view<?x?xi32> -> !pto.partition_tensor_view<2x64xi32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 2x64xi32>) outs(%y.out.window : !pto.partition_tensor_view<2x64xi32>)
  return
}

// CHECK-LABEL: func.func @high_precision_stays_a_call(
// CHECK: pto.texp
func.func @high_precision_stays_a_call(%x.gm: !pto.ptr<f32>, %y.out.gm: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %x = pto.alloc_tile : !pto.tile_buf<vec, 2x64xf32>
  %y = pto.alloc_tile : !pto.tile_buf<vec, 2x64xf32>
  %x.view = pto.make_tensor_view %x.gm, shape = [%c2, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xf32>
  %x.window = pto.partition_view %x.view, offsets = [%c0, %c0], sizes = [%c2, %c64] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<2x64xf32>
  pto.tload ins(%x.window : !pto.partition_tensor_view<2x64xf32>) outs(%x : !pto.tile_buf<vec, 2x64xf32>)
  pto.texp ins(%x : !pto.tile_buf<vec, 2x64xf32>) outs(%y : !pto.tile_buf<vec, 2x64xf32>) {precisionType = #pto<exp_precision high_precision>}
  %y.out.view = pto.make_tensor_view %y.out.gm, shape = [%c2, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xf32>
  %y.out.window = pto.partition_view %y.out.view, offsets = [%c0, %c0], sizes = [%c2, %c64] : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<2x64xf32>
  pto.tstore ins(%y : !pto.tile_buf<vec, 2x64xf32>) outs(%y.out.window : !pto.partition_tensor_view<2x64xf32>)
  return
}
