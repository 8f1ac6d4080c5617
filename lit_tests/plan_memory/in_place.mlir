// Each buffer takes more than half of UB, so these fit only if the ops work in place.
// RUN: tilec-opt --pass=plan-memory %s | filecheck %s --check-prefixes=CHECK,TILE
// RUN: tilec-opt --target=ascendc --pass=tile-to-ascendc --pass=plan-memory %s | filecheck %s --check-prefixes=CHECK,ASC
// RUN: tilec-opt --pass=tile-to-pto --pass=plan-memory %s | filecheck %s --check-prefixes=CHECK,PTO
// RUN: tilec check --target=pto --target=ascendc %s

!b = !tile.buf<24x1024xf32, ub>
!m = memref<48x1024xf32>

// CHECK-LABEL: func.func @a_chain(
// TILE:        tile.exp ins(%a : {{.*}} outs(%a :
// TILE-NEXT:   tile.sqrt ins(%a : {{.*}} outs(%a :
// ASC:         asc.exp %a, %a
// PTO:         pto.texp ins(%a : {{.*}} outs(%a :
func.func @a_chain(%x: !m, %y: !m) {
  %a = tile.alloc : !b
  %b = tile.alloc : !b
  %c = tile.alloc : !b
  tile.load %x[0, 0], %a : !m, !b
  tile.exp ins(%a : !b) outs(%b : !b)
  tile.sqrt ins(%b : !b) outs(%c : !b)
  tile.store %c, %y[0, 0] : !b, !m
  return
}

// The buffer that is allocated first stays, wherever the op stands.
// CHECK-LABEL: func.func @in_a_loop(
// TILE:        tile.exp ins(%b : {{.*}} outs(%b :
// ASC:         asc.exp %b, %b
// PTO:         pto.texp ins(%b : {{.*}} outs(%b :
func.func @in_a_loop(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c24 = arith.constant 24 : index
  %c48 = arith.constant 48 : index
  %b = tile.alloc : !b
  %a = tile.alloc : !b
  scf.for %i = %c0 to %c48 step %c24 {
    tile.load %x[%i, 0], %a : !m, !b
    tile.exp ins(%a : !b) outs(%b : !b)
    tile.store %b, %y[%i, 0] : !b, !m
  }
  return
}
