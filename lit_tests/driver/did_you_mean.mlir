// RUN: not tilec-opt --split-input-file %s 2>&1 | filecheck %s

// An op is offered only for a slip of the keyboard, never for its likeness to other maths.

// CHECK: error: unknown op 'math.tanhh2'{{$}}
func.func @f() {
  math.tanhh2
}

// -----

// CHECK: error: unknown op 'math.acoth'{{$}}
func.func @f() {
  math.acoth
}

// -----

// CHECK: error: unknown op 'pto.tgem'{{$}}
func.func @f() {
  pto.tgem
}

// -----

// CHECK: error: unknown op 'linalg.generic'; an op of another dialect needs the generic form and --allow-unregistered-dialect{{$}}
func.func @f() {
  linalg.generic
}

// -----

// CHECK: error: unknown op 'tile.reduce_mix'{{$}}
func.func @f() {
  tile.reduce_mix
}

// -----

// CHECK: error: unknown op 'arith.subx'{{$}}
func.func @f() {
  arith.subx
}

// -----

// CHECK: error: unknown op 'math.epx'; did you mean 'math.exp'?
func.func @f() {
  math.epx
}

// -----

// CHECK: error: unknown op 'artih.addf'; did you mean 'arith.addf'?
func.func @f() {
  artih.addf
}

// -----

// CHECK: error: unknown op 'arith.constnt'; did you mean 'arith.constant'?
func.func @f() {
  arith.constnt
}

// -----

// CHECK: error: unknown op 'tile.reducesum'; did you mean 'tile.reduce_sum'?
func.func @f() {
  tile.reducesum
}

// -----

// CHECK: error: unknown op 'arith.mullf'; did you mean 'arith.mulf'?
func.func @f() {
  arith.mullf
}

// -----

// CHECK: error: unknown op 'max'; did you mean {{.*}}'array.max'{{.*}} or 'tile.max'?
func.func @f() {
  %m = max
}

// -----

// CHECK: error: unknown type 'bf8'{{$}}
func.func private @f(bf8)

// -----

// CHECK: error: expected eq, ne, {{[^;]*$}}
func.func @f(%a: i32) {
  %c = arith.cmpi olt, %a, %a : i32
}
