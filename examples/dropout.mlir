// Dropout: each element becomes 0 with the probability p, and the others grow to keep the mean.
// One seed drops the same elements on every target, so a backward pass needs no stored mask.
!all = tensor<?x?xf32>
func.func @dropout(%x: memref<?x?xf16>, %y: memref<?x?xf16>, %seed: i64, %p: f32) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %narrow = mem.load %x : memref<?x?xf16> -> tensor<?x?xf16>
  %v = arith.extf %narrow : tensor<?x?xf16> to !all
  %uniform = array.random %seed, %v : i64, !all -> !all
  %ps = array.broadcast %p, %v : f32, !all -> !all
  %stays = arith.cmpf oge, %uniform, %ps : !all

  %share = arith.subf %one, %p : f32
  %scale = arith.divf %one, %share : f32
  %scales = array.broadcast %scale, %v : f32, !all -> !all
  %grown = arith.mulf %v, %scales : !all
  %zeros = array.broadcast %zero, %v : f32, !all -> !all
  %kept = arith.select %stays, %grown, %zeros : tensor<?x?xi1>, !all
  %out = arith.truncf %kept : !all to tensor<?x?xf16>
  mem.store %out, %y : tensor<?x?xf16>, memref<?x?xf16>
  return
}
