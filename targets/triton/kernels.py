"""Prints each `block.kernel` as a `@triton.jit` function, and spells the `block` ops."""

from __future__ import annotations

import keyword
from collections.abc import Sequence

from tilec.dialects import arith, block, scf
from tilec.ir import Block, Op
from tilec.ir.types import FloatType, MemRefType, ScalarType, bf16, f32, f64, i64, index
from tilec.targets.names import Namer
from tilec.targets.triton.expressions import convert, element, expressions, triton_type
from tilec.targets.triton.source import Lines, binary, spell_number, spell_tuple
from tilec.targets.triton.statements import Statements, name_of

#: Besides what kernels use, the names that Triton's own argument binder uses.
_RESERVED = {"INDEX", "tl", "float", "range", *block.PARAMETERS}
_RESERVED |= {"options", "params", "specialization", "specialize_impl", "backend"}
#: The reductions that Triton has a function for, with its name.
_NATIVE: dict[type[Op], str] = {arith.AddF: "sum", arith.AddI: "sum"}
_NATIVE |= dict.fromkeys([arith.MaximumF, arith.MaxSI, arith.MaxUI], "max")
_NATIVE |= dict.fromkeys([arith.MinimumF, arith.MinSI, arith.MinUI], "min")


def stream_names(launch: block.Launch) -> list[str]:
    """What the parameters for each stream start with."""
    namer = Namer(lambda _: False)
    return [namer.fresh(stream.name) for stream in launch.streams]


def _passed_as(type: ScalarType) -> ScalarType:
    return i64 if not isinstance(type, FloatType) else f64 if type is f64 else f32


def write_kernel(out: Lines, name: str, kernel: block.Kernel) -> None:
    streams, arguments = stream_names(kernel.launch), kernel.body.args
    pointers = [f"{each}_ptr" for each in streams[: len(kernel.launch.buffers)]]
    pointers += ["partials"] * (
        sum(isinstance(a.type, MemRefType) for a in arguments) - len(pointers)
    )
    numbers = [block.parameter_name(each, streams) for each in kernel.parameters]
    taken = {*_RESERVED, *keyword.kwlist, *pointers, *numbers}
    writer = _KernelStatements(kernel.body, out, Namer(taken.__contains__), expressions)
    given = arguments[len(pointers) : len(arguments) - len(numbers)]
    scalars = {each: writer.namer.fresh(name_of(each)) for each in given}
    writer.texts.update(zip(arguments, [*pointers, *scalars.values(), *numbers], strict=True))
    typed = [f"{text}: {triton_type(_passed_as(each.type))}" for each, text in scalars.items()]
    numbers = [f"{each}: tl.constexpr" if each.isupper() else each for each in [*numbers, "INDEX"]]
    out.line("@triton.jit")
    out.listed(f"def {name}(", [*pointers, *typed, *numbers], "):")
    with out.indented():
        out.docstring(kernel.summary)
        for scalar, text in scalars.items():
            passed = _passed_as(scalar.type)
            out.line(
                f"{text} = {convert(f'tl.full((), {text}, {triton_type(passed)})', passed, scalar.type)}"
            )
        writer.write_block(kernel.body)


def combining_functions(kernels: Sequence[block.Kernel]) -> dict[str, str]:
    """The expression in `a` and `b` of each function that the kernels reduce with, by its name."""
    found = {}
    for op in (each for kernel in kernels for each in kernel.find(block.Reduce)):
        if _NATIVE.get(op.combining_op) not in (
            ["sum"] if isinstance(op, block.Scan) else ["sum", "max", "min"]
        ):
            step = op.combining_op(*Block([element(op.source)] * 2).args)
            spell = expressions.find(step)
            if spell is None:
                raise op.error(f"combines with '{op.by}', which has no Triton form")
            found[_combining_name(op)] = spell(step, ["a", "b"])
    return found


def _combining_name(op: block.Reduce) -> str:
    return f"_by_{op.by.replace('.', '_')}_{element(op.source)}"


class _KernelStatements(Statements):
    def loop_header(self, op: scf.For, counter: str, bounds: Sequence[str]) -> str:
        if (stages := block.STAGES.get(op.attrs)) is None:
            return super().loop_header(op, counter, bounds)
        lower, upper, step = bounds
        return f"for {counter} in tl.range({lower}, tl.cast({upper}, INDEX), {step}, num_stages={stages}):"

    def start_iteration(self, op: scf.For) -> None:
        """Turns the loop's counter into a tensor, as in Triton's interpreter it is a plain int."""
        if op.induction.type is not index and op.induction.users:
            counter, name = self.texts[op.induction], self.namer.fresh(name_of(op.induction))
            self.out.line(f"{name} = tl.full((), {counter}, {triton_type(op.induction.type)})")
            self.texts[op.induction] = name


@expressions
def _program_id(op: block.ProgramId, operands: list[str]) -> str:
    return "tl.program_id(0).to(INDEX)"


@expressions
def _program_count(op: block.ProgramCount, operands: list[str]) -> str:
    return "tl.num_programs(0)"


@expressions
def _arange(op: block.Arange, operands: list[str]) -> str:
    view = {0: "[:, None]", 1: ".to(INDEX)[None, :]", None: ".to(INDEX)"}[op.axis]
    return f"tl.arange(0, {operands[0]}){view}"


@expressions
def _splat(op: block.Splat, operands: list[str]) -> str:
    return operands[0]


@expressions
def _broadcast(op: block.Broadcast, operands: list[str]) -> str:
    splat, shape = op.source.owner, spell_tuple(operands[1:])
    is_literal = isinstance(splat, block.Splat) and not name_of(splat.source)
    if is_literal and (number := arith.constant_value(op.source.owner.operands[0])) is not None:  # type: ignore[union-attr]
        return f"tl.full({shape}, {spell_number(number)}, {triton_type(element(op.result))})"
    return f"tl.broadcast_to({operands[0]}, {shape})"


@expressions
def _repeat(op: block.Repeat, operands: list[str]) -> str:
    return f"_repeat_columns({', '.join(operands)})"


@expressions
def _round_as_bf16(op: block.RoundAsBF16, operands: list[str]) -> str:
    return f"_round_as_bf16({operands[0]})"


def _access(op: block.Access, operands: list[str]) -> tuple[str, list[str]]:
    """The address expression of a load or a store, and its last arguments: the mask and the hint."""
    address = operands[0]
    for offset in operands[1 : 1 + len(op.offsets)]:
        address = binary(address, "+", offset)
    rest = [operands[1 + len(op.offsets)]] if op.mask else []
    return address, rest + [f'eviction_policy="evict_{op.evict}"'] * bool(op.evict)


@expressions
def _load(op: block.Load, operands: list[str]) -> str:
    address, rest = _access(op, operands)
    zeros = [f"other={0.0 if isinstance(element(op.result), FloatType) else 0}"] * op.zeros
    return f"tl.load({', '.join([address, *rest, *zeros])})"


@expressions
def _prefetch(op: block.Prefetch, operands: list[str]) -> str:
    buffer, offset, count = operands
    return f"_prefetch({binary(buffer, '+', offset)}, {count})"


@expressions
def _load_tile(op: block.LoadTile, operands: list[str]) -> str:
    buffer, offset, *rest = operands
    address = buffer if offset == "0" else binary(buffer, "+", offset)
    return f"_load_tile({', '.join([address, *rest])})"


@expressions
def _dot(op: block.Dot, operands: list[str]) -> str:
    return f"_dot({', '.join(operands)})"


@expressions
def _store(op: block.Store, operands: list[str]) -> str:
    address, rest = _access(op, operands)
    return f"tl.store({', '.join([address, operands[-1], *rest])})"


@expressions
def _atomic_add(op: block.AtomicAdd, operands: list[str]) -> str:
    address, rest = _access(op, operands)
    arguments = ", ".join([address, operands[-1], rest[0] if op.mask else "None"])
    is_bf16 = element(op.value) is bf16
    return (
        f"_atomic_add_bf16({arguments})"
        if is_bf16
        else f'tl.atomic_add({arguments}, sem="relaxed")'
    )


@expressions
def _reduce(op: block.Reduce, operands: list[str]) -> str:
    name, is_scalar = _NATIVE.get(op.combining_op), not isinstance(op.result.type, block.BlockType)
    if op.down:
        operands = [f"tl.trans({operands[0]})"]
    if name in ("max", "min") and isinstance(element(op.source), FloatType):
        text = f"_{name}({operands[0]})"
    else:
        text = (
            f"tl.{name}({operands[0]}, -1)"
            if name
            else f"_fold({operands[0]}, -1, {_combining_name(op)})"
        )
    return f"{text}[None, :]" if op.down else text if is_scalar else f"_per_row({text})"


@expressions
def _scan(op: block.Scan, operands: list[str]) -> str:
    reverse = ", reverse=True" * op.reverse
    if _NATIVE.get(op.combining_op) == "sum":
        return f"tl.cumsum({operands[0]}, 1{reverse})"
    return f"tl.associative_scan({operands[0]}, 1, {_combining_name(op)}{reverse})"


@expressions
def _wait(op: block.Wait, operands: list[str]) -> str:
    return f"_wait_for_inputs({operands[0]})"


@expressions
def _barrier(op: block.Barrier, operands: list[str]) -> str:
    return "tl.debug_barrier()"
