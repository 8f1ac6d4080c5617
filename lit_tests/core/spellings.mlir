// What MLIR reads, though it never prints it so, or prints it only for other dialects.
// RUN: tilec-opt --allow-unregistered-dialect --mlir-print-debuginfo %s | filecheck %s

!element = f16
!row = memref<?x!element>
#four = 4 : i32

// CHECK: @aliases_inside_types(memref<?xf16>, !tile.buf<8x16xf16, ub>, tensor<4xf32>)
func.func private @aliases_inside_types(!row, !tile.buf<8x16x!element, ub>, tensor <4xf32>)

// CHECK-LABEL: @foreign
func.func @foreign(%x: f32) {
  // CHECK: %first, %rest:2 = "three-results"() : () -> (none, tuple<f16, i1>, !other<"t">)
  %first,  // a comment
  %rest : 2 = "three-results"() : () -> (none, tuple<!element, i1>, !other<"t">)
  // CHECK: {a = @outer::@inner, b = #other.b<4 : i32, "#four"> : i8, c = affine_set<(d0) : (d0 >= 0, d0 <= 5)>}
  "other.op"() {a = @outer::@inner, b = #other.b<#four, "#four"> : i8, c = affine_set<(d0) : (d0 >= 0, d0 <= 5)>} : () -> ()
  // CHECK: arith.negf %x : f32 loc("self.x"("model.py":1:2))
  %named = arith.negf %x : f32 loc("self.x"("model.py":1:2))
  // CHECK: arith.negf %x : f32 loc(unknown)
  %excerpt = arith.negf %x : f32 loc(#loc7)
  return
}
