// NOTE: The checks are written by scripts/update_checks.py --filter='mem\.|array\.(sum|max)|select|cf\.|scf\.for|math\.' --scrub=' : (memref|tensor).*|line [0-9]+'
// An index that walks in even steps becomes a view of the buffer.
// RUN: tilec-opt --pass=results-to-buffers,compose-indices %s | filecheck %s
// RUN: tilec check %s

// CHECK-LABEL: func.func @slice_passes_through_arithmetic(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0, 3] [4, 6] [1, 2] {axes = [0, 1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[E:.+]] = math.exp %[[X_VALUE]]{{.*}}
// CHECK-NEXT:    mem.store %[[E]], %[[RESULT0]]{{.*}}
func.func @slice_passes_through_arithmetic(%x: tensor<4x20xf32>) -> tensor<4x6xf32> {
  %e = math.exp %x : tensor<4x20xf32>
  %r = tensor.extract_slice %e[0, 3] [4, 6] [1, 2] : tensor<4x20xf32> to tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}

// CHECK-LABEL: func.func @one_row(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][2, 0] [20] [1] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT0]]{{.*}}
func.func @one_row(%x: tensor<4x20xf32>) -> tensor<20xf32> {
  %r = tensor.extract_slice %x[2, 0] [1, 20] [1, 1] : tensor<4x20xf32> to tensor<20xf32>
  return %r : tensor<20xf32>
}

// CHECK-LABEL: func.func @reshape_that_splits_views_the_input(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0, 0] [4, 3, 8] [1, 8, 1] {axes = [0, 1, 1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = array.max %[[X_VALUE]] {axis = 2}{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @reshape_that_splits_views_the_input(%x: tensor<4x24xf32>) -> tensor<4x3xf32> {
  %groups = tensor.expand_shape %x [[0], [1, 2]] output_shape [4, 3, 8] : tensor<4x24xf32> into tensor<4x3x8xf32>
  %r = array.max %groups {axis = 2} : tensor<4x3x8xf32> -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}

// CHECK-LABEL: func.func @reshape_that_merges_views_the_output(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW:.+]] = mem.view %[[RESULT0]][0, 0] [3, 4, 8] [1, 8, 1] {axes = [0, 1, 1]}{{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X:[^ ,:)]+]]{{.*}}
// CHECK:         mem.store %[[T:[^ ,:)]+]], %[[RESULT0_VIEW]]{{.*}}
func.func @reshape_that_merges_views_the_output(%x: tensor<4x3x8xf32>) -> tensor<3x32xf32> {
  %t = array.transpose %x {permutation = [1, 0, 2]} : tensor<4x3x8xf32> -> tensor<3x4x8xf32>
  %r = tensor.collapse_shape %t [[0], [1, 2]] : tensor<3x4x8xf32> into tensor<3x32xf32>
  return %r : tensor<3x32xf32>
}

// As in GroupNorm: the two shapes share a finer one, in which all the work is done.
// CHECK-LABEL: func.func @two_shapes_meet_in_a_finer_one(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0, 0] [2, 3, 8] [3, 1, 1] {axes = [0, 0, 1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW:.+]] = mem.view %[[RESULT0]][0, 0] [2, 3, 8] [3, 1, 1] {axes = [0, 0, 1]}{{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[V0:.+]] = array.max %[[X_VALUE]] {axis = 2}{{.*}}
// CHECK-NEXT:    %[[TOP:.+]] = array.max %[[V0]] {axis = 1}{{.*}}
// CHECK:         mem.store %[[D:[^ ,:)]+]], %[[RESULT0_VIEW]]{{.*}}
func.func @two_shapes_meet_in_a_finer_one(%x: tensor<6x8xf32>) -> tensor<6x8xf32> {
  %g = array.reshape %x : tensor<6x8xf32> -> tensor<2x24xf32>
  %top = array.max %g {axis = 1} : tensor<2x24xf32> -> tensor<2xf32>
  %tops = array.broadcast %top, %g {axes = [1]} : tensor<2xf32>, tensor<2x24xf32> -> tensor<2x24xf32>
  %d = arith.subf %g, %tops : tensor<2x24xf32>
  %r = array.reshape %d : tensor<2x24xf32> -> tensor<6x8xf32>
  return %r : tensor<6x8xf32>
}

// CHECK-LABEL: func.func @axis_of_1_is_stretched(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0, 0] [4] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[Y_VALUE:.+]] = mem.load %[[Y:[^ ,:)]+]]{{.*}}
// CHECK:         mem.store %[[R:[^ ,:)]+]], %[[RESULT0]]{{.*}}
func.func @axis_of_1_is_stretched(%x: tensor<4x1xf32>, %y: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %wide = array.broadcast %x, %y : tensor<4x1xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  %r = arith.addf %wide, %y : tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @concat_cuts_the_store(
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW:.+]] = mem.view %[[RESULT0]][0, 8] [4, 5] [1, 1] {axes = [0, 1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW_0:.+]] = mem.view %[[RESULT0]][0, 0] [4, 8] [1, 1] {axes = [0, 1]}{{.*}}
// CHECK-NEXT:    %[[A_VALUE:.+]] = mem.load %[[A:[^ ,:)]+]]{{.*}}
// CHECK-NEXT:    %[[B_VALUE:.+]] = mem.load %[[B:[^ ,:)]+]]{{.*}}
// CHECK:         mem.store %[[R:[^ ,:)]+]], %[[RESULT0_VIEW_0]] {part}{{.*}}
// CHECK-NEXT:    mem.store %[[R_0:[^ ,:)]+]], %[[RESULT0_VIEW]] {part}{{.*}}
func.func @concat_cuts_the_store(%a: tensor<4x8xf32>, %b: tensor<4x5xf32>) -> tensor<4x13xf32> {
  %both = tensor.concat dim(1) %a, %b : (tensor<4x8xf32>, tensor<4x5xf32>) -> tensor<4x13xf32>
  %r = arith.negf %both : tensor<4x13xf32>
  return %r : tensor<4x13xf32>
}

// CHECK-LABEL: func.func @slice_of_concat_takes_one_operand(
// CHECK-NEXT:    %[[B_VIEW:.+]] = mem.view %[[B:[^ ,:)]+]][1] [3] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[B_VALUE:.+]] = mem.load %[[B_VIEW]]{{.*}}
// CHECK-NEXT:    mem.store %[[B_VALUE]], %[[RESULT0]]{{.*}}
func.func @slice_of_concat_takes_one_operand(%a: tensor<8xf32>, %b: tensor<5xf32>) -> tensor<3xf32> {
  %both = tensor.concat dim(0) %a, %b : (tensor<8xf32>, tensor<5xf32>) -> tensor<13xf32>
  %r = tensor.extract_slice %both[9] [3] [1] : tensor<13xf32> to tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK-LABEL: func.func @pad_that_fills_and_cuts(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0] [6] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW:.+]] = mem.view %[[RESULT0]][3] [6] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[RESULT0_VIEW_0:.+]] = mem.view %[[RESULT0]][0] [3] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK:         mem.store %[[V1:[^ ,:)]+]], %[[RESULT0_VIEW_0]] {part}{{.*}}
// CHECK-NEXT:    mem.store %[[X_VALUE]], %[[RESULT0_VIEW]] {part}{{.*}}
func.func @pad_that_fills_and_cuts(%x: tensor<8xf32>, %fill: f32) -> tensor<9xf32> {
  %r = tensor.pad %x low[3] high[-2] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<8xf32> to tensor<9xf32>
  return %r : tensor<9xf32>
}

// What only the run can tell is checked before anything is written.
// CHECK-LABEL: func.func @dynamic_sizes_are_asserted(
// CHECK:         cf.assert %[[V2:[^ ,:)]+]], "'array.reshape' at line {{[0-9]+}} needs the same number of elements (%x[0] == 32 * (%x[0] // 32))"
// CHECK:         %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0] [%[[V3:[^ ,:)]+]], 32] [32, 1] {axes = [0, 0]}{{.*}}
// CHECK:         %[[RESULT0:.+]] = mem.alloc(%[[V4:[^ ,:)]+]]){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = array.sum %[[X_VALUE]] {axis = 1}{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @dynamic_sizes_are_asserted(%x: tensor<?xf32>) -> tensor<?xf32> {
  %groups = array.reshape %x : tensor<?xf32> -> tensor<?x32xf32>
  %r = array.sum %groups {axis = 1} : tensor<?x32xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func.func @offset_of_a_loop(
// CHECK:         %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0, 0] [8] [1] {axes = [1]}{{.*}}
// CHECK-NEXT:    %[[RESULT0:.+]] = mem.alloc(){{.*}}
// CHECK-NEXT:    %[[X_VALUE:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK:         %[[R:.+]] = scf.for %[[I:[^ ,:)]+]] = %[[C1:[^ ,:)]+]] to %[[C4:[^ ,:)]+]] step %[[C1]] iter_args(%[[SO_FAR:[^ ,:)]+]] = %[[X_VALUE]]) -> (tensor<8xf32>) {
// CHECK:           cf.assert %[[V0:[^ ,:)]+]], "'tensor.extract_slice' at line {{[0-9]+}} needs its part of axis 0 to be in range (0 <= %i)"
// CHECK:           cf.assert %[[V2:[^ ,:)]+]], "'tensor.extract_slice' at line {{[0-9]+}} needs its part of axis 0 to be in range (%i + 1 <= 4)"
// CHECK-NEXT:      %[[X_VIEW_0:.+]] = mem.view %[[X]][%[[I]], 0] [8] [1] {axes = [1]}{{.*}}
// CHECK-NEXT:      %[[X_VALUE_0:.+]] = mem.load %[[X_VIEW_0]]{{.*}}
// CHECK:           scf.yield %[[NEXT:[^ ,:)]+]]{{.*}}
// CHECK:         mem.store %[[R]], %[[RESULT0]]{{.*}}
func.func @offset_of_a_loop(%x: tensor<4x8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %first = tensor.extract_slice %x[0, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<8xf32>
  %r = scf.for %i = %c1 to %c4 step %c1 iter_args(%so_far = %first) -> (tensor<8xf32>) {
    %row = tensor.extract_slice %x[%i, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<8xf32>
    %next = arith.mulf %so_far, %row : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func.func @shift_in_place(
// CHECK-NEXT:    %[[X_VIEW:.+]] = mem.view %[[X:[^ ,:)]+]][0] [] [] {axes = []}{{.*}}
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X_VIEW]]{{.*}}
// CHECK-NEXT:    %[[X_VIEW_0:.+]] = mem.view %[[X]][0] [2999] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    %[[V_0:.+]] = mem.load %[[X_VIEW_0]]{{.*}}
// CHECK-NEXT:    %[[X_VIEW_1:.+]] = mem.view %[[X]][1] [2999] [1] {axes = [0]}{{.*}}
// CHECK-NEXT:    mem.store %[[V]], %[[X_VIEW]] {part}{{.*}}
// CHECK-NEXT:    mem.store %[[V_0]], %[[X_VIEW_1]] {part}{{.*}}
func.func @shift_in_place(%x: memref<3000xf32>) {
  %v = mem.load %x : memref<3000xf32> -> tensor<3000xf32>
  %head = tensor.extract_slice %v[0] [2999] [1] : tensor<3000xf32> to tensor<2999xf32>
  %r = tensor.insert_slice %head into %v[1] [2999] [1] : tensor<2999xf32> into tensor<3000xf32>
  mem.store %r, %x : tensor<3000xf32>, memref<3000xf32>
  return
}
