"""Interned types: two types are equal exactly when they are one object."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple, Self

from tilec.ir.diagnostics import count, did_you_mean
from tilec.ir.parameters import Parameter, parameters_of
from tilec.ir.registry import TYPES, is_known_dialect
from tilec.ir.trees import Malformed as Malformed

#: Extents, with None for `?`.
Shape = tuple[int | None, ...]

MAX_RANK = 32
NO_COMPLEX = "cannot be an element type: complex numbers are outside tilec's scope"


_by_arguments: dict[object, Any] = {}
_by_text: dict[str, Type] = {}


class _Interned(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        key = (cls, args, *kwargs.items())
        found = _by_arguments.get(key)
        if found is None:
            made = super().__call__(*args, **kwargs)
            object.__setattr__(made, "text", made.spell())
            found = _by_arguments[key] = _by_text.setdefault(made.text, made)
        return found


class Type(metaclass=_Interned):
    """Subclasses are `@dataclass(frozen=True, eq=False)` and define `spell`.

    One that is declared with `name="!d.t"` also defines `from_parameters`, or else `parse` if its
    brackets hold what the grammar has no rule for. They and `__post_init__` raise `Malformed`.
    """

    mnemonic: ClassVar[str] = ""
    #: What an error calls this kind of type.
    noun: ClassVar[str] = "a type"
    text: str

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            cls.mnemonic = name
            TYPES.add(name, cls)
            if "noun" not in vars(cls):
                cls.noun = f"a {name}"

    def spell(self) -> str:
        raise NotImplementedError

    @classmethod
    def parse(cls, body: str) -> Type:
        """The type that has `body` between its angle brackets."""
        return cls.from_parameters(parameters_of(f"{cls.mnemonic}<{body}>"))

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Type:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__


class ScalarType(Type):
    """What an element of a tensor, buffer or register may be."""

    noun = "a scalar"
    width: int

    @property
    def size(self) -> int:
        """Bytes in memory."""
        return (self.width + 7) // 8


class IntegerLike(ScalarType):
    noun = "an integer or index"

    @property
    def is_unsigned(self) -> bool:
        return False

    def wrap(self, number: int) -> int:
        """The value of the low bits of `number`. Signless types read as signed, but i1 is 0 or 1."""
        number &= (1 << self.width) - 1
        if self.is_unsigned or self.width == 1 or number >> (self.width - 1) == 0:
            return number
        return number - (1 << self.width)

    def unsigned(self, number: int) -> int:
        return number & ((1 << self.width) - 1)

    def signed(self, number: int) -> int:
        half = 1 << (self.width - 1)
        return self.unsigned(number + half) - half


@dataclass(frozen=True, eq=False, repr=False)
class IntegerType(IntegerLike):
    """`i32`, whose ops choose how to read the sign, or `si32` or `ui32`, which say it."""

    noun = "an integer"
    width: int
    sign: Literal["", "s", "u"] = ""

    def __post_init__(self) -> None:
        if self.width not in (1, 8, 16, 32, 64):
            raise Malformed(f"integers have 1, 8, 16, 32 or 64 bits, not {self.width}")

    @property
    def is_unsigned(self) -> bool:
        return self.sign == "u"

    def spell(self) -> str:
        return f"{self.sign}i{self.width}"


class IndexType(IntegerLike):
    noun = "an index"
    width = 64

    def spell(self) -> str:
        return "index"


@dataclass(frozen=True, eq=False, repr=False)
class FloatType(ScalarType):
    """A binary float: a sign bit, an exponent and `mantissa_bits` bits of fraction."""

    noun = "a float"
    name: str
    width: int
    mantissa_bits: int
    has_infinity: bool = True

    def spell(self) -> str:
        return self.name

    @property
    def _bias(self) -> int:
        return (1 << (self.width - self.mantissa_bits - 2)) - 1

    @property
    def _infinity_bits(self) -> int:
        """The first bit pattern past the finite numbers."""
        ones = (1 << (self.width - 1)) - 1
        return ones >> self.mantissa_bits << self.mantissa_bits if self.has_infinity else ones

    @property
    def largest(self) -> float:
        return self.from_bits(self._infinity_bits - 1)

    @property
    def smallest_normal(self) -> float:
        return self.from_bits(1 << self.mantissa_bits)

    def to_bits(self, number: float) -> int:
        """The encoding of the nearest value, with ties to even."""
        sign = (math.copysign(1, number) < 0) << (self.width - 1)
        if math.isnan(number):
            return sign | self._infinity_bits | 1 << (self.mantissa_bits - 1)
        if math.isinf(number) or number == 0:
            return sign | (self._infinity_bits if number else 0)
        exponent = max(math.frexp(number)[1] - 1, 1 - self._bias)
        steps = round(math.ldexp(abs(number), self.mantissa_bits - exponent))
        bits = ((exponent + self._bias - 1) << self.mantissa_bits) + steps
        return sign | min(bits, self._infinity_bits)

    def from_bits(self, bits: int) -> float:
        sign, rest = divmod(bits, 1 << (self.width - 1))
        exponent, steps = divmod(rest, 1 << self.mantissa_bits)
        if rest >= self._infinity_bits:
            magnitude = math.inf if self.has_infinity and not steps else math.nan
        else:
            steps += (exponent > 0) << self.mantissa_bits
            magnitude = math.ldexp(steps, max(exponent, 1) - self._bias - self.mantissa_bits)
        return -magnitude if sign else magnitude

    def round(self, number: float) -> float:
        return self.from_bits(self.to_bits(number))


@dataclass(frozen=True, eq=False, repr=False)
class ShapedType(Type):
    """Elements of one scalar type along some axes. An extent of None is `?`."""

    noun = "a tensor or memref"
    shape: Shape
    element: ScalarType

    @property
    def rank(self) -> int:
        return len(self.shape)

    def spell(self) -> str:
        return f"{self.mnemonic}<{spell_shape(self.shape, self.element)}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if not parameters:
            raise Malformed(f"a {cls.mnemonic} needs a shape such as 4x?xf32")
        if len(parameters) > 1:
            raise Malformed(f"a {cls.mnemonic} takes no layout, encoding or memory space")
        return cls(*shape_of(parameters[0]))


class TensorType(ShapedType, name="tensor"):
    """An immutable array of any rank."""


class Strided(NamedTuple):
    """`strided<[?, 1], offset: ?>`: where a memref's elements lie, in elements. None is `?`."""

    strides: Shape
    offset: int | None = 0

    def __str__(self) -> str:
        strides = ", ".join("?" if each is None else str(each) for each in self.strides)
        offset = "?" if self.offset is None else self.offset
        return f"strided<[{strides}]{f', offset: {offset}' if offset else ''}>"

    @classmethod
    def parse(cls, text: str) -> Strided:
        def number(parameter: Parameter) -> int | None:
            return None if parameter.text == "?" else parameter.integer()

        strides, *offset = parameters_of(text)
        return cls(tuple(map(number, strides.items or ())), *map(number, offset))


_GLOBAL = "#pto.address_space<gm>"


@dataclass(frozen=True, eq=False, repr=False)
class MemRefType(ShapedType, name="memref"):
    """A buffer in global memory. With no layout it is contiguous, in row-major order."""

    layout: Strided | None = None
    #: Whether it is spelled with PTOAS's address space for global memory.
    names_space: bool = False

    def __post_init__(self) -> None:
        if self.layout and len(self.layout.strides) != self.rank:
            given = count(len(self.layout.strides), "stride")
            raise Malformed(f"a memref of rank {self.rank} cannot have {given}")
        if self.layout and any((each or 0) < 0 for each in (*self.layout[0], self.layout.offset)):
            raise Malformed("strides and offsets cannot be negative")

    @property
    def has_runs(self) -> bool:
        """Whether the elements along its last axis are sure to lie side by side."""
        return self.layout is None or self.layout.strides[-1:] in ((), (1,))

    def spell(self) -> str:
        layout = f", {self.layout}" if self.layout else ""
        return f"memref<{spell_shape(self.shape, self.element)}{layout}{f', {_GLOBAL}' * self.names_space}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if len(parameters) > 1 and str(parameters[-1]) == _GLOBAL:
            return replace(cls.from_parameters(parameters[:-1]), names_space=True)
        if len(parameters) < 2:
            return super().from_parameters(parameters)
        if len(parameters) > 2 or not str(parameters[1]).startswith("strided<"):
            raise Malformed(
                f"a memref takes no memory space but {_GLOBAL}, and no layout but strided<...>"
            )
        return cls(*shape_of(parameters[0]), Strided.parse(parameters[1].text))


class VectorType(ShapedType, name="vector"):
    """A few scalars as one value. Only the counters of `pto.tmrgsort` have this type."""


@dataclass(frozen=True, eq=False, repr=False)
class FunctionType(Type):
    """`(inputs) -> outputs`"""

    noun = "a function type"
    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]

    def spell(self) -> str:
        return spell_signature(self.inputs, self.outputs)


@dataclass(frozen=True, eq=False, repr=False)
class OpaqueType(Type):
    """A type of a dialect that tilec does not know, kept as text."""

    written: str

    def spell(self) -> str:
        return self.written


index = IndexType()
i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
si8, si16, si32, si64 = (IntegerType(width, "s") for width in (8, 16, 32, 64))
ui8, ui16, ui32, ui64 = (IntegerType(width, "u") for width in (8, 16, 32, 64))
f16 = FloatType("f16", 16, 10)
bf16 = FloatType("bf16", 16, 7)
f32 = FloatType("f32", 32, 23)
f64 = FloatType("f64", 64, 52)
f8E4M3FN = FloatType("f8E4M3FN", 8, 3, has_infinity=False)
f8E5M2 = FloatType("f8E5M2", 8, 2)

_SCALAR_NAMES = tuple(_by_text)


@cache
def parse_type(text: str) -> Type:
    """The type that `text` spells, which is not a function type."""
    text = text.strip()
    if text in _SCALAR_NAMES:
        return _by_text[text]
    sign, _, width = text.partition("i")
    if sign in ("", "s", "u") and width.isdecimal() and len(width) < 10:
        return IntegerType(int(width))
    head, bracket, rest = text.partition("<")
    head, body = head.strip(), rest[:-1].strip()
    if not head or (bracket and not rest.endswith(">")):
        raise Malformed(f"expected a type, not '{text}'")
    if definition := TYPES.find(head):
        return definition.parse(body)
    is_foreign = head.startswith("!") and ("." in head or body) and not is_known_dialect(head)
    if is_foreign or head in ("none", "tuple", "complex"):
        return OpaqueType(text)
    raise Malformed(f"unknown type '{head}'{did_you_mean(head, [*_SCALAR_NAMES, *TYPES.all()])}")


def parse_scalar_type(text: str) -> ScalarType:
    if text.startswith("complex<"):
        raise Malformed(f"'{text[:80]}' {NO_COMPLEX}")
    # The class is asked first, so that a tensor of tensors is refused without reading them all.
    definition = TYPES.find(text.partition("<")[0].strip()) if "<" in text else None
    may_be = definition is None or issubclass(definition, ScalarType)
    if not may_be or not isinstance(element := parse_type(text), ScalarType):
        raise Malformed(f"'{text.strip()[:80]}' cannot be an element type")
    return element


def shape_of(parameter: Parameter) -> tuple[Shape, ScalarType]:
    """The extents and the element type of `4x?xf32`."""
    *extents, element = parameter.factors
    if parameter.key or not (element[0].isalpha() or element[0] in "!_"):
        raise Malformed(f"expected a shape and an element type such as 4xf32, not '{parameter}'")
    if "*" in extents:
        raise Malformed("unranked types are not supported")
    for bad in (each for each in extents if each[0] == "-" or len(each) > 18):
        raise Malformed(f"an extent is '?' or a number from 0 to 10^18 - 1, not {bad[:60]}")
    if len(extents) > MAX_RANK:
        raise Malformed(f"rank {len(extents)} is past the limit of {MAX_RANK}")
    return tuple(None if e == "?" else int(e) for e in extents), parse_scalar_type(element)


def parse_shape(text: str) -> tuple[Shape, ScalarType]:
    """`shape_of` for a type whose `parse` method cuts up its text by itself."""
    tensor = TensorType.parse(text)
    assert isinstance(tensor, TensorType)
    return tensor.shape, tensor.element


def spell_shape(shape: Shape, element: object) -> str:
    return "".join(f"{'?' if extent is None else extent}x" for extent in shape) + str(element)


def spell_types(types: Iterable[Type]) -> str:
    return ", ".join([each.text for each in types])


def spell_results(types: tuple[Type, ...]) -> str:
    bare = len(types) == 1 and not isinstance(types[0], FunctionType)
    return types[0].text if bare else f"({spell_types(types)})"


def spell_signature(inputs: Iterable[Type], outputs: tuple[Type, ...]) -> str:
    return f"({spell_types(inputs)}) -> {spell_results(outputs)}"


def element_of(type: Type) -> Type:
    """The element type of a tensor, or the type itself."""
    return type.element if isinstance(type, TensorType) else type


def with_element(type: Type, element: ScalarType) -> Type:
    """A tensor of the shape of `type` that holds `element`, or `element` if `type` is a scalar."""
    return type.__class__(type.shape, element) if isinstance(type, TensorType) else element


def signless(element: ScalarType) -> ScalarType:
    """`i32` for `si32`, which are one type in C++. An unsigned type stays as it is."""
    is_signed = isinstance(element, IntegerType) and element.sign == "s"
    return IntegerType(element.width) if is_signed else element
