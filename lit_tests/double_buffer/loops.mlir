// RUN: tilec-opt --pass=double-buffer --pass=double-buffer %s | filecheck %s
// RUN: tilec-opt --pass=double-buffer %s | tilec check --target=pto --target=ascendc
// RUN: tilec-opt --pass=tile-to-pto --pass=double-buffer %s | filecheck %s --check-prefix=PTO
// RUN: tilec-opt --pass=tile-to-pto --pass=double-buffer %s | tilec check

!b = !tile.buf<64xf32, ub>
!m = memref<320xf32>

// PTO-LABEL: func.func @moved_buffers_are_doubled(
// PTO:         pto.tload {{.*}} outs(%a :
// PTO:         pto.tload {{.*}} outs(%a_next :

// What only the vector unit uses stays single. A second run of the pass changes nothing.
// CHECK-LABEL: func.func @moved_buffers_are_doubled(
// CHECK:       %a_next = tile.alloc
// CHECK-NEXT:  %t = tile.alloc
// CHECK-NEXT:  %b = tile.alloc
// CHECK-NEXT:  %b_next = tile.alloc
// CHECK-NEXT:  %[[STEP:.+]] = arith.addi %c64, %c64
// CHECK-NEXT:  scf.for %i = %c0 to %n step %[[STEP]]
// CHECK:       tile.store %b, %y[%i]
// CHECK-NEXT:  %next_i = arith.addi %i, %c64
// CHECK-NEXT:  tile.load %x[%next_i], %a_next
// CHECK-NEXT:  tile.exp ins(%a_next {{.*}} outs(%t :
// CHECK-NEXT:  tile.abs ins(%t {{.*}} outs(%b_next :
// CHECK-NEXT:  tile.store %b_next, %y[%next_i]
// CHECK-NEXT:  } {tile.double_buffered}
func.func @moved_buffers_are_doubled(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  %a = tile.alloc : !b
  %t = tile.alloc : !b
  %b = tile.alloc : !b
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.exp ins(%a : !b) outs(%t : !b)
    tile.abs ins(%t : !b) outs(%b : !b)
    tile.store %b, %y[%i] : !b, !m
  }
  return
}

// The last trip may have no partner.
// CHECK-LABEL: func.func @odd_trips(
// CHECK:       %[[EXISTS:.+]] = arith.cmpi slt, %next_i, %n
// CHECK-NEXT:  scf.if %[[EXISTS]]
// CHECK-NEXT:  tile.load %x[%next_i], %a_next
func.func @odd_trips(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 320 : index
  %a = tile.alloc : !b
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.store %a, %y[%i] : !b, !m
  }
  return
}

// CHECK-LABEL: func.func @allocated_in_the_loop(
// CHECK:       scf.for
// CHECK-NEXT:  %a = tile.alloc
// CHECK:       %[[SECOND:.+]] = tile.alloc
// CHECK-NEXT:  tile.load %x[%next_i], %[[SECOND]]
func.func @allocated_in_the_loop(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  scf.for %i = %c0 to %n step %c64 {
    %a = tile.alloc : !b
    tile.load %x[%i], %a : !m, !b
    tile.store %a, %y[%i] : !b, !m
  }
  return
}

// CHECK-LABEL: func.func @views_are_doubled_too(
// CHECK:       %half_next = tile.slice %a_next[32]
// CHECK:       tile.store %half_next, %y[%next_i]
func.func @views_are_doubled_too(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  %a = tile.alloc : !b
  %half = tile.slice %a[32] : !b -> !tile.buf<32xf32, ub>
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.store %half, %y[%i] : !tile.buf<32xf32, ub>, !m
  }
  return
}

// It is stored in each trip, but the next trip needs what it holds.
// CHECK-LABEL: func.func @a_running_sum_stays_single(
// CHECK-NOT:   %sum_next
// CHECK:       tile.add ins(%sum, %a_next {{.*}} outs(%sum :
// CHECK-NEXT:  tile.store %sum, %y[%next_i]
func.func @a_running_sum_stays_single(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  %a = tile.alloc : !b
  %sum = tile.alloc : !b
  tile.load %x[%c0], %sum : !m, !b
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.add ins(%sum, %a : !b, !b) outs(%sum : !b)
    tile.store %sum, %y[%i] : !b, !m
  }
  return
}

// Only one buffer can hold the last tile.
// CHECK-LABEL: func.func @read_after_the_loop(
// CHECK-NOT:   %a_next
// CHECK:       tile.exp ins(%a {{.*}} outs(%b_next :
func.func @read_after_the_loop(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  %a = tile.alloc : !b
  %b = tile.alloc : !b
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.exp ins(%a : !b) outs(%b : !b)
    tile.store %b, %y[%i] : !b, !m
  }
  tile.store %a, %y[%n] : !b, !m
  return
}

// The second trip starts from what the first yields, and passes that on if it does not run.
// CHECK-LABEL: func.func @carried_values(
// CHECK:       %[[LAST:.+]] = scf.if
// CHECK:       tile.store %a_next, %y[%moved]
// CHECK-NEXT:  %[[AGAIN:.+]] = arith.addi %moved, %c64
// CHECK-NEXT:  scf.yield %[[AGAIN]]
// CHECK-NEXT:  } else {
// CHECK-NEXT:  scf.yield %moved
// CHECK-NEXT:  }
// CHECK-NEXT:  scf.yield %[[LAST]]
func.func @carried_values(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 192 : index
  %a = tile.alloc : !b
  %end = scf.for %i = %c0 to %n step %c64 iter_args(%at = %c0) -> (index) {
    tile.load %x[%i], %a : !m, !b
    tile.store %a, %y[%at] : !b, !m
    %moved = arith.addi %at, %c64 : index
    scf.yield %moved : index
  }
  tile.load %x[%c0], %a : !m, !b
  tile.store %a, %y[%end] : !b, !m
  return
}

// CHECK-LABEL: func.func @only_the_innermost_loop(
// CHECK:       scf.for %round = %c0 to %n step %c64
// CHECK:       } {tile.double_buffered}
// CHECK-NEXT:  }
// CHECK-NEXT:  return
func.func @only_the_innermost_loop(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 256 : index
  %a = tile.alloc : !b
  scf.for %round = %c0 to %n step %c64 {
    scf.for %i = %c0 to %n step %c64 {
      tile.load %x[%i], %a : !m, !b
      tile.store %a, %y[%i] : !b, !m
    }
  }
  return
}

// CHECK-LABEL: func.func @one_trip(
// CHECK-NOT:   _next
// CHECK:       return
func.func @one_trip(%x: !m, %y: !m) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 64 : index
  %a = tile.alloc : !b
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %a : !m, !b
    tile.store %a, %y[%i] : !b, !m
  }
  return
}
