"""Prints the Python function that users call, and the tables that describe it to the launcher."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Mapping, Sequence
from textwrap import wrap
from typing import Any

from tilec.dialects import arith, array, block, cf
from tilec.dialects.array.schedule import Variant
from tilec.dialects.func import Func, Return
from tilec.dialects.shape import MemRefDim
from tilec.ir import Op, Value
from tilec.ir.fields import mixed
from tilec.ir.types import FloatType, MemRefType
from tilec.targets.names import Namer
from tilec.targets.triton.expressions import torch_type
from tilec.targets.triton.host_scalars import host_expressions, rounded
from tilec.targets.triton.kernels import stream_names
from tilec.targets.triton.source import Lines, spell_string, spell_tuple
from tilec.targets.triton.statements import Statements

#: What the printed functions read, besides the library's names.
HOST_NAMES = frozenset(
    {"ValueError", "abs", "float", "int", "max", "min", "range", "tl", "torch", "triton"}
)

#: The printed name of each kernel.
KernelNames = Mapping[block.Kernel, str]


class Host(Statements):
    """Subclasses say how the arguments are checked, and how a launch is made."""

    def __init__(self, function: Func, out: Lines, kernels: KernelNames) -> None:
        namer = Namer(lambda name: keyword.iskeyword(name) or name in HOST_NAMES)
        super().__init__(function.body, out, namer, host_expressions)
        self.function, self.kernels = function, kernels
        self.texts.update({each: namer.fresh(each.name or each.hint) for each in function.args})
        self.buffers = [each for each in function.args if isinstance(each.type, MemRefType)]
        self.launches = function.find(block.Launch)
        self.written = {
            array.whole(op.buffers[number]) for op in self.launches for number in op.written
        }

    def write_checks(self) -> None:
        raise NotImplementedError

    def write_launch(self, op: block.Launch) -> None:
        raise NotImplementedError

    def allocation(self, dtype: str, shape: Sequence[str]) -> str:
        raise NotImplementedError

    @property
    def device(self) -> str:
        raise NotImplementedError

    def shape_of(self, buffer: Value[Any]) -> Sequence[int | str]:
        shape = block.SHAPE.get(self.function.attrs_of(buffer.index))
        if shape is None or len(shape) != buffer.type.rank:
            raise self.function.error(f"needs a '{block.SHAPE.key}' for {buffer}")
        return [each if isinstance(each, int) else str(each) for each in shape]

    def write_function(self, name: str) -> None:
        out, arguments = self.out, {each: self.texts[each] for each in self.function.args}
        out.listed(f"def {name}(", list(arguments.values()), "):")
        with out.indented():
            summary = (
                "Returns its results."
                if self.function.function_type.outputs
                else "Writes its results in place."
            )
            out.docstring(summary, [f"{text}: {each.type}" for each, text in arguments.items()])
            self.write_checks()
            for value, text in arguments.items():
                if isinstance(value.type, FloatType):
                    is_used_here = any(not isinstance(user, block.Launch) for user in value.users)
                    exact = f"float({text})"
                    out.line(f"{text} = {rounded(exact, value.type) if is_used_here else exact}")
                elif not isinstance(value.type, MemRefType):
                    out.line(f"{text} = _integer({text}, {value.type.width})")
            self.write_block(self.function.body)

    def is_inlined(self, op: Op) -> bool:
        is_tested = isinstance(op, arith.CmpI) and all(
            isinstance(each, cf.Assert) for each in op.result.users
        )
        return is_tested or isinstance(op, arith.Constant | MemRefDim)

    def write_op(self, op: Op) -> None:
        operands = [self.texts[each] for each in op.operands]
        match op:
            case block.Launch():
                self.write_launch(op)
            case array.Alloc():
                sizes = iter(operands)
                shape = [next(sizes) if n is None else str(n) for n in op.result.type.shape]
                self.assign(op.result, self.allocation(torch_type(op.result.type.element), shape))
            case array.View():
                lists = (mixed(op, name) for name in ("offsets", "sizes", "steps"))
                texts = [
                    [str(n) if isinstance(n, int) else self.texts[n] for n in each]
                    for each in lists
                ]
                spelled = ", ".join(map(spell_tuple, [*texts, list(map(str, op.axes))]))
                self.assign(op.result, f"_view({operands[0]}, {spelled})")
            case array.Table():
                fields = [self.device, torch_type(op.result.type.element), str(op.value.shape)]
                self.assign(op.result, f'_table({", ".join(fields)}, "{op.value.data.hex()}")')
            case cf.Assert():
                with self.out.indented(f"if not {operands[0]}:"):
                    self.out.line(
                        f"raise ValueError({spell_string(f'{self.function.sym_name}: {op.msg}')})"
                    )
            case Return():
                if operands:
                    self.out.line(f"return {', '.join(operands)}")
            case _:
                super().write_op(op)


def _follows_scalars(buffer: Value[Any]) -> bool:
    """Whether a buffer's layout may change while those of the arguments stay."""
    seen, pending = {buffer}, [buffer]
    while pending:
        value = pending.pop()
        if isinstance(owner := value.owner, Op) and not owner.regions:
            pending += [each for each in owner.operands if each not in seen]
            seen.update(owner.operands)
        elif not isinstance(value.type, MemRefType):
            return True
    return False


class LaunchedHost(Host):
    """Leaves the checks and the choice of kernel and tile to the launcher, which reads tables."""

    def __init__(
        self, function: Func, out: Lines, kernels: KernelNames, name: Callable[[str], str]
    ) -> None:
        """`name` gives the name of a table that is for this function."""
        super().__init__(function, out, kernels)
        self._call, self._signature = self.namer.fresh("call"), name("signature")
        count = len(self.launches)
        self._tables = {
            op: name(f"{n}_launch" if count > 1 else "launch") for n, op in enumerate(self.launches)
        }

    def write_checks(self) -> None:
        if self.buffers or any(isinstance(op, array.Alloc) for op in self.function.walk()):
            buffers = [self.texts[each] for each in self.buffers]
            self.out.listed(f"{self._call} = {self._signature}.bind(", buffers, ")")

    def write_launch(self, op: block.Launch) -> None:
        groups = (
            spell_tuple([self.texts[each] for each in group]) for group in (op.extents, op.buffers)
        )
        arguments = [self._tables[op], *groups, *(self.texts[each] for each in op.scalars)]
        self.out.listed(f"{self._call}.run(", arguments, ")")

    def allocation(self, dtype: str, shape: Sequence[str]) -> str:
        return f"{self._call}.empty({', '.join([dtype, *shape])})"

    @property
    def device(self) -> str:
        return f"{self._call}.device"

    def write_tables(self, out: Lines) -> None:
        for op, name in self._tables.items():
            with out.gap().indented(f"{name} = _Launch("):
                self._write_launch_fields(out, op)
            out.line(")")
        fields = [spell_string(self.function.sym_name), *map(self._buffer, self.buffers)]
        out.listed(f"{self._signature} = _Signature(", fields, ")")

    def _write_launch_fields(self, out: Lines, op: block.Launch) -> None:
        names, count = stream_names(op), len(op.buffers)
        operands = [
            f'_Operand("{name}", {each.placement}{", written=True" * each.is_written}'
            f"{f', indexed={each.indexed}' * bool(each.indexed)})"
            for name, each in zip(names[:count], op.streams, strict=False)
        ]
        rules = [f"(_{Variant(each.variant).name}, {self.kernels[each]})" for each in op.kernels]
        if op.is_product:
            rules = [f"(None, {self.kernels[op.kernels[0]]})"]
        indices = [
            f'("{name}", {loop})' for name, loop in zip(names[count:], op.indices, strict=True)
        ]
        for key, items in {"operands": operands, "kernels": rules, "indices": indices}.items():
            if items:
                out.listed(f"{key}=[", items, "],")
        counts = {"reductions": op.reductions, "sweeps": op.sweeps, "partials": op.partials}
        counts |= {
            "rereads": op.rereads,
            "scans": op.scans,
            "column_reductions": op.column_reductions,
        }
        fields = [
            f"columns={tuple(op.columns)}",
            *(f"{key}={number}" for key, number in counts.items() if number),
        ]
        slots = (each.type for kernel in op.kernels for each in kernel.body.args[count:])
        for each in dict.fromkeys(each for each in slots if isinstance(each, MemRefType)):
            fields.append(f"partial_type={torch_type(each.element)}")
        fields += ["shifts=True"] * any(map(_follows_scalars, op.buffers))
        fields += ["plan=_plan_product"] * op.is_product
        fields += [f"num_warps={each}" for each in op.num_warps if len(op.num_warps) == 1]
        for line in wrap(", ".join(fields) + ",", 96):
            out.line(line)

    def _buffer(self, buffer: Value[Any]) -> str:
        shape = [spell_string(n) if isinstance(n, str) else str(n) for n in self.shape_of(buffer)]
        fields = [f'"{self.texts[buffer]}"', torch_type(buffer.type.element), spell_tuple(shape)]
        fields += ["written=True"] * (buffer in self.written)
        twins = block.MAY_BE.get(self.function.attrs_of(buffer.index))
        if names := [f'"{self.texts[each]}"' for each in self.buffers if each.index in twins]:
            fields.append(f"may_be={spell_tuple(names)}")
        return f"_Buffer({', '.join(fields)})"
