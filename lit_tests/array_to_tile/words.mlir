// NOTE: The checks are written by scripts/update_checks.py --filter='tile\.(compare|select|view|cast)' --scrub=' : !tile.*' --no-types
// 64-bit integers are computed as two tiles of i32, which hold their low and their high words.
// RUN: tilec-opt --pass=array-to-tile %s | filecheck %s
// RUN: tilec check --target=pto %s

!longs = tensor<8xi64>

// The low words decide where the high ones are equal.
// CHECK-LABEL: func.func @compare(
// CHECK:           %[[V10:.+]] = tile.view %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.compare ins(%[[V1:[^ ,:)]+]], %[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V11:.+]] = tile.view %[[V0:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V12:.+]] = tile.view %[[V4:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.select ins(%[[V5:[^ ,:)]+]], %[[V11]], %[[V12]]{{.*}}
// CHECK-NEXT:      %[[V13:.+]] = tile.view %[[V6:[^ ,:)]+]]{{.*}}
// CHECK:           tile.compare ins(%[[V1]], %[[V3]]{{.*}}
// CHECK-NEXT:      %[[V14:.+]] = tile.view %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.select ins(%[[V5]], %[[V14]], %[[V12]]{{.*}}
// CHECK-NEXT:      %[[V15:.+]] = tile.view %[[V7:[^ ,:)]+]]{{.*}}
// CHECK:           tile.compare ins(%[[V4]], %[[V15]]{{.*}}
// CHECK:           tile.select ins(%[[V5]], %[[V7]], %[[CST_F32:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V7]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V4]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V7]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V8:[^ ,:)]+]]{{.*}}
func.func @compare(%x: !longs, %y: !longs) -> tensor<8xi1> {
  %r = arith.cmpi slt, %x, %y : !longs
  return %r : tensor<8xi1>
}

// The sign of the high word selects both words of x or of 0 - x.
// CHECK-LABEL: func.func @magnitude(
// CHECK:         %[[V16:.+]] = tile.view %[[V1:[^ ,:)]+]]{{.*}}
// CHECK:           %[[V17:.+]] = tile.view %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.compare ins(%[[V5:[^ ,:)]+]], %[[C0_I32:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V18:.+]] = tile.view %[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V19:.+]] = tile.view %[[V6:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.select ins(%[[V9:[^ ,:)]+]], %[[V18]], %[[V19]]{{.*}}
// CHECK-NEXT:      %[[R:.+]] = tile.view %[[V10:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.compare ins(%[[V5]], %[[C0_I32]]{{.*}}
// CHECK-NEXT:      %[[V20:.+]] = tile.view %[[V4:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V21:.+]] = tile.view %[[V7:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.select ins(%[[V9]], %[[V20]], %[[V21]]{{.*}}
// CHECK-NEXT:      %[[V22:.+]] = tile.view %[[V11:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[R]]{{.*}}
// CHECK-NEXT:      %[[V23:.+]] = tile.view %[[V12:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V22]]{{.*}}
// CHECK-NEXT:      %[[V24:.+]] = tile.view %[[V13:[^ ,:)]+]]{{.*}}
// CHECK:           tile.compare ins(%[[V0:[^ ,:)]+]], %[[C0_I32]]{{.*}}
// CHECK-NEXT:      %[[V25:.+]] = tile.view %[[V23]]{{.*}}
// CHECK-NEXT:      %[[V26:.+]] = tile.view %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.select ins(%[[V14:[^ ,:)]+]], %[[V25]], %[[V26]]{{.*}}
// CHECK-NEXT:      %[[V27:.+]] = tile.view %[[V15:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V28:.+]] = tile.view %[[V27]]{{.*}}
func.func @magnitude(%x: !longs) -> !longs {
  %r = math.absi %x : !longs
  return %r : !longs
}

// CHECK-LABEL: func.func @to_float(
// CHECK:         %[[V9:.+]] = tile.view %[[V1:[^ ,:)]+]]{{.*}}
// CHECK:           %[[V10:.+]] = tile.view %[[X_TILE:[^ ,:)]+]]{{.*}}
// CHECK:           tile.cast ins(%[[V3:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V11:.+]] = tile.view %[[V5:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V4:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V12:.+]] = tile.view %[[V6:[^ ,:)]+]]{{.*}}
// CHECK:           tile.compare ins(%[[V0:[^ ,:)]+]], %[[C0_I32:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V13:.+]] = tile.view %[[V11]]{{.*}}
// CHECK-NEXT:      %[[V14:.+]] = tile.view %[[V2:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      tile.select ins(%[[V7:[^ ,:)]+]], %[[V13]], %[[V14]]{{.*}}
// CHECK-NEXT:      %[[V15:.+]] = tile.view %[[V8:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:      %[[V16:.+]] = tile.view %[[V15]]{{.*}}
// CHECK-NEXT:      tile.cast ins(%[[V16]]{{.*}}
func.func @to_float(%x: !longs) -> tensor<8xf32> {
  %r = arith.sitofp %x : !longs to tensor<8xf32>
  return %r : tensor<8xf32>
}

// A bitcast between types of one carrier size is only a view.
// CHECK-LABEL: func.func @bitcast(
// CHECK:           %[[R:.+]] = tile.view %[[X_TILE:[^ ,:)]+]]{{.*}}
func.func @bitcast(%x: tensor<8xf32>) -> tensor<8xi32> {
  %r = arith.bitcast %x : tensor<8xf32> to tensor<8xi32>
  return %r : tensor<8xi32>
}
