// RUN: tilec-opt --pass=tile-to-pto --split-input-file --verify-diagnostics %s

!row = !tile.buf<64xf32, ub>
func.func @workspace_that_was_not_injected() {
  %x = tile.alloc : !row
  // expected-error @below {{does not have the workspace views that it needs for pto on a2a3}}
  tile.sigmoid ins(%x : !row) outs(%x : !row)
  return
}

// -----

func.func @a_buffer_that_no_chip_could_hold() {
  // expected-error @below {{'tile.alloc' op needs 3199999968 bytes, far more than any on-chip memory has}}
  %x = tile.alloc : !tile.buf<99999999x8xf32, ub>
  return
}

// -----

func.func @indices_that_the_element_type_would_round() {
  %x = tile.alloc : !tile.buf<4096xf16, ub>
  %pairs = tile.alloc : !tile.buf<16xf16, ub>
  // expected-error @below {{writes indices up to 4095 as f16, which is exact only up to 2048}}
  tile.topk ins(%x : !tile.buf<4096xf16, ub>) outs(%pairs : !tile.buf<16xf16, ub>) {k = 8}
  return
}

// -----

func.func @a_sort_that_is_too_long() {
  %x = tile.alloc : !tile.buf<8193xf32, ub>
  %pairs = tile.alloc : !tile.buf<16xf32, ub>
  // expected-error @below {{it sorts at most 8192 elements there, not 8193}}
  tile.topk ins(%x : !tile.buf<8193xf32, ub>) outs(%pairs : !tile.buf<16xf32, ub>) {k = 8}
  return
}

// -----

!list = !tile.buf<8192xf32, ub>
func.func @a_list_that_is_too_long() {
  %x = tile.alloc : !list
  %y = tile.alloc : !tile.buf<16384xf32, ub>
  // expected-error @below {{a list has at most 4095 pairs there}}
  tile.merge_sort ins(%x, %x : !list, !list) outs(%y : !tile.buf<16384xf32, ub>)
  return
}

// -----

func.func @a_cast_that_no_types_lead_through() {
  %x = tile.alloc : !tile.buf<64xf32, ub>
  %y = tile.alloc : !tile.buf<64xf8E5M2, ub>
  // expected-error @below {{is not supported by pto on a2a3: it cannot convert f32 to f8E5M2 there}}
  tile.cast ins(%x : !tile.buf<64xf32, ub>) outs(%y : !tile.buf<64xf8E5M2, ub>)
  return
}

// -----

module attributes {pto.target_arch = "a5"} {
  func.func @a_rounding_that_fp8_lacks() {
    %x = tile.alloc : !tile.buf<64xf32, ub>
    %y = tile.alloc : !tile.buf<64xf8E5M2, ub>
    // expected-error @below {{it rounds to f8E5M2 only with 'rint' there}}
    tile.cast ins(%x : !tile.buf<64xf32, ub>) outs(%y : !tile.buf<64xf8E5M2, ub>) {rounding = "floor"}
    return
  }
}

// -----

func.func @an_atomic_add_that_the_chip_lacks(%y: memref<8xi64>) {
  %x = tile.alloc : !tile.buf<8xi64, ub>
  // expected-error @below {{is not supported by pto on a2a3: it cannot add i64 there}}
  tile.atomic_add %x, %y[0] : !tile.buf<8xi64, ub>, memref<8xi64>
  return
}
