// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @operand_kind(%a: f32) {
  // expected-error @+1 {{'arith.addi' op operand 'lhs' must be an integer or index}}
  %b = arith.addi %a, %a : f32
  // expected-error @+1 {{has an unknown attribute 'fastmth'; did you mean 'fastmath'?}}
  %c = arith.addf %a, %a {fastmth} : f32
  return
}

// -----

func.func @own_rules(%a: i32, %b: i64, %x: f32) -> f32 {
  // expected-error @+1 {{needs one type, but %a is i32 and %b is i64}}
  %c = arith.addi %a, %b : i32
  // expected-error @+1 {{needs a result wider than f32, not f16}}
  %d = arith.extf %x : f32 to f16
  // expected-error @+1 {{returns (i32), but the function gives (f32)}}
  return %a : i32
}

// -----

// expected-error @+1 {{has an unknown attribute 'tile.block'; did you mean 'tile.blocks'?}}
func.func @own_namespace() attributes {tile.block = 4, user.anything} {
  return
}

// -----

// expected-error @+1 {{attribute 'pto.target_arch' must be "a2a3" or "a5", not "a4"}}
module attributes {pto.target_arch = "a4"} {}

// -----

// expected-error @+1 {{must end with 'return'}}
func.func @no_terminator() {
  %c = arith.constant 0 : index
}

// -----

func.func @early_terminator() {
  // expected-error @+1 {{must be the last op of its block}}
  return
  return
}

// -----

func.func @loops(%n: index, %c: i1) {
  %zero = arith.constant 0 : index
  // expected-error @+1 {{needs a positive step, not 0}}
  scf.for %i = %n to %n step %zero {}
  // expected-error @+1 {{has results, so it needs an else region}}
  %r = scf.if %c -> index {
    scf.yield %n : index
  }
  return
}

// -----

func.func private @callee(i32)
func.func @calls(%a: f32) {
  // expected-error @+1 {{has type (f32) -> (), but its callee has (i32) -> ()}}
  call @callee(%a) : (f32) -> ()
  // expected-error @+1 {{calls @nobody, which is no function of the module}}
  call @nobody() : () -> ()
  return
}

// -----

func.func @generic_form(%a: i32) {
  // expected-error @+1 {{needs 2 operands, not 1}}
  %b = "arith.addi"(%a) : (i32) -> i32
  // expected-error @+1 {{needs the attribute 'predicate'}}
  %c = "arith.cmpi"(%a, %a) : (i32, i32) -> i1
  return
}

// -----

func.func private @twice()
// expected-error @+1 {{redefines the symbol @twice}}
func.func private @twice()
