"""The IR's own invariants, as a pass meets them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilec
from tilec.dialects import arith, func, scf
from tilec.ir import Builder, Op, OpTable, registry, rewrite, types, verify
from tilec.ir.attributes import quote, unquote
from tilec.ir.syntax import format_of

PROGRAM = """func.func @f(%x: index, %c: i1) -> index {
  %sum = arith.addi %x, %x : index
  scf.if %c {
    %inner = arith.muli %sum, %x : index
  }
  return %sum : index
}"""


def test_types_are_interned():
    assert types.parse_type("tensor<? x 4xf32>") is types.TensorType((None, 4), types.f32)
    assert types.IntegerType(32) is types.IntegerType(width=32, sign="") is types.i32


def test_use_lists_follow_every_change():
    module = tilec.parse(PROGRAM)
    (add,), (mul,), (branch,), (end,) = map(
        module.find, (arith.AddI, arith.MulI, scf.If, func.Return)
    )
    x = add.lhs
    assert list(add.result.users) == [mul, end]
    mul.lhs = x
    assert list(add.result.users) == [end]
    branch.erase()
    assert list(x.users) == [add]
    add.replace_with(x)
    assert list(x.users) == [end]
    verify(module)


def test_a_use_that_is_not_dominated_is_an_error():
    module = tilec.parse(PROGRAM)
    module.find(func.Return)[0].values = [module.find(arith.MulI)[0].result]
    with pytest.raises(
        tilec.CompileError, match="uses %inner where its definition does not dominate"
    ):
        verify(module)


def test_a_new_value_never_takes_a_users_name():
    module = tilec.parse(PROGRAM)
    (add,) = module.find(arith.AddI)
    Builder.before(add).value(arith.SubI(add.lhs, add.lhs), "sum")
    assert "%sum_0 = arith.subi %x, %x : index\n    %sum = arith.addi" in str(module)


def test_the_api_never_changes_a_module_that_it_is_given():
    module = tilec.parse(PROGRAM)
    before = str(module)
    assert "muli" not in str(tilec.optimize(module, ["canonicalize"], arch="a5"))
    assert str(module) == before


@given(st.text())
def test_any_string_survives_quoting(text):
    assert quote(text).isascii()
    assert unquote(quote(text)) == text


def test_every_op_has_a_meaning_and_a_syntax_that_compiles():
    for name, definition in registry.OPS.all().items():
        assert definition.__doc__, name
        assert definition.syntax is None or format_of(definition)


def test_a_rewrite_does_not_visit_a_value_again_for_each_of_its_users():
    chain = "".join(f"%v{n + 1} = arith.addi %v{n}, %zero : i32\n" for n in range(100))
    module = tilec.parse(f"""func.func @f(%v0: i32) -> i32 {{
        %zero = arith.constant 0 : i32
        {chain} return %v100 : i32 }}""")
    visited, patterns = [], OpTable()

    @patterns
    def fold(op: Op):
        visited.append(op.name)
        return op.fold()

    rewrite(module.body.first, patterns)
    assert [op.name for op in module.body.first.body] == ["func.return"]
    assert visited.count("arith.constant") <= 2
