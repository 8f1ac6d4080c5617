"""The `.npy` format, for arrays of numbers.

NumPy's own reader evaluates the header as Python, which fails in many ways on a damaged file, and
it refuses the `<f1` that ml_dtypes writes for float8_e5m2.
"""

from __future__ import annotations

import io
import math
import re
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from tilec.ir import Malformed
from tilec.sim.dtypes import Array

_FIELDS = {
    "descr": r"""["']([<>|=]?[biufcV][0-9]{1,2})["']""",
    "fortran_order": r"(True|False)",
    "shape": r"\(((?: *[0-9]{1,18}L? *(?:,|(?=\)))){0,32}) *\)",
}
_MAX_HEADER_BYTES = 1 << 16


class Header(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_column_major: bool


def read_header(file: BinaryIO) -> Header:
    start = file.read(8)
    if not start.startswith(b"\x93NUMPY"):
        raise Malformed("it is no .npy file")
    length = int.from_bytes(file.read(2 if start[6:7] == b"\1" else 4), "little")
    text = file.read(min(length, _MAX_HEADER_BYTES)).decode("latin-1")
    if re.search(r"""["']\|?O["']""", text):
        raise Malformed("it holds Python objects, and pickles are not read")
    descr, order, shape = (_field(text, key) for key in _FIELDS)
    try:
        dtype = np.dtype("V1" if descr.lstrip("<>|=") == "f1" else descr)
    except TypeError:
        raise Malformed(f"its dtype '{descr}' does not exist") from None
    return Header(dtype, tuple(map(int, re.findall(r"\d+", shape))), order == "True")


def _field(text: str, key: str) -> str:
    match = re.search(rf"""["']{key}["'] *: *{_FIELDS[key]}""", text)
    if match is None:
        raise Malformed(f"its header has no '{key}' that describes an array of numbers")
    return match[1]


def read_elements(file: BinaryIO, header: Header) -> Array:
    """Reads what follows the header, into a row-major array."""
    size = math.prod(header.shape) * header.dtype.itemsize
    start = file.tell()
    if (there := file.seek(0, io.SEEK_END) - start) < size:
        raise Malformed(f"its header promises {size} bytes, but {there} follow")
    file.seek(start)
    order: Any = "F" if header.is_column_major else "C"
    array = np.ndarray(header.shape, header.dtype, np.fromfile(file, np.uint8, size), order=order)
    return np.asarray(array, order="C")


def encode(array: Array) -> bytes:
    """The file for `array`. A dtype of ml_dtypes is saved as raw bits, which `np.load` can read."""
    content = io.BytesIO()
    is_numpys = array.dtype.type.__module__ == "numpy"
    np.save(content, array if is_numpys else array.view(f"V{array.itemsize}"), allow_pickle=False)
    return content.getvalue()
