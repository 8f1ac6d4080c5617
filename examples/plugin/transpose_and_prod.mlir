// y = the transpose of x, with each of its rows scaled by its product. See transpose_and_prod.py.
func.func @scaled_transpose(%x: memref<?x?xi32>, %y: memref<?x?xi32>) {
  %v = mem.load %x : memref<?x?xi32> -> tensor<?x?xi32>
  %one = arith.constant 1 : i32
  %ones = array.broadcast %one, %v : i32, tensor<?x?xi32> -> tensor<?x?xi32>
  %odd = arith.ori %v, %ones : tensor<?x?xi32>
  %turned = demo.transpose %odd {permutation = [1, 0]} : tensor<?x?xi32> -> tensor<?x?xi32>
  %product = demo.prod %turned {axis = 1} : tensor<?x?xi32> -> tensor<?xi32>
  %products = array.broadcast %product, %turned {axes = [1]} : tensor<?xi32>, tensor<?x?xi32> -> tensor<?x?xi32>
  %scaled = arith.muli %turned, %products : tensor<?x?xi32>
  mem.store %scaled, %y : tensor<?x?xi32>, memref<?x?xi32>
  return
}
