"""Gives a scalar operand another type. A constant stays a constant."""

from __future__ import annotations

from typing import Any

from tilec.dialects import arith
from tilec.ir import Value
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import FloatType, IntegerType, ScalarType
from tilec.passes._tile_lowering.indices import Indices


def bits_of(scalar: Value[Any], indices: Indices) -> Value[Any]:
    """The same bits as a signless integer, which is the only kind that `arith` computes on."""
    given, type = scalar.type, IntegerType(scalar.type.width)
    if given is type:
        return scalar
    is_float = isinstance(given, FloatType)
    if (number := arith.constant_value(scalar)) is not None:
        return indices.constant(type.wrap(given.to_bits(number) if is_float else int(number)), type)
    cast = (
        arith.Bitcast(scalar, result=type) if is_float else UnrealizedCast([scalar], outputs=[type])
    )
    return indices.builder.value(cast)


def widened(scalar: Value[Any], type: ScalarType, indices: Indices) -> Value[Any]:
    """The same number in a type that holds it."""
    given = scalar.type
    if (number := arith.constant_value(scalar)) is not None:
        return indices.constant(number, type)
    if isinstance(given, FloatType):
        return indices.builder.value(arith.ExtF(scalar, result=type))
    kinds = (
        (arith.SIToFP, arith.UIToFP) if isinstance(type, FloatType) else (arith.ExtSI, arith.ExtUI)
    )
    return indices.builder.value(kinds[given.is_unsigned](bits_of(scalar, indices), result=type))
