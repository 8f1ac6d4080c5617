// The gradients of LayerNorm, from the mean and the reciprocal deviation that its forward pass kept.
// dx needs sums along each row, and dweight and dbias sums down each column. A GPU makes both in one pass.
!all = tensor<?x?xf32>
!line = tensor<?xf32>
func.func @layernorm_backward(%x: memref<?x?xf32>, %dy: memref<?x?xf32>, %weight: memref<?xf32>,
                              %mean: memref<?xf32>, %rstd: memref<?xf32>, %dx: memref<?x?xf32>,
                              %dweight: memref<?xf32>, %dbias: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  %v = mem.load %x : memref<?x?xf32> -> !all
  %g = mem.load %dy : memref<?x?xf32> -> !all
  %w = mem.load %weight : memref<?xf32> -> !line
  %m = mem.load %mean : memref<?xf32> -> !line
  %r = mem.load %rstd : memref<?xf32> -> !line
  %ws = array.broadcast %w, %v {axes = [0]} : !line, !all -> !all
  %ms = array.broadcast %m, %v {axes = [1]} : !line, !all -> !all
  %rs = array.broadcast %r, %v {axes = [1]} : !line, !all -> !all
  %centred = arith.subf %v, %ms : !all
  %normal = arith.mulf %centred, %rs : !all

  %cols = tensor.dim %v, %c1 : !all
  %cols_i64 = arith.index_cast %cols : index to i64
  %n = arith.sitofp %cols_i64 : i64 to f32
  %ns = array.broadcast %n, %m : f32, !line -> !line
  %scaled = arith.mulf %g, %ws : !all
  %aligned = arith.mulf %scaled, %normal : !all
  %scaled_sum = array.sum %scaled {axis = 1} : !all -> !line
  %aligned_sum = array.sum %aligned {axis = 1} : !all -> !line
  %shift = arith.divf %scaled_sum, %ns : !line
  %tilt = arith.divf %aligned_sum, %ns : !line
  %shifts = array.broadcast %shift, %v {axes = [1]} : !line, !all -> !all
  %tilts = array.broadcast %tilt, %v {axes = [1]} : !line, !all -> !all
  %tilted = arith.mulf %normal, %tilts : !all
  %explained = arith.addf %tilted, %shifts : !all
  %rest = arith.subf %scaled, %explained : !all
  %out = arith.mulf %rest, %rs : !all
  mem.store %out, %dx : !all, memref<?x?xf32>

  %product = arith.mulf %g, %normal : !all
  %weight_sum = array.sum %product {axis = 0} : !all -> !line
  %bias_sum = array.sum %g {axis = 0} : !all -> !line
  mem.store %weight_sum, %dweight : !line, memref<?xf32>
  mem.store %bias_sum, %dbias : !line, memref<?xf32>
  return
}
