// NOTE: The checks are written by scripts/update_checks.py --filter-out='tensor.empty|arith.constant -?\d+ : index' --scrub=' : (tensor|[if]\d).*'
// RUN: tilec-opt --stablehlo-to-array %s | filecheck %s
// RUN: tilec-opt %s > %t
// RUN: tilec-opt --mlir-print-op-generic %t | tilec-opt | diff - %t
// RUN: tilec check --target=pto %s

!f = tensor<8xf32>
!i = tensor<8xi32>
!b = tensor<8xi1>

// CHECK-LABEL: func.func @floats(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>, %[[Y:[^ ,:)]+]]: tensor<8xf32>) -> tensor<8xf32> {
// CHECK-NEXT:    %[[TABLE:.+]] = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]>{{.*}}
// CHECK-NEXT:    %[[SQUARE:.+]] = arith.mulf %[[X]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = arith.negf %[[Y]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = math.exp %[[V0]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.constant 1.0{{.*}}
// CHECK:         %[[V4:.+]] = array.broadcast %[[V2]], %[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.addf %[[V1]], %[[V4]]{{.*}}
// CHECK-NEXT:    %[[GATE:.+]] = arith.divf %[[V4]], %[[V5]]{{.*}}
// CHECK-NEXT:    %[[GATED:.+]] = arith.mulf %[[SQUARE]], %[[GATE]]{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = arith.addf %[[GATED]], %[[TABLE]]{{.*}}
// CHECK-NEXT:    return %[[SUM]]{{.*}}
// CHECK-NEXT:  }
func.func @floats(%x: !f, %y: !f) -> !f {
  %table = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : !f
  %square = chlo.square %x : !f -> !f
  %gate = stablehlo.logistic %y : !f
  %gated = stablehlo.multiply %square, %gate : !f
  %sum = stablehlo.add %gated, %table : !f
  return %sum : !f
}

// CHECK-LABEL: func.func @compare_select_clamp(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>, %[[Y:[^ ,:)]+]]: tensor<8xf32>) -> tensor<8xf32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant -0.5{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0.5{{.*}}
// CHECK-NEXT:    %[[LESS:.+]] = arith.cmpf olt, %[[X]], %[[Y]]{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V0]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.maximumf %[[X]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = array.broadcast %[[V1]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[HELD:.+]] = arith.minimumf %[[V4]], %[[V5]]{{.*}}
// CHECK-NEXT:    %[[PICKED:.+]] = arith.select %[[LESS]], %[[HELD]], %[[Y]]{{.*}}
// CHECK-NEXT:    return %[[PICKED]]{{.*}}
// CHECK-NEXT:  }
func.func @compare_select_clamp(%x: !f, %y: !f) -> !f {
  %low = stablehlo.constant dense<-0.5> : tensor<f32>
  %high = stablehlo.constant dense<0.5> : tensor<f32>
  %less = stablehlo.compare LT, %x, %y, FLOAT : (!f, !f) -> !b
  %held = stablehlo.clamp %low, %x, %high : (tensor<f32>, !f, tensor<f32>) -> !f
  %picked = stablehlo.select %less, %held, %y : !b, !f
  return %picked : !f
}

// CHECK-LABEL: func.func @total_order(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>, %[[Y:[^ ,:)]+]]: tensor<8xf32>) -> tensor<8xi1> {
// CHECK-NEXT:    %[[V0:.+]] = arith.bitcast %[[X]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpi slt, %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 2147483647{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.xori %[[V0]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.select %[[V4]], %[[V7]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = arith.bitcast %[[Y]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.cmpi slt, %[[V9]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.xori %[[V9]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = arith.select %[[V10]], %[[V11]], %[[V9]]{{.*}}
// CHECK-NEXT:    %[[LESS:.+]] = arith.cmpi slt, %[[V8]], %[[V12]]{{.*}}
// CHECK-NEXT:    return %[[LESS]]{{.*}}
// CHECK-NEXT:  }
func.func @total_order(%x: !f, %y: !f) -> !b {
  %less = stablehlo.compare LT, %x, %y, TOTALORDER : (!f, !f) -> !b
  return %less : !b
}

// CHECK-LABEL: func.func @division_is_guarded(
// CHECK-SAME:      %[[A:.+]]: tensor<8xi32>, %[[B:[^ ,:)]+]]: tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>) {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 0{{.*}}
// CHECK:         %[[V2:.+]] = array.broadcast %[[V0]], %[[V1:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = arith.cmpi eq, %[[B]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.constant -1{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = array.broadcast %[[V4]], %[[V1]]{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = arith.cmpi eq, %[[B]], %[[V5]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.ori %[[V3]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = array.broadcast %[[V8]], %[[V1]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.select %[[V7]], %[[V9]], %[[B]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.divsi %[[A]], %[[V10]]{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = arith.subi %[[V2]], %[[A]]{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = arith.select %[[V6]], %[[V12]], %[[V11]]{{.*}}
// CHECK-NEXT:    %[[QUOTIENT:.+]] = arith.select %[[V3]], %[[V5]], %[[V13]]{{.*}}
// CHECK-NEXT:    %[[V14:.+]] = arith.remsi %[[A]], %[[V10]]{{.*}}
// CHECK-NEXT:    %[[REST:.+]] = arith.select %[[V3]], %[[A]], %[[V14]]{{.*}}
// CHECK-NEXT:    return %[[QUOTIENT]], %[[REST]]{{.*}}
// CHECK-NEXT:  }
func.func @division_is_guarded(%a: !i, %b: !i) -> (!i, !i) {
  %quotient = stablehlo.divide %a, %b : !i
  %rest = stablehlo.remainder %a, %b : !i
  return %quotient, %rest : !i, !i
}

// CHECK-LABEL: func.func @a_constant_divisor_needs_no_guard(
// CHECK-SAME:      %[[A:.+]]: tensor<8xi32>) -> tensor<8xi32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 3{{.*}}
// CHECK:         %[[V2:.+]] = array.broadcast %[[V0]], %[[V1:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[QUOTIENT:.+]] = arith.divsi %[[A]], %[[V2]]{{.*}}
// CHECK-NEXT:    return %[[QUOTIENT]]{{.*}}
// CHECK-NEXT:  }
func.func @a_constant_divisor_needs_no_guard(%a: !i) -> !i {
  %three = stablehlo.constant dense<3> : !i
  %quotient = stablehlo.divide %a, %three : !i
  return %quotient : !i
}

// CHECK-LABEL: func.func @shifts_are_guarded(
// CHECK-SAME:      %[[A:.+]]: tensor<8xi32>, %[[B:[^ ,:)]+]]: tensor<8xi32>) -> (tensor<8xi32>, tensor<8xi32>) {
// CHECK-NEXT:    %[[V0:.+]] = arith.constant 31{{.*}}
// CHECK:         %[[V2:.+]] = array.broadcast %[[V0]], %[[V1:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = arith.minui %[[B]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.shli %[[A]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 32{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V1]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.cmpi ult, %[[B]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = array.broadcast %[[V8]], %[[V1]]{{.*}}
// CHECK-NEXT:    %[[LEFT:.+]] = arith.select %[[V7]], %[[V4]], %[[V9]]{{.*}}
// CHECK-NEXT:    %[[RIGHT:.+]] = arith.shrsi %[[A]], %[[V3]]{{.*}}
// CHECK-NEXT:    return %[[LEFT]], %[[RIGHT]]{{.*}}
// CHECK-NEXT:  }
func.func @shifts_are_guarded(%a: !i, %b: !i) -> (!i, !i) {
  %left = stablehlo.shift_left %a, %b : !i
  %right = stablehlo.shift_right_arithmetic %a, %b : !i
  return %left, %right : !i, !i
}

// CHECK-LABEL: func.func @conversions_saturate(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>) -> (tensor<8xi8>, tensor<8xi32>) {
// CHECK-NEXT:    %[[V0:.+]] = arith.cmpf oeq, %[[X]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 0.0{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.select %[[V0]], %[[X]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant -128.0{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.maximumf %[[V4]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.constant 127.0{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = array.broadcast %[[V8]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = arith.minimumf %[[V7]], %[[V9]]{{.*}}
// CHECK-NEXT:    %[[BYTES:.+]] = arith.fptosi %[[V10]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.constant -2147483600.0{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = array.broadcast %[[V11]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = arith.maximumf %[[V4]], %[[V12]]{{.*}}
// CHECK-NEXT:    %[[V14:.+]] = arith.constant 2147483500.0{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = array.broadcast %[[V14]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V16:.+]] = arith.minimumf %[[V13]], %[[V15]]{{.*}}
// CHECK-NEXT:    %[[V17:.+]] = arith.fptosi %[[V16]]{{.*}}
// CHECK-NEXT:    %[[V18:.+]] = arith.constant 2147483600.0{{.*}}
// CHECK-NEXT:    %[[V19:.+]] = array.broadcast %[[V18]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V20:.+]] = arith.cmpf oge, %[[X]], %[[V19]]{{.*}}
// CHECK-NEXT:    %[[V21:.+]] = arith.constant 2147483647{{.*}}
// CHECK:         %[[V23:.+]] = array.broadcast %[[V21]], %[[V22:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[WORDS:.+]] = arith.select %[[V20]], %[[V23]], %[[V17]]{{.*}}
// CHECK-NEXT:    return %[[BYTES]], %[[WORDS]]{{.*}}
// CHECK-NEXT:  }
func.func @conversions_saturate(%x: !f) -> (tensor<8xi8>, !i) {
  %bytes = stablehlo.convert %x : (!f) -> tensor<8xi8>
  %words = stablehlo.convert %x : (!f) -> !i
  return %bytes, %words : tensor<8xi8>, !i
}

// CHECK-LABEL: func.func @bitcast_to_parts(
// CHECK-SAME:      %[[A:.+]]: tensor<8xi32>) -> tensor<8x2xi16> {
// CHECK:         %[[V1:.+]] = array.iota %[[V0:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.constant 16{{.*}}
// CHECK-NEXT:    %[[V3:.+]] = array.broadcast %[[V2]], %[[V0]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.muli %[[V1]], %[[V3]]{{.*}}
// CHECK:         %[[V6:.+]] = array.broadcast %[[A]], %[[V5:[^ ,:)]+]] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = array.broadcast %[[V4]], %[[V5]] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.shrsi %[[V6]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[PARTS:.+]] = arith.trunci %[[V8]]{{.*}}
// CHECK-NEXT:    return %[[PARTS]]{{.*}}
// CHECK-NEXT:  }
func.func @bitcast_to_parts(%a: !i) -> tensor<8x2xi16> {
  %parts = stablehlo.bitcast_convert %a : (!i) -> tensor<8x2xi16>
  return %parts : tensor<8x2xi16>
}

// CHECK-LABEL: func.func @reduce_precision(
// CHECK-SAME:      %[[X:.+]]: tensor<8xf32>) -> tensor<8xf32> {
// CHECK-NEXT:    %[[V0:.+]] = arith.bitcast %[[X]]{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = arith.constant 13{{.*}}
// CHECK:         %[[V3:.+]] = array.broadcast %[[V1]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.shrsi %[[V0]], %[[V3]]{{.*}}
// CHECK-NEXT:    %[[V5:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[V6:.+]] = array.broadcast %[[V5]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V7:.+]] = arith.andi %[[V4]], %[[V6]]{{.*}}
// CHECK-NEXT:    %[[V8:.+]] = arith.addi %[[V0]], %[[V7]]{{.*}}
// CHECK-NEXT:    %[[V9:.+]] = arith.constant 4095{{.*}}
// CHECK-NEXT:    %[[V10:.+]] = array.broadcast %[[V9]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V11:.+]] = arith.addi %[[V8]], %[[V10]]{{.*}}
// CHECK-NEXT:    %[[V12:.+]] = arith.constant -8192{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = array.broadcast %[[V12]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[V14:.+]] = arith.andi %[[V11]], %[[V13]]{{.*}}
// CHECK-NEXT:    %[[V15:.+]] = arith.bitcast %[[V14]]{{.*}}
// CHECK-NEXT:    %[[V16:.+]] = math.absf %[[V15]]{{.*}}
// CHECK-NEXT:    %[[V17:.+]] = arith.constant 65536.0{{.*}}
// CHECK:         %[[V19:.+]] = array.broadcast %[[V17]], %[[V18:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V20:.+]] = arith.cmpf oge, %[[V16]], %[[V19]]{{.*}}
// CHECK-NEXT:    %[[V21:.+]] = arith.constant 6.1035156e-05{{.*}}
// CHECK-NEXT:    %[[V22:.+]] = array.broadcast %[[V21]], %[[V18]]{{.*}}
// CHECK-NEXT:    %[[V23:.+]] = arith.cmpf olt, %[[V16]], %[[V22]]{{.*}}
// CHECK-NEXT:    %[[V24:.+]] = arith.constant 0.0{{.*}}
// CHECK-NEXT:    %[[V25:.+]] = array.broadcast %[[V24]], %[[V18]]{{.*}}
// CHECK-NEXT:    %[[V26:.+]] = arith.select %[[V23]], %[[V25]], %[[V16]]{{.*}}
// CHECK-NEXT:    %[[V27:.+]] = arith.constant 0x7F800000{{.*}}
// CHECK-NEXT:    %[[V28:.+]] = array.broadcast %[[V27]], %[[V18]]{{.*}}
// CHECK-NEXT:    %[[V29:.+]] = arith.select %[[V20]], %[[V28]], %[[V26]]{{.*}}
// CHECK-NEXT:    %[[V30:.+]] = math.copysign %[[V29]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[V31:.+]] = arith.cmpf oeq, %[[X]], %[[X]]{{.*}}
// CHECK-NEXT:    %[[ROUNDED:.+]] = arith.select %[[V31]], %[[V30]], %[[X]]{{.*}}
// CHECK-NEXT:    return %[[ROUNDED]]{{.*}}
// CHECK-NEXT:  }
func.func @reduce_precision(%x: !f) -> !f {
  %rounded = stablehlo.reduce_precision %x, format = e5m10 : !f
  return %rounded : !f
}
