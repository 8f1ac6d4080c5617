// Rotary position embedding. x and y are batch x heads x positions x channels, and the two tables
// positions x channels. Each channel of the first half turns with its partner in the second.
!all = tensor<?x?x?x?xf32>
func.func @rope(%x: memref<?x?x?x?xf16>, %cos: memref<?x?xf32>, %sin: memref<?x?xf32>,
                %y: memref<?x?x?x?xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %narrow = mem.load %x : memref<?x?x?x?xf16> -> tensor<?x?x?x?xf16>
  %v = arith.extf %narrow : tensor<?x?x?x?xf16> to !all
  %b = tensor.dim %v, %c0 : !all
  %h = tensor.dim %v, %c1 : !all
  %t = tensor.dim %v, %c2 : !all
  %d = tensor.dim %v, %c3 : !all
  %half = arith.divui %d, %c2 : index

  %first = tensor.extract_slice %v[0, 0, 0, 0] [%b, %h, %t, %half] [1, 1, 1, 1] : !all to !all
  %second = tensor.extract_slice %v[0, 0, 0, %half] [%b, %h, %t, %half] [1, 1, 1, 1] : !all to !all
  %negated = arith.negf %second : !all
  %turned = tensor.concat dim(3) %negated, %first : (!all, !all) -> !all

  %cos_table = mem.load %cos : memref<?x?xf32> -> tensor<?x?xf32>
  %sin_table = mem.load %sin : memref<?x?xf32> -> tensor<?x?xf32>
  %cosines = array.broadcast %cos_table, %v {axes = [0, 1]} : tensor<?x?xf32>, !all -> !all
  %sines = array.broadcast %sin_table, %v {axes = [0, 1]} : tensor<?x?xf32>, !all -> !all
  %along = arith.mulf %v, %cosines : !all
  %across = arith.mulf %turned, %sines : !all
  %sum = arith.addf %along, %across : !all
  %out = arith.truncf %sum : !all to tensor<?x?x?x?xf16>
  mem.store %out, %y : tensor<?x?x?x?xf16>, memref<?x?x?x?xf16>
  return
}
