// NOTE: The checks are written by scripts/update_checks.py --filter='mem\.(load|store|gather)|array\.(sum|max)|math\.' --scrub=' : (memref|tensor).*'
// On a GPU, a reduction that needs a launch of its own loads what an earlier launch has stored.
// RUN: tilec-opt --pass=compose-indices %s | filecheck %s
// RUN: tilec check --target=triton %s

module attributes {tile.target = "triton"} {
// CHECK-LABEL: func.func @a_concatenation(
// CHECK-NEXT:    %[[U:.+]] = mem.load %[[A:[^ ,:)]+]]{{.*}}
// CHECK:         %[[V:.+]] = mem.load %[[B:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    mem.store %[[U]], %[[Y_VIEW:[^ ,:)]+]] {part}{{.*}}
// CHECK-NEXT:    mem.store %[[V]], %[[Y_VIEW_0:[^ ,:)]+]] {part}{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = mem.load %[[Y:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = array.sum %[[V0]] {axis = 0}{{.*}}
// CHECK-NEXT:    mem.store %[[SUM]], %[[SUMS:[^ ,:)]+]]{{.*}}
func.func @a_concatenation(%a: memref<6x4xf32>, %b: memref<6x8xf32>, %y: memref<6x12xf32>, %sums: memref<12xf32>) {
  %u = mem.load %a : memref<6x4xf32> -> tensor<6x4xf32>
  %v = mem.load %b : memref<6x8xf32> -> tensor<6x8xf32>
  %both = tensor.concat dim(1) %u, %v : (tensor<6x4xf32>, tensor<6x8xf32>) -> tensor<6x12xf32>
  %sum = array.sum %both {axis = 0} : tensor<6x12xf32> -> tensor<12xf32>
  mem.store %sum, %sums : tensor<12xf32>, memref<12xf32>
  mem.store %both, %y : tensor<6x12xf32>, memref<6x12xf32>
  return
}

// CHECK-LABEL: func.func @the_source_of_a_pad(
// CHECK:         %[[V:.+]] = mem.load %[[X:[^ ,:)]+]]{{.*}}
// CHECK:         %[[E:.+]] = math.exp %[[V]]{{.*}}
// CHECK:         mem.store %[[V1:[^ ,:)]+]], %[[Y_VIEW:[^ ,:)]+]] {part}{{.*}}
// CHECK-NEXT:    mem.store %[[E]], %[[Y_VIEW_0:[^ ,:)]+]] {part}{{.*}}
// CHECK-NEXT:    mem.store %[[V3:[^ ,:)]+]], %[[Y_VIEW_1:[^ ,:)]+]] {part}{{.*}}
// CHECK-NEXT:    %[[V4:.+]] = mem.load %[[Y_VIEW_0]]{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = array.sum %[[V4]] {axis = 0}{{.*}}
// CHECK-NEXT:    mem.store %[[SUM]], %[[SUMS:[^ ,:)]+]]{{.*}}
func.func @the_source_of_a_pad(%x: memref<6x5xf32>, %y: memref<6x8xf32>, %sums: memref<5xf32>) {
  %v = mem.load %x : memref<6x5xf32> -> tensor<6x5xf32>
  %e = math.exp %v : tensor<6x5xf32>
  %one = arith.constant 1.0 : f32
  %padded = tensor.pad %e low[0, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<6x5xf32> to tensor<6x8xf32>
  %sum = array.sum %e {axis = 0} : tensor<6x5xf32> -> tensor<5xf32>
  mem.store %padded, %y : tensor<6x8xf32>, memref<6x8xf32>
  mem.store %sum, %sums : tensor<5xf32>, memref<5xf32>
  return
}

// CHECK-LABEL: func.func @a_gather_from_reduced_rows(
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X:[^ ,:)]+]]{{.*}}
// CHECK:         %[[TOPS:.+]] = array.max %[[V]] {axis = 1}{{.*}}
// CHECK:         mem.store %[[GAP:[^ ,:)]+]], %[[Y:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[AT:.+]] = mem.load %[[IDS_VIEW:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[PICKED:.+]] = mem.gather %[[Y]][%[[AT]]] {along = [0, -1]}{{.*}}
// CHECK-NEXT:    %[[SUM:.+]] = array.sum %[[PICKED]] {axis = 0}{{.*}}
// CHECK-NEXT:    mem.store %[[SUM]], %[[TOTAL_VIEW:[^ ,:)]+]]{{.*}}
func.func @a_gather_from_reduced_rows(%x: memref<6x9xf32>, %ids: memref<6x1xi32>, %y: memref<6x9xf32>, %total: memref<1xf32>) {
  %v = mem.load %x : memref<6x9xf32> -> tensor<6x9xf32>
  %tops = array.max %v {axis = 1} : tensor<6x9xf32> -> tensor<6xf32>
  %top = array.broadcast %tops, %v {axes = [1]} : tensor<6xf32>, tensor<6x9xf32> -> tensor<6x9xf32>
  %gap = arith.subf %v, %top : tensor<6x9xf32>
  %at = mem.load %ids : memref<6x1xi32> -> tensor<6x1xi32>
  %picked = array.gather %gap, %at {axis = 1} : tensor<6x9xf32>, tensor<6x1xi32> -> tensor<6x1xf32>
  %sum = array.sum %picked {axis = 0} : tensor<6x1xf32> -> tensor<1xf32>
  mem.store %gap, %y : tensor<6x9xf32>, memref<6x9xf32>
  mem.store %sum, %total : tensor<1xf32>, memref<1xf32>
  return
}

// The store cannot move above the load of the old values.
// CHECK-LABEL: func.func @a_buffer_that_is_read_is_left(
// CHECK:         %[[U:.+]] = mem.gather %[[A:[^ ,:)]+]][%[[V3:[^ ,:)]+]]] {along = [0, -1]}{{.*}}
// CHECK:         %[[U_0:.+]] = mem.gather %[[A]][%[[V10:[^ ,:)]+]]] {along = [0, -1]}{{.*}}
// CHECK:         %[[OLD:.+]] = mem.load %[[Y:[^ ,:)]+]]{{.*}}
// CHECK:         %[[SUM:.+]] = array.sum %[[GAP:[^ ,:)]+]] {axis = 0}{{.*}}
// CHECK-NEXT:    mem.store %[[SUM]], %[[SUMS:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    mem.store %[[BOTH:[^ ,:)]+]], %[[Y]]{{.*}}
func.func @a_buffer_that_is_read_is_left(%a: memref<6x4xf32>, %y: memref<6x8xf32>, %sums: memref<8xf32>) {
  %u = mem.load %a : memref<6x4xf32> -> tensor<6x4xf32>
  %both = tensor.concat dim(1) %u, %u : (tensor<6x4xf32>, tensor<6x4xf32>) -> tensor<6x8xf32>
  %old = mem.load %y : memref<6x8xf32> -> tensor<6x8xf32>
  %gap = arith.subf %both, %old : tensor<6x8xf32>
  %sum = array.sum %gap {axis = 0} : tensor<6x8xf32> -> tensor<8xf32>
  mem.store %sum, %sums : tensor<8xf32>, memref<8xf32>
  mem.store %both, %y : tensor<6x8xf32>, memref<6x8xf32>
  return
}
}
