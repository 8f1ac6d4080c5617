// RUN: tilec-opt --split-input-file --verify-diagnostics %s

func.func @misspelt_op(%a: i32) {
  // expected-error @+1 {{unknown op 'arith.addii'; did you mean 'arith.addi'?}}
  %b = arith.addii %a, %a : i32
  return
}

// -----

func.func @undefined_value(%count: i32) {
  // expected-error @+1 {{use of undefined value '%cuont'; did you mean '%count'?}}
  %b = arith.addi %cuont, %count : i32
  return
}

// -----

func.func @value_of_an_ended_region(%c: i1) -> i32 {
  scf.if %c {
    %inner = arith.constant 1 : i32
  }
  // expected-error @+1 {{use of undefined value '%inner'}}
  return %inner : i32
}

// -----

// expected-note @+1 {{it was first defined here}}
func.func @redefinition(%a: i32) {
  // expected-error @+1 {{redefinition of '%a'}}
  %a = arith.constant 1 : i32
  return
}

// -----

func.func @stated_type(%a: i32) {
  // expected-error @+1 {{%a has type i32, but is used as i64}}
  %b = arith.sitofp %a : i64 to f32
  return
}

// -----

// expected-error @+1 {{unknown type 'tensr'; did you mean 'tensor'?}}
func.func private @misspelt_type(tensr<4xf32>)

// -----

func.func @leftover(%a: i32) {
  // expected-error @+1 {{unexpected 'foo' after 'arith.addi'}}
  %b = arith.addi %a, %a : i32 foo bar
  return
}

// -----

func.func @missing_type(%a: i32) {
  // expected-error @+1 {{expected ':'}}
  %b = arith.addi %a, %a
  return
}

// -----

func.func @result_count(%a: i32) {
  // expected-error @+1 {{has 1 result, but 2 named}}
  %b:2 = arith.addi %a, %a : i32
  return
}

// -----

func.func @out_of_range() {
  // expected-error @+1 {{300 is not a value of type i8}}
  %b = arith.constant 300 : i8
  return
}

// -----

func.func @full_width_comma(%a: i32) {
  // expected-error @+1 {{(U+FF0C FULLWIDTH COMMA); did you mean ','?}}
  %b = arith.addi %a，%a : i32
  return
}

// -----

func.func @unregistered() {
  // expected-error @+1 {{--allow-unregistered-dialect}}
  "user.thing"() : () -> ()
  return
}

// -----

func.func @second_block() {
  return
// expected-error @+1 {{a region holds one block}}
^next:
  return
}

// -----

// An error in one function does not hide one in the next.
func.func @first() {
  // expected-error @+1 {{use of undefined value '%x'}}
  return %x : i32
}
func.func @second() {
  // expected-error @+1 {{use of undefined value '%y'}}
  return %y : i32
}

// -----

// expected-error @+1 {{(U+FF0C FULLWIDTH COMMA); did you mean ','?}}
func.func private @full_width_comma_in_a_type(!tile.buf<8x8xf32， ub>)

// -----

// expected-error @+1 {{the '<' after 'tensor' is not closed}}
func.func private @open_bracket(tensor<4xf32)

// -----

// expected-error @+1 {{an extent is '?' or a number from 0}}
func.func private @negative_extent(tensor<-1xf32>)

// -----

func.func @op_without_its_dialect(%a: i32) {
  // expected-error @+1 {{unknown op 'addi'; did you mean 'arith.addi'?}}
  %b = addi %a, %a : i32
  return
}

// -----

func.func @only_op_is_misspelt() {
  // expected-error @+1 {{unknown op 'func.retrun'; did you mean 'func.return'?}}
  func.retrun
}
