// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: func.func private @declared(i32) -> (f32, f32)
func.func private @declared(i32) -> (f32, f32)

// CHECK-LABEL: func.func @"a b"(%n: index {user.note = "\22x\22"}) -> index attributes {tile.blocks = 4} {
// CHECK-NEXT:    %c0 = arith.constant 0 : index
// CHECK-NEXT:    %c-1 = arith.constant -1 : i64
// CHECK-NEXT:    %tenth = arith.constant 0.1 : f32
// CHECK-NEXT:    %lowest = arith.constant 0xFC00 : f16
// CHECK-NEXT:    %true = arith.constant true
func.func @"a b"(%n: index {user.note = "\"x\""}) -> index attributes {tile.blocks = 4} {
  %c0 = arith.constant 0 : index
  %c-1 = arith.constant -1 : i64
  %tenth = arith.constant 1.00000001490116119e-01 : f32
  %lowest = arith.constant 0xFC00 : f16
  %true = arith.constant true
  // CHECK-NEXT: %r:2 = scf.for %i = %c0 to %n step %n iter_args(%a = %c0, %b = %tenth) -> (index, f32) {
  // CHECK-NEXT:   %sum = arith.addi %a, %i overflow<nsw> : index
  // CHECK-NEXT:   %less = arith.cmpf olt, %b, %tenth : f32
  // CHECK-NEXT:   %e = math.exp %b fastmath<fast> : f32
  // CHECK-NEXT:   scf.yield %sum, %e : index, f32
  %r:2 = scf.for %i = %c0 to %n step %n iter_args(%a = %c0, %b = %tenth) -> (index, f32) {
    %sum = arith.addi %a,
        %i overflow<nsw> : index
    %less = arith.cmpf olt, %b, %tenth : f32 %e = math.exp %b fastmath<fast> : f32
    scf.yield %sum, %e : index, f32
  }
  // CHECK:      scf.if %true {
  // CHECK-NEXT:   %k = arith.index_cast %r#0 : index to i32
  // CHECK-NEXT:   %x, %y = func.call @declared(%k) : (i32) -> (f32, f32)
  // CHECK-NEXT: } else {
  // CHECK-NEXT:   %k = arith.select %true, %n, %c0 : index
  scf.if %true { // a, b
    %k = arith.index_cast %r#0 : index to i32
    %x, %y = call @declared(%k) : (i32) -> (f32, f32)
  } else {
    %k = arith.select %true, %n, %c0 : index
  }
  // CHECK:      pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID1>]
  // CHECK-NEXT: pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID1>]
  // CHECK-NEXT: pto.barrier <PIPE_ALL>
  // CHECK-NEXT: return %r#0 : index
  pto.set_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID1"]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID1>]
  pto.barrier #pto.pipe<PIPE_ALL>
  return %r : index
}
