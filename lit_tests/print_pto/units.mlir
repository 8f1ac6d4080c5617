// RUN: tilec compile --arch=a5 --target=pto %s | filecheck %s

// CHECK-LABEL: void a_shape_becomes_fractals_at_run_time(
// CHECK-NEXT:  #if defined(__DAV_CUBE__)
// CHECK:       load_cbuf_to_ca(left, l1, 0, 0, ((m + 15) / 16), 4, ((m + 15) / 16), ((m + 15) / 16), 0);
// CHECK:       load_cbuf_to_cb(right, l1, 0, 0, 4, 3, 4, 3, 1);
// CHECK:       uint64_t control = get_ctrl();
// CHECK-NEXT:  set_ctrl((control & ~0x9e00000000000ULL) | 0x1000000000000ULL);
// CHECK-NEXT:  mad((__cc__ float*)((uint64_t)sums + ((uint64_t)bias << 32)), left, right, m, 64, 48, 0, 0, 1, 0);
// CHECK-NEXT:  set_ctrl(control);
// CHECK:       set_quant_pre(__builtin_bit_cast(uint32_t, scale));
// CHECK-NEXT:  set_loop3_para(1);
// CHECK-NEXT:  copy_matrix_cc_to_gm(out, sums, 0, 48, m, 48, 64, 0, 0, 0, static_cast<QuantMode_t>(32), 1, 0, 1,
func.func @a_shape_becomes_fractals_at_run_time(%out: !pto.ptr<f16>, %m: i64, %scale: f32) {
  %c0 = arith.constant 0 : i64
  %n = arith.constant 48 : i64
  %k = arith.constant 64 : i64
  %l1 = pto.castptr %c0 : i64 -> !pto.ptr<f16, mat>
  %left = pto.castptr %c0 : i64 -> !pto.ptr<f16, l0a>
  %right = pto.castptr %c0 : i64 -> !pto.ptr<f16, l0b>
  %sums = pto.castptr %c0 : i64 -> !pto.ptr<f32, l0c>
  %bias = pto.castptr %c0 : i64 -> !pto.ptr<f32, bt>
  pto.mte_l1_l0a %l1, %left, %m, %k, %c0, %c0 : !pto.ptr<f16, l1>, !pto.ptr<f16, l0a>, i64, i64, i64, i64
  pto.mte_l1_l0b %l1, %right, n(%n), k(%k), start_row(%c0), start_col(%c0) {transpose = true}
      : !pto.ptr<f16, l1>, !pto.ptr<f16, l0b>, i64, i64, i64, i64
  pto.mad_bias %left, %right, %sums, %bias, %m, %n, %k nosat
      : !pto.ptr<f16, l0a>, !pto.ptr<f16, l0b>, !pto.ptr<f32, l0c>, !pto.ptr<f32, bt>, i64, i64, i64
  pto.mte_l0c_gm %sums, %out, %m, %n, %k, %n, %c0, %c0,
      pre_quant(%scale, mode = qf322f16_pre_scalar), pre_relu(mode = normal_relu)
      : !pto.ptr<f32, l0c>, !pto.ptr<f16>, i64, i64, i64, i64, i64, i64, f32
  return
}

// CHECK-LABEL: void settings_are_packed_and_stay_outside_scopes(
// CHECK-NEXT:  #if defined(__DAV_VEC__)
// CHECK:       sprclr(SPR_AR);
// CHECK-NEXT:  }
// CHECK-NEXT:  set_loop_size_outtoub((((uint64_t)outer << 21) | 4));
// CHECK-NEXT:  set_loop1_stride_outtoub(0x40000000004ULL);
// CHECK-NEXT:  __VEC_SCOPE__
func.func @settings_are_packed_and_stay_outside_scopes(%outer: i64) {
  %c4 = arith.constant 4 : i64
  pto.sprclr "AR"
  pto.set_loop_size_outtoub %outer, %c4 : i64, i64
  pto.set_loop1_stride_outtoub %c4, %c4 : i64, i64
  pto.sprclr "AR"
  return
}

// CHECK-LABEL: void control_register(
// CHECK:       int64_t old = get_ctrl();
// CHECK-NEXT:  int64_t on = sbitset1(old, bit);
// CHECK-NEXT:  set_ctrl(on);
func.func @control_register(%bit: i64) {
  %old = pto.get_ctrl : i64
  %on = pto.sbitset1 %old, %bit : i64, i64 -> i64
  pto.set_ctrl %on : i64
  return
}

// CHECK-LABEL: void merged_counts_past_the_cache(
// CHECK:       uint64_t counts = get_vms4_sr();
// CHECK:       int16_t b = (int16_t)(counts >> 16);
// CHECK:       st_dev(
func.func @merged_counts_past_the_cache(%out: !pto.ptr<i16>) {
  %c0 = arith.constant 0 : index
  %a, %b, %c, %d = pto.get_vms4_sr : i16, i16, i16, i16
  pto.st_dev %b, %out[%c0] : !pto.ptr<i16>, i16
  return
}

// CHECK-LABEL: void a_section_is_guarded(
// CHECK:       #if defined(__DAV_VEC__)
// CHECK:       sprclr(SPR_AR);
// CHECK:       #endif
func.func @a_section_is_guarded() {
  pto.section.vector {
    pto.sprclr "AR"
  }
  return
}
