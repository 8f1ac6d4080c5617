"""Prints one `@triton.jit` function for each variant of a launch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import count

from tilec.dialects.array.schedule import SWEEP, Variant
from tilec.ir.types import FloatType, ScalarType, f32, f64, i64
from tilec.targets.triton.body import BODY, REST, WHOLE, Body, Piece
from tilec.targets.triton.expressions import convert, element, triton_type
from tilec.targets.triton.launch import Launch
from tilec.targets.triton.reducers import Reducer, sweeps_of
from tilec.targets.triton.source import Lines

_SIZES = ("n_rows", "n_cols", "n_tiles", "n_parts", "chunk")
_CONSTANTS = ("ROWS", "BLOCK", "REST", "PEEL", "DEPTH", "PARTS", "STAGE", "INDEX", "OVERLAP")
_LOCALS = (
    "body cols cols_rest end first first_row group head inside inside_rest lanes live outer part "
    "partials parts pid row rows slots start step steps tile"
).split()
#: Besides ours, the names that Triton's own argument binder uses.
_RESERVED = {*_SIZES, *_CONSTANTS, *_LOCALS, "tl", "float", "range"}
_RESERVED |= {"options", "params", "specialization", "specialize_impl", "backend"}
_DERIVED = re.compile(r".*_(ptr|stride|row|body)|n_outer\d+s")


def is_reserved(name: str) -> bool:
    return name in _RESERVED or _DERIVED.fullmatch(name) is not None


def partials_of(launch: Launch) -> tuple[ScalarType, int]:
    """The type of the slots for a split row's partial results, and how many one part fills."""
    reducers = [each for sweep in sweeps_of(launch.reductions, launch.variables) for each in sweep]
    widest = max((each.type for each in reducers), key=lambda type: type.width, default=f32)
    return widest, sum(len(each.fields) for each in reducers)


class _Kernel:
    def __init__(self, launch: Launch, *, flat: bool) -> None:
        self.launch = launch
        self.body = Body(launch, flat=flat)
        self.out = self.body.out
        self.sweeps = sweeps_of(launch.reductions, launch.variables)
        self._slot_type, self._slot_count = partials_of(launch)
        self.wide = [sink for sink in launch.nest.sinks if launch.operand(sink).by_col]
        self.narrow = [sink for sink in launch.nest.sinks if not launch.operand(sink).by_col]

    # The start of a kernel.

    def _locate(self, pid: str, *, peeled: bool = False) -> None:
        """Defines the rows of program `pid`, and where they start in each operand."""
        launch, out, flat = self.launch, self.out, self.body.flat
        tiles, row = ("n_rows", "row") if flat else ("n_tiles", "rows")
        outer = [f"outer{number}" for number in range(launch.row_axes - 1)]
        if outer:
            out.line(f"{'row' if flat else 'tile'}, outer = {pid} % {tiles}, {pid} // {tiles}")
        else:
            out.line(f"{'row' if flat else 'tile'} = {pid}")
        if peeled:
            out.line("first_row, rows = _tile_rows(tile, ROWS, PEEL)")
        elif not flat:
            out.line("rows = tile * ROWS + tl.arange(0, ROWS)[:, None]")
        if not flat:
            out.line("live = rows < n_rows")
        names = [each.name for each in launch.operands if each.by_row]
        names += [name for axis, name in launch.indices.items() if axis != launch.axis]
        for name in names:
            out.line(f"{name}_row = {self._offset(name, row)}")

    def _offset(self, name: str, row: str) -> str:
        terms, outer = [f"{row} * {name}_row_stride"], "outer"
        for number in range(self.launch.row_axes - 1):
            terms.append(f"{outer} % n_outer{number}s * {name}_outer{number}_stride")
            outer += f" // n_outer{number}s"
        return " + ".join(terms)

    def _peel(self, most: str) -> None:
        full = [each.name for each in self.launch.operands if each.by_row and each.by_col]
        start = self._offset(full[0], "first_row") if full else "first_row"
        self.out.listed("head, body = _peel(", [start, "n_cols", most, "PEEL"], ")")
        for name in full:
            self.out.line(f"{name}_body = ({name}_row + head) // PEEL * PEEL")

    def _rest(self) -> None:
        self.out.line("cols_rest = _rest(head, body, REST, PEEL).to(INDEX)")
        self.out.line("inside_rest = cols_rest < n_cols")

    def _columns(self, piece: Piece, start: str, end: str) -> None:
        block = "tl.arange(0, BLOCK).to(INDEX)" + ("" if self.body.flat else "[None, :]")
        name = "lanes" if piece.is_body else "cols"
        self.out.line(f"{name} = {f'{start} + ' if start else ''}{block}")
        self.out.line(f"inside = {name} < {end}")
        if piece.is_body:
            self.out.line("cols = head + lanes")

    def _begin(self, *, overlaps: bool = True) -> None:
        """Ends the part that touches no memory."""
        for scalar in self.launch.scalars:
            name, passed = self.body.name(scalar), _passed_as(element(scalar))
            typed = f"tl.full((), {name}, {triton_type(passed)})"
            self.out.line(f"{name} = {convert(typed, passed, element(scalar))}")
        if overlaps:
            self.out.line("_wait_for_inputs(OVERLAP)")
        self.out.line()

    # Rows that are held whole.

    def row_vector(self) -> None:
        """One program for each row, which it holds in one vector."""
        self._locate(_PID)
        self._columns(WHOLE, "", "n_cols")
        self._begin(overlaps=False)
        self.body.write_sinks(self.launch.nest.sinks)

    def resident(self) -> None:
        """Each program holds ROWS whole rows."""
        self._locate(_PID)
        self._columns(WHOLE, "", "n_cols")
        self._begin()
        self.body.write_sinks(self.launch.nest.sinks)

    def two_pieces(self) -> None:
        """Each program holds ROWS whole rows in two blocks: an aligned body, and the rest."""
        self._locate(_PID, peeled=True)
        self._peel("BLOCK")
        self._columns(BODY, "", "body")
        self._rest()
        self._begin()
        with self.body.over(REST, BODY):  # In this order, Triton gives the body its best layout.
            self.body.write_sinks(self.launch.nest.sinks)

    def elementwise(self) -> None:
        """Each program takes one tile."""
        self.out.line(f"pid = {_PID}")
        self._locate("pid // n_parts")
        self._columns(WHOLE, "pid % n_parts * BLOCK", "n_cols")
        self._begin()
        self.body.write_sinks(self.launch.nest.sinks)

    # Rows that are walked.

    @contextmanager
    def _walk(self, piece: Piece, first: str, end: str, backwards: bool) -> Iterator[None]:
        if backwards:
            self.out.line(f"steps = tl.cdiv(tl.cast({end}, INDEX), BLOCK)")
            header = "for step in tl.range(steps, num_stages=DEPTH):"
        else:
            header = (
                f"for start in tl.range({first}, tl.cast({end}, INDEX), BLOCK, num_stages=DEPTH):"
            )
        with self.body.scope(header), self.body.over(piece):
            if backwards:
                self.out.line("start = (steps - 1 - step) * BLOCK")
            self._columns(piece, "start", end)
            yield

    def _sweep(
        self,
        reducers: Sequence[Reducer],
        piece: Piece,
        first: str,
        end: str,
        backwards: bool = False,
    ) -> None:
        body, values = self.body, [each.values for each in reducers]
        body.compute_shared(values)
        for each in reducers:
            each.start(self.out)
        with self._walk(piece, first, end, backwards):
            body.compute(values)
            for each in reducers:
                size = f"tl.minimum({end} - start, BLOCK)"
                each.step(self.out, body.name(each.values), "inside", size)
        for each in reducers:
            each.end(self.out)

    def _write_rows(self, piece: Piece, first: str, end: str, backwards: bool = False) -> None:
        self.body.compute_shared([sink.value for sink in self.launch.nest.sinks])
        if self.wide:
            with self._walk(piece, first, end, backwards):
                self.body.is_last_visit = True
                self.body.write_sinks(self.wide)
                self.body.is_last_visit = False

    def scalar(self) -> None:
        """The fallback: each thread walks along one row, an element at a time."""
        self._locate(_PID)
        self._begin()
        for number, reducers in enumerate(self.sweeps):
            self._announce(number)
            self._sweep(reducers, WHOLE, "0", "n_cols")
            for each in reducers:
                each.finish(self.body)
        self.out.comment("Write.")
        self._write_rows(WHOLE, "0", "n_cols")
        self.body.write_sinks(self.narrow)

    def looped(self) -> None:
        """Each program walks along ROWS rows. It turns at each end, to reuse what is in the cache."""
        body, out = self.body, self.out
        self._locate(_PID, peeled=True)
        self._peel("n_cols")
        with out.indented("if PEEL > 1:"):
            self._rest()
        self._begin()
        for number, reducers in enumerate(self.sweeps):
            self._announce(number)
            self._sweep(reducers, BODY, "0", "body", backwards=number % 2 == 1)
            with body.scope("if PEEL > 1:"), body.over(REST):
                body.compute(each.values for each in reducers)
                for each in reducers:
                    each.add(out, body.name(each.values, REST.suffix), REST.inside, "n_cols - body")
            for each in reducers:
                each.finish(body)
        out.comment("Write.")
        self._write_rows(BODY, "0", "body", backwards=len(self.sweeps) % 2 == 1)
        if self.wide:
            with body.scope("if PEEL > 1:"), body.over(REST):
                body.write_sinks(self.wide)
        body.write_sinks(self.narrow)

    def split(self) -> None:
        """Each program takes a chunk of ROWS rows. It runs once for each sweep, then to write."""
        body, out, last = self.body, self.out, len(self.sweeps)
        self._locate_chunk()
        self._begin()
        numbers = count()
        for stage, reducers in enumerate(self.sweeps):
            fields = [(next(numbers), f, each.type) for each in reducers for f in each.fields]
            self._announce(stage)
            with body.scope(f"if STAGE == {stage}:"):
                self._sweep(reducers, WHOLE, "first", "end")
                for number, field, type in fields:
                    out.listed("tl.store(", [self._slot(number, "part", type), field.name], ")")
            with out.indented(f"if STAGE > {stage}:"):
                for number, field, type in fields:
                    arguments = [self._slot(number, "parts", type), "parts < n_parts", field.empty]
                    out.listed(f"{field.name} = tl.load(", arguments, ")")
                for each in reducers:
                    each.merge(out)
                    each.finish(body)
        out.comment("Write.")
        with body.scope(f"if STAGE == {last}:"):
            self._write_rows(WHOLE, "first", "end")
            with body.scope("if part == 0:") if self.narrow and self.wide else nullcontext():
                body.write_sinks(self.narrow)

    def _locate_chunk(self) -> None:
        out, shared = self.out, "group, part = pid // n_parts, pid % n_parts"
        out.line(f"pid = {_PID}")
        with out.indented("if STAGE % 2 == 1:  # Start with what is still in the cache."):
            out.line("pid = tl.num_programs(0) - 1 - pid")
        if self.wide:
            out.line(shared)
        else:  # One program for each tile of rows is enough to write.
            with out.indented(f"if STAGE < {len(self.sweeps)}:"):
                out.line(shared)
            with out.indented("else:"):
                out.line("group, part = pid, 0")
        self._locate("group")
        out.line("first = part * chunk")
        out.line("end = tl.minimum(first + chunk, n_cols)")
        out.line(
            f"slots = group * {self._slot_count} * n_parts * ROWS + tl.arange(0, ROWS)[:, None]"
        )
        out.line("parts = tl.arange(0, PARTS)[None, :]")

    def _slot(self, number: int, part: str, type: ScalarType) -> str:
        """The address of one field of a part's partial results."""
        offset = f"slots + ({number} * n_parts + {part}) * ROWS"
        if type is self._slot_type:
            return f"partials + {offset}"
        # Only the base is cast: Triton takes a cast block of pointers to stay contiguous.
        base = f"partials.to(tl.pointer_type({triton_type(type)}))"
        return f"{base} + ({offset}) * {self._slot_type.width // type.width}"

    def _announce(self, sweep: int) -> None:
        ops = [op for op in self.launch.reductions if (SWEEP.get(op.attrs) or 0) == sweep]
        names = ", ".join(self.launch.variables.of(op.result) for op in ops)
        self.out.comment(f"Sweep {sweep}: {names}.")


_PID = "tl.program_id(0).to(INDEX)"


def _passed_as(type: ScalarType) -> ScalarType:
    return i64 if not isinstance(type, FloatType) else f64 if type is f64 else f32


def write_kernel(out: Lines, name: str, launch: Launch, variant: Variant) -> None:
    kernel = _Kernel(launch, flat=variant is Variant.ROW_VECTOR)
    write = getattr(kernel, variant.value)
    write()
    used = set(re.findall(r"\w+", str(kernel.out)))
    outer = [f"outer{number}" for number in range(launch.row_axes - 1)]
    stems = [each.name for each in launch.operands] + list(launch.indices.values())
    strides = [f"{stem}_{kind}_stride" for stem in stems for kind in (*outer, "row", "col", "head")]
    sizes = [*(f"n_{each}s" for each in outer), *_SIZES]
    parameters = [f"{each.name}_ptr" for each in launch.operands]
    parameters += ["partials"] * (variant is Variant.SPLIT)
    parameters += [
        f"{launch.variables.of(each)}: {triton_type(_passed_as(element(each)))}"
        for each in launch.scalars
    ]
    parameters += [each for each in strides + sizes if each in used]
    parameters += [f"{each}: tl.constexpr" for each in _CONSTANTS if each in used]
    if variant is Variant.ROW_VECTOR:
        _write_tuner(out, launch, [each for each in strides if each in used and "_col_" in each])
    out.line("@triton.jit")
    out.listed(f"def {name}(", parameters, "):")
    with out.indented():
        out.line(f'"""{write.__doc__}"""')
        for line in kernel.out.lines:
            out.line(line)


def _write_tuner(out: Lines, launch: Launch, strides: Sequence[str]) -> None:
    with out.indented("@triton.autotune("):
        with out.indented("configs=["):
            for warps in launch.program.num_warps:
                out.line(f"triton.Config({{}}, num_warps={warps}, num_stages=1),")
        out.line("],")
        out.listed("key=[", [f'"{each}"' for each in ("n_cols", *strides)], "],")
    out.line(")")
