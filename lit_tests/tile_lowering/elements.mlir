// RUN: tilec compile --target=pto --emit=ir %s | filecheck %s --check-prefixes=BOTH,PTO
// RUN: tilec compile --target=ascendc %s | filecheck %s --check-prefixes=BOTH,ASC
// RUN: tilec check %s
// RUN: %roundtrip

// A memref that the kernel only reads is read by the scalar unit itself.
// BOTH-LABEL: embedding(
// PTO:          pto.load_scalar %ids[%t]
// ASC:          = ids.GetValue(t);
func.func @embedding(%ids: memref<4xi64>, %table: memref<100x24xf16>, %y: memref<4x24xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %row = tile.alloc : !tile.buf<24xf16, ub>
  scf.for %t = %c0 to %c4 step %c1 {
    %id = memref.load %ids[%t] : memref<4xi64>
    %i = arith.index_cast %id : i64 to index
    tile.load %table[%i, 0], %row : memref<100x24xf16>, !tile.buf<24xf16, ub>
    tile.store %row, %y[%t, 0] : !tile.buf<24xf16, ub>, memref<4x24xf16>
  }
  return
}

// Blocks write neighbours in one cache line, so each element goes through UB.
// BOTH-LABEL: written_memref(
// PTO:          pto.tload
// PTO:          pto.tgetval
// PTO:          pto.tsetval
// PTO:          pto.tstore
// ASC:          DataCopyPad(y_element, y[
// ASC:          = y_element.GetValue(0);
// ASC:          y_element.SetValue(0, twice);
// ASC:          DataCopyPad(y[
func.func @written_memref(%y: memref<?x4xf32>) attributes {tile.blocks = 4} {
  %c0 = arith.constant 0 : index
  %block = tile.block_idx : index
  %v = memref.load %y[%c0, %block] : memref<?x4xf32>
  %twice = arith.addf %v, %v : f32
  memref.store %twice, %y[%c0, %block] : memref<?x4xf32>
  return
}

// A slice may start inside a block here. Its rows are 32 bytes apart.
// BOTH-LABEL: element_of_a_slice(
// PTO:          pto.tgetval ins(%{{.*}}, %c68 : {{.*}}) outs : i8
// ASC:          = a.GetValue(68);
func.func @element_of_a_slice(%x: memref<4x9xui8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tile.alloc : !tile.buf<4x9xui8, ub>
  tile.load %x[0, 0], %a : memref<4x9xui8>, !tile.buf<4x9xui8, ub>
  %s = tile.slice %a[1, 3] : !tile.buf<4x9xui8, ub> -> !tile.buf<2x2xui8, ub>
  %v = memref.load %s[%c1, %c1] : !tile.buf<2x2xui8, ub>
  memref.store %v, %a[%c0, %c1] : !tile.buf<4x9xui8, ub>
  tile.store %a, %x[0, 0] : !tile.buf<4x9xui8, ub>, memref<4x9xui8>
  return
}

// BOTH-LABEL: pto_spellings(
// PTO:          pto.load_scalar %ids[%c1]
// ASC:          = ids.GetValue(1);
func.func @pto_spellings(%ids: !pto.ptr<i32>, %y: memref<1xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %id = pto.load_scalar %ids[%c1] : !pto.ptr<i32> -> i32
  %a = tile.alloc : !tile.buf<8xi32, ub>
  tile.iota ins(%id : i32) outs(%a : !tile.buf<8xi32, ub>)
  %next = pto.tgetval ins(%a, %c1 : !tile.buf<8xi32, ub>, index) outs : i32
  memref.store %next, %y[%c0] : memref<1xi32>
  return
}
