"""Turns what a user gives for each argument of a kernel into an array or a number."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilec.dialects import formulas
from tilec.dialects.func import Func
from tilec.dialects.module import FORMULA, PER_BLOCK, TABLE
from tilec.dialects.pto.common import PtrType
from tilec.driver import npy
from tilec.ir import CompileError, Malformed, Type
from tilec.ir.diagnostics import count
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    MemRefType,
    ScalarType,
    Shape,
    TensorType,
    i1,
    spell_shape,
)
from tilec.sim.dtypes import Array, dtype_of, is_float

MAX_ARGUMENT_BYTES = 2 << 30

_GENERATED = re.compile(r"(zeros|rand)(?::(.*))?")


def is_buffer(type: Type) -> bool:
    """Whether an argument of this type is given as an array."""
    return isinstance(type, MemRefType | TensorType | PtrType)


def user_arguments(kernel: Func) -> list[int]:
    """The numbers of the arguments that a user gives. The rest are extents, strides and scratch."""
    return [
        number
        for number in range(len(kernel.args))
        if not (kernel.extents_held_by(number) or kernel.stride_held_by(number))
        and kernel.scratch_shape(number) is None
    ]


def argument_error(kernel: Func, number: int, message: str) -> CompileError:
    argument = kernel.args[number]
    return CompileError(argument.loc, f"argument {number} ({argument}: {argument.type}) {message}")


def convert_all(kernel: Func, given: Sequence[Any], seed: int = 0) -> list[Any]:
    """A new array for each buffer and a number for each scalar, extents included."""
    numbers = user_arguments(kernel)
    if len(given) == len(kernel.args):
        numbers = list(range(len(given)))
    elif len(given) != len(numbers):
        takes = count(len(numbers), "argument")
        raise CompileError(kernel.loc, f"@{kernel.sym_name} takes {takes}, but got {len(given)}")
    values: list[Any] = [None] * len(kernel.args)
    for number, each in zip(numbers, given, strict=True):
        try:
            random = np.random.default_rng([seed, number])
            values[number] = _convert(kernel.args[number].type, each, random)
        except Malformed as problem:
            raise argument_error(kernel, number, str(problem)) from None
        except MemoryError:
            raise argument_error(kernel, number, "does not fit in this machine's memory") from None
    return with_extents(kernel, values)


def with_extents(kernel: Func, values: Sequence[Any], written: Func | None = None) -> list[Any]:
    """`values`, with those of the kernel's extents, strides and scratch buffers that are missing
    filled in. Strides are those of the kernel as it was `written`, before memrefs became pointers."""
    filled: list[Any] = [*values, *[None] * (len(kernel.args) - len(values))]

    def is_missing_scratch(number: int) -> bool:
        return filled[number] is None and kernel.scratch_shape(number) is not None

    for number in range(len(filled)):
        pairs = [pair for pair in kernel.extents_held_by(number) if not is_missing_scratch(pair[0])]
        if not pairs or filled[number] is not None:
            continue
        for buffer, axis in pairs:
            if np.ndim(filled[buffer]) <= axis:
                raise argument_error(kernel, buffer, f"needs a shape with an axis {axis}")
            extent = filled[buffer].shape[axis]
            if filled[number] not in (None, extent):
                first = f"argument {pairs[0][0]} has {filled[number]} along axis {pairs[0][1]}"
                message = f"has {extent} elements along axis {axis}, but {first}"
                raise argument_error(kernel, buffer, message)
            filled[number] = extent
    for number in range(len(filled)):
        if filled[number] is None and (formula := FORMULA.get(kernel.attrs_of(number))):
            try:
                filled[number] = max(formulas.evaluate(formula[0], filled), 0)
            except Malformed as problem:
                raise argument_error(kernel, number, str(problem)) from None
    for number in filter(is_missing_scratch, range(len(filled))):
        type, extents = kernel.args[number].type, kernel.scratch_shape(number) or []
        shape = [each if isinstance(each, int) else filled[each.index] for each in extents]
        try:
            if not is_buffer(type) or any(extent is None or extent < 0 for extent in shape):
                raise Malformed("is marked as scratch, but is no buffer of a known shape")
            check_size(shape, type.element)
        except Malformed as problem:
            raise argument_error(kernel, number, str(problem)) from None
        filled[number] = random_array(tuple(shape), type.element, np.random.default_rng(number))
        if table := TABLE.get(kernel.attrs_of(number)):
            filled[number][...] = np.reshape(table.numbers(), () if table.is_splat else shape)
    for number in (
        n for n, value in enumerate(filled) if value is None and kernel.stride_held_by(n)
    ):
        buffer, axis = kernel.stride_held_by(number)
        strides = simulated_strides((written or kernel).args[buffer].type, filled[buffer].shape)
        filled[number] = strides[axis] if 0 <= axis < len(strides) else 0
    return filled


def for_blocks(kernel: Func, values: Sequence[Any], blocks: int) -> list[Any]:
    """`values`, with a share for every block in each scratch buffer that has one block's."""
    return [
        np.tile(value, blocks)
        if PER_BLOCK.get(kernel.attrs_of(n)) and list(value.shape) == kernel.scratch_shape(n)
        else value
        for n, value in enumerate(values)
    ]


def simulated_strides(type: Type, shape: Sequence[int]) -> list[int]:
    """The strides, in elements, at which the simulator lays out a buffer. A `?` leaves gaps, so that
    a kernel which ignores it is caught; only the last axis has none, if its extent is even."""
    layout = type.layout if isinstance(type, MemRefType) else None
    if layout is None:
        return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = list(layout.strides)
    for axis in reversed(range(len(shape))):
        if strides[axis] is None:
            reach = sum((step or 0) * max(n - 1, 0) for step, n in zip(strides, shape, strict=True))
            strides[axis] = reach + (1 + shape[axis] % 2 if axis == len(shape) - 1 else 4)
    return [stride or 0 for stride in strides]


def random_array(shape: tuple[int, ...], element: ScalarType, random: np.random.Generator) -> Array:
    """Made-up data.

    Floats are standard normal. Integers are small and not negative, so that sums fit.
    """
    dtype = dtype_of(element)
    if is_float(dtype):
        return np.asarray(random.standard_normal(shape, np.float32)).astype(dtype)
    return np.asarray(random.integers(0, 2 if element is i1 else 100, shape)).astype(dtype)


def check_size(shape: Sequence[int], element: ScalarType) -> None:
    if math.prod(max(extent, 1) for extent in shape) * element.size > MAX_ARGUMENT_BYTES:
        limit = f"the limit of {MAX_ARGUMENT_BYTES >> 30} GiB"
        raise Malformed(f"would hold {spell_shape(tuple(shape), element)}, which is past {limit}")


def _convert(type: Type, given: Any, random: np.random.Generator) -> Any:
    if isinstance(given, os.PathLike):
        given = os.fspath(given)
    if isinstance(type, IntegerLike | FloatType):
        if isinstance(given, str) and given == "rand":
            given = random_array((), type, random)
        return convert_number(type, given)
    if not isinstance(type, MemRefType | TensorType | PtrType):
        raise Malformed("has a type that cannot be passed to a kernel")
    shape = None if isinstance(type, PtrType) else type.shape
    if not isinstance(given, str):
        array = _copied(given, type.element)
    elif generated := _GENERATED.fullmatch(given):
        extents = _extents(generated[2], shape)
        check_size(extents, type.element)
        if generated[1] == "rand":
            array = random_array(extents, type.element, random)
        else:
            array = np.zeros(extents, dtype_of(type.element))
    else:
        array = _load(given, type.element, shape)
    if shape is not None and not _fits(array.shape, shape):
        raise Malformed(f"cannot take an array of shape {array.shape}")
    return array


def _fits(actual: tuple[int, ...], shape: Shape) -> bool:
    pairs = zip(actual, shape, strict=False)
    return len(actual) == len(shape) and all(wanted in (None, got) for got, wanted in pairs)


def _extents(text: str | None, shape: Shape | None) -> tuple[int, ...]:
    if text is not None:
        if not re.fullmatch(r"([0-9]{1,18}(x[0-9]{1,18}){0,31})?", text):
            raise Malformed(f"needs a shape such as 8x256, not '{text}'")
        return tuple(int(extent) for extent in text.split("x") if extent)
    if shape is None or None in shape:
        raise Malformed("has no static shape: give one, as in rand:8x256")
    return tuple(extent or 0 for extent in shape)


def _load(path: str, element: ScalarType, shape: Shape | None) -> Array:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".npy", ".bin"):
        raise Malformed(f"needs a .npy or .bin file, zeros or rand, not '{path}'")
    try:
        if suffix == ".npy":
            return _load_npy(path, element)
        size = os.path.getsize(path)
        check_size([size // element.size], element)
        raw = np.fromfile(path, np.uint8, size)
    except OSError as problem:
        raise Malformed(f"cannot be read from '{path}': {problem.strerror}") from None
    if shape is not None and shape.count(None) > 1:
        raise Malformed("has several dynamic extents, so it needs a .npy file, which has a shape")
    try:
        extents = [-1] if shape is None else [-1 if each is None else each for each in shape]
        return raw.view(dtype_of(element)).reshape(extents)
    except ValueError:
        raise Malformed(f"cannot be filled by the {size} bytes of '{path}'") from None


def _load_npy(path: str, element: ScalarType) -> Array:
    with open(path, "rb") as file:
        try:
            header = npy.read_header(file)
            check_size(header.shape, element)
            array = npy.read_elements(file, header)
        except Malformed as problem:
            message = f"cannot be read from '{path}' as an array of numbers: {problem}"
            raise Malformed(message) from None
    return _as_elements(array, element)


def _copied(given: Any, element: ScalarType) -> Array:
    """A copy of an argument. An array keeps its bits, but the numbers of a list are converted."""
    try:
        array = np.array(given, dtype_of(element) if isinstance(given, list) else None, order="C")
    except (ValueError, TypeError, OverflowError) as problem:
        raise Malformed(f"needs an array of {element}: {problem}") from None
    return _as_elements(array, element)


def _as_elements(array: Array, element: ScalarType) -> Array:
    """The array under the element's dtype. Values are never converted."""
    dtype = dtype_of(element)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    is_raw = array.dtype.type is np.void or array.dtype.kind == "u"
    lacks_dtype = dtype.type.__module__ != "numpy" or not isinstance(
        element, IntegerLike | FloatType
    )
    is_signless = element.text.startswith("i") and array.dtype.kind in "iub"
    same_bits = array.itemsize == dtype.itemsize and ((is_raw and lacks_dtype) or is_signless)
    if array.dtype != dtype and not same_bits:
        raise Malformed(f"needs elements of dtype {dtype.name}, not {array.dtype.name}")
    return array.view(dtype)


def convert_number(type: IntegerLike | FloatType, given: Any) -> Any:
    if isinstance(given, str):
        if given.lower().endswith((".npy", ".bin")):
            given = _load(given, type, ())
        else:
            given = {"true": 1, "false": 0, "zeros": 0}.get(given, given)
    try:
        if isinstance(type, FloatType):
            if math.isfinite(float(given)) and not math.isfinite(type.round(float(given))):
                raise OverflowError
            return dtype_of(type).type(type.round(float(given)))
        is_text = isinstance(given, str)
        number = int(given, 16 if "x" in given else 10) if is_text else int(given)
    except OverflowError:
        raise Malformed(f"cannot hold {given}") from None
    except (ValueError, TypeError):
        noun = "a number" if isinstance(type, FloatType) else "an integer"
        raise Malformed(f"needs {noun}, not '{given}'") from None
    lowest = 0 if type.is_unsigned else -(1 << (type.width - 1))
    if not lowest <= number < 1 << type.width or (not is_text and number != given):
        raise Malformed(f"cannot hold {given}")
    return type.wrap(number)
