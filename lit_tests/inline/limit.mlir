// RUN: not tilec compile %s 2>&1 | filecheck %s
// RUN: not tilec run %s 2>&1 | filecheck %s --check-prefix=STEPS

// Each level calls the one below six times. Both refusals come before any of that work.
!m = memref<8xf32>
func.func private @f0(%y: memref<8xf32>) {
  %v = mem.load %y : memref<8xf32> -> tensor<8xf32>
  mem.store %v, %y : tensor<8xf32>, memref<8xf32>
  return
}
func.func private @f1(%y: !m) {
  call @f0(%y) : (!m) -> ()
  call @f0(%y) : (!m) -> ()
  call @f0(%y) : (!m) -> ()
  call @f0(%y) : (!m) -> ()
  call @f0(%y) : (!m) -> ()
  call @f0(%y) : (!m) -> ()
  return
}
func.func private @f2(%y: !m) {
  call @f1(%y) : (!m) -> ()
  call @f1(%y) : (!m) -> ()
  call @f1(%y) : (!m) -> ()
  call @f1(%y) : (!m) -> ()
  call @f1(%y) : (!m) -> ()
  call @f1(%y) : (!m) -> ()
  return
}
func.func private @f3(%y: !m) {
  call @f2(%y) : (!m) -> ()
  call @f2(%y) : (!m) -> ()
  call @f2(%y) : (!m) -> ()
  call @f2(%y) : (!m) -> ()
  call @f2(%y) : (!m) -> ()
  call @f2(%y) : (!m) -> ()
  return
}
func.func private @f4(%y: !m) {
  call @f3(%y) : (!m) -> ()
  call @f3(%y) : (!m) -> ()
  call @f3(%y) : (!m) -> ()
  call @f3(%y) : (!m) -> ()
  call @f3(%y) : (!m) -> ()
  call @f3(%y) : (!m) -> ()
  return
}
func.func private @f5(%y: !m) {
  call @f4(%y) : (!m) -> ()
  call @f4(%y) : (!m) -> ()
  call @f4(%y) : (!m) -> ()
  call @f4(%y) : (!m) -> ()
  call @f4(%y) : (!m) -> ()
  call @f4(%y) : (!m) -> ()
  return
}
func.func private @f6(%y: !m) {
  call @f5(%y) : (!m) -> ()
  call @f5(%y) : (!m) -> ()
  call @f5(%y) : (!m) -> ()
  call @f5(%y) : (!m) -> ()
  call @f5(%y) : (!m) -> ()
  call @f5(%y) : (!m) -> ()
  return
}
func.func private @f7(%y: !m) {
  call @f6(%y) : (!m) -> ()
  call @f6(%y) : (!m) -> ()
  call @f6(%y) : (!m) -> ()
  call @f6(%y) : (!m) -> ()
  call @f6(%y) : (!m) -> ()
  call @f6(%y) : (!m) -> ()
  return
}
func.func private @f8(%y: !m) {
  call @f7(%y) : (!m) -> ()
  call @f7(%y) : (!m) -> ()
  call @f7(%y) : (!m) -> ()
  call @f7(%y) : (!m) -> ()
  call @f7(%y) : (!m) -> ()
  call @f7(%y) : (!m) -> ()
  return
}
func.func private @f9(%y: !m) {
  call @f8(%y) : (!m) -> ()
  call @f8(%y) : (!m) -> ()
  call @f8(%y) : (!m) -> ()
  call @f8(%y) : (!m) -> ()
  call @f8(%y) : (!m) -> ()
  call @f8(%y) : (!m) -> ()
  return
}

// STEPS-LABEL: error: 'func.func' op is past the limit on executed ops
// CHECK-LABEL: error: 'func.call' op inlines to more than the limit of 1000000 ops
// CHECK-NEXT:  call @f9
func.func @k(%y: !m) {
  call @f9(%y) : (!m) -> ()
  return
}
