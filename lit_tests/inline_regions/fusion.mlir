// RUN: tilec-opt --inline-regions %s | filecheck %s
// RUN: tilec check %s

!t = !pto.tile_buf<vec, 1x8xf32>

// CHECK-LABEL: @a_region_gives_its_tile(
// CHECK-NOT:   pto.fusion_region
// CHECK:       %[[TILE:.*]] = pto.alloc_tile
// CHECK-NEXT:  pto.texpands
// CHECK-NEXT:  pto.texp ins(%[[TILE]] :
// CHECK-NEXT:  pto.tgetval ins(%[[TILE]],
func.func @a_region_gives_its_tile(%x: f32, %out: !pto.ptr<f32>) {
  %c0 = arith.constant 0 : index
  %t = pto.fusion_region {
    %a = pto.alloc_tile : !t
    pto.texpands ins(%x : f32) outs(%a : !t)
    pto.texp ins(%a : !t) outs(%a : !t)
    pto.yield(%a) : (!t) -> ()
  } : !t
  %y = pto.tgetval ins(%t, %c0 : !t, index) outs : f32
  pto.store_scalar %y, %out[%c0] : !pto.ptr<f32>, f32
  return
}
