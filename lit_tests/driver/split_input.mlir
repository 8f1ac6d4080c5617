// RUN: not tilec-opt --split-input-file --allow-unregistered-dialect %s 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=ERROR --strict-whitespace < %t

// ERROR:      split_input.mlir:9:10: error: use of undefined value '%x'
// ERROR-NEXT: {{^}}  return %x : i32
// ERROR-NEXT: {{^}}         ^

func.func @broken() {
  return %x : i32
}

// -----

// CHECK:      {{^// ---}}--
// CHECK:      %t = "user.make"() ({
// CHECK-NEXT: ^bb0(%i: index):
// CHECK-NEXT:   "user.end"(%i) : (index) -> ()
// CHECK-NEXT: }) {map = affine_map<(i) -> (i)>, sizes = array<i64: 1, 2>} : () -> !user.thing<4, "a>b">
!thing = !user.thing<4, "a>b">
%t = "user.make"() <{sizes = array<i64: 1, 2>}> ({
^entry(%i: index):
  "user.end"(%i) : (index) -> ()
}) {map = affine_map<(i) -> (i)>} : () -> !thing
