"""The Python expression for each scalar op that the host computes: for a loop, a branch or an extent.

An integer is held as a signed Python int, but i1 as 0 or 1. A float is rounded after each op.
"""

from __future__ import annotations

from tilec.dialects import arith, math
from tilec.dialects.shape import MemRefDim
from tilec.ir import Op, OpTable
from tilec.ir.types import FloatType, IntegerLike
from tilec.targets.triton.expressions import RELATIONS, compare_floats, torch_type
from tilec.targets.triton.source import spell_number
from tilec.targets.triton.statements import Spelling

host_expressions: OpTable[Spelling] = OpTable()

_INTEGER: dict[type[Op], str] = {
    arith.AddI: "{} + {}",
    arith.SubI: "{} - {}",
    arith.MulI: "{} * {}",
    arith.DivSI: "_quotient({}, {})",
    arith.DivUI: "{} // {}",
    arith.CeilDivSI: "-(-{} // {})",
    arith.CeilDivUI: "-(-{} // {})",
    arith.FloorDivSI: "{} // {}",
    arith.RemSI: "{0} - {1} * _quotient({0}, {1})",
    arith.RemUI: "{} % {}",
    arith.MaxSI: "max({}, {})",
    arith.MaxUI: "max({}, {})",
    arith.MinSI: "min({}, {})",
    arith.MinUI: "min({}, {})",
    arith.AndI: "{} & {}",
    arith.OrI: "{} | {}",
    arith.XOrI: "{} ^ {}",
    arith.ShLI: "{} << {} % 64",
    arith.ShRSI: "{} >> {}",
    arith.ShRUI: "{} >> {}",
    math.AbsI: "abs({})",
}

#: Where torch's name for a function is not the op's own.
_TORCH_NAMES: dict[type[Op], str] = {
    arith.NegF: "torch.neg",
    arith.AddF: "torch.add",
    arith.SubF: "torch.sub",
    arith.MulF: "torch.mul",
    arith.DivF: "torch.div",
    arith.RemF: "torch.fmod",
    arith.MaximumF: "torch.maximum",
    arith.MinimumF: "torch.minimum",
    arith.MaxNumF: "torch.fmax",
    arith.MinNumF: "torch.fmin",
    math.AbsF: "torch.abs",
    math.Cbrt: "lambda x: x.abs().pow(1 / 3).copysign(x)",
    math.PowF: "torch.pow",
    math.RoundEven: "torch.round",
    math.Round: "lambda x: (x + x.sign() * 0.49999999999999994).trunc()",
    math.Fma: "lambda a, b, c: a * b + c",
}


def rounded(text: str, type: FloatType) -> str:
    return f"_rounded({torch_type(type)}, torch.positive, {text})"


def _read_as(name: str, type: IntegerLike, unsigned: bool) -> str:
    if type.width == 1:
        return name if unsigned else f"(-{name})"
    return f"({name} % 2**{type.width})" if unsigned else name


@host_expressions
def _constant(op: arith.Constant, operands: list[str]) -> str:
    number, type = op.attrs["value"], op.result.type
    is_signed = isinstance(type, IntegerLike) and type.width > 1
    return spell_number(
        type.signed(number) if isinstance(type, IntegerLike) and is_signed else number
    )


@host_expressions
def _extent(op: MemRefDim, operands: list[str]) -> str:
    return f"{operands[0]}.shape[{op.axis}]"


@host_expressions
def _integer(op: arith.IntBinary | math.AbsI, operands: list[str]) -> str:
    kind, unsigned = op.results[0].type, isinstance(op, arith.IntBinary) and op.unsigned
    text = _INTEGER[type(op)].format(*(_read_as(each, kind, unsigned) for each in operands))
    return f"_wrap({text}, {kind.width})"


@host_expressions
def _float(op: arith.FloatOp, operands: list[str]) -> str:
    function = _TORCH_NAMES.get(type(op), op.name.replace("math.", "torch."))
    return f"_rounded({torch_type(op.results[0].type)}, {function}, {', '.join(operands)})"


@host_expressions
def _compare_integers(op: arith.CmpI, operands: list[str]) -> str:
    views = (_read_as(each, op.operands[0].type, op.predicate[0] == "u") for each in operands)
    return f"int({f' {RELATIONS[op.predicate[-2:]]} '.join(views)})"


@host_expressions
def _compare_floats(op: arith.CmpF, operands: list[str]) -> str:
    return f"int({compare_floats(op.predicate, *operands)})"


@host_expressions
def _select(op: arith.Select, operands: list[str]) -> str:
    return "{1} if {0} else {2}".format(*operands)


@host_expressions
def _cast(op: arith.Cast, operands: list[str]) -> str:
    (text,), (source, result) = operands, op.elements
    if isinstance(op, arith.Bitcast):
        raise op.error("steers a loop or branch on the host, which cannot compute it")
    text = _read_as(text, source, op.unsigned) if isinstance(source, IntegerLike) else text
    if isinstance(result, FloatType):
        return rounded(text, result)
    return f"_wrap({text if isinstance(source, IntegerLike) else f'int({text})'}, {result.width})"
