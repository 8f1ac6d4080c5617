// NOTE: The checks are written by scripts/update_checks.py --filter='asc\.' --scrub=' : !tile[^{]*'
// Calls that would touch bytes outside their operands are replaced by calls that stay inside.
// RUN: tilec-opt --arch=a5 --target=ascendc --pass=tile-to-ascendc %s | filecheck %s

// The call would read 64 elements of a source that has 40, so those are copied to a longer buffer.
// CHECK-LABEL: func.func @comparison_past_the_end(
// CHECK:         asc.data_copy %[[LHS_TAIL_PART:[^ ,:)]+]], %[[X:[^ ,:)]+]]{{.*}}{blocks = 5}
// CHECK-NEXT:    asc.compare_scalar %[[MASK:[^ ,:)]+]], %[[LHS_TAIL:[^ ,:)]+]], %[[BOUND:[^ ,:)]+]]{{.*}}{count = 64, predicate = "lt"}
func.func @comparison_past_the_end(%bound: f32) {
  %x = tile.alloc : !tile.buf<40xf32, ub>
  %mask = tile.alloc : !tile.buf<32xui8, ub>
  asc.compare_scalar %mask, %x, %bound : !tile.buf<32xui8, ub>, !tile.buf<40xf32, ub>, f32 {count = 64, predicate = "lt"}
  return
}

// A short broadcast keeps a table above the kernel's buffers, and here those reach the end of UB.
// CHECK-LABEL: func.func @broadcast_with_no_room_above(
// CHECK:         asc.or %[[ROWS:[^ ,:)]+]], %[[ROW:[^ ,:)]+]], %[[ROW]]{{.*}}{as = i16, count = 16, rows = 2}
func.func @broadcast_with_no_room_above() {
  %row = tile.alloc {addr = 0} : !tile.buf<8xf32, ub>
  %rows = tile.alloc {addr = 253888} : !tile.buf<2x8xf32, ub>
  asc.broadcast %rows, %row : !tile.buf<2x8xf32, ub>, !tile.buf<8xf32, ub> {shape = [2, 8], src_shape = [1, 8]}
  return
}
