// RUN: tilec-opt --arch=a5 --pass=insert-sync --verify-diagnostics %s

func.func private @unknown(!pto.ptr<f32, ub>)

func.func @unknown_effects_in_a_scope(%p: !pto.ptr<f32, ub>) {
  // expected-note @+1 {{the scope starts here}}
  pto.vecscope {
    // expected-error @+1 {{cannot be ordered with other pipes from inside a vector scope}}
    func.call @unknown(%p) : (!pto.ptr<f32, ub>) -> ()
  }
  return
}
