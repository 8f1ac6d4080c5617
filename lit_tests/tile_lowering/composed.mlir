// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s --check-prefixes=BOTH,PTO
// RUN: tilec compile --target=ascendc --emit=ir %s | filecheck %s --check-prefixes=BOTH,ASC
// RUN: tilec check %s

!floats = !tile.buf<3x20xf32, ub>
!ints = !tile.buf<3x20xi32, ub>

// Steps of 1, 2 and 4 are gathered. Those of 8 and 16 are whole blocks.
// BOTH-LABEL:  func.func @cumsum(
// PTO-COUNT-3:   pto.tgather
// PTO-NOT:       pto.tgather
// ASC-COUNT-3:   asc.gather
// ASC-NOT:       asc.gather
func.func @cumsum(%x: memref<3x20xf32>) {
  %a = tile.alloc : !floats
  tile.load %x[0, 0], %a : memref<3x20xf32>, !floats
  tile.cumsum ins(%a : !floats) outs(%a : !floats)
  tile.store %a, %x[0, 0] : !floats, memref<3x20xf32>
  return
}

// BOTH-LABEL: func.func @argmax(
// PTO:          pto.trowmax
// PTO:          pto.trowmin
// ASC:          asc.reduce_max
// ASC:          asc.reduce_min
func.func @argmax(%x: memref<3x20xf32>, %y: memref<3xi32>) {
  %a = tile.alloc : !floats
  %at = tile.alloc : !tile.buf<3xi32, ub>
  tile.load %x[0, 0], %a : memref<3x20xf32>, !floats
  tile.argmax ins(%a : !floats) outs(%at : !tile.buf<3xi32, ub>)
  tile.store %at, %y[0] : !tile.buf<3xi32, ub>, memref<3xi32>
  return
}

// BOTH-LABEL: func.func @transpose(
// PTO:          pto.ttrans
// ASC:          asc.gather {{.*}}base_step = 4, count = 3, rows = 20
func.func @transpose(%x: memref<3x20xf32>, %y: memref<20x3xf32>) {
  %a = tile.alloc : !floats
  %b = tile.alloc : !tile.buf<20x3xf32, ub>
  tile.load %x[0, 0], %a : memref<3x20xf32>, !floats
  tile.transpose ins(%a : !floats) outs(%b : !tile.buf<20x3xf32, ub>)
  tile.store %b, %y[0, 0] : !tile.buf<20x3xf32, ub>, memref<20x3xf32>
  return
}

// BOTH-LABEL: func.func @topk_by_rows(
// BOTH:         scf.for %row
// PTO:            pto.tsort32
// ASC:            asc.sort32
func.func @topk_by_rows(%x: memref<3x20xf32>, %y: memref<3x4xf32>) {
  %a = tile.alloc : !floats
  %p = tile.alloc : !tile.buf<3x4xf32, ub>
  tile.load %x[0, 0], %a : memref<3x20xf32>, !floats
  tile.topk ins(%a : !floats) outs(%p : !tile.buf<3x4xf32, ub>) {k = 2}
  tile.store %p, %y[0, 0] : !tile.buf<3x4xf32, ub>, memref<3x4xf32>
  return
}

// The chip keeps the sign bit of a signed type, so a left shift is of the unsigned one.
// BOTH-LABEL: func.func @shifts(
// PTO:          pto.tshls {{.*}}ui32
// PTO:          pto.tshrs
// ASC:          asc.shift_left {{.*}}as = ui32
// ASC:          asc.shift_right
func.func @shifts(%x: memref<3x20xi32>) {
  %c27 = arith.constant 27 : i32
  %a = tile.alloc : !ints
  tile.load %x[0, 0], %a : memref<3x20xi32>, !ints
  tile.shift_left ins(%a, %c27 : !ints, i32) outs(%a : !ints)
  tile.shift_right ins(%a, %c27 : !ints, i32) outs(%a : !ints)
  tile.store %a, %x[0, 0] : !ints, memref<3x20xi32>
  return
}

// BOTH-LABEL: func.func @longs(
// BOTH:         scf.for %col
// BOTH:           arith.muli %{{.*}} : i64
func.func @longs(%x: memref<5xi64>) {
  %a = tile.alloc : !tile.buf<5xi64, ub>
  tile.load %x[0], %a : memref<5xi64>, !tile.buf<5xi64, ub>
  tile.mul ins(%a, %a : !tile.buf<5xi64, ub>, !tile.buf<5xi64, ub>) outs(%a : !tile.buf<5xi64, ub>)
  tile.store %a, %x[0] : !tile.buf<5xi64, ub>, memref<5xi64>
  return
}
