"""What the two printers of VPTO share: types, functions, loops and copies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

from tilec.dialects import arith, func, scf
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.ir import Module, Op, OpTable, Type, Value
from tilec.ir.types import FloatType, IntegerType, ScalarType, ui8
from tilec.passes.expand_instructions import expand_instructions
from tilec.passes.settle_scopes import can_launch, settle_scopes
from tilec.targets.cpp import control, scalars
from tilec.targets.cpp.emitter import ADDRESS_SPACES, CppEmitter, Emitters

#: A long copy goes in runs of a multiple of 32 rows, so that each run starts on a block even if
#: the rows follow each other without a gap.
_RUN_ROWS = vpto.MOST_ROWS // 32 * 32


def new_table() -> Emitters:
    """A table with the emitters of this module, for a target to add its own to."""
    table: Emitters = OpTable()
    for emitter in (loop, call, return_, cast_pointer, bitcast, start_stores):
        table(emitter)
    return table


def joined(*tables: Emitters) -> Emitters:
    """A table whose own emitters come first, and then those of each of these tables."""

    class Joined(OpTable[Any]):
        def all_for(self, op: Op) -> list[Any]:
            return super().all_for(op) + [emit for table in tables for emit in table.all_for(op)]

    return Joined()


class VectorEmitter(CppEmitter):
    #: The names of the element types that `CppEmitter` lacks.
    element_names: ClassVar[dict[str, str]]
    #: What stands ahead of a kernel, of a function that runs in a scope, and of any other.
    qualifiers: ClassVar[tuple[str, str, str]]

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        expand_instructions(module)
        settle_scopes(module)
        self.kernels = {each: None for each in self.kernels if can_launch(each)}
        self.in_scope = False
        #: The variables through which the function gives its results, if it has several.
        self.outputs: list[str] = []
        self._wraps: set[Op] = set()
        #: Where the program sets the control register itself, even `SAT` is not the default.
        sets_control = any(op.name == "pto.set_ctrl" for op in module.find(vpto.Setting))
        self._own_modes = ("NOSAT", "SAT") if sets_control else ("NOSAT",)

    # What a target defines.

    def register_type(self, type: vpto.VRegType | vpto.MaskType) -> str:
        raise NotImplementedError

    def stream_type(self, state: Value[Any]) -> str:
        raise NotImplementedError

    def kernel_body(self, kernel: func.Func) -> None:
        raise NotImplementedError

    # Names, types and values.

    def is_reserved_global(self, name: str) -> bool:
        return self.is_reserved(name)

    def spell_type(self, type: Type) -> str | None:
        if isinstance(type, vpto.VRegType | vpto.MaskType):
            return self.register_type(type)
        if isinstance(type, PtrType):
            element = self.spell_type(type.element)
            return element and f"{ADDRESS_SPACES[type.space]} {element}*"
        return self.element_names.get(type.text) or super().spell_type(type)

    def type_of(self, value: Value) -> str:
        return self.stream_type(value) if value.type is vpto.align else super().type_of(value)

    def view(self, register: Value[Any], element: ScalarType) -> str:
        wanted = self.register_type(vpto.VRegType(element))
        return (
            self[register] if wanted == self.type_of(register) else f"({wanted}&){self[register]}"
        )

    def scalar(self, value: Value[Any], element: ScalarType) -> str:
        """An expression of exactly that type. A float that becomes an integer keeps its bits."""
        name = self.type(element, value)
        if isinstance(value.type, FloatType) and isinstance(element, IntegerType):
            number = arith.constant_value(value)
            if number is None:
                return f"__builtin_bit_cast({name}, {self[value]})"
            return f"static_cast<{name}>({value.type.to_bits(number):#x})"
        if (whole := arith.constant_int(value)) is not None and isinstance(element, IntegerType):
            return f"static_cast<{name}>({element.wrap(whole)})"
        return self[value] if name == self.type_of(value) else f"static_cast<{name}>({self[value]})"

    def pointer(self, base: Value[PtrType], element: ScalarType, offset: str = "0") -> str:
        """`base + offset` as a pointer to other elements."""
        text, wanted = sum_of(self[base], offset), PtrType(element, base.type.space)
        name = self.type(wanted, base)
        return text if name == self.type_of(base) else f"({name}){_enclosed(text)}"

    def temporary(self, type: str, hint: str, initial: str) -> str:
        """A variable for a call that changes its argument."""
        name = self.names.fresh(hint)
        self.line(f"{type} {name} = {initial};")
        return name

    def call(self, function: str, *arguments: object) -> None:
        self.line(f"{function}({', '.join(str(each) for each in arguments if each != '')});")

    # Functions and scopes.

    def _runs_in_scope(self, function: func.Func) -> bool:
        return vpto.IN_SCOPE.get(function.attrs)

    def function(self, function: func.Func) -> None:
        is_kernel, self.in_scope = function in self.kernels, self._runs_in_scope(function)
        if self.wraps_conversions(function):
            self._wraps.add(function)
        parameters = [self.parameters(function)] if function.args else []
        returned = function.body.last.operands if function.body.last else ()
        self.outputs, result = [], "void"
        if is_kernel:
            self.return_type(function)
        elif _is_returned(returned):
            result = self.type_of(returned[0])
        else:
            self.outputs = [self.names.fresh("result") for _ in returned]
            pairs = zip(returned, self.outputs, strict=True)
            parameters += [f"{self.type_of(value)}& {name}" for value, name in pairs]
        qualifiers = self.qualifiers[0 if is_kernel else 1 if self.in_scope else 2]
        qualifiers = (is_kernel and self.stated_linkage(function)) or qualifiers
        name = self.function_names[function]
        with self.braces(f"{qualifiers} {result} {name}({', '.join(parameters)})"):
            if is_kernel:
                self.kernel_body(function)
            else:
                self.block(function.body)

    def scope_body(self, scope: vpto.Scope) -> None:
        for argument, captured in zip(scope.body.args, scope.operands, strict=True):
            self.bind(argument, self[captured])
        outer, self.in_scope = self.in_scope, True
        self.block(scope.body)
        self.in_scope = outer

    def wraps_conversions(self, holder: Op) -> bool:
        """Whether it runs a `NOSAT` conversion, which needs `GLOBAL_SATURATION_BIT` cleared."""
        return any(
            op.function in self._wraps if isinstance(op, func.Call) else op.sat in self._own_modes
            for op in holder.walk()
            if isinstance(op, func.Call | vpto.Vcvt)
        )

    # Copies.

    @contextmanager
    def copy_loops(self, op: vpto.Copy) -> Iterator[tuple[str, str, str, IntegerType]]:
        """Prints the loops around a copy's call. Gives what the call takes inside them: the source
        and the destination as pointers to the unit that it pads in, the rows, and that unit."""
        if fault := op.overflow(arith.constant_int):
            raise op.error(fault)
        pad = op.pad_value if isinstance(op, vpto.MteGmUb) else None
        unit = vpto.bits_of(pad.type) if pad else ui8
        sides, rows = [op.source, op.destination], self[op.rows]
        levels = [(each, "repeat", 1) for each in reversed(op.repeats[1:])]
        if vpto.LONG_COPY.get(op.attrs):
            levels.append((op.repeats[0], "row", _RUN_ROWS))
        addresses = [self.pointer(side, ui8 if levels else unit) for side in sides]
        with ExitStack() as loops:
            for (times, *strides), hint, step in levels:
                i = self.names.fresh(hint)
                advance = f"++{i}" if step == 1 else f"{i} += {step}"
                loops.enter_context(
                    self.braces(f"for (int64_t {i} = 0; {i} < {self[times]}; {advance})")
                )
                addresses = [
                    f"{a} + {i} * {self[s]}" for a, s in zip(addresses, strides, strict=True)
                ]
                if step > 1:
                    left = f"{rows} - {i}"
                    rows = self.temporary("uint16_t", "rows", f"{left} < {step} ? {left} : {step}")
            if levels and unit is not ui8:
                types = (self.type(PtrType(unit, side.type.space), op) for side in sides)
                addresses = [f"({t})({a})" for t, a in zip(types, addresses, strict=True)]
            yield addresses[0], addresses[1], rows, unit


def _is_returned(results: Sequence[Value]) -> bool:
    """Whether a function's results are its C++ result. Otherwise it writes them to references."""
    return len(results) == 1 and not isinstance(results[0].type, vpto.REGISTER_TYPES)


def sum_of(first: str, second: str) -> str:
    return first if second == "0" else second if first == "0" else f"{first} + {second}"


def _enclosed(text: str) -> str:
    return f"({text})" if " " in text else text


def loop(op: scf.For, out: VectorEmitter) -> None:
    """Prints a loop, as a hardware loop if `settle-scopes` has bounded its trips.

    The compiler makes a hardware loop only of one that counts from 0 in 16 bits.
    """
    if not (bounds := vpto.TRIPS.get(op.attrs)):
        control.loop(op, out)
        return
    fewest, most = bounds
    control.declare_carried(op, out)
    lower, upper, step = (out[each] for each in op.operands[:3])
    trips = str(most)
    if fewest != most:
        span = upper if lower == "0" else f"{upper} - {lower}"
        steps = span if step == "1" else f"({span} - 1) / {step} + 1"
        trips = out.temporary("uint16_t", "trips", f"{upper} > {lower} ? {steps} : 0")
    count = out.names.fresh(f"{op.induction.name or 'i'}_count")
    with out.braces(f"for (uint16_t {count} = 0; {count} < {trips}; ++{count})"):
        if op.induction.users:
            distance = count if step == "1" else f"{count} * {scalars.exact(op.step, out)}"
            out.declare(op.induction, sum_of(lower, distance))
        out.block(op.body)


def call(op: func.Call, out: VectorEmitter) -> str | None:
    if op.function.is_declaration or op.function.contains(op) or _is_returned(op.results):
        return control.call(op, out)
    for result in op.results:
        out.declare(result)
    out.call(out.function_names[op.function], *(out[each] for each in (*op.arguments, *op.results)))
    return None


def return_(op: func.Return, out: VectorEmitter) -> None:
    if not out.outputs:
        control.return_(op, out)
    for output, value in zip(out.outputs, op.values, strict=False):
        out.line(f"{output} = {out[value]};")


def cast_pointer(op: vpto.CastPtr, out: VectorEmitter) -> str:
    is_address = not all(isinstance(each.type, PtrType) for each in (op.source, op.result))
    return f"({out.type_of(op.result)}){'(uint64_t)' * is_address}{out[op.source]}"


def start_stores(op: vpto.InitAlign, out: VectorEmitter) -> None:
    out.declare(op.result)


def bitcast(op: vpto.Vbitcast | vpto.Pbitcast, out: VectorEmitter) -> str:
    """Prints a bitcast as a copy, which is free. A reference would change along with its source."""
    type = op.result.type
    return out.view(op.source, type.element) if isinstance(type, vpto.VRegType) else out[op.source]
