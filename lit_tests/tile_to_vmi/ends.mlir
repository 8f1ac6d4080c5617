// RUN: tilec-opt --arch=a5 --pass=tile-to-vmi --pass=tile-to-vmi %s | tilec-opt | filecheck %s
// RUN: tilec check --arch=a5 --registers %s
// RUN: tilec-opt --arch=a5 --pass='tile-to-vmi{fuse=false}' %s | filecheck %s --check-prefix=OFF

// OFF: end = "fusion is off"
// OFF-NOT: ops = ["{{[a-z_.]+}}",

// CHECK-LABEL: func.func @at_another_shape(
// CHECK: tile.fused = [{end = "the next op has another shape"
func.func @at_another_shape(%x_in: memref<4x200xf32>, %z_in: memref<3x64xf32>, %x_out: memref<4x200xf32>, %z_out: memref<3x64xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %z = tile.alloc : !tile.buf<3x64xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.load %z_in[0, 0], %z : memref<3x64xf32>, !tile.buf<3x64xf32, ub>
  tile.neg ins(%x : !tile.buf<4x200xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.neg ins(%z : !tile.buf<3x64xf32, ub>) outs(%z : !tile.buf<3x64xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  tile.store %z, %z_out[0, 0] : !tile.buf<3x64xf32, ub>, memref<3x64xf32>
  return
}

// CHECK-LABEL: func.func @at_a_library_call(
// CHECK: tile.fused = [{end = "'tile.sin' follows, and stays a library call"
func.func @at_a_library_call(%x_in: memref<4x200xf32>, %y_out: memref<4x200xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %y = tile.alloc : !tile.buf<4x200xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.neg ins(%x : !tile.buf<4x200xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.sin ins(%x : !tile.buf<4x200xf32, ub>) outs(%y : !tile.buf<4x200xf32, ub>)
  tile.store %y, %y_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// CHECK-LABEL: func.func @at_the_other_axis(
// CHECK: tile.fused = [{end = "the next op reduces along the other axis"
func.func @at_the_other_axis(%x_in: memref<4x200xf32>, %r_out: memref<4xf32>, %c_out: memref<200xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %r = tile.alloc : !tile.buf<4xf32, ub>
  %c = tile.alloc : !tile.buf<200xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.reduce_max ins(%x : !tile.buf<4x200xf32, ub>) outs(%r : !tile.buf<4xf32, ub>)
  tile.reduce_max ins(%x : !tile.buf<4x200xf32, ub>) outs(%c : !tile.buf<200xf32, ub>) {axis = 0}
  tile.store %r, %r_out[0] : !tile.buf<4xf32, ub>, memref<4xf32>
  tile.store %c, %c_out[0] : !tile.buf<200xf32, ub>, memref<200xf32>
  return
}

// CHECK-LABEL: func.func @where_rows_are_read_as_columns(
// CHECK: tile.fused = [{end = "the next op reads a result of the loop in another order"
func.func @where_rows_are_read_as_columns(%x_in: memref<8x8xf32>, %x_out: memref<8x8xf32>) {
  %x = tile.alloc : !tile.buf<8x8xf32, ub>
  %r = tile.alloc : !tile.buf<8xf32, ub>
  tile.load %x_in[0, 0], %x : memref<8x8xf32>, !tile.buf<8x8xf32, ub>
  tile.reduce_max ins(%x : !tile.buf<8x8xf32, ub>) outs(%r : !tile.buf<8xf32, ub>)
  tile.broadcast_sub ins(%x, %r : !tile.buf<8x8xf32, ub>, !tile.buf<8xf32, ub>) outs(%x : !tile.buf<8x8xf32, ub>) {axis = 0}
  tile.store %x, %x_out[0, 0] : !tile.buf<8x8xf32, ub>, memref<8x8xf32>
  return
}

// CHECK-LABEL: func.func @where_only_the_totals_go_on(
// CHECK: tile.fused = [{end = "the next op works on one value for each row"
func.func @where_only_the_totals_go_on(%x_in: memref<4x200xf32>, %r_out: memref<4xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %r = tile.alloc : !tile.buf<4xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.reduce_max ins(%x : !tile.buf<4x200xf32, ub>) outs(%r : !tile.buf<4xf32, ub>)
  tile.exp ins(%r : !tile.buf<4xf32, ub>) outs(%r : !tile.buf<4xf32, ub>)
  tile.store %r, %r_out[0] : !tile.buf<4xf32, ub>, memref<4xf32>
  return
}

// CHECK-LABEL: func.func @where_an_exponential_would_be_repeated(
// CHECK: tile.fused = [{end = "the next op needs a value that is cheaper to store than to redo"
func.func @where_an_exponential_would_be_repeated(%x_in: memref<2x1280xf32>, %x_out: memref<2x1280xf32>) {
  %x = tile.alloc : !tile.buf<2x1280xf32, ub>
  %s = tile.alloc : !tile.buf<2xf32, ub>
  tile.load %x_in[0, 0], %x : memref<2x1280xf32>, !tile.buf<2x1280xf32, ub>
  tile.neg ins(%x : !tile.buf<2x1280xf32, ub>) outs(%x : !tile.buf<2x1280xf32, ub>)
  tile.exp ins(%x : !tile.buf<2x1280xf32, ub>) outs(%x : !tile.buf<2x1280xf32, ub>)
  tile.reduce_sum ins(%x : !tile.buf<2x1280xf32, ub>) outs(%s : !tile.buf<2xf32, ub>)
  tile.broadcast_div ins(%x, %s : !tile.buf<2x1280xf32, ub>, !tile.buf<2xf32, ub>) outs(%x : !tile.buf<2x1280xf32, ub>) {axis = 1}
  tile.store %x, %x_out[0, 0] : !tile.buf<2x1280xf32, ub>, memref<2x1280xf32>
  return
}

// CHECK-LABEL: func.func @where_a_wider_result_would_overtake_its_source(
// CHECK: tile.fused = [{end = "the next op writes over what the loop has yet to read"
func.func @where_a_wider_result_would_overtake_its_source(%x_in: memref<256xf16>, %y_out: memref<256xf32>) {
  %x = tile.alloc {addr = 0} : !tile.buf<256xf16, ub>
  %t = tile.alloc : !tile.buf<256xf16, ub>
  %y = tile.alloc {addr = 0} : !tile.buf<256xf32, ub>
  tile.load %x_in[0], %x : memref<256xf16>, !tile.buf<256xf16, ub>
  tile.neg ins(%x : !tile.buf<256xf16, ub>) outs(%t : !tile.buf<256xf16, ub>)
  tile.cast ins(%t : !tile.buf<256xf16, ub>) outs(%y : !tile.buf<256xf32, ub>)
  tile.store %y, %y_out[0] : !tile.buf<256xf32, ub>, memref<256xf32>
  return
}

// CHECK-LABEL: func.func @but_not_where_a_narrower_one_trails_it(
// CHECK: ops = ["tile.neg", "tile.cast"]
func.func @but_not_where_a_narrower_one_trails_it(%x_in: memref<256xf32>, %y_out: memref<256xf16>) {
  %x = tile.alloc {addr = 0} : !tile.buf<256xf32, ub>
  %t = tile.alloc : !tile.buf<256xf32, ub>
  %y = tile.alloc {addr = 0} : !tile.buf<256xf16, ub>
  tile.load %x_in[0], %x : memref<256xf32>, !tile.buf<256xf32, ub>
  tile.neg ins(%x : !tile.buf<256xf32, ub>) outs(%t : !tile.buf<256xf32, ub>)
  tile.cast ins(%t : !tile.buf<256xf32, ub>) outs(%y : !tile.buf<256xf16, ub>)
  tile.store %y, %y_out[0] : !tile.buf<256xf16, ub>, memref<256xf16>
  return
}

// CHECK-LABEL: func.func @where_a_store_must_come_first(
// CHECK: tile.fused = [{end = "the next op waits for 'tile.store'"
func.func @where_a_store_must_come_first(%x_in: memref<4x200xf32>, %x_out: memref<4x200xf32>, %y_out: memref<4x200xf32>) {
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %y = tile.alloc : !tile.buf<4x200xf32, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.neg ins(%x : !tile.buf<4x200xf32, ub>) outs(%y : !tile.buf<4x200xf32, ub>)
  tile.store %y, %y_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  tile.abs ins(%x : !tile.buf<4x200xf32, ub>) outs(%y : !tile.buf<4x200xf32, ub>)
  tile.copy ins(%y : !tile.buf<4x200xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.store %x, %x_out[0, 0] : !tile.buf<4x200xf32, ub>, memref<4x200xf32>
  return
}

// CHECK-LABEL: func.func @where_a_mask_must_reach_memory(
// CHECK: tile.fused = [{end = "the next op writes a packed mask, which the library does faster"
func.func @where_a_mask_must_reach_memory(%x_in: memref<4x200xf32>, %m_out: memref<4x25xui8>) {
  %zero = arith.constant 0.0 : f32
  %x = tile.alloc : !tile.buf<4x200xf32, ub>
  %m = tile.alloc : !tile.buf<4x25xui8, ub>
  tile.load %x_in[0, 0], %x : memref<4x200xf32>, !tile.buf<4x200xf32, ub>
  tile.neg ins(%x : !tile.buf<4x200xf32, ub>) outs(%x : !tile.buf<4x200xf32, ub>)
  tile.compare ins(%x, %zero : !tile.buf<4x200xf32, ub>, f32) outs(%m : !tile.buf<4x25xui8, ub>) {predicate = "gt"}
  tile.store %m, %m_out[0, 0] : !tile.buf<4x25xui8, ub>, memref<4x25xui8>
  return
}

// CHECK-LABEL: func.func @where_ub_is_full(
// CHECK: tile.fused = [{end = "UB cannot hold the buffers of the next op as well"
func.func @where_ub_is_full(%a_in: memref<20480xf32>, %b_in: memref<20480xf32>, %c_in: memref<20480xf32>, %d_in: memref<20480xf32>, %a_out: memref<20480xf32>) {
  %a = tile.alloc : !tile.buf<20480xf32, ub>
  %b = tile.alloc : !tile.buf<20480xf32, ub>
  %c = tile.alloc : !tile.buf<20480xf32, ub>
  %d = tile.alloc : !tile.buf<20480xf32, ub>
  tile.load %a_in[0], %a : memref<20480xf32>, !tile.buf<20480xf32, ub>
  tile.load %b_in[0], %b : memref<20480xf32>, !tile.buf<20480xf32, ub>
  tile.add ins(%a, %b : !tile.buf<20480xf32, ub>, !tile.buf<20480xf32, ub>) outs(%a : !tile.buf<20480xf32, ub>)
  tile.load %c_in[0], %c : memref<20480xf32>, !tile.buf<20480xf32, ub>
  tile.add ins(%a, %c : !tile.buf<20480xf32, ub>, !tile.buf<20480xf32, ub>) outs(%a : !tile.buf<20480xf32, ub>)
  tile.load %d_in[0], %d : memref<20480xf32>, !tile.buf<20480xf32, ub>
  tile.add ins(%a, %d : !tile.buf<20480xf32, ub>, !tile.buf<20480xf32, ub>) outs(%a : !tile.buf<20480xf32, ub>)
  tile.store %a, %a_out[0] : !tile.buf<20480xf32, ub>, memref<20480xf32>
  return
}
