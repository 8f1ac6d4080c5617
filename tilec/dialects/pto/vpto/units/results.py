"""The copies out of L0C, which scale, rectify, convert and lay out the sums on their way."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from tilec.arch import Pipe, Space
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.packed import hif8
from tilec.dialects.pto.vpto.types import kind_of, pointer_into
from tilec.dialects.pto.vpto.units.calls import (
    ATOMIC_OP_BIT,
    ATOMIC_TYPE_BIT,
    KEEP_NAN_BIT,
    NO_SATURATION_BIT,
    Field,
    Formula,
    Intrinsic,
    Number,
    Read,
    control_field,
    f32_bits,
    field,
    formula,
    own_bits,
    packed,
    setting,
    zeros,
)
from tilec.dialects.pto.vpto.units.clauses import ClauseReader, closing, listed
from tilec.dialects.pto.vpto.units.copies import Transfer, read_from, written_to
from tilec.dialects.pto.vpto.units.settings import ATOMIC_OPS, ATOMIC_TYPES
from tilec.ir import (
    READ,
    Constraint,
    Effect,
    EnumAttribute,
    Op,
    Operand,
    OptionalOperand,
    Parser,
    Printer,
    Value,
)
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    FloatType,
    IntegerType,
    ScalarType,
    bf16,
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    i64,
    si8,
    si16,
    si32,
    ui8,
    ui32,
)

_BYTES, _SMALL_FLOATS = (si8, ui8), (f8E4M3FN, f8E5M2, hif8)
#: The conversions in the order of their numbers: the type of the sums, and those of the result. One
#: that ends in `_` has a mode with a scale for each column, `vec`, and then one with a `scalar`.
#: No element type of tilec has 4 bits.
_CONVERSIONS: dict[str, tuple[ScalarType, tuple[ScalarType, ...]]] = {
    "no_convert": (f32, ()),
    "f32_f16": (f32, (f16,)),
    "qf322hif8_pre_": (f32, _SMALL_FLOATS),
    "qf322hif8_pre_hybrid_": (f32, _SMALL_FLOATS),
    "deqs32_int_": (si32, (si32, ui32)),
    "req8_": (si32, _BYTES),
    "deqf16_": (si32, (f16,)),
    "qf322fp8_pre_": (f32, _SMALL_FLOATS),
    "qf322f32_pre_": (f32, (f32,)),
    "f32_bf16": (f32, (bf16,)),
    "qf162b8_pre_": (f32, _BYTES),
    "qf162s4_pre_": (f32, ()),
    "req4_": (si32, ()),
    "qf322b8_pre_": (f32, _BYTES),
    "qf322s4_pre_": (f32, ()),
    "deqs16_": (si32, (si16,)),
    "qf162s16_pre_": (si32, (si16,)),
    "qf322f16_pre_": (f32, (f16,)),
    "qf322bf16_pre_": (f32, (bf16,)),
    "qs322bf16_pre_": (si32, (bf16,)),
}
QUANT_TYPES = {
    stem + ending: types
    for stem, types in _CONVERSIONS.items()
    for ending in (("vec", "scalar") if stem.endswith("_") else ("",))
}
QUANT_MODES = tuple(QUANT_TYPES)
RELU_MODES = ("no_relu", "normal_relu", "scalar_relu", "vector_relu")
SPLITS = ("single", "split_m", "split_n")
#: The bytes in which `pto.set_fpc` counts the address of the scales, and of the slopes.
SCALES_UNIT, SLOPES_UNIT = 128, 64

#: The fields of the instruction: the word of the raw ops that holds each, its lowest bit, its width.
_FIELDS = {
    "sid": (0, 0, 4),
    "n": (0, 4, 12),
    "m": (0, 16, 16),
    "dst_stride": (0, 32, 32),
    "src_stride": (1, 0, 16),
    "l2_cache_ctrl": (1, 16, 4),
    "dst_mode": (1, 16, 2),
    "sub_blockid": (1, 18, 1),
    "clip": (1, 30, 2),
    "unit_flag": (1, 32, 2),
    "quant": (1, 34, 6),
    "relu": (1, 39, 3),
    "split": (1, 42, 1),
    "nz2nd": (1, 43, 1),
    "nz2dn": (1, 62, 1),
}
_INTRINSICS = {Space.GM: "gm", Space.L1: "cbuf", Space.UB: "ub"}
_PAYLOADS = (f16, bf16, f32)
_PAYLOAD = Constraint(
    "a scalar or a pointer into fb",
    lambda type: isinstance(type, ScalarType) or pointer_into(Space.SCALING).accepts(type),
)


def conversion_fault(mode: str, sums: ScalarType, result: ScalarType) -> str | None:
    sums, result = kind_of(sums), kind_of(result)
    source, results = QUANT_TYPES[mode] if mode != QUANT_MODES[0] else (sums, (sums,))
    if sums in (f32, si32) and sums is source and result in results:
        return None
    return (
        f"has the pre_quant mode {mode}, which is incompatible with the source element type {sums} "
        f"and the destination element type {result}"
    )


class SumsCopy(Transfer):
    source = read_from(Space.L0C)
    destination = Operand(PtrType)
    pipe = Pipe.FIX

    def copy(self, numbers: Mapping[str, Number], control: Mapping[int, bool]) -> Intrinsic:
        space = self.destination.type.space
        unused = ("l2_cache_ctrl",) if space is Space.UB else ("dst_mode", "sub_blockid")
        *fields, last = (
            field(name, numbers.get(name), width)
            for name, (_, _, width) in _FIELDS.items()
            if name not in unused
        )
        destination, source = self.sides(self.destination.type.element)
        sides = destination, source._replace(element=self.source.type.element)
        arguments = *sides, *fields, *zeros(10), last
        return Intrinsic(f"copy_matrix_cc_to_{_INTRINSICS[space]}", arguments, control)


class _Raw(SumsCopy):
    shape_word = Operand(i64)
    mode_word = Operand(i64)
    syntax = listed("source destination shape_word mode_word")

    def intrinsics(self) -> list[Intrinsic]:
        words = formula(self.shape_word), formula(self.mode_word)
        numbers = {name: words[word].bits(*place) for name, (word, *place) in _FIELDS.items()}
        numbers["quant"] = packed((words[1].bits(34, 5), 0), (words[1].bits(29, 1), 5))
        return [self.copy(numbers, {})]


class CopyMatrixCcToGm(_Raw, name="pto.copy_matrix_cc_to_gm"):
    """`pto.mte_l0c_gm` as the chip has it: two words of fields, and settings for the rest."""

    destination = written_to(Space.GM)


class CopyMatrixCcToCbuf(_Raw, name="pto.copy_matrix_cc_to_cbuf"):
    """`pto.mte_l0c_l1` as the chip has it: two words of fields, and settings for the rest."""

    destination = written_to(Space.L1)


class CopyMatrixCcToUb(_Raw, name="pto.copy_matrix_cc_to_ub"):
    """`pto.mte_l0c_ub` as the chip has it: two words of fields, and settings for the rest."""

    destination = written_to(Space.UB)


class _Rectangle(SumsCopy):
    m = Operand(i64)
    n = Operand(i64)
    src_stride = Operand(i64)
    dst_stride = Operand(i64)
    pre_quant = OptionalOperand[Any](_PAYLOAD, READ)
    pre_relu = OptionalOperand[Any](_PAYLOAD, READ)
    clip_value = OptionalOperand[Any]((IntegerType, FloatType))


class _Hints(_Rectangle):
    sid = Operand(i64)
    l2_cache_ctrl = Operand(i64)


class _Lanes(_Rectangle):
    sub_blockid = OptionalOperand(i64)
    dst_mode = EnumAttribute("#pto<acc_store_ub_dst_mode {}>", SPLITS)


_LOOP = ("loop3_count", "loop3_src_stride", "loop3_dst_stride")
#: The clauses in their order. Those of one entry exclude each other.
_CLAUSES = (
    *(("unit_flag",), ("pre_quant",), ("pre_relu",), ("nz2nd", "nz2dn", "nz2nz")),
    *(("loop3",), ("sat", "nosat"), ("atomic",)),
)
_UNIT_FLAGS = {"off": 0, "check_only": 2, "check_and_clear": 3}


def _optional(mnemonic: str, *choices: str) -> EnumAttribute:
    return EnumAttribute(f"#pto<{mnemonic} {{}}>", choices, "")


def _address(pointer: Value[Any] | None, unit: int) -> Formula:
    """Of scales or slopes, each within their own part of the buffer."""
    return formula(pointer).bits(0, 16) // unit


class MteL0c(_Rectangle):
    split = OptionalOperand(i64)
    loop0_src_stride = OptionalOperand(i64)
    loop3_count = OptionalOperand(i64)
    loop3_src_stride = OptionalOperand(i64)
    loop3_dst_stride = OptionalOperand(i64)
    mode = _optional("acc_store_mode", "nz2nd", "nz2dn", "nz2nz")
    unit_flag = _optional("unit_flag_ctrl", *_UNIT_FLAGS)
    pre_quant_mode = _optional("quant_pre_mode", *QUANT_MODES)
    pre_relu_mode = _optional("relu_pre_mode", *RELU_MODES, "pwl")
    atomic_type = _optional("acc_store_atomic_type", *ATOMIC_TYPES[1:])
    atomic_op = _optional("acc_store_atomic_op", *ATOMIC_OPS)
    sat_mode = _optional("acc_store_sat_mode", "sat", "nosat", "sat_preserve_nan")
    #: The operands ahead of the clauses.
    _leading: ClassVar[tuple[str, ...]] = (
        "source",
        "destination",
        "m",
        "n",
        "src_stride",
        "dst_stride",
    )

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        return [pair for pair in super().effects() if isinstance(pair[0].type, PtrType)]

    # What it asks of the chip.

    def numbers(self) -> dict[str, Number]:
        numbers = {name: self.optional(name) for name in (*self._leading[2:], "split")}
        return numbers | {
            "clip": self.clip_value is not None,
            "unit_flag": _UNIT_FLAGS.get(self.unit_flag),
            "quant": QUANT_MODES.index(self.pre_quant_mode or QUANT_MODES[0]),
            "relu": RELU_MODES.index(self.pre_relu_mode or RELU_MODES[0]),
            "nz2nd": self.mode in ("", "nz2nd"),
            "nz2dn": self.mode == "nz2dn",
        }

    def intrinsics(self) -> list[Intrinsic]:
        calls, tables = [], []
        for name, payload in (("set_quant_pre", self.pre_quant), ("set_relu_alpha", self.pre_relu)):
            is_table = payload and isinstance(payload.type, PtrType)
            tables.append(payload if is_table else None)
            if payload and not is_table:
                calls.append(setting(name, f32_bits(payload)))
        if any(tables):
            places = (_address(tables[0], SCALES_UNIT), 8), (_address(tables[1], SLOPES_UNIT), 0)
            calls.append(setting("set_fpc", packed(*places)))
        if self.clip_value:
            calls.append(setting("set_fix_clip_relu", own_bits(self.clip_value)))
        if self.mode != "nz2nz":
            loop = (
                (self.loop3_count or 1, 0),
                (self.loop3_src_stride, 16),
                (self.loop3_dst_stride, 32),
            )
            calls.append(setting("set_loop3_para", packed(*loop)))
        if self.mode == "nz2dn":
            calls.append(setting("set_channel_para", packed((self.loop0_src_stride, 48))))
        return [*calls, self.copy(self.numbers(), self._control())]

    def _control(self) -> dict[int, bool]:
        bits = {}
        if self.sat_mode:
            bits[NO_SATURATION_BIT] = self.sat_mode == "nosat"
            bits[KEEP_NAN_BIT] = self.sat_mode == "sat_preserve_nan"
        if self.atomic_type:
            bits |= control_field(ATOMIC_TYPE_BIT, 3, ATOMIC_TYPES.index(self.atomic_type))
            bits |= control_field(ATOMIC_OP_BIT, 2, ATOMIC_OPS.index(self.atomic_op))
        return bits

    def limits(self) -> list[Field]:
        widths = zip((*_LOOP, "loop0_src_stride"), (16, 16, 32, 16), strict=True)
        return [field(name, self.optional(name), width) for name, width in widths]

    def fault(self, read: Callable[[Read], int | None]) -> str | None:
        step = self.loop0_src_stride and read(Read(self.loop0_src_stride))
        if _UNIT_FLAGS.get(self.unit_flag) and step not in (None, 1):
            return "must have its unit_flag off when the loop0_src_stride of nz2dn is not 1"
        return super().fault(read)

    # Its rules.

    def verify_form(self) -> None:
        result = kind_of(self.destination.type.element)
        self._verify_relu(result)
        if bool(self.loop0_src_stride) != (self.mode == "nz2dn"):
            raise self.error("takes a loop0_src_stride with nz2dn, and only then")
        if len({self.optional(name) is None for name in _LOOP}) > 1:
            raise self.error("needs a count and two strides for loop3")
        if self.split and self.mode != "nz2nz":
            raise self.error("takes a split only with nz2nz")
        if self.mode == "nz2nz" and (result is not f32 or self.loop3_count):
            raise self.error("needs the destination element type f32 for nz2nz, and no loop3")
        if bool(self.atomic_type) != bool(self.atomic_op):
            raise self.error("needs both a type and an op to be atomic")
        if self.atomic_type and self.destination.type.space is not Space.GM:
            raise self.error("cannot be atomic, which only 'pto.mte_l0c_gm' supports")
        self._verify_quant()

    def _require_payload(self, payload: Value[Any] | None, mode: str, *, is_table: bool) -> None:
        given = payload and payload.type
        element = given.element if isinstance(given, PtrType) else given
        if element not in _PAYLOADS or isinstance(given, PtrType) != is_table:
            kind = "a scaling pointer to the element type" if is_table else "a scalar of"
            raise self.error(f"needs a payload for {mode}: {kind} f16, bf16 or f32")

    def _verify_quant(self) -> None:
        mode = self.pre_quant_mode
        if bool(mode) != bool(self.pre_quant):
            raise self.error("needs both a payload and a mode for pre_quant")
        if mode:
            self._require_payload(
                self.pre_quant, f"pre_quant mode {mode}", is_table=mode.endswith("vec")
            )
        elements = self.source.type.element, self.destination.type.element
        if fault := conversion_fault(mode or QUANT_MODES[0], *elements):
            raise self.error(fault)

    def _verify_relu(self, result: ScalarType) -> None:
        mode, clip = self.pre_relu_mode, self.clip_value
        if mode == "pwl":
            raise self.error(
                f"has the pre_relu mode pwl, but this chip has only {one_of(RELU_MODES)}"
            )
        if mode in RELU_MODES[2:]:
            self._require_payload(self.pre_relu, mode, is_table=mode == "vector_relu")
        elif self.pre_relu:
            raise self.error(f"takes no payload for {mode or 'no_relu'}")
        if clip and result not in (f16, ui8, si8, si16):
            raise self.error(
                f"can clip only a destination element type of f16, ui8, i8 or i16, not {result}"
            )
        if clip and (
            clip.type.width > 16 or (clip.type is f16) != (result is f16) or clip.type is bf16
        ):
            raise self.error(f"cannot clip {result} with a payload of type {clip.type}")

    # Its text.

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        reader = ClauseReader(cls, parser)
        reader.operands(*cls._leading)
        if "dst_mode" in cls.fields:
            _read_lanes(reader)
        allowed = list(_CLAUSES)
        while parser.accept(","):
            word = parser.choice([each for words in _CLAUSES for each in words])
            words = next(each for each in _CLAUSES if word in each)
            if words not in allowed:
                raise parser.error(
                    f"duplicate or misplaced {'/'.join(words)} clause", parser.position - 1
                )
            del allowed[: allowed.index(words) + 1]
            _read_clause(word, reader)
        return reader.finish()

    def print(self, printer: Printer) -> str:
        values: list[Value[Any] | None] = []

        def spelled(*names: str) -> str:
            values.extend(given := [each for name in names if (each := self.optional(name))])
            return printer.values(given)

        def clause(word: str, *parts: str) -> str:
            return f"{word}({', '.join(filter(None, parts))})" if any(parts) else ""

        quant, relu, lanes = self.pre_quant_mode, self.pre_relu_mode, getattr(self, "dst_mode", "")
        clauses = (
            spelled(*self._leading),
            clause("dst_mode", spelled("sub_blockid") or lanes),
            clause("unit_flag", self.unit_flag),
            clause("pre_quant", spelled("pre_quant"), quant and f"mode = {quant}"),
            clause(
                "pre_relu",
                spelled("pre_relu"),
                f"mode = {relu or RELU_MODES[0]}" * bool(relu or self.clip_value),
                f"clip = {spelled('clip_value')}" * bool(self.clip_value),
            ),
            clause(self.mode, spelled("split", "loop0_src_stride")) or self.mode,
            clause("loop3", spelled(*_LOOP)),
            self.sat_mode.replace("_preserve_nan", "(preserve_nan)"),
            self.atomic_type and f"atomic(type = {self.atomic_type}, op = {self.atomic_op})",
        )
        ending = closing(self, printer, values, self.attribute_fields)
        return f" {', '.join(filter(None, clauses))}{ending}"


def _read_lanes(reader: ClauseReader) -> None:
    parser = reader.parser
    for token in (",", "dst_mode", "("):
        parser.expect(token)
    if parser.peek() in SPLITS[1:]:
        reader.word("dst_mode")
    elif parser.kind == "VALUE":
        reader.operands("sub_blockid")
        reader.set("dst_mode", SPLITS[0])
    else:
        raise parser.error("the dst_mode must be a value for a lane, split_m or split_n")
    parser.expect(")")


def _read_clause(word: str, reader: ClauseReader) -> None:
    parser = reader.parser
    match word:
        case "unit_flag":
            reader.enclosed_word(word)
        case "pre_quant" | "pre_relu":
            parser.expect("(")
            if parser.kind == "VALUE":
                reader.operands(word)
                parser.expect(",")
            reader.assigned_word("mode", f"{word}_mode")
            if word == "pre_relu" and parser.accept(","):
                parser.expect("clip")
                parser.expect("=")
                reader.operands("clip_value")
            parser.expect(")")
        case "loop3":
            reader.group(*_LOOP)
        case "sat" if parser.accept("("):
            parser.expect("preserve_nan")
            parser.expect(")")
            reader.set("sat_mode", "sat_preserve_nan")
        case "sat" | "nosat":
            reader.set("sat_mode", word)
        case "atomic":
            parser.expect("(")
            reader.assigned_word("type", "atomic_type")
            parser.expect(",")
            reader.assigned_word("op", "atomic_op")
            parser.expect(")")
        case _:
            reader.set("mode", word)
            if parser.peek() == "(":
                reader.group("loop0_src_stride" if word == "nz2dn" else "split")


class MteL0cL1(MteL0c, name="pto.mte_l0c_l1"):
    """Copies `m` by `n` sums from L0C to L1. `src_stride` counts the rows of 16 sums from one column of
    fractals to the next, and `dst_stride` counts elements. These clauses may follow, in this order:

    | Clause | Meaning |
    |---|---|
    | `unit_flag(check_only)` | waits for a product with `check_and_set`; `check_and_clear` then frees L0C |
    | `pre_quant(%scale, mode = ...)` | scales and converts; a `_vec` mode points at 8 bytes for each column |
    | `pre_relu(%slope, mode = ..., clip = %most)` | treats negative numbers, then limits the large ones |
    | `nz2nd`, `nz2dn(%step)`, `nz2nz(%split)` | writes rows (the default), columns, or fractals |
    | `loop3(%count, %rows, %elements)` | repeats it all, with a stride on each side |
    | `sat`, `sat(preserve_nan)`, `nosat` | what becomes of floats that the result cannot hold |
    """

    destination = written_to(Space.L1)


class MteL0cGm(MteL0c, _Hints, name="pto.mte_l0c_gm"):
    """`pto.mte_l0c_l1` for GM, with two hints that change no result. A last clause
    `atomic(type = f32, op = add)` combines with what GM holds."""

    destination = written_to(Space.GM)
    _leading = (*MteL0c._leading, "sid", "l2_cache_ctrl")

    def limits(self) -> list[Field]:
        return [*super().limits(), field("sid", self.sid, 2)]


class MteL0cUb(MteL0c, _Lanes, name="pto.mte_l0c_ub"):
    """`pto.mte_l0c_l1` for UB. `dst_mode(%lane)` writes to one lane. `dst_mode(split_m)` gives each
    lane half of the rows, and `dst_mode(split_n)` half of the columns."""

    destination = written_to(Space.UB)

    def numbers(self) -> dict[str, Number]:
        return super().numbers() | {
            "dst_mode": SPLITS.index(self.dst_mode),
            "sub_blockid": self.sub_blockid,
        }

    def verify_form(self) -> None:
        super().verify_form()
        if bool(self.sub_blockid) != (self.dst_mode == SPLITS[0]):
            raise self.error("takes a sub_blockid for a single destination, and only then")
        if not self.sub_blockid and (self.pre_quant or self.pre_relu_mode or self.mode == "nz2dn"):
            raise self.error("cannot have pre_quant, pre_relu or nz2dn with a dual destination")

    def fault(self, read: Callable[[Read], int | None]) -> str | None:
        if self.dst_mode == "split_m" and (read(Read(self.m)) or 0) % 2:
            return "needs m to be even, to split it between a dual destination"
        if self.dst_mode == "split_n" and (read(Read(self.n)) or 0) % 32:
            return "needs n to be a multiple of 32, to split it between a dual destination"
        return super().fault(read)
