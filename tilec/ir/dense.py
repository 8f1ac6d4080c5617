"""`dense<...> : tensor<...>`, the attribute that holds a constant tensor.

It is stored as it was written, and `Dense.read` gives its elements.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tilec.ir.attributes import Attr, Verbatim, spell_attribute, spell_float
from tilec.ir.fields import AttributeField
from tilec.ir.parameters import parameters_of
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    Malformed,
    ScalarType,
    ShapedType,
    i1,
)

#: Past this many elements the bytes are printed in hex, as MLIR prints them.
_MAX_LISTED = 100


class Dense(NamedTuple):
    """A constant of a static shape."""

    type: ShapedType
    #: The elements in row-major order and little-endian, with a byte for each i1. A splat, whose
    #: elements are all equal, holds only one.
    data: bytes

    @classmethod
    def of(cls, type: ShapedType, numbers: Iterable[float]) -> Dense:
        """The constant with these numbers: all its elements, or the one that it repeats."""
        return cls.of_bytes(type, b"".join([_encoded(each, type.element) for each in numbers]))

    @classmethod
    def of_bytes(cls, type: ShapedType, data: bytes) -> Dense:
        first = data[: type.element.size]
        return cls(type, first if data == first * (len(data) // type.element.size) else data)

    @classmethod
    def read(cls, stored: Attr) -> Dense:
        """Raises `Malformed`."""
        if not is_dense(stored):
            raise Malformed(f"must be dense<...>, not {spell_attribute(stored)[:60]}")
        return _read(stored)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple([extent or 0 for extent in self.type.shape])

    @property
    def is_splat(self) -> bool:
        return len(self.data) == self.type.element.size

    def numbers(self) -> list[float]:
        """The elements that it holds: one for a splat."""
        element, size = self.type.element, self.type.element.size
        starts = range(0, len(self.data), size)
        encodings = [int.from_bytes(self.data[n : n + size], "little") for n in starts]
        if isinstance(element, FloatType):
            return [element.from_bits(bits) for bits in encodings]
        assert isinstance(element, IntegerLike)
        return [element.wrap(bits) for bits in encodings]

    def attribute(self) -> Verbatim:
        element = self.type.element
        if len(self.data) > _MAX_LISTED * element.size and element is not i1:
            return Verbatim(f'dense<"0x{self.data.hex().upper()}">', self.type)
        items = [_spelled(each, element) for each in self.numbers()]
        for extent in reversed(self.shape) if len(items) > 1 else ():
            rows = (items[n : n + extent] for n in range(0, len(items), extent))
            items = [f"[{', '.join(row)}]" for row in rows]
        return Verbatim(f"dense<{''.join(items)}>", self.type)


class DenseAttribute(AttributeField[Dense]):
    noun = "a constant such as dense<[1, 2]> : tensor<2xi32>"

    def decode(self, stored: Attr) -> Dense:
        return Dense.read(stored)

    def encode(self, value: Dense) -> Attr:
        return value.attribute()


def is_dense(stored: Attr) -> bool:
    return isinstance(stored, Verbatim) and stored.text.startswith(("dense<", "dense_resource<"))


def literals_of(stored: Verbatim) -> tuple[tuple[int, ...], list[str]]:
    """How the lists of a `dense<...>` nest, and the literals in them, row by row."""
    if stored.text.startswith("dense_resource"):
        raise Malformed("is a dense_resource, whose elements tilec does not read; print it in full")
    level, shape = list(parameters_of(stored.text)), []
    while level and (first := level[0].items) is not None:
        if any(each.items is None or len(each.items) != len(first) for each in level):
            break
        shape.append(len(first))
        level = [item for each in level for item in each.items or ()]
    if any(each.items is not None for each in level):
        raise Malformed("has lists of different lengths")
    return tuple(shape), [each.text for each in level]


def read_literal(text: str, element: ScalarType) -> float:
    """The number that one item of a `dense<...>` spells."""
    try:
        if not isinstance(element, FloatType):
            return int({"true": "1", "false": "0"}.get(text, text), 16 if "x" in text else 10)
        if "x" in text:
            return element.from_bits(int(text, 16) % (1 << element.width))
        return element.round(float(text))
    except (ValueError, OverflowError):
        raise Malformed(f"'{text[:60]}' is not a value of type {element}") from None


def read_hex(literal: str, element: ScalarType) -> bytes:
    """The bytes of `"0x0000803F"`, which is how MLIR prints a long list."""
    if not re.fullmatch('"0x[0-9A-Fa-f]++"', literal) or (len(literal) - 4) % (2 * element.size):
        raise Malformed(f"needs 0x and {2 * element.size} hex digits for each {element}")
    return bytes.fromhex(literal[3:-1])


@lru_cache(maxsize=256)
def _read(stored: Verbatim) -> Dense:
    type = stored.type
    if not isinstance(type, ShapedType) or None in type.shape:
        raise Malformed("needs a type of a static shape, such as tensor<4xf32>")
    element, total = type.element, math.prod(extent or 0 for extent in type.shape)
    if not isinstance(element, FloatType | IntegerLike):
        raise Malformed(f"needs integers or floats, not {element}")
    shape, literals = literals_of(stored)
    if literals and literals[0].startswith('"'):
        data = read_hex(literals[0], element)
        if element is i1:
            data = _booleans(data, total)
        if len(data) not in (element.size, total * element.size):
            raise Malformed(f"has {len(data) // element.size} elements, but the type {type}")
    elif (shape and shape != type.shape[: len(shape) if not total else None]) or (
        total and not literals
    ):
        written = "x".join(map(str, shape)) or "no"
        raise Malformed(f"has {written} elements, but the type {type}")
    else:
        data = b"".join([_checked(each, element) for each in literals])
    return Dense.of_bytes(type, data if total else b"")


def _booleans(data: bytes, total: int) -> bytes:
    """One byte for each of `total` booleans. Older releases of MLIR pack eight into a byte."""
    if len(data) == (total + 7) // 8:
        return bytes([data[n >> 3] >> (n & 7) & 1 for n in range(total)])
    return bytes(map(bool, data))


def _checked(literal: str, element: ScalarType) -> bytes:
    number, limit = read_literal(literal, element), 1 << element.width
    if not isinstance(element, FloatType):
        assert isinstance(element, IntegerLike)
        fits = (0 if element.is_unsigned else -limit // 2) <= number < limit
    elif "x" in literal:
        if fits := 0 <= (bits := int(literal, 16)) < limit:
            return bits.to_bytes(element.size, "little")  # This keeps the payload of a NaN.
    else:
        fits = math.isfinite(number)
    if not fits:
        raise Malformed(f"'{literal[:60]}' is not a value of type {element}")
    return _encoded(number, element)


def _encoded(number: float, element: ScalarType) -> bytes:
    bits = element.to_bits(number) if isinstance(element, FloatType) else int(number)
    return (bits % (1 << element.width)).to_bytes(element.size, "little")


def _spelled(number: float, element: ScalarType) -> str:
    if isinstance(element, FloatType):
        return spell_float(number, element)
    return ("true" if number else "false") if element is i1 else str(number)
