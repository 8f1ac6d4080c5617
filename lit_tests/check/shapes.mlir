// RUN: tilec check --target=triton %s | filecheck %s

// The made-up rows are multiples of 4. Here the rows are an outer axis, so that thousands of them
// would take a program each: no such run is made.
// CHECK-LABEL: Arguments of @groups_of_a_row
// CHECK:         %x: random 13x784xf32
// CHECK-NOT:     4099x
// CHECK:       groups_of_a_row triton ok
func.func @groups_of_a_row(%x: tensor<?x?xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %cols = tensor.dim %x, %c1 : tensor<?x?xf32>
  %width = arith.divui %cols, %c4 : index
  %groups = array.reshape %x(%rows, %width) : tensor<?x?xf32> -> tensor<?x4x?xf32>
  %sums = array.sum %groups {axis = 2} : tensor<?x4x?xf32> -> tensor<?x4xf32>
  return %sums : tensor<?x4xf32>
}
