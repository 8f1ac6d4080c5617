// RUN: tilec-opt --pass=plan-memory --split-input-file --verify-diagnostics %s | filecheck %s

!row = !tile.buf<256xf32, ub>

// CHECK-LABEL: func.func @around_a_pinned_buffer(
// CHECK-NEXT:    tile.alloc {addr = 1536}
// CHECK-NEXT:    tile.alloc {addr = 512}
func.func @around_a_pinned_buffer(%x: memref<256xf32>) {
  %free = tile.alloc : !row
  %pinned = tile.alloc {addr = 512} : !row
  tile.load %x[0], %free : memref<256xf32>, !row
  tile.exp ins(%free : !row) outs(%pinned : !row)
  tile.store %pinned, %x[0] : !row, memref<256xf32>
  return
}

// The vector unit's own buffers share bytes. Those of the transfers do not, while there is room.
// CHECK-LABEL: func.func @shares_only_what_costs_no_flag(
// CHECK-NEXT:    %first = tile.alloc {addr = 0}
// CHECK-NEXT:    %second = tile.alloc {addr = 1024}
// CHECK-NEXT:    %a = tile.alloc {addr = 2048}
// CHECK-NEXT:    %b = tile.alloc {addr = 0}
func.func @shares_only_what_costs_no_flag(%x: memref<512xf32>) {
  %first = tile.alloc : !row
  %second = tile.alloc : !row
  %a = tile.alloc : !row
  %b = tile.alloc : !row
  tile.load %x[0], %first : memref<512xf32>, !row
  tile.exp ins(%first : !row) outs(%a : !row)
  tile.load %x[256], %second : memref<512xf32>, !row
  tile.add ins(%a, %second : !row, !row) outs(%b : !row)
  tile.store %b, %x[0] : !row, memref<512xf32>
  return
}

// CHECK-LABEL: func.func @calls_are_inlined(
// CHECK-NEXT:    tile.alloc {addr = 0}
// CHECK:         tile.alloc {addr = 1024}
// CHECK-NOT:   func.func private @double
func.func @calls_are_inlined(%x: memref<256xf32>) {
  %outer = tile.alloc : !row
  tile.load %x[0], %outer : memref<256xf32>, !row
  func.call @double(%outer) : (!row) -> ()
  tile.store %outer, %x[0] : !row, memref<256xf32>
  return
}
func.func private @double(%value: !row) {
  %inner = tile.alloc : !row
  tile.copy ins(%value : !row) outs(%inner : !row)
  tile.add ins(%value, %inner : !row, !row) outs(%value : !row)
  return
}

// -----

!big = !tile.buf<25600xf32, ub>

// CHECK-LABEL: func.func @shares_when_it_must(
// CHECK-NEXT:    tile.alloc {addr = 0}
// CHECK-NEXT:    tile.alloc {addr = 0}
func.func @shares_when_it_must(%x: memref<25600xf32>, %y: memref<51200xf32>) {
  %a = tile.alloc : !big
  %b = tile.alloc : !big
  tile.load %x[0], %a : memref<25600xf32>, !big
  tile.store %a, %y[0] : !big, memref<51200xf32>
  tile.load %x[0], %b : memref<25600xf32>, !big
  tile.store %b, %y[25600] : !big, memref<51200xf32>
  return
}

// CHECK-LABEL: func.func @the_sides_of_a_branch_share(
// CHECK-NEXT:    tile.alloc {addr = 0}
// CHECK-NEXT:    tile.alloc {addr = 0}
func.func @the_sides_of_a_branch_share(%x: memref<25600xf32>, %p: i1, %s: f32) {
  %a = tile.alloc : !big
  %b = tile.alloc : !big
  tile.fill ins(%s : f32) outs(%b : !big)
  scf.if %p {
    tile.fill ins(%s : f32) outs(%a : !big)
    tile.store %a, %x[0] : !big, memref<25600xf32>
  } else {
    tile.store %b, %x[0] : !big, memref<25600xf32>
  }
  return
}

// CHECK-LABEL: func.func @dead_pinned_bytes_are_the_last_resort(
// CHECK-NEXT:    tile.alloc {addr = 1024}
// CHECK-NEXT:    tile.alloc {addr = 0}
func.func @dead_pinned_bytes_are_the_last_resort(%x: memref<25600xf32>, %s: f32) {
  %a = tile.alloc {addr = 1024} : !big
  %b = tile.alloc : !big
  tile.fill ins(%s : f32) outs(%a : !big)
  tile.store %a, %x[0] : !big, memref<25600xf32>
  tile.fill ins(%s : f32) outs(%b : !big)
  tile.store %b, %x[0] : !big, memref<25600xf32>
  return
}

// -----

!big = !tile.buf<25600xf32, ub>

func.func @live_round_a_loop(%x: memref<25600xf32>, %n: index, %s: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-note @+1 {{%kept is live, and holds 102400 bytes}}
  %kept = tile.alloc : !big
  // expected-note @+1 {{%late is live, and holds 102400 bytes}}
  %late = tile.alloc : !big
  tile.fill ins(%s : f32) outs(%kept : !big)
  scf.for %i = %c0 to %n step %c1 {
    tile.store %kept, %x[0] : !big, memref<25600xf32>
    // expected-error @+1 {{is out of memory: 204800 bytes are live here, but a kernel may use 188416 bytes of UB on a2a3}}
    tile.fill ins(%s : f32) outs(%late : !big)
  }
  return
}

// -----

func.func @no_gap_is_large_enough(%s: f32, %x: memref<8xf32>) {
  // expected-note @+1 {{%middle is live, and holds 32 bytes, pinned at 94208}}
  %middle = tile.alloc {addr = 94208} : !tile.buf<8xf32, ub>
  // expected-note @+1 {{%big is live}}
  %big = tile.alloc : !tile.buf<25600xf32, ub>
  tile.fill ins(%s : f32) outs(%middle : !tile.buf<8xf32, ub>)
  // expected-error @+1 {{no gap between the other buffers is large enough}}
  tile.fill ins(%s : f32) outs(%big : !tile.buf<25600xf32, ub>)
  tile.store %middle, %x[0] : !tile.buf<8xf32, ub>, memref<8xf32>
  return
}

// -----

func.func @pinned_in_the_library_scratch() {
  // expected-error @+1 {{it is pinned to bytes 188416..188448, but a kernel may use 188416 bytes of UB on a2a3; the library keeps the 8192 above those}}
  %a = tile.alloc {addr = 188416} : !tile.buf<8xf32, ub>
  return
}

func.func @larger_than_the_memory() {
  // expected-error @+1 {{is out of memory: it needs 131072 of the 65536 bytes of L0A}}
  %a = pto.alloc_tile : !pto.tile_buf<left, 256x256xf16, slayout=row_major>
  return
}

func.func @one_choice_is_misaligned(%p: i1) {
  %good = arith.constant 0 : i64
  %bad = arith.constant 48 : i64
  %address = arith.select %p, %good, %bad : i64
  // expected-error @+1 {{address 48 is not 32-byte aligned}}
  %a = pto.alloc_tile addr = %address : !pto.tile_buf<vec, 1x8xf32>
  return
}

func.func @one_address_for_two_iterations(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = tile.alloc : !tile.buf<8xf32, ub>
  // expected-note @+1 {{the loop is here}}
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (!tile.buf<8xf32, ub>) {
    // expected-error @+1 {{is passed on to the next iteration, where it is allocated again}}
    %new = tile.alloc : !tile.buf<8xf32, ub>
    scf.yield %new : !tile.buf<8xf32, ub>
  }
  return
}

// -----

// Each memory is planned alone, with its own alignment, and a view becomes an allocation.
// CHECK-LABEL: func.func @every_memory(
// CHECK-NEXT:    %[[LEFT:.+]] = arith.constant 0 : i64
// CHECK-NEXT:    %left = pto.alloc_tile addr = %[[LEFT]] :
// CHECK:         %[[UPPER:.+]] = arith.constant 32 : i64
// CHECK-NEXT:    %upper = pto.alloc_tile addr = %[[UPPER]] :
// CHECK-NOT:     tile.
func.func @every_memory(%s: f32) {
  %left = pto.alloc_tile : !pto.tile_buf<left, 16x16xf16, slayout=row_major>
  %whole = pto.alloc_tile : !pto.tile_buf<vec, 2x8xf32>
  %upper = tile.view %whole {offset = 32} : !pto.tile_buf<vec, 2x8xf32> -> !pto.tile_buf<vec, 1x8xf32>
  tile.discard %whole : !pto.tile_buf<vec, 2x8xf32>
  pto.texpands ins(%s : f32) outs(%upper : !pto.tile_buf<vec, 1x8xf32>)
  return
}
