// RUN: tilec-opt --pass=expand-instructions %s | filecheck %s

!v = !pto.vreg<64xf32>
!m = !pto.mask<b32>

// CHECK-LABEL: func.func @a_load_from_anywhere_starts_a_stream(
// CHECK:       %[[AT:.*]] = pto.addptr %p, %i
// CHECK:       %[[STATE:.*]] = pto.vldas %[[AT]]
// CHECK:       pto.vldus %[[AT]], %[[STATE]]
func.func @a_load_from_anywhere_starts_a_stream(%p: !pto.ptr<f32, ub>, %i: index) -> !v {
  %x = pto.uvld %p[%i] : !pto.ptr<f32, ub> -> !v
  return %x : !v
}

// CHECK-LABEL: func.func @a_trips_mask_counts_what_is_left(
// CHECK:       arith.maxui %n
// CHECK:       %[[LEFT:.*]] = arith.subi
// CHECK:       pto.plt_b32 %[[LEFT]]
func.func @a_trips_mask_counts_what_is_left(%trip: i16, %n: i32) -> !m {
  %m = pto.pltm_b32 %trip, %n : i16, i32 -> !m
  return %m : !m
}

// CHECK-LABEL: func.func @extremes_are_marked_by_a_comparison(
// CHECK:       pto.vcmin %x, %m
// CHECK:       pto.vcmp %x, %{{.*}}, %m, "eq"
func.func @extremes_are_marked_by_a_comparison(%x: !v, %m: !m) -> (!v, !m) {
  %least, %where = pto.vcbmin %x, %m : !v, !m -> !v, !m
  return %least, %where : !v, !m
}

// CHECK-LABEL: func.func @half_a_shuffle_is_a_result_of_the_whole(
// CHECK:       %{{.*}}, %[[HIGH:.*]] = pto.vintlv %x, %y
// CHECK:       return %[[HIGH]]
func.func @half_a_shuffle_is_a_result_of_the_whole(%x: !v, %y: !v) -> !v {
  %z = pto.vintlvv2 %x, %y, "HIGHER" : !v, !v -> !v
  return %z : !v
}
