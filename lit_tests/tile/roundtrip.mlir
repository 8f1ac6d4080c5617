// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: func.func @every_form(
func.func @every_form(%x: memref<?x4x?xf32>, %total: memref<f32>, %s: f32, %n: i32) {
  %a = tile.alloc : !tile.buf<8x100xf32, ub>
  %b = tile.alloc : !tile.buf<8x100xf32, ub>
  %rows = tile.alloc : !tile.buf<8xf32, ub>
  %cols = tile.alloc : !tile.buf<100xf32, ub>
  %mask = tile.alloc : !tile.buf<8x13xui8, ub>
  %i = tile.alloc : !tile.buf<100xi32, ub>
  %pairs = tile.alloc : !tile.buf<256xf32, ub>
  %merged = tile.alloc : !tile.buf<768xf32, ub>
  %h = tile.alloc : !tile.buf<8x100xf16, ub>

  // CHECK: %block = tile.block_idx : index
  %block = tile.block_idx : index
  // CHECK: %blocks = tile.block_num : index
  %blocks = tile.block_num : index
  // CHECK: %pinned = tile.alloc {addr = 32768} : !tile.buf<4096xf32, ub>
  %pinned = tile.alloc {addr = 32768} : !tile.buf<4096xf32, ub>
  // CHECK: %arena = tile.slice %pinned[8] : !tile.buf<4096xf32, ub> -> !tile.buf<4088xf32, ub>
  %arena = tile.slice %pinned[8] : !tile.buf<4096xf32, ub> -> !tile.buf<4088xf32, ub>
  // CHECK: %bytes = tile.view %arena {offset = 64, tile.workspace} : !tile.buf<4088xf32, ub> -> !tile.buf<512xui8, ub>
  %bytes = tile.view %arena {offset = 64, tile.workspace} : !tile.buf<4088xf32, ub> -> !tile.buf<512xui8, ub>
  // CHECK: %row = tile.slice %a[%block, 0] : !tile.buf<8x100xf32, ub> -> !tile.buf<100xf32, ub>
  %row = tile.slice %a[%block, 0] : !tile.buf<8x100xf32, ub> -> !tile.buf<100xf32, ub>
  // CHECK: tile.load %x[%block, 0, %blocks], %a {pad = 0xFF800000 : f32, row_axis = 0} : memref<?x4x?xf32>, !tile.buf<8x100xf32, ub>
  tile.load %x[%block, 0, %blocks], %a {pad = 0xFF800000 : f32, row_axis = 0} : memref<?x4x?xf32>, !tile.buf<8x100xf32, ub>
  // CHECK: tile.store %row, %x[0, 1, %block] : !tile.buf<100xf32, ub>, memref<?x4x?xf32>
  tile.store %row, %x[0, 1, %block] : !tile.buf<100xf32, ub>, memref<?x4x?xf32>
  // CHECK: %one = tile.alloc : !tile.buf<1xf32, ub>
  %one = tile.alloc : !tile.buf<1xf32, ub>
  // CHECK: tile.atomic_add %one, %total[] : !tile.buf<1xf32, ub>, memref<f32>
  tile.atomic_add %one, %total[] : !tile.buf<1xf32, ub>, memref<f32>
  // CHECK: tile.fill ins(%s : f32) outs(%a : !tile.buf<8x100xf32, ub>)
  tile.fill ins(%s : f32) outs(%a : !tile.buf<8x100xf32, ub>)
  // CHECK: tile.iota ins(%n : i32) outs(%i : !tile.buf<100xi32, ub>)
  tile.iota ins(%n : i32) outs(%i : !tile.buf<100xi32, ub>)
  // CHECK: tile.cast ins(%a : !tile.buf<8x100xf32, ub>) outs(%h : !tile.buf<8x100xf16, ub>) {rounding = "floor"}
  tile.cast ins(%a : !tile.buf<8x100xf32, ub>) outs(%h : !tile.buf<8x100xf16, ub>) {rounding = "floor"}
  // CHECK: tile.exp ins(%a : !tile.buf<8x100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>)
  tile.exp ins(%a : !tile.buf<8x100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>)
  // CHECK: tile.add ins(%a, %b : !tile.buf<8x100xf32, ub>, !tile.buf<8x100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>)
  tile.add ins(%a, %b : !tile.buf<8x100xf32, ub>, !tile.buf<8x100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>)
  // CHECK: tile.mul ins(%a, %s : !tile.buf<8x100xf32, ub>, f32) outs(%b : !tile.buf<8x100xf32, ub>)
  tile.mul ins(%a, %s : !tile.buf<8x100xf32, ub>, f32) outs(%b : !tile.buf<8x100xf32, ub>)
  // CHECK: tile.compare ins(%a, %s : !tile.buf<8x100xf32, ub>, f32) outs(%mask : !tile.buf<8x13xui8, ub>) {predicate = "lt"}
  tile.compare ins(%a, %s : !tile.buf<8x100xf32, ub>, f32) outs(%mask : !tile.buf<8x13xui8, ub>) {predicate = "lt"}
  // CHECK: tile.select ins(%mask, %a, %s : !tile.buf<8x13xui8, ub>, !tile.buf<8x100xf32, ub>, f32) outs(%b : !tile.buf<8x100xf32, ub>)
  tile.select ins(%mask, %a, %s : !tile.buf<8x13xui8, ub>, !tile.buf<8x100xf32, ub>, f32) outs(%b : !tile.buf<8x100xf32, ub>)
  // CHECK: tile.clamp ins(%a, %s, %s : !tile.buf<8x100xf32, ub>, f32, f32) outs(%b : !tile.buf<8x100xf32, ub>) {count = 10}
  tile.clamp ins(%a, %s, %s : !tile.buf<8x100xf32, ub>, f32, f32) outs(%b : !tile.buf<8x100xf32, ub>) {count = 10}
  // CHECK: tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) tmp(%arena : !tile.buf<4088xf32, ub>) {axis = -1, clear = false}
  tile.reduce_sum ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) tmp(%arena : !tile.buf<4088xf32, ub>) {axis = -1, clear = false}
  // CHECK: tile.reduce_max ins(%a : !tile.buf<8x100xf32, ub>) outs(%cols : !tile.buf<100xf32, ub>) {axis = 0}
  tile.reduce_max ins(%a : !tile.buf<8x100xf32, ub>) outs(%cols : !tile.buf<100xf32, ub>) {axis = 0}
  // CHECK: tile.broadcast ins(%rows : !tile.buf<8xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>) {axis = 1}
  tile.broadcast ins(%rows : !tile.buf<8xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>) {axis = 1}
  // CHECK: tile.broadcast_sub ins(%a, %cols : !tile.buf<8x100xf32, ub>, !tile.buf<100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>) {axis = 0}
  tile.broadcast_sub ins(%a, %cols : !tile.buf<8x100xf32, ub>, !tile.buf<100xf32, ub>) outs(%a : !tile.buf<8x100xf32, ub>) {axis = 0}
  // CHECK: tile.sort ins(%cols : !tile.buf<100xf32, ub>) outs(%pairs : !tile.buf<256xf32, ub>)
  tile.sort ins(%cols : !tile.buf<100xf32, ub>) outs(%pairs : !tile.buf<256xf32, ub>)
  // CHECK: tile.topk ins(%cols : !tile.buf<100xf32, ub>) outs(%pairs : !tile.buf<256xf32, ub>) {k = 8, n = 90}
  tile.topk ins(%cols : !tile.buf<100xf32, ub>) outs(%pairs : !tile.buf<256xf32, ub>) {k = 8, n = 90}
  // CHECK: tile.merge_sort ins(%pairs, %pairs, %pairs : !tile.buf<256xf32, ub>, !tile.buf<256xf32, ub>, !tile.buf<256xf32, ub>) outs(%merged : !tile.buf<768xf32, ub>)
  tile.merge_sort ins(%pairs, %pairs, %pairs : !tile.buf<256xf32, ub>, !tile.buf<256xf32, ub>, !tile.buf<256xf32, ub>) outs(%merged : !tile.buf<768xf32, ub>)
  // CHECK: tile.gather_mask ins(%pairs : !tile.buf<256xf32, ub>) outs(%merged : !tile.buf<768xf32, ub>) {pattern = "P0101"}
  tile.gather_mask ins(%pairs : !tile.buf<256xf32, ub>) outs(%merged : !tile.buf<768xf32, ub>) {pattern = "P0101"}
  // CHECK: tile.gather_mask ins(%a, %i : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>) outs(%cols : !tile.buf<100xf32, ub>)
  tile.gather_mask ins(%a, %i : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>) outs(%cols : !tile.buf<100xf32, ub>)
  // CHECK: tile.gather ins(%a, %i, %n : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>, i32) outs(%cols : !tile.buf<100xf32, ub>)
  tile.gather ins(%a, %i, %n : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>, i32) outs(%cols : !tile.buf<100xf32, ub>)
  // CHECK: tile.gather ins(%a, %i : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>) outs(%cols : !tile.buf<100xf32, ub>) {base = 4}
  tile.gather ins(%a, %i : !tile.buf<8x100xf32, ub>, !tile.buf<100xi32, ub>) outs(%cols : !tile.buf<100xf32, ub>) {base = 4}
  // CHECK: tile.reduce_sum_mask_experiment ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) {mask = 10, repeat = 2, stride = 4}
  tile.reduce_sum_mask_experiment ins(%a : !tile.buf<8x100xf32, ub>) outs(%rows : !tile.buf<8xf32, ub>) {mask = 10, repeat = 2, stride = 4}
  return
}
