// RUN: tilec-opt --pass=insert-sync --split-input-file --verify-diagnostics %s

func.func @never_waited_for() {
  // expected-error @+1 {{sets the flag (PIPE_V, PIPE_MTE3, EVENT_ID0), and nothing waits for it}}
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}

func.func @never_set() {
  // expected-error @+1 {{which is not set, so it would hang}}
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}

func.func @set_twice() {
  // expected-note @+1 {{it was set here}}
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  // expected-error @+1 {{again, before a wait has lowered it}}
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}

func.func @set_on_one_side(%p: i1) {
  // expected-note @+1 {{the 'scf.if' is here}}
  scf.if %p {
    // expected-error @+1 {{on one side of a branch, with no wait to balance it there}}
    pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  }
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}

func.func @waited_for_in_a_loop(%n: index) {
  %c1 = arith.constant 1 : index
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  // expected-note @+1 {{the 'scf.for' is here}}
  scf.for %i = %c1 to %n step %c1 {
    // expected-error @+1 {{in a loop, with no set to balance it there}}
    pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  }
  return
}

// -----

func.func @balanced_by_conditions(%p: i1) {
  scf.if %p {
    // expected-warning @+1 {{only 'tilec run' can check that they pair up}}
    pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  }
  scf.if %p {
    pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  }
  return
}

// -----

module attributes {tile.target = "ascendc"} {
  func.func @a_reserved_id() {
    // expected-error @+1 {{uses EVENT_ID6, which AscendC reserves}}
    pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID6>]
    pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID6>]
    return
  }

  func.func @the_library_s_id(%s: f32) {
    %a = tile.alloc : !tile.buf<8xf32, ub>
    // expected-error @+1 {{across a library call, which may use it too}}
    pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
    // expected-note @+1 {{the call is here}}
    tile.fill ins(%s : f32) outs(%a : !tile.buf<8xf32, ub>)
    pto.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
    return
  }
}
