"""Prints the Python function that users call, and the tables that describe it to the launcher."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from tilec.analysis.dataflow import slice_of
from tilec.analysis.launches import loads_in
from tilec.analysis.shapes import Extent
from tilec.dialects import array, scf
from tilec.dialects.array.schedule import Variant
from tilec.dialects.shape import Dim
from tilec.ir import Block, Op, Value
from tilec.ir.types import FloatType, MemRefType
from tilec.targets.names import Namer
from tilec.targets.triton.expressions import torch_type
from tilec.targets.triton.host_scalars import host_expressions, rounded
from tilec.targets.triton.kernels import partials_of
from tilec.targets.triton.launch import Launch, Program
from tilec.targets.triton.reducers import sweeps_of
from tilec.targets.triton.slices import SliceWriter, Variables
from tilec.targets.triton.source import Lines, spell_string, spell_tuple


def _spell_shape(shape: Sequence[Extent]) -> str:
    return spell_tuple([f'"{each}"' if each.size is None else str(each) for each in shape])


def write_launch(out: Lines, name: str, launch: Launch, kernels: Mapping[Variant, str]) -> None:
    with out.indented(f"{name} = _Launch("):
        out.line(f"shape={_spell_shape(launch.shape)},")
        out.line(f"axis={launch.axis},")
        operands = [
            f'_Operand("{each.name}", {each.placement}{", written=True" * each.written})'
            for each in launch.operands
        ]
        out.listed("operands=[", operands, "],")
        rules = [f"(_{variant.name}, {kernel})" for variant, kernel in kernels.items()]
        out.listed("kernels=[", rules, "],")
        if launch.indices:
            out.listed(
                "indices=[", [f'("{n}", {axis})' for axis, n in launch.indices.items()], "],"
            )
        if launch.reductions:
            out.line(f"reductions={len(launch.reductions)},")
        if Variant.SPLIT in kernels:
            type, count = partials_of(launch)
            out.line(f"sweeps={len(sweeps_of(launch.reductions, launch.variables))},")
            out.line(f"partials={count},")
            out.line(f"partial_type={torch_type(type)},")
        if len(launch.program.num_warps) == 1:
            out.line(f"num_warps={launch.program.num_warps[0]},")
    out.line(")")


class Host(SliceWriter):
    """`launches` gives each launch under the name of its table."""

    def __init__(self, program: Program, namer: Namer, launches: Mapping[str, Launch]) -> None:
        super().__init__(Lines(), Variables(namer), program.order)
        self._program = program
        self._launches = {each.nest.sinks[-1]: (name, each) for name, each in launches.items()}
        self._arguments = {each: self.variables.of(each) for each in program.function.args}
        self._buffers = [each for each in self._arguments if isinstance(each.type, MemRefType)]
        self._call = namer.fresh("call")
        self.known.update({(value, ""): name for value, name in self._arguments.items()})

    def write_signature(self, out: Lines, name: str) -> None:
        program = self._program
        written = {sink.buffer for nest in program.nests for sink in nest.sinks}
        in_place = self._in_place()
        with out.indented(f"{name} = _Signature("):
            out.line(f"{spell_string(program.function.sym_name)},")
            for each in self._buffers:
                fields = [f'"{self.name(each)}"', torch_type(each.type.element)]
                fields += [_spell_shape(program.shapes.of(each))]
                fields += ["written=True"] * (each in written)
                if twins := [f'"{self.name(twin)}"' for twin in in_place.get(each, ())]:
                    fields.append(f"may_be={spell_tuple(twins)}")
                out.listed("_Buffer(", fields, "),")
        out.line(")")

    def _in_place(self) -> dict[Value, list[Value]]:
        """For each output, the inputs that it may be: those of which each element is read before
        the store, and only by the program that stores to it."""
        if len(self._launches) != 1 or len(self._program.hosts) > 1:
            return {}
        ((_, launch),) = self._launches.values()
        order = self._program.order
        last_reads: dict[Value, int] = {}
        for load in loads_in(launch.nest.placements):
            last_reads[load.buffer] = max(order[load], last_reads.get(load.buffer, 0))
        counts = Counter(each.buffer for each in launch.operands)
        inputs: dict[object, list[Value]] = {}
        for each in launch.operands:
            if each.by_col and not each.written and counts[each.buffer] == 1:
                inputs.setdefault((each.placement, each.buffer.type), []).append(each.buffer)
        return {
            sink.buffer: [
                each
                for each in inputs.get((launch.operand(sink).placement, sink.buffer.type), ())
                if last_reads[each] < order[sink] and each in self._arguments
            ]
            for sink in launch.nest.sinks
        }

    def write_function(self, out: Lines, name: str, signature: str) -> None:
        body, function = self.out, self._program.function
        if self._buffers:
            body.listed(
                f"{self._call} = {signature}.bind(", list(map(self.name, self._buffers)), ")"
            )
        steering = self._steering()
        for value, argument in self._arguments.items():
            if isinstance(value.type, FloatType):
                exact = f"float({argument})"
                body.line(
                    f"{argument} = {rounded(exact, value.type) if value in steering else exact}"
                )
            elif not isinstance(value.type, MemRefType):
                body.line(f"{argument} = _integer({argument}, {value.type.width})")
        self._write_block(function.body)
        out.listed(f"def {name}(", list(self._arguments.values()), "):")
        with out.indented():
            out.line('"""Writes its results in place.')
            out.line()
            for value, argument in self._arguments.items():
                out.line(f"{argument}: {value.type}")
            out.line('"""')
            for line in body.lines:
                out.line(line)

    def _steering(self) -> dict[Value, None]:
        """The values that the host itself computes with."""
        ops = [op for op in self._program.hosts if op is not self._program.function]
        return slice_of(value for op in ops for value in (*op.operands, *op.results))

    def _write_block(self, block: Block) -> None:
        for op in block:
            if op in self._launches:
                name, launch = self._launches[op]
                buffers = [each.buffer for each in launch.operands]
                self.compute([*buffers, *launch.scalars])
                tensors = spell_tuple([self.name(each) for each in buffers])
                arguments = [name, tensors, *map(self.name, launch.scalars)]
                self.out.listed(f"{self._call}.run(", arguments, ")")
            elif isinstance(op, array.Alloc):
                self.compute(op.extents)
                sizes = iter(op.extents)
                shape = [
                    self.name(next(sizes)) if n is None else str(n) for n in op.result.type.shape
                ]
                arguments = [torch_type(op.result.type.element), *shape]
                self.assign(op.result, f"{self._call}.empty({', '.join(arguments)})")
            elif isinstance(op, scf.If | scf.For) and op in self._program.hosts:
                self.compute(op.operands)
                self.write_control(op, op.results, self._write_block)
            elif isinstance(op, scf.Yield):
                self.compute(op.values)

    def write_op(self, op: Op) -> None:
        if isinstance(op, Dim):
            extent = self._program.shapes.of(op.source)[op.axis]
            is_static = extent.size is not None
            self.assign(
                op.result, str(extent) if is_static else f'{self._call}.extents["{extent}"]'
            )
            return
        spell = host_expressions.find(op)
        expression = spell and spell(op, [self.name(operand) for operand in op.operands])
        if not expression:
            raise op.error("steers a loop or branch on the host, which cannot compute it")
        self.assign(op.results[0], expression)
