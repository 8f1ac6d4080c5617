// BatchNorm in training, over batch x channels x pixels. It also stores each channel's mean and variance.
!all = tensor<?x?x?xf32>
!each = tensor<?xf32>
func.func @batchnorm(%x: memref<?x?x?xf32>, %weight: memref<?xf32>, %bias: memref<?xf32>,
                     %y: memref<?x?x?xf32>, %means: memref<?xf32>, %variances: memref<?xf32>, %eps: f32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %v = mem.load %x : memref<?x?x?xf32> -> !all
  %batch = tensor.dim %v, %c0 : !all
  %pixels = tensor.dim %v, %c2 : !all
  %count = arith.muli %batch, %pixels : index
  %count_i64 = arith.index_cast %count : index to i64
  %n = arith.sitofp %count_i64 : i64 to f32

  %sum = array.sum %v {axes = [0, 2]} : !all -> !each
  %ns = array.broadcast %n, %sum : f32, !each -> !each
  %mean = arith.divf %sum, %ns : !each
  %centre = array.broadcast %mean, %v {axes = [0, 2]} : !each, !all -> !all
  %centred = arith.subf %v, %centre : !all
  %squares = arith.mulf %centred, %centred : !all
  %square_sum = array.sum %squares {axes = [0, 2]} : !all -> !each
  %variance = arith.divf %square_sum, %ns : !each

  %epses = array.broadcast %eps, %sum : f32, !each -> !each
  %padded = arith.addf %variance, %epses : !each
  %rstd = math.rsqrt %padded : !each
  %w = mem.load %weight : memref<?xf32> -> !each
  %b = mem.load %bias : memref<?xf32> -> !each
  %scale = arith.mulf %rstd, %w : !each
  %scales = array.broadcast %scale, %v {axes = [0, 2]} : !each, !all -> !all
  %shifts = array.broadcast %b, %v {axes = [0, 2]} : !each, !all -> !all
  %scaled = arith.mulf %centred, %scales : !all
  %out = arith.addf %scaled, %shifts : !all
  mem.store %out, %y : !all, memref<?x?x?xf32>
  mem.store %mean, %means : !each, memref<?xf32>
  mem.store %variance, %variances : !each, memref<?xf32>
  return
}
