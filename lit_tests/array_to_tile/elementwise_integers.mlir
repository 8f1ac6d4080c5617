// NOTE: The checks are written by scripts/update_checks.py --filter='^ *tile\.' --scrub=' (ins.*\)|%.*)'
// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=pto --target=ascendc %s

// The tile ops that each integer op and each conversion becomes. Integers are carried as i32.

!i32s = tensor<8xi32>
!i8s = tensor<8xi8>
!i1s = tensor<8xi1>
!f16s = tensor<8xf16>
!bf16s = tensor<8xbf16>
!f32s = tensor<8xf32>
!i16s = tensor<8xi16>

// CHECK-LABEL: func.func @addi(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @addi(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %r = arith.addi %a, %b : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @narrow_product_wraps(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @narrow_product_wraps(%x: memref<8xi8>, %w: memref<8xi8>, %y: memref<8xi8>) {
  %a = mem.load %x : memref<8xi8> -> !i8s
  %b = mem.load %w : memref<8xi8> -> !i8s
  %r = arith.muli %a, %b : !i8s
  mem.store %r, %y : !i8s, memref<8xi8>
  return
}

// CHECK-LABEL: func.func @xori(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.bitwise_or{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @xori(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %r = arith.xori %a, %b : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// Adding 2^31 puts unsigned numbers in signed order.
// CHECK-LABEL: func.func @maxui(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @maxui(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %r = arith.maxui %a, %b : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @absi(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @absi(%x: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %r = math.absi %a : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @ordering_through_equality(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "eq"}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @ordering_through_equality(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi1>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %r = arith.cmpi slt, %a, %b : !i32s
  mem.store %r, %y : !i1s, memref<8xi1>
  return
}

// CHECK-LABEL: func.func @shift_left_is_a_product(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @shift_left_is_a_product(%x: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %n = arith.constant 3 : i32
  %k = array.broadcast %n, %a : i32, !i32s -> !i32s
  %r = arith.shli %a, %k : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @shift_left_by_a_tensor(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK:           tile.mul{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @shift_left_by_a_tensor(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %n = arith.constant 31 : i32
  %k = array.broadcast %n, %a : i32, !i32s -> !i32s
  %count = arith.andi %b, %k : !i32s
  %r =  arith.shli %a, %count : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @shift_right_by_31_is_the_sign(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.shift_right{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @shift_right_by_31_is_the_sign(%x: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %n = arith.constant 31 : i32
  %k = array.broadcast %n, %a : i32, !i32s -> !i32s
  %r = arith.shrsi %a, %k : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @division_is_repaired_by_a_second(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.load{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_or{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.div{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.div{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.min{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.max{{.*}}
// CHECK-NEXT:      tile.mul{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @division_is_repaired_by_a_second(%x: memref<8xi32>, %w: memref<8xi32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %b = mem.load %w : memref<8xi32> -> !i32s
  %n = arith.constant 1 : i32
  %k = array.broadcast %n, %a : i32, !i32s -> !i32s
  %odd = arith.ori %b, %k : !i32s
  %r =  arith.divsi %a, %odd : !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @sitofp_i32_to_f16(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @sitofp_i32_to_f16(%x: memref<8xi32>, %y: memref<8xf16>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %r = arith.sitofp %a : !i32s to !f16s
  mem.store %r, %y : !f16s, memref<8xf16>
  return
}

// Large numbers are rounded to odd on their way through f32.
// CHECK-LABEL: func.func @sitofp_i32_to_bf16(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.bitwise_or{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.abs{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "lt"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @sitofp_i32_to_bf16(%x: memref<8xi32>, %y: memref<8xbf16>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %r = arith.sitofp %a : !i32s to !bf16s
  mem.store %r, %y : !bf16s, memref<8xbf16>
  return
}

// CHECK-LABEL: func.func @uitofp_i32_to_f32(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.compare{{.*}} {predicate = "lt"}
// CHECK-NEXT:      tile.select{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @uitofp_i32_to_f32(%x: memref<8xi32>, %y: memref<8xf32>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %r = arith.uitofp %a : !i32s to !f32s
  mem.store %r, %y : !f32s, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @fptosi_f32_to_i32(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}} {rounding = "trunc"}
// CHECK-NEXT:      tile.store{{.*}}
func.func @fptosi_f32_to_i32(%x: memref<8xf32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = arith.fptosi %a : !f32s to !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @truncf_f32_to_bf16(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @truncf_f32_to_bf16(%x: memref<8xf32>, %y: memref<8xbf16>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = arith.truncf %a : !f32s to !bf16s
  mem.store %r, %y : !bf16s, memref<8xbf16>
  return
}

// CHECK-LABEL: func.func @extui_i8_to_i32(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @extui_i8_to_i32(%x: memref<8xi8>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xi8> -> !i8s
  %r = arith.extui %a : !i8s to !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}

// CHECK-LABEL: func.func @trunci_i32_to_i16(
// CHECK:           tile.load{{.*}}
// CHECK-NEXT:      tile.add{{.*}}
// CHECK-NEXT:      tile.fill{{.*}}
// CHECK-NEXT:      tile.bitwise_and{{.*}}
// CHECK-NEXT:      tile.sub{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.cast{{.*}}
// CHECK-NEXT:      tile.store{{.*}}
func.func @trunci_i32_to_i16(%x: memref<8xi32>, %y: memref<8xi16>) {
  %a = mem.load %x : memref<8xi32> -> !i32s
  %r = arith.trunci %a : !i32s to !i16s
  mem.store %r, %y : !i16s, memref<8xi16>
  return
}

// CHECK-LABEL: func.func @bitcast_f32_to_i32(
// CHECK:           tile.load{{.*}}
// CHECK:           tile.store{{.*}}
func.func @bitcast_f32_to_i32(%x: memref<8xf32>, %y: memref<8xi32>) {
  %a = mem.load %x : memref<8xf32> -> !f32s
  %r = arith.bitcast %a : !f32s to !i32s
  mem.store %r, %y : !i32s, memref<8xi32>
  return
}
