// The calls whose arguments are more than their operands. ../tile_to_ascendc runs these kernels.
// RUN: tilec compile --target=ascendc %S/../tile_to_ascendc/library.mlir | filecheck %s

// CHECK-LABEL: void gather_by_offsets(
// CHECK:       Gather(y, x, at.ReinterpretCast<uint32_t>(), 4, 32);

// CHECK-LABEL: void gather_by_pattern(
// CHECK:       uint64_t kept = 0;
// CHECK-NEXT:  GatherMask(y, x, uint8_t(1), true, 64, GatherMaskParams(1, 1, 8, 0), kept);

// The call needs no workspace for so few elements, and gets a dummy.
// CHECK-LABEL: void flat_sum(
// CHECK:       ReduceSum(y, x, ub.Get<float>(8), 100);

// The merge always takes four lists, and the mask says that two of them count.
// CHECK-LABEL: void sort(
// CHECK:       Sort32(tmp, x, {{.*}}.ReinterpretCast<uint32_t>(), 2);
// CHECK:       MrgSort(y, MrgSortSrcList<float>({{.*}}), MrgSort4Info(lengths, false, 0b11, 1));

// CHECK-LABEL: void subtract_a_column(
// CHECK:       Brcb(spare, column, 1, BrcbRepeatParams(1, 8));

// CHECK-LABEL: void bilinear_interpolation(
// CHECK:       weights_1.SetSize(8);
// CHECK-NEXT:  BilinearInterpolation(y, x, {{.*}}, weights_1, 128, 2, false, 1, 128, 1, tmp);
