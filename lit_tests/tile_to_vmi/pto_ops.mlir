// NOTE: The checks are written by scripts/update_checks.py --filter='pto\.vmi\.' --scrub=' : !?pto.*'
// The formula of each family of `pto.t*` ops. Each case computes in place on one loaded tile.
// RUN: tilec-opt --arch=a5 --pass=tile-to-vmi %s | filecheck %s
// RUN: tilec check --arch=a5 --registers %s

!h = !pto.tile_buf<vec, 8x64xf16>
!line = !pto.tile_buf<vec, 1x64xf32>
!line_i = !pto.tile_buf<vec, 1x64xi32>
!mask = !pto.tile_buf<vec, 8x32xui8, valid=8x8>
!t = !pto.tile_buf<vec, 8x64xf32>
!view = !pto.tensor_view<?x?xf32>
!window_1x64 = !pto.partition_tensor_view<1x64xf32>
!window_8x64 = !pto.partition_tensor_view<8x64xf32>

// CHECK-LABEL: func.func @compare_and_select(
// CHECK:           %[[V0:.+]] = pto.vmi.vbrc %[[S:[^ ,:)]+]] : f32 -> !pto.vmi.vreg<64xf32>
// CHECK:             %[[X_0:.+]] = pto.vmi.vload %[[X_UB:[^ ,:)]+]][%[[COLUMN:[^ ,:)]+]]]{{.*}}
// CHECK-NEXT:        %[[V1:.+]] = pto.vmi.create_mask %[[C64_0:[^ ,:)]+]] : index -> !pto.vmi.mask<64xpred>
// CHECK-NEXT:        %[[V2:.+]] = pto.vmi.vcmps %[[X_0]], %[[S]], %[[V1]] {cmp = "gt"}{{.*}}
// CHECK-NEXT:        %[[V3:.+]] = pto.vmi.vsel %[[V2]], %[[X_0]], %[[V0]]{{.*}}
// CHECK-NEXT:        pto.vmi.vstore %[[V3]], %[[X_UB]][%[[COLUMN]]]{{.*}}
func.func @compare_and_select(%gm: !pto.ptr<f32>, %s: f32) {
  %m = pto.alloc_tile : !mask
  %x = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.tload ins(%window : !window_8x64) outs(%x : !t)
  pto.tcmps ins(%x, %s {cmpMode = #pto<cmp gt>} : !t, f32) outs(%m : !mask)
  pto.tsels ins(%m, %x, %s : !mask, !t, f32) outs(%x : !t)
  pto.tstore ins(%x : !t) outs(%window : !window_8x64)
  return
}

// CHECK-LABEL: func.func @convert(
// CHECK:             %[[X_0:.+]] = pto.vmi.vload %[[X_UB:[^ ,:)]+]][%[[COLUMN:[^ ,:)]+]]]{{.*}}
// CHECK-NEXT:        %[[V0:.+]] = pto.vmi.vcvt %[[X_0]] {rounding = "R", saturate = "NOSAT"}{{.*}}
// CHECK-NEXT:        %[[V1:.+]] = pto.vmi.vcvt %[[V0]] {rounding = "R", saturate = "NOSAT"}{{.*}}
// CHECK-NEXT:        pto.vmi.vstore %[[V1]], %[[X_UB]][%[[COLUMN]]]{{.*}}
func.func @convert(%gm: !pto.ptr<f32>) {
  %narrow = pto.alloc_tile : !h
  %x = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.tload ins(%window : !window_8x64) outs(%x : !t)
  pto.tcvt ins(%x : !t) outs(%narrow : !h)
  pto.tcvt ins(%narrow : !h) outs(%x : !t)
  pto.tstore ins(%x : !t) outs(%window : !window_8x64)
  return
}

// CHECK-LABEL: func.func @fill_and_copy(
// CHECK:           %[[V0:.+]] = pto.vmi.vbrc %[[S:[^ ,:)]+]] : f32 -> !pto.vmi.vreg<64xf32>
// CHECK:             pto.vmi.vstore %[[V0]], %[[X_UB:[^ ,:)]+]][%[[COLUMN:[^ ,:)]+]]]{{.*}}
func.func @fill_and_copy(%gm: !pto.ptr<f32>, %s: f32) {
  %x = pto.alloc_tile : !t
  %same = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.texpands ins(%s : f32) outs(%same : !t)
  pto.tmov ins(%same : !t) outs(%x : !t)
  pto.tstore ins(%x : !t) outs(%window : !window_8x64)
  return
}

// CHECK-LABEL: func.func @count(
// CHECK:           %[[V0:.+]] = pto.vmi.vbrc %[[FIRST:[^ ,:)]+]] : i32 -> !pto.vmi.vreg<64xsi32>
// CHECK-NEXT:      %[[V1:.+]] = pto.vmi.vci %[[C0_I32:[^ ,:)]+]] {group = 1} : i32 -> !pto.vmi.vreg<64xsi32>
// CHECK-NEXT:      %[[V2:.+]] = pto.vmi.vsub %[[V0]], %[[V1]]{{.*}}
// CHECK-NEXT:      %[[V3:.+]] = pto.vmi.vcvt %[[V2]] {rounding = "R", saturate = "NOSAT"}{{.*}}
// CHECK-NEXT:      pto.vmi.vstore %[[V3]], %[[X_UB:[^ ,:)]+]][%[[C0_0:[^ ,:)]+]]]{{.*}}
func.func @count(%gm: !pto.ptr<f32>, %first: i32) {
  %x = pto.alloc_tile : !line
  %numbers = pto.alloc_tile : !line_i
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c1, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c1, %c64] : !view -> !window_1x64
  pto.tci ins(%first : i32) outs(%numbers : !line_i) {descending = true}
  pto.tcvt ins(%numbers : !line_i) outs(%x : !line)
  pto.tstore ins(%x : !line) outs(%window : !window_1x64)
  return
}

// CHECK-LABEL: func.func @expand_a_row(
// CHECK:           %[[V0:.+]] = pto.vmi.vbrc %[[CST_F32:[^ ,:)]+]] : f32 -> !pto.vmi.vreg<64xf32>
// CHECK-NEXT:      %[[V4:.+]] = scf.for %[[ROW:[^ ,:)]+]] = %[[C0_0:[^ ,:)]+]] to %[[C8_0:[^ ,:)]+]] step %[[C1_0:[^ ,:)]+]] iter_args(%[[V1:[^ ,:)]+]] = %[[V0]]) -> (!pto.vmi.vreg<64xf32>) {
// CHECK:             %[[X_0:.+]] = pto.vmi.vload %[[X_UB:[^ ,:)]+]][%[[V2:[^ ,:)]+]]]{{.*}}
// CHECK-NEXT:        %[[V3:.+]] = pto.vmi.vmax %[[V1]], %[[X_0]]{{.*}}
// CHECK-NEXT:        scf.yield %[[V3]]{{.*}}
// CHECK:             pto.vmi.vstore %[[V4]], %[[X_UB]][%[[V5:[^ ,:)]+]]]{{.*}}
func.func @expand_a_row(%gm: !pto.ptr<f32>) {
  %row = pto.alloc_tile : !line
  %x = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.tload ins(%window : !window_8x64) outs(%x : !t)
  pto.tcolmax ins(%x : !t) outs(%row : !line)
  pto.tcolexpand ins(%row : !line) outs(%x : !t)
  pto.tstore ins(%x : !t) outs(%window : !window_8x64)
  return
}

// CHECK-LABEL: func.func @partial_op_on_equal_shapes(
// CHECK:             %[[X_0:.+]] = pto.vmi.vload %[[X_UB:[^ ,:)]+]][%[[COLUMN:[^ ,:)]+]]]{{.*}}
// CHECK-NEXT:        %[[V0:.+]] = pto.vmi.vadd %[[X_0]], %[[X_0]]{{.*}}
// CHECK-NEXT:        pto.vmi.vstore %[[V0]], %[[X_UB]][%[[COLUMN]]]{{.*}}
func.func @partial_op_on_equal_shapes(%gm: !pto.ptr<f32>) {
  %x = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.tload ins(%window : !window_8x64) outs(%x : !t)
  pto.tpartadd ins(%x, %x : !t, !t) outs(%x : !t)
  pto.tstore ins(%x : !t) outs(%window : !window_8x64)
  return
}

// CHECK-LABEL: func.func @two_steps(
// CHECK:           %[[V0:.+]] = pto.vmi.vbrc %[[S:[^ ,:)]+]] : f32 -> !pto.vmi.vreg<64xf32>
// CHECK:             %[[X_0:.+]] = pto.vmi.vload %[[X_UB:[^ ,:)]+]][%[[COLUMN:[^ ,:)]+]]]{{.*}}
// CHECK-NEXT:        %[[V1:.+]] = pto.vmi.vsub %[[X_0]], %[[V0]]{{.*}}
// CHECK-NEXT:        %[[V2:.+]] = pto.vmi.vadd %[[V1]], %[[X_0]]{{.*}}
// CHECK-NEXT:        pto.vmi.vstore %[[V2]], %[[X_UB]][%[[COLUMN]]]{{.*}}
func.func @two_steps(%gm: !pto.ptr<f32>, %s: f32) {
  %x = pto.alloc_tile : !t
  %y = pto.alloc_tile : !t
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %all = pto.make_tensor_view %gm, shape = [%c8, %c64], strides = [%c64, %c1] : !view
  %window = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c8, %c64] : !view -> !window_8x64
  pto.tload ins(%window : !window_8x64) outs(%x : !t)
  pto.tsubsc ins(%x, %s, %x : !t, f32, !t) outs(%y : !t)
  pto.tmov ins(%y : !t) outs(%x : !t)
  pto.tstore ins(%x : !t) outs(%window : !window_8x64)
  return
}
