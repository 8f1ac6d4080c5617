"""Every `arith` and `math` op and every element type, in kernels and on the host."""

import numpy as np
import pytest

import tilec
from support.scalar_programs import BINARY, DIVISIONS, PREDICATES, SHIFTS, scalar_program
from support.triton_modules import VARIANTS, call, force, load
from tilec.dialects import arith, math
from tilec.ir.types import parse_type
from tilec.sim.dtypes import dtype_of, is_float

FLOAT_OPS = [
    each
    for each in (*vars(arith).values(), *vars(math).values())
    if isinstance(each, type) and issubclass(each, arith.FloatOp) and each.name
]
SPECIAL = [0.0, -0.0, 1.0, -1.5, 2.5, 0.5, -0.3, 7.0, 1e-3, np.inf, -np.inf, np.nan]


def agree(element, lhs, rhs, statements, tolerance=0.0):
    """Each statement computes from %a and %b, of type T, and is given with its result's element."""
    size = len(lhs)
    arguments, lines = [f"%{n}_in: memref<?x{element}>" for n in "ab"], []
    lines += [f"%{n} = mem.load %{n}_in : memref<?x{element}> -> T" for n in "ab"]
    values = [lhs, rhs]
    for n, (text, result) in enumerate(statements):
        arguments.append(f"%out{n}: memref<?x{result}>")
        lines += [
            f"%r{n} = {text}",
            f"mem.store %r{n}, %out{n} : tensor<?x{result}>, memref<?x{result}>",
        ]
        values.append(np.zeros(size, dtype_of(parse_type(result))))
    body = "\n".join(lines).replace(" T", f" tensor<?x{element}>")
    program = f"func.func @f({', '.join(arguments)}) {{\n{body}\nreturn\n}}"
    results = zip(call(load(program).f, values)[2:], tilec.run(program, values)[2:], strict=True)
    for (text, _), (got, wanted) in zip(statements, results, strict=True):
        if is_float(wanted.dtype):
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            np.testing.assert_allclose(got, wanted, tolerance, err_msg=text)
            zeros = (wanted == 0) & ("max" not in text) & ("min" not in text)
            np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(wanted[zeros]), text)
        else:
            np.testing.assert_array_equal(got, wanted, text)


def pairs(first, second, element):
    dtype = dtype_of(parse_type(element))
    return [each.ravel().astype(dtype) for each in np.meshgrid(np.array(first), np.array(second))]


@pytest.mark.parametrize(
    ("element", "tolerance"), [("f16", 1e-3), ("bf16", 8e-3), ("f32", 2e-6), ("f64", 1e-14)]
)
def test_floats(element, tolerance):
    statements = [
        (f"{op.name} {', '.join(['%a', '%b', '%a'][: len(op.operand_fields)])} : T", element)
        for op in FLOAT_OPS
    ]
    statements += [
        (f"arith.cmpf {p}, %a, %b : T", "i1") for p in arith.CmpF.fields["predicate"].choices
    ]
    agree(element, *pairs(SPECIAL, SPECIAL, element), statements, tolerance)


@pytest.mark.parametrize("element", ["i1", "i8", "ui8", "i16", "i32", "ui32", "i64", "index"])
def test_integers(element):
    top = 1 << (parse_type(element).width - 1)
    numbers = [0, 1] if element == "i1" else [0, 1, -1, 2, 7, -7, 100, top - 1, 1 - top]
    statements = [(f"arith.{name} %a, %b : T", element) for name in BINARY]
    statements += [(f"arith.cmpi {name}, %a, %b : T", "i1") for name in PREDICATES]
    agree(element, *pairs(numbers, numbers, element), [*statements, ("math.absi %a : T", element)])
    for names, seconds in (
        (DIVISIONS, numbers[1:]),
        (SHIFTS, [0] if element == "i1" else [0, 1, 7]),
    ):
        statements = [(f"arith.{name} %a, %b : T", element) for name in names]
        agree(element, *pairs(numbers, seconds, element), statements)


CASTS = {
    "i1": "extsi:i32 extui:i8 sitofp:f32 uitofp:bf16 index_castui:index",
    "i8": "extsi:i64 extui:i32 trunci:i1 sitofp:f16 uitofp:f32 sitofp:bf16 index_cast:index",
    "ui16": "extsi:i32 extui:i32 trunci:i8 sitofp:f32 uitofp:f64",
    "i32": "extui:ui64 trunci:ui8 uitofp:f32 sitofp:f64 bitcast:ui32",
    "f16": "extf:f32 extf:f64 fptosi:i8 bitcast:i16",
    "bf16": "extf:f32 extf:f64 fptosi:i32 bitcast:f16",
    "f32": "truncf:f16 truncf:bf16 extf:f64 fptosi:i64 fptosi:i16 bitcast:i32",
    "f64": "truncf:f32 truncf:f16 truncf:bf16 fptosi:i32",
}


@pytest.mark.parametrize("element", CASTS)
def test_casts(element):
    numbers = (
        [0.1, -0.75, 1.00390625, 1.01171875, 99.9, -3.5] if "f" in element else [0, 1, -1, 77, -128]
    )
    casts = (each.split(":") for each in CASTS[element].split())
    statements = [(f"arith.{name} %a : T to tensor<?x{result}>", result) for name, result in casts]
    agree(element, *pairs(numbers, [0], element), statements)


@pytest.mark.parametrize("element", ["i1", "i8", "ui8", "i32", "ui32", "i64", "f16", "bf16", "f64"])
def test_reductions_pad_with_their_identity(element):
    kinds = ["max", "min"] + ["sum"] * (element != "i1")
    full, reduced = f"<?x?x{element}>", f"<?x{element}>"
    program = (
        f"func.func @f(%x: memref{full}, {', '.join(f'%{k}: memref{reduced}' for k in kinds)}) {{"
    )
    program += f"%v = mem.load %x : memref{full} -> tensor{full}"
    for kind in kinds:
        program += f"""
        %{kind}s = array.{kind} %v {{axis = 1}} : tensor{full} -> tensor{reduced}
        mem.store %{kind}s, %{kind} : tensor{reduced}, memref{reduced}"""
    program += "\nreturn }"
    dtype = dtype_of(parse_type(element))
    x = (np.arange(1, 22) * np.array([[5], [-5], [0]])).astype(dtype)
    modules = [load(program), load(program, schedule="row-vector"), load(program), load(program)]
    assert force(modules[2], VARIANTS[-1]) and force(modules[3], VARIANTS[-2])
    for printed, data in [(each, x) for each in modules] + [
        (each, x[:, :0]) for each in modules[:2]
    ]:
        values = [np.ascontiguousarray(data), *(np.ones(3, dtype) for _ in kinds)]
        for got, wanted in zip(call(printed.f, values), tilec.run(program, values), strict=True):
            assert got.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("seed", range(12))
def test_scalar_programs_in_a_kernel_and_on_the_host(seed):
    """The kernel stores the function's result, and the host loops as often as its low bits say."""
    function, kind = scalar_program(seed)
    program = f"""{function}
    func.func @k(%y: memref<2x{kind}>, %trips: memref<2xi64>, %a: {kind}, %b: {kind}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c7 = arith.constant 7 : index
      %r = func.call @f(%a, %b) : ({kind}, {kind}) -> {kind}
      %like = mem.load %trips : memref<2xi64> -> tensor<2xi64>
      %rs = array.broadcast %r, %like : {kind}, tensor<2xi64> -> tensor<2x{kind}>
      mem.store %rs, %y : tensor<2x{kind}>, memref<2x{kind}>
      %wide = arith.index_castui %r : {kind} to index
      %count = arith.remui %wide, %c7 : index
      scf.for %i = %c0 to %count step %c1 {{
        mem.atomic_add %like, %trips : tensor<2xi64>, memref<2xi64>
      }}
      return
    }}"""
    printed = load(program)
    for a, b in ((3, -77), (-128, 1)):
        values = [np.zeros(2, dtype_of(parse_type(kind))), np.ones(2, np.int64), a, b]
        np.testing.assert_equal(call(printed.k, values), list(tilec.run(program, values)))


def test_the_host_rounds_floats_as_the_program_does():
    program = """
    func.func @f(%y: memref<f32>, %limit: f32, %wanted: i1) {
      %tenth = arith.constant 0.1 : f32
      %root = math.sqrt %limit : f32
      %half = arith.truncf %root : f32 to f16
      %back = arith.extf %half : f16 to f32
      %is_tenth = arith.cmpf oeq, %limit, %tenth : f32
      %is_lower = arith.cmpf ult, %back, %root : f32
      %v = mem.load %y : memref<f32> -> tensor<f32>
      %flags = array.broadcast %wanted, %v : i1, tensor<f32> -> tensor<i1>
      %tenths = array.broadcast %is_tenth, %v : i1, tensor<f32> -> tensor<i1>
      %both = arith.andi %flags, %tenths : tensor<i1>
      %count = arith.uitofp %both : tensor<i1> to tensor<f32>
      scf.if %is_tenth { mem.atomic_add %count, %y : tensor<f32>, memref<f32> }
      scf.if %is_lower { mem.atomic_add %v, %y : tensor<f32>, memref<f32> }
      return
    }"""
    printed = load(program)
    for limit in (0.1, 2.0, 3.0, -1.0):
        values = [np.array(10, np.float32), limit, True]
        assert call(printed.f, values)[0] == tilec.run(program, values)[0]
