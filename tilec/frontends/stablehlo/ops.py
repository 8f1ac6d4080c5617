"""The ops of StableHLO and CHLO that tilec reads. StableHLO's specification gives their meaning."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from tilec.frontends.stablehlo.syntax import (
    AxesAttribute,
    GenericOp,
    HloOp,
    Ignored,
    expect,
    parse_types,
)
from tilec.ir import (
    Attr,
    Attribute,
    Block,
    DenseIntegersAttribute,
    EnumAttribute,
    IntAttr,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Region,
    Result,
    Results,
    Symbol,
    Value,
    Verbatim,
)
from tilec.ir.attributes import quote, spell_attribute
from tilec.ir.dense import DenseAttribute
from tilec.ir.parser import Argument
from tilec.ir.registry import OPS, leave_out
from tilec.ir.types import TensorType, i32, spell_types

_OUT_OF_SCOPE = {
    "convolutions are": "convolution dynamic_conv",
    "Fourier transforms are": "fft",
    "collectives are": "all_gather all_reduce all_to_all collective_broadcast collective_permute "
    "reduce_scatter partition_id replica_id",
    "complex numbers are": "complex real imag",
    "matrix factorisations and solvers are": "cholesky triangular_solve",
    "sorting is": "sort",
    "transfers to other devices are": "infeed outfeed send recv after_all create_token",
    "quantised types are": "uniform_quantize uniform_dequantize",
    "tuples are": "tuple get_tuple_element",
    "random generators with a state are": "rng rng_bit_generator",
    "the gradient of pooling is": "select_and_scatter",
}
for _what, _names in _OUT_OF_SCOPE.items():
    leave_out(rf"stablehlo\.({_names.replace(' ', '|')})", _what)


class OneResult(HloOp):
    result = Result(TensorType)


class Unary(OneResult):
    """Applies a function to each element."""

    operand = Operand(TensorType)
    result_accuracy = Ignored()
    has_short_type = True


class Binary(OneResult):
    """Applies a function to each pair of elements."""

    lhs = Operand(TensorType)
    rhs = Operand(TensorType)
    has_short_type = True


def _define(family: type[Op], dialect: str, names: str) -> None:
    for name in names.split():
        members = {
            "__doc__": str(family.__doc__).replace("a function", f"`{name}`"),
            "__module__": __name__,
        }
        type(name.title().replace("_", ""), (family,), members, name=f"{dialect}.{name}")


_define(
    Unary,
    "stablehlo",
    "abs cbrt ceil cosine count_leading_zeros exponential exponential_minus_one floor is_finite log "
    "log_plus_one logistic negate not popcnt round_nearest_afz round_nearest_even rsqrt sign sine "
    "sqrt tan tanh",
)
_define(
    Binary,
    "stablehlo",
    "add and atan2 divide maximum minimum multiply or power remainder shift_left "
    "shift_right_arithmetic shift_right_logical subtract xor",
)
_define(
    Unary,
    "chlo",
    "acos acosh asin asinh atan atanh bessel_i1e cosh digamma erf erf_inv erfc is_inf is_neg_inf "
    "is_pos_inf lgamma sinh square tan",
)
_define(Binary, "chlo", "next_after polygamma zeta")


class Constant(OneResult, name="stablehlo.constant"):
    """A tensor that is given element by element, or by one value for all."""

    value = DenseAttribute()

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs, start = parser.optional_dictionary(), parser.position
        attrs["value"] = value = parser.attribute()
        if not isinstance(value, Verbatim) or value.type is None:
            raise parser.error("expected dense<...> and its type", start)
        return cls.create((), [value.type], attrs, (), parser.loc)

    def print(self, printer: Printer) -> str:
        return f"{printer.dictionary(self, ['value'])} {spell_attribute(self.attrs['value'])}"


class OfOne(OneResult):
    operand = Operand(TensorType)


class Convert(OfOne, name="stablehlo.convert"):
    """Each element in another type. A float that is too large for an integer saturates."""

    has_short_type = True


class BitcastConvert(OfOne, name="stablehlo.bitcast_convert"):
    """The same bits under another type. The last axis holds the parts of the wider one."""


class ReducePrecision(OfOne, name="stablehlo.reduce_precision"):
    """Rounds each float as if to a narrower type."""

    exponent_bits = Attribute(int)
    mantissa_bits = Attribute(int)
    has_short_type = True

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        operands = parser.operands()
        expect(parser, ",", "format", "=")
        if not (bits := re.fullmatch(r"e(\d{1,4})m(\d{1,4})", parser.peek())):
            raise parser.expected("a format such as e5m10")
        parser.expect(bits[0])
        attrs["exponent_bits"], attrs["mantissa_bits"] = (
            IntAttr(int(n), i32) for n in bits.groups()
        )
        return operands

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        format = f"e{self.exponent_bits:d}m{self.mantissa_bits:d}"
        return f" {printer.value(self.operand)}, format = {format}", list(self.attribute_fields)


class Compare(OneResult, name="stablehlo.compare"):
    """Compares each pair of elements. TOTALORDER orders NaNs and the two zeros too."""

    lhs = Operand(TensorType)
    rhs = Operand(TensorType)
    comparison_direction = EnumAttribute(
        "#stablehlo<comparison_direction {}>", ("EQ", "NE", "LT", "LE", "GT", "GE")
    )
    compare_type = EnumAttribute(
        "#stablehlo<comparison_type {}>",
        ("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"),
        "NOTYPE",
    )

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        def read(name: str) -> None:
            field: Any = cls.fields[name]
            field.set(attrs, parser.choice(field.choices))

        read("comparison_direction")
        parser.expect(",")
        operands = parser.operands()
        if parser.accept(","):
            read("compare_type")
        return operands

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        kind = f", {self.compare_type}" if "compare_type" in self.attrs else ""
        text = f" {self.comparison_direction}, {printer.values(self.operands)}{kind}"
        return text, list(self.attribute_fields)


class Select(OneResult, name="stablehlo.select"):
    """`on_true` where `pred` holds, and `on_false` elsewhere."""

    pred = Operand(TensorType)
    on_true = Operand(TensorType)
    on_false = Operand(TensorType)


class Clamp(OneResult, name="stablehlo.clamp"):
    """minimum(maximum(operand, min), max)"""

    min = Operand(TensorType)
    operand = Operand(TensorType)
    max = Operand(TensorType)
    has_short_type = True


class Iota(OneResult, name="stablehlo.iota"):
    """Each element's index along an axis."""

    iota_dimension = Attribute(int)
    keywords = {"dim": "iota_dimension"}
    has_short_type = True


class DynamicIota(Iota, name="stablehlo.dynamic_iota"):
    """`iota` in a shape that an operand gives."""

    output_shape = Operand(TensorType)
    has_short_type = False


class GetDimensionSize(OfOne, name="stablehlo.get_dimension_size"):
    """The extent along an axis."""

    dimension = Attribute(int)
    keywords = {"dim": "dimension"}


class Broadcast(OfOne, name="stablehlo.broadcast"):
    """Repeats a tensor along new leading axes."""

    broadcast_sizes = DenseIntegersAttribute()
    keywords = {"sizes": "broadcast_sizes"}


class BroadcastInDim(OfOne, name="stablehlo.broadcast_in_dim"):
    """Repeats a tensor along new axes and along its axes of 1."""

    broadcast_dimensions = DenseIntegersAttribute()
    keywords = {"dims": "broadcast_dimensions"}


class DynamicBroadcastInDim(BroadcastInDim, name="stablehlo.dynamic_broadcast_in_dim"):
    """`broadcast_in_dim` to a shape that an operand gives. A `?` extent does not stretch."""

    output_shape = Operand(TensorType)
    known_expanding_dimensions = Ignored()
    known_nonexpanding_dimensions = Ignored()


class Reshape(OfOne, name="stablehlo.reshape"):
    """The same elements in another shape."""


class DynamicReshape(Reshape, name="stablehlo.dynamic_reshape"):
    """`reshape` to a shape that an operand gives."""

    output_shape = Operand(TensorType)


class Transpose(OfOne, name="stablehlo.transpose"):
    """Reorders the axes."""

    permutation = DenseIntegersAttribute()
    keywords = {"dims": "permutation"}


class Reverse(OfOne, name="stablehlo.reverse"):
    """Reverses the elements along some axes."""

    dimensions = DenseIntegersAttribute()
    keywords = {"dims": "dimensions"}
    has_short_type = True


class Concatenate(OneResult, name="stablehlo.concatenate"):
    """Joins tensors along an axis."""

    inputs = Operands(TensorType)
    dimension = Attribute(int)
    keywords = {"dim": "dimension"}


class Slice(OfOne, name="stablehlo.slice"):
    """The elements `start:limit:stride` along each axis."""

    start_indices = DenseIntegersAttribute()
    limit_indices = DenseIntegersAttribute()
    strides = DenseIntegersAttribute()

    def verify(self) -> None:
        if not len(self.start_indices) == len(self.limit_indices) == len(self.strides):
            raise self.error("needs as many starts, limits and strides")

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        def bounds() -> tuple[int, int, int]:
            start = parser.integer()
            parser.expect(":")
            return start, parser.integer(), parser.integer() if parser.accept(":") else 1

        operands, rows = parser.operands(), parser.enclosed("[", bounds, "]")
        for number, field in enumerate(cls.attribute_fields.values()):
            field.set(attrs, [row[number] for row in rows])
        return operands

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        rows = zip(self.start_indices, self.limit_indices, self.strides, strict=True)
        text = ", ".join(f"{a}:{b}{f':{step}' * (step != 1)}" for a, b, step in rows)
        return f" {printer.value(self.operand)} [{text}]", list(self.attribute_fields)


class RealDynamicSlice(OfOne, name="stablehlo.real_dynamic_slice"):
    """`slice` with bounds that operands give."""

    start_indices = Operand(TensorType)
    limit_indices = Operand(TensorType)
    strides = Operand(TensorType)


class DynamicSlice(OfOne, name="stablehlo.dynamic_slice"):
    """A window of a fixed size. Its start is moved so that the window lies inside."""

    start_indices = Operands(TensorType)
    slice_sizes = DenseIntegersAttribute()
    keywords = {"sizes": "slice_sizes"}


class DynamicUpdateSlice(OfOne, name="stablehlo.dynamic_update_slice"):
    """The operand with one window replaced. Its start is moved so that the window lies inside."""

    update = Operand(TensorType)
    start_indices = Operands(TensorType)


class Pad(OfOne, name="stablehlo.pad"):
    """Puts a value around and between the elements. A negative amount cuts."""

    padding_value = Operand(TensorType)
    edge_padding_low = DenseIntegersAttribute()
    edge_padding_high = DenseIntegersAttribute()
    interior_padding = DenseIntegersAttribute()
    keywords = {
        "low": "edge_padding_low",
        "high": "edge_padding_high",
        "interior": "interior_padding",
    }


class DynamicPad(OfOne, name="stablehlo.dynamic_pad"):
    """`pad` by amounts that operands give."""

    padding_value = Operand(TensorType)
    amounts = Operands(TensorType)


class Gathering(GenericOp, OfOne):
    start_indices = Operand(TensorType)
    dimension_numbers = AxesAttribute(
        "gather",
        "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims "
        "start_index_map index_vector_dim",
    )
    indices_are_sorted = Ignored()


class Gather(Gathering, name="stablehlo.gather"):
    """A window for each start index. A start is moved so that its window lies inside."""

    slice_sizes = DenseIntegersAttribute()


class DynamicGather(Gathering, name="stablehlo.dynamic_gather"):
    """`gather` of windows whose size an operand gives."""

    slice_sizes = Operand(TensorType)


class Variadic(HloOp):
    inputs = Operands(TensorType)
    outputs = Results(TensorType)


class Scatter(GenericOp, Variadic, name="stablehlo.scatter"):
    """Combines a window of updates into the input at each start index. A window that does not lie
    wholly inside is dropped, as XLA drops it."""

    scatter_dimension_numbers = AxesAttribute(
        "scatter",
        "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims "
        "scatter_dims_to_operand_dims index_vector_dim",
    )
    indices_are_sorted = Ignored()
    unique_indices = Attribute(bool, False)
    body = Region()


class Return(Op, name="stablehlo.return"):
    """Ends a region, with its results."""

    values = Operands(TensorType)
    syntax = "$values attr-dict{ : type($values)}"
    terminator = True
    pure = True


class Reduce(Variadic, name="stablehlo.reduce"):
    """Combines the elements along some axes by the function in its body."""

    dimensions = DenseIntegersAttribute()
    body = Region()

    def verify(self) -> None:
        if not self.inputs or len(self.inputs) % 2 or len(self.body.args) != len(self.inputs):
            raise self.error(
                "needs an initial value, and two arguments of its body, for each input"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def pair() -> tuple[Value, Value]:
            parser.expect("(")
            source = parser.operand()
            expect(parser, "init", ":")
            initial = parser.operand()
            parser.expect(")")
            return source, initial

        operands = [each for group in zip(*parser.separated(pair), strict=True) for each in group]
        body = _applied(parser, operands[-1]) if parser.accept("applies") else None
        expect(parser, "across", "dimensions", "=")
        attrs = parser.optional_dictionary(
            {"dimensions": DenseIntegersAttribute().parse_inline(parser)}
        )
        parser.expect(":")
        types = parse_types(parser, operands)
        if body is None:
            parser.expect("reducer")
            pairs: list[list[Argument]] = []
            while parser.peek() == "(":
                pairs.append(parser.enclosed("(", parser.argument, ")"))
            body = parser.region(
                [*(a for p in pairs for a in p[:1]), *(a for p in pairs for a in p[1:])]
            )
        return cls.create(operands, types, attrs, [body], parser.loc)

    def print(self, printer: Printer) -> str:
        half, inner = len(self.inputs) // 2, only_op(self.body)
        is_short = inner is not None and half == 1 and not inner.attrs
        pairs = zip(self.inputs[:half], self.inputs[half:], strict=True)
        text = ", ".join(f"({printer.value(a)} init: {printer.value(b)})" for a, b in pairs)
        if inner and (is_short := is_short and inner.results[0].type is self.inputs[1].type):
            text += f" applies {inner.name}"
        text += f" across dimensions = {list(self.dimensions)}"
        text += f"{printer.dictionary(self, ['dimensions'])} : {self.spell_types()}"
        if is_short:
            return text
        names = printer.arguments(self.body)
        typed = [f"{name}: {each.type}" for name, each in zip(names, self.body.args, strict=True)]
        listed = " ".join(f"({a}, {b})" for a, b in zip(typed[:half], typed[half:], strict=True))
        return f"{text} reducer{listed} {printer.region(self.body)}"


def _applied(parser: Parser, initial: Value) -> Block:
    """The body that `applies stablehlo.add` stands for."""
    kind = OPS.find(parser.peek())
    if kind is None or not issubclass(kind, Binary):
        raise parser.expected("an op of two operands, such as stablehlo.add")
    parser.expect(kind.name)
    body = Block([initial.type] * 2)
    combined = body.insert(kind(*body.args, result=initial.type, loc=parser.loc))
    body.insert(Return(combined.results, loc=parser.loc))
    return body


def only_op(body: Block) -> Binary | None:
    """The op of a body that returns `op(first argument, second argument)` and does nothing else."""
    match list(body):
        case [Binary() as op, end] if end.terminator and end.operands == op.results:
            return op if list(op.operands) == body.args else None
    return None


class ReduceWindow(GenericOp, Variadic, name="stablehlo.reduce_window"):
    """Combines the elements of a sliding window. JAX writes cumulative sums with it."""

    window_dimensions = DenseIntegersAttribute()
    window_strides = DenseIntegersAttribute(())
    base_dilations = DenseIntegersAttribute(())
    window_dilations = DenseIntegersAttribute(())
    padding = DenseAttribute(None)
    body = Region()


class Product(OneResult):
    lhs = Operand(TensorType)
    rhs = Operand(TensorType)
    precision_config = Ignored()

    @staticmethod
    def parse_precision(parser: Parser, attrs: dict[str, Attr]) -> None:
        if parser.peek(1) == "precision":
            expect(parser, ",", "precision", "=")
            words = parser.enclosed("[", lambda: parser.choice(("DEFAULT", "HIGH", "HIGHEST")), "]")
            attrs["precision_config"] = tuple(Verbatim(f"#stablehlo<precision {w}>") for w in words)
        if parser.peek(1) == "algorithm":
            raise parser.error(
                "tilec chooses a product's algorithm itself; give only its precision"
            )


class Dot(Product, name="stablehlo.dot"):
    """The product of vectors or matrices."""

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        operands = parser.operands()
        cls.parse_precision(parser, attrs)
        return operands


class DotGeneral(Product, name="stablehlo.dot_general"):
    """A product that sums over some pairs of axes, and is repeated along others."""

    dot_dimension_numbers = AxesAttribute(
        "dot",
        "lhs_batching_dimensions rhs_batching_dimensions "
        "lhs_contracting_dimensions rhs_contracting_dimensions",
    )

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        operands, axes = parser.operands(), {}
        for role in ("batching", "contracting"):
            if role == "contracting" or parser.peek(1) == "batching_dims":
                for side, words in (("lhs", (",", f"{role}_dims", "=")), ("rhs", ("x",))):
                    expect(parser, *words)
                    axes[f"{side}_{role}_dimensions"] = parser.enclosed("[", parser.integer, "]")
        cls.attribute_fields["dot_dimension_numbers"].set(attrs, axes)
        cls.parse_precision(parser, attrs)
        return operands

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        a, b, c, d = map(list, self.dot_dimension_numbers.values())
        batching = f", batching_dims = {a} x {b}" if a or b else ""
        text = f" {printer.values(self.operands)}{batching}, contracting_dims = {c} x {d}"
        return text, ["dot_dimension_numbers"]


class TopK(HloOp, name="chlo.top_k"):
    """The k largest elements of each row, the largest first, and their indices."""

    operand = Operand(TensorType)
    k = Attribute(int)
    outputs = Results(TensorType)

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        parser.expect("(")
        operand = parser.operand()
        expect(parser, ",", "k", "=")
        attrs["k"] = parser.integer()
        parser.expect(")")
        return [operand]

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        return f"({printer.value(self.operand)}, k = {self.k:d})", ["k"]


class OptimizationBarrier(Variadic, name="stablehlo.optimization_barrier"):
    """Its operands, unchanged. tilec fuses across it."""

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs, operands = parser.optional_dictionary(), parser.operands()
        parser.expect(":")
        parser.types_of(operands)
        return cls.create(operands, [each.type for each in operands], attrs, (), parser.loc)

    def print(self, printer: Printer) -> str:
        types = spell_types(each.type for each in self.inputs)
        return f"{printer.dictionary(self)} {printer.values(self.inputs)} : {types}"


class CustomCall(Variadic, name="stablehlo.custom_call"):
    """A call to the runtime. tilec knows JAX's assertions about shapes, its sharding notes, and
    its window of a dynamic size."""

    call_target_name = Attribute(str)
    called_computations = Attribute(tuple, ())
    error_message = Attribute(str, "")
    open_attributes = True
    pure = False

    def verify(self) -> None:
        if not all(isinstance(each, Symbol) for each in self.called_computations):
            raise self.error("needs symbols in 'called_computations'")

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        attrs["call_target_name"] = str(parser.symbol())
        return parser.enclosed("(", parser.operand, ")")

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        callee = spell_attribute(Symbol(self.call_target_name))
        return f" {callee}({printer.values(self.inputs)})", ["call_target_name"]


class Composite(Variadic, name="stablehlo.composite"):
    """A named op, together with a function that computes it."""

    composite_name = Attribute(str, key="name")
    decomposition = Attribute(Symbol)
    open_attributes = True

    @classmethod
    def parse_head(cls, parser: Parser, attrs: dict[str, Attr]) -> list[Value]:
        attrs["name"] = parser.string()
        return parser.operands()

    def spell_head(self, printer: Printer) -> tuple[str, Sequence[str]]:
        return f" {quote(self.composite_name)} {printer.values(self.inputs)}", ["name"]


class Branches(GenericOp):
    selector = Operand(TensorType)
    outputs = Results(TensorType)
    any_regions = True


class If(Branches, name="stablehlo.if"):
    """The results of the first region if the selector holds, and otherwise those of the second."""


class Case(Branches, name="stablehlo.case"):
    """The results of the region with the selector's number, or of the last if there is none."""


class While(Variadic, name="stablehlo.while"):
    """Applies its body to the values for as long as its condition holds of them."""

    cond = Region()
    body = Region()
    print = Op.print

    def verify(self) -> None:
        lists = self.inputs, self.outputs, self.cond.args, self.body.args
        if len({tuple(each.type for each in values) for values in lists}) > 1:
            raise self.error("needs the same types for its operands, results and regions")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def carried() -> tuple[Argument, Value]:
            name = parser.new_name()
            parser.expect("=")
            value = parser.operand()
            return Argument(name, value.type, {}), value

        pairs = parser.enclosed("(", carried, ")")
        arguments, operands = [each for each, _ in pairs], [each for _, each in pairs]
        if operands:
            parser.expect(":")
            parser.types_of(operands)
        attrs = parser.dictionary() if parser.accept("attributes") else {}
        regions = []
        for word in ("cond", "do"):
            parser.expect(word)
            regions.append(parser.region(arguments))
        return cls.create(operands, [each.type for each in operands], attrs, regions, parser.loc)
