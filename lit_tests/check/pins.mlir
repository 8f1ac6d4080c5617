// RUN: tilec check --target=pto %s 2>&1 > %t.table | filecheck %s

!t = !tile.buf<64xf32, ub>
!half = !tile.buf<32xf32, ub>

func.func @same_bytes(%x: memref<64xf32>, %y: memref<64xf32>) {
  %a = tile.alloc {addr = 0} : !t
  %b = tile.alloc {addr = 0} : !t
  tile.load %x[0], %a : memref<64xf32>, !t
  tile.exp ins(%a : !t) outs(%b : !t)
  tile.store %a, %y[0] : !t, memref<64xf32>
  return
}

func.func @fills_a_part(%x: memref<64xf32>, %y: memref<64xf32>) {
  %a = tile.alloc {addr = 0} : !t
  %b = tile.alloc {addr = 128} : !half
  tile.load %x[0], %a : memref<64xf32>, !t
  tile.load %x[0], %b : memref<64xf32>, !half
  tile.store %a, %y[0] : !t, memref<64xf32>
  return
}

func.func @one_after_the_other(%x: memref<64xf32>, %y: memref<64xf32>) {
  %a = tile.alloc {addr = 0} : !t
  %b = tile.alloc {addr = 64} : !t
  tile.load %x[0], %a : memref<64xf32>, !t
  tile.store %a, %y[0] : !t, memref<64xf32>
  tile.load %x[0], %b : memref<64xf32>, !t
  tile.store %b, %y[0] : !t, memref<64xf32>
  return
}

// CHECK-NOT:   %a (bytes
// CHECK-LABEL: pins.mlir:41:3: warning: 'tile.load' op writes %second (bytes 64..320), which overlaps %first (bytes 0..256) in part, and 'tile.add' reads that at line 42
// CHECK-NOT:   warning
func.func @both_live(%x: memref<64xf32>, %y: memref<64xf32>) {
  %first = tile.alloc {addr = 0} : !t
  %second = tile.alloc {addr = 64} : !t
  tile.load %x[0], %first : memref<64xf32>, !t
  tile.load %y[0], %second : memref<64xf32>, !t
  tile.add ins(%first, %second : !t, !t) outs(%first : !t)
  tile.store %first, %y[0] : !t, memref<64xf32>
  return
}
