"""Attribute values and their spelling.

Attributes are plain Python data where Python has the type: `bool`, `int` (i64), `float` (f64),
`str`, `tuple` for `[...]`, `dict` for `{...}`, and any `Type`. The classes here are the rest.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from tilec.ir.types import FloatType, IntegerLike, Malformed, ScalarType, Type, f64, i1, i64

Attr = Any


class IntAttr(int):
    """`8 : i32`"""

    type: IntegerLike

    def __new__(cls, value: int, type: IntegerLike) -> Self:
        self = super().__new__(cls, type.wrap(value))
        self.type = type
        return self


class FloatAttr(float):
    """`0.5 : f16`, rounded to its type."""

    type: FloatType

    def __new__(cls, value: float, type: FloatType) -> Self:
        self = super().__new__(cls, type.round(value))
        self.type = type
        return self


def number_attr(value: float, type: ScalarType) -> IntAttr | FloatAttr:
    if isinstance(type, FloatType):
        return FloatAttr(value, type)
    assert isinstance(type, IntegerLike)
    return IntAttr(int(value), type)


def type_of_number(value: float) -> ScalarType:
    if isinstance(value, IntAttr | FloatAttr):
        return value.type
    return i1 if isinstance(value, bool) else i64 if isinstance(value, int) else f64


class Unit:
    """The value of an attribute that is only present or absent."""


UNIT = Unit()


class Symbol(str):
    """`@name`"""


class Verbatim(NamedTuple):
    """An attribute kept as written: `#pto.layout<nd>`, `array<i32: 1, 2>`, `dense<0.0> : T`."""

    text: str
    type: Type | None = None


_IDENTIFIER = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)", re.DOTALL)
_SHORT_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def quote(text: str) -> str:
    """A string literal in ASCII, with MLIR's escapes."""

    def escape(match: re.Match[str]) -> str:
        if match[0] == "\\":
            return "\\\\"
        return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))

    return f'"{_NEEDS_ESCAPE.sub(escape, text)}"'


def unquote(literal: str) -> str:
    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes([int(match[1], 16)])
        if match[1] not in _SHORT_ESCAPES:
            raise Malformed(f"unknown escape '{match[0].decode(errors='replace')}' in a string")
        return _SHORT_ESCAPES[match[1]]

    if "\\" not in literal:
        return literal[1:-1]
    raw = _ESCAPE.sub(unescape, literal[1:-1].encode(errors="replace"))
    return raw.decode(errors="surrogateescape")


def spell_name(name: str) -> str:
    """A symbol name or dictionary key: bare if it can be, and otherwise quoted."""
    return name if _IDENTIFIER.fullmatch(name) else quote(name)


def spell_float(value: float, type: FloatType) -> str:
    """The shortest decimal that reads back as `value`. Infinities and NaN are bits in hex."""
    if not math.isfinite(value):
        return f"0x{type.to_bits(value):0{type.width // 4}X}"
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    whole = value.is_integer() and abs(value) < 1e9
    shortest = float(value) if whole else next(c for c in candidates if type.round(c) == value)
    mantissa, e, exponent = repr(shortest).partition("e")
    return f"{mantissa}{'' if '.' in mantissa else '.0'}{e}{exponent}"


def spell_attribute(value: Attr) -> str:
    match value:
        case IntAttr() if value.type is not i1:
            return str(int(value)) if value.type is i64 else f"{int(value)} : {value.type}"
        case bool() | IntAttr():
            return "true" if value else "false"
        case int():
            return str(value)
        case float():
            type = value.type if isinstance(value, FloatAttr) else f64
            return f"{spell_float(value, type)} : {type}"
        case Symbol():
            return "@" + spell_name(value)
        case str():
            return quote(value)
        case Type():
            return value.text
        case Verbatim(text, annotation):
            return f"{text} : {annotation}" if annotation else text
        case tuple() | list():
            return f"[{', '.join(map(spell_attribute, value))}]"
        case dict():
            return spell_dictionary(value)
        case Unit():
            return "unit"
    raise TypeError(f"{value!r} is not an attribute")


def spell_dictionary(attrs: Mapping[str, Attr]) -> str:
    """Sorted by key, as MLIR prints it."""
    entries = [
        spell_name(key) + ("" if attrs[key] is UNIT else f" = {spell_attribute(attrs[key])}")
        for key in sorted(attrs)
    ]
    return f"{{{', '.join(entries)}}}"
