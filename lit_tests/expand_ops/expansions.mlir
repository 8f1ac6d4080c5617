// NOTE: The checks are written by scripts/update_checks.py --filter='mem\.(table|scatter|alloc)|array\.(m|reshape|iota)|cmp|select|powf|tensor\.(empty|cast)|shrui' --filter-out='tensor.empty\(\)' --scrub=' : (memref|tensor).*'
// RUN: tilec-opt --pass=results-to-buffers,expand-ops %s | filecheck %s
// RUN: tilec check %s

// CHECK-LABEL: func.func @argmax(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V0:.+]] = array.max %[[X_VALUE:[^ ,:)]+]] {axis = 1}{{.*}}
// CHECK:         %[[V3:.+]] = arith.cmpf oeq, %[[X_VALUE]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = arith.cmpf une, %[[X_VALUE]], %[[X_VALUE]]{{.*}}
// CHECK:         %[[V7:.+]] = array.iota %[[V6:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK:         %[[V12:.+]] = arith.select %[[V5:[^ ,:)]+]], %[[V10:[^ ,:)]+]], %[[V11:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[V13:.+]] = array.min %[[V12]] {axis = 1}{{.*}}
func.func @argmax(%x: tensor<4x20xf32>) -> tensor<4xi64> {
  %r = array.argmax %x {axis = 1} : tensor<4x20xf32> -> tensor<4xi64>
  return %r : tensor<4xi64>
}

// CHECK-LABEL: func.func @dense_constants(
// CHECK-NEXT:    %[[TABLE_0:.+]] = mem.table {value = dense<[1.0, 2.5, -3.0]>{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
func.func @dense_constants() -> tensor<3xf32> {
  %table = arith.constant dense<[1.0, 2.5, -3.0]> : tensor<3xf32>
  %twos = arith.constant dense<2.0> : tensor<3xf32>
  %r = arith.mulf %table, %twos : tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK-LABEL: func.func @splat(
// CHECK:         %[[RESULT0:.+]] = mem.alloc(%[[N0:[^ ,:)]+]]){{.*}}
// CHECK:         %[[V0:.+]] = tensor.empty(%[[N:[^ ,:)]+]]){{.*}}
func.func @splat(%x: tensor<?xf32>, %s: f32) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %r = tensor.splat %s[%n] : tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @from_elements(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V1:.+]] = array.iota %[[V0:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK:         %[[V5:.+]] = arith.cmpi eq, %[[V1]], %[[V4:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V9:.+]] = arith.select %[[V5]], %[[V7:[^ ,:)]+]], %[[V8:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V12:.+]] = arith.cmpi eq, %[[V1]], %[[V11:[^ ,:)]+]]{{.*}}
// CHECK:         %[[R:.+]] = arith.select %[[V12]], %[[V13:[^ ,:)]+]], %[[V9]]{{.*}}
func.func @from_elements(%a: f32, %b: f32) -> tensor<2xf32> {
  %r = tensor.from_elements %a, %b : tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: func.func @reshape_to_a_shape_tensor(
// CHECK-NEXT:    %[[TABLE:.+]] = mem.table {value = dense<[3, 4]>{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V2:.+]] = array.reshape %[[X_VALUE:[^ ,:)]+]](%[[V0:[^ ,:)]+]], %[[V1:[^ ,:)]+]]){{.*}}
// CHECK-NEXT:    %[[R:.+]] = tensor.cast %[[V2]]{{.*}}
func.func @reshape_to_a_shape_tensor(%x: tensor<12xf32>) -> tensor<3x4xf32> {
  %shape = arith.constant dense<[3, 4]> : tensor<2xi32>
  %r = tensor.reshape %x(%shape) : (tensor<12xf32>, tensor<2xi32>) -> tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

// CHECK-LABEL: func.func @scatter_adds_in_the_output(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         mem.scatter_add %[[U_VALUE:[^ ,:)]+]], %[[RESULT0]][%[[AT_VALUE:[^ ,:)]+]]] {along = [-1]}{{.*}}
func.func @scatter_adds_in_the_output(%x: tensor<100xf32>, %at: tensor<9xi32>, %u: tensor<9xf32>) -> tensor<100xf32> {
  %r = array.scatter_add %x, %at, %u : tensor<100xf32>, tensor<9xi32>, tensor<9xf32>
  return %r : tensor<100xf32>
}

// CHECK-LABEL: func.func @narrow_scatter_adds_in_f32(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[SUMS:.+]] = mem.alloc(){{.*}}
// CHECK:         mem.scatter_add %[[V1:[^ ,:)]+]], %[[SUMS]][%[[AT_VALUE:[^ ,:)]+]]] {along = [-1]}{{.*}}
func.func @narrow_scatter_adds_in_f32(%x: tensor<100xf16>, %at: tensor<9xi32>, %u: tensor<9xf16>) -> tensor<100xf16> {
  %r = array.scatter_add %x, %at, %u : tensor<100xf16>, tensor<9xi32>, tensor<9xf16>
  return %r : tensor<100xf16>
}

// CHECK-LABEL: func.func @random(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V3:.+]] = arith.shrui %[[SEED_VALUE:[^ ,:)]+]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V12:.+]] = arith.shrui %[[V9:[^ ,:)]+]], %[[V11:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V19:.+]] = arith.shrui %[[V16:[^ ,:)]+]], %[[V18:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V24:.+]] = arith.shrui %[[V23:[^ ,:)]+]], %[[V11]]{{.*}}
// CHECK:         %[[V27:.+]] = array.iota %[[V26:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK:         %[[V31:.+]] = arith.shrui %[[V29:[^ ,:)]+]], %[[V30:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V36:.+]] = arith.shrui %[[V34:[^ ,:)]+]], %[[V35:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V40:.+]] = arith.shrui %[[V39:[^ ,:)]+]], %[[V30]]{{.*}}
// CHECK:         %[[V43:.+]] = arith.shrui %[[V42:[^ ,:)]+]], %[[V11]]{{.*}}
// CHECK:         %[[V46:.+]] = arith.shrui %[[V45:[^ ,:)]+]], %[[V18]]{{.*}}
// CHECK:         %[[V49:.+]] = arith.shrui %[[V48:[^ ,:)]+]], %[[V11]]{{.*}}
// CHECK:         %[[V53:.+]] = arith.shrui %[[V52:[^ ,:)]+]], %[[V30]]{{.*}}
// CHECK:         %[[V56:.+]] = arith.shrui %[[V55:[^ ,:)]+]], %[[V35]]{{.*}}
// CHECK:         %[[V59:.+]] = arith.shrui %[[V58:[^ ,:)]+]], %[[V30]]{{.*}}
// CHECK:         %[[V63:.+]] = arith.shrui %[[V60:[^ ,:)]+]], %[[V62:[^ ,:)]+]]{{.*}}
func.func @random(%seed: tensor<i64>) -> tensor<20xbf16> {
  %like = tensor.empty() : tensor<20xf32>
  %r = array.random %seed, %like : tensor<i64>, tensor<20xf32> -> tensor<20xbf16>
  return %r : tensor<20xbf16>
}

// CHECK-LABEL: func.func @classes_of_floats(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT1:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT2:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT3:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[NAN:.+]] = arith.cmpf une, %[[LOG:[^ ,:)]+]], %[[LOG]]{{.*}}
// CHECK:         %[[INF:.+]] = arith.cmpf oeq, %[[V1:[^ ,:)]+]], %[[V4:[^ ,:)]+]]{{.*}}
// CHECK:         %[[FINITE:.+]] = arith.cmpf olt, %[[V6:[^ ,:)]+]], %[[V9:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V15:.+]] = arith.cmpf olt, %[[V11:[^ ,:)]+]], %[[V14:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V18:.+]] = arith.cmpf oge, %[[V11]], %[[V17:[^ ,:)]+]]{{.*}}
func.func @classes_of_floats(%x: tensor<20xf16>) -> (tensor<20xi1>, tensor<20xi1>, tensor<20xi1>, tensor<20xi1>) {
  %log = math.log %x : tensor<20xf16>
  %nan = math.isnan %log : tensor<20xf16>
  %inf = math.isinf %log : tensor<20xf16>
  %finite = math.isfinite %log : tensor<20xf16>
  %normal = math.isnormal %log : tensor<20xf16>
  return %nan, %inf, %finite, %normal : tensor<20xi1>, tensor<20xi1>, tensor<20xi1>, tensor<20xi1>
}

// CHECK-LABEL: func.func @counts_of_bits(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT1:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT2:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V6:.+]] = arith.shrui %[[X_VALUE:[^ ,:)]+]], %[[V5:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V14:.+]] = arith.shrui %[[V8:[^ ,:)]+]], %[[V13:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V22:.+]] = arith.shrui %[[V16:[^ ,:)]+]], %[[V21:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V27:.+]] = arith.shrui %[[X_VALUE]], %[[V26:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V31:.+]] = arith.shrui %[[V28:[^ ,:)]+]], %[[V30:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V35:.+]] = arith.shrui %[[V32:[^ ,:)]+]], %[[V34:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V43:.+]] = arith.shrui %[[V39:[^ ,:)]+]], %[[V26]]{{.*}}
// CHECK:         %[[V49:.+]] = arith.shrui %[[V45:[^ ,:)]+]], %[[V30]]{{.*}}
// CHECK:         %[[V55:.+]] = arith.shrui %[[V51:[^ ,:)]+]], %[[V34]]{{.*}}
// CHECK:         %[[V68:.+]] = arith.shrui %[[V64:[^ ,:)]+]], %[[V62:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V76:.+]] = arith.shrui %[[V70:[^ ,:)]+]], %[[V75:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V84:.+]] = arith.shrui %[[V78:[^ ,:)]+]], %[[V83:[^ ,:)]+]]{{.*}}
func.func @counts_of_bits(%x: tensor<20xi8>) -> (tensor<20xi8>, tensor<20xi8>, tensor<20xi8>) {
  %set = math.ctpop %x : tensor<20xi8>
  %above = math.ctlz %x : tensor<20xi8>
  %below = math.cttz %x : tensor<20xi8>
  return %set, %above, %below : tensor<20xi8>, tensor<20xi8>, tensor<20xi8>
}

// CHECK-LABEL: func.func @integer_power(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V3:.+]] = arith.cmpi sge, %[[N_VALUE:[^ ,:)]+]], %[[V2:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V6:.+]] = arith.cmpi eq, %[[X_VALUE:[^ ,:)]+]], %[[V5:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V10:.+]] = arith.cmpi eq, %[[X_VALUE]], %[[V9:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V13:.+]] = arith.cmpi ne, %[[V12:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V15:.+]] = arith.select %[[V13]], %[[V14:[^ ,:)]+]], %[[V5]]{{.*}}
// CHECK:         %[[V20:.+]] = arith.cmpi ne, %[[V19:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V22:.+]] = arith.select %[[V20]], %[[V21:[^ ,:)]+]], %[[V15]]{{.*}}
// CHECK:         %[[V27:.+]] = arith.cmpi ne, %[[V26:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V29:.+]] = arith.select %[[V27]], %[[V28:[^ ,:)]+]], %[[V22]]{{.*}}
// CHECK:         %[[V34:.+]] = arith.cmpi ne, %[[V33:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V36:.+]] = arith.select %[[V34]], %[[V35:[^ ,:)]+]], %[[V29]]{{.*}}
// CHECK:         %[[V41:.+]] = arith.cmpi ne, %[[V40:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V43:.+]] = arith.select %[[V41]], %[[V42:[^ ,:)]+]], %[[V36]]{{.*}}
// CHECK:         %[[V48:.+]] = arith.cmpi ne, %[[V47:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V50:.+]] = arith.select %[[V48]], %[[V49:[^ ,:)]+]], %[[V43]]{{.*}}
// CHECK:         %[[V55:.+]] = arith.cmpi ne, %[[V54:[^ ,:)]+]], %[[V2]]{{.*}}
// CHECK:         %[[V57:.+]] = arith.select %[[V55]], %[[V56:[^ ,:)]+]], %[[V50]]{{.*}}
// CHECK:         %[[R:.+]] = arith.select %[[V11:[^ ,:)]+]], %[[V57]], %[[V2]]{{.*}}
func.func @integer_power(%x: tensor<20xi8>, %n: tensor<20xi8>) -> tensor<20xi8> {
  %r = math.ipowi %x, %n : tensor<20xi8>
  return %r : tensor<20xi8>
}

// CHECK-LABEL: func.func @float_to_an_integer_power(
// CHECK-NEXT:    %[[TABLE:.+]] = mem.table {value = dense<[3, -2, 0, 1]>{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK:         %[[V2:.+]] = math.powf %[[V0:[^ ,:)]+]], %[[V1:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V9:.+]] = arith.cmpi ne, %[[V6:[^ ,:)]+]], %[[V8:[^ ,:)]+]]{{.*}}
// CHECK:         %[[R:.+]] = arith.select %[[V9]], %[[V10:[^ ,:)]+]], %[[V2]]{{.*}}
func.func @float_to_an_integer_power(%x: tensor<4xf32>) -> tensor<4xf32> {
  %n = arith.constant dense<[3, -2, 0, 1]> : tensor<4xi32>
  %r = math.fpowi %x, %n : tensor<4xf32>, tensor<4xi32>
  return %r : tensor<4xf32>
}
