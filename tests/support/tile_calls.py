"""One call of each tile op, with its operands and the result that NumPy gives.

`Kernel(call)` wraps a call in a kernel that loads every buffer, makes the call, and stores every
buffer again. So it shows a changed source or neighbour as plainly as a wrong result.
"""

import zlib
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

import tilec

DTYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "i8": np.int8,
    "ui8": np.uint8, "i16": np.int16, "ui16": np.uint16, "i32": np.int32, "ui32": np.uint32,
    "i64": np.int64,
}  # fmt: skip
_NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}


def is_float(element):
    return "f" in element


def spell(array, shape=None):
    return "x".join([*map(str, shape or array.shape), _NAMES[array.dtype]])


@dataclass
class Call:
    op: str
    #: Arrays, and NumPy scalars.
    ins: list
    #: What dst holds before, and its first so many elements afterwards.
    dst: np.ndarray
    result: np.ndarray
    attrs: str = ""
    #: The error that is allowed, in units in the last place of the largest result.
    ulps: int = 0


class Data:
    """Seeded operands of one element type."""

    def __init__(self, element, seed):
        self.element, self.dtype = element, np.dtype(DTYPES[element])
        self.random = np.random.default_rng(zlib.crc32(seed.encode()))

    def __call__(self, *shape, low=-4, high=4):
        if is_float(self.element):
            return self.random.uniform(low, high, shape).astype(self.dtype)
        low = max(low, 0) if self.dtype.kind == "u" else low
        return self.random.integers(low, high + 1, shape).astype(self.dtype)

    def scalar(self, number):
        return self.dtype.type(number)

    def call(self, op, ins, result, attrs="", ulps=0, shape=None):
        result = np.asarray(result)
        dst = self(*(shape or result.shape), low=50, high=99)
        ulps *= is_float(self.element)
        return Call(op, list(ins), dst, result.astype(self.dtype), attrs, ulps)


def _wide(x):
    return x.astype(np.float64 if is_float(_NAMES[x.dtype]) else np.int64)


def _reduce(name, axis, clear):
    function, combine = {
        "sum": (np.sum, np.add), "max": (np.max, np.maximum), "min": (np.min, np.minimum),
    }[name]  # fmt: skip

    def make(data, rows, cols):
        x = data(rows, cols)
        attrs = f"axis = {axis}, clear = {str(clear).lower()}"
        call = data.call(
            f"reduce_{name}", [x], function(_wide(x), axis), attrs, 8 * (name == "sum")
        )
        if not clear:
            call.dst = data(*call.dst.shape)
            call.result = combine(_wide(call.dst), function(_wide(x), axis)).astype(x.dtype)
        return call

    return make


def _broadcast(source_shape, as_matrix, attrs):
    def make(data, rows, cols):
        x = data(*source_shape(rows, cols))
        return data.call("broadcast", [x], np.broadcast_to(as_matrix(x), (rows, cols)), attrs)

    return make


def _broadcast_binary(name, function, axis):
    def make(data, rows, cols):
        x, v = data(rows, cols), data(rows if axis else cols, low=1)
        result = function(_wide(x), v[:, None] if axis else v)
        return data.call(f"broadcast_{name}", [x, v], result, f"axis = {axis}", ulps=1)

    return make


def _pairs(values):
    order = np.argsort(-_wide(values), kind="stable")
    return np.stack([_wide(values)[order], order], axis=1).ravel()


def _with_ties(data, count):
    return (np.round(_wide(data(count)) * 8) / 8).astype(data.dtype)


def _sort(data, rows, cols):
    x = _with_ties(data, rows * cols)
    return data.call("sort", [x], _pairs(x))


def _topk(data, rows, cols):
    x = _with_ties(data, rows * cols)
    n = max(x.size - 3, 1)
    k = min(5, n)
    return data.call("topk", [x], _pairs(x[:n])[: 2 * k], f"k = {k}, n = {n}", shape=(2 * k + 4,))


def _merge_sort(ways):
    def make(data, rows, cols):
        lists = [_pairs(_with_ties(data, cols + 4 * way)).astype(data.dtype) for way in range(ways)]
        pairs = np.concatenate(lists).reshape(-1, 2)
        merged = pairs[np.argsort(-_wide(pairs[:, 0]), kind="stable")]
        return data.call("merge_sort", lists, merged.ravel())

    return make


def _gather_pattern(pattern, first, step):
    def make(data, rows, cols):
        x = data(rows, max(cols, 4))
        kept = x.ravel()[first::step]
        shape = (rows, kept.size // rows) if x.shape[1] % step == 0 and first else kept.shape
        return data.call("gather_mask", [x], kept.reshape(shape), f'pattern = "{pattern}"')

    return make


def _gather_indices(data, rows, cols):
    x = data(rows, cols)
    indices = data.random.integers(0, x.size, (rows, cols)).astype(np.uint32)
    return data.call("gather_mask", [x, indices], x.ravel()[indices])


def _gather(as_operand):
    def make(data, rows, cols):
        x, size = data(rows + 1, cols), data.dtype.itemsize
        indices = data.random.integers(0, x.size - 1, (rows, cols))
        offsets, result = (indices * size).astype(np.uint32), x.ravel()[indices + 1]
        if as_operand:
            return data.call("gather", [x, offsets.ravel(), np.int32(size)], result)
        return data.call("gather", [x, offsets], result, f"base = {size}")

    return make


def _select(with_scalar):
    def make(data, rows, cols):
        bits, x = data.random.random((rows, cols)) < 0.5, data(rows, cols)
        other = data.scalar(7) if with_scalar else data(rows, cols)
        mask = np.packbits(bits, axis=-1, bitorder="little")
        return data.call("select", [mask, x, other], np.where(bits, x, other))

    return make


def _compare(predicate, function, with_scalar):
    def make(data, rows, cols):
        x, y = (np.round(_wide(data(rows, cols))).astype(data.dtype) for _ in range(2))
        other = data.scalar(1) if with_scalar else y
        mask = np.packbits(function(x, other), axis=-1, bitorder="little")
        return Call("compare", [x, other], ~mask, mask, f'predicate = "{predicate}"')

    return make


def _unary(name, function, ulps=0, **limits):
    def make(data, rows, cols):
        x = data(rows, cols, **limits)
        return data.call(name, [x], function(_wide(x)), ulps=ulps)

    return make


def _binary(name, function, with_scalar=False, **limits):
    def make(data, rows, cols):
        x, y = (
            data(rows, cols, **limits),
            data.scalar(3) if with_scalar else data(rows, cols, **limits),
        )
        return data.call(name, [x, y], function(_wide(x), _wide(y)), ulps=name == "div")

    return make


def _bitwise(name, function):
    def make(data, rows, cols):
        x, y = (data(rows, cols, low=-100, high=100) for _ in range(2))
        return data.call(name, [x, y], x if is_float(data.element) else function(x, y))

    return make


def _pow(data, rows, cols):
    base, exponent = data(rows, cols, low=-3, high=3), data(rows, cols, low=0, high=3)
    if is_float(data.element):
        exponent = np.where(base < 0, np.round(exponent), exponent).astype(data.dtype)
    base.flat[0] = exponent.flat[0] = 0
    return data.call("pow", [base, exponent], _wide(base) ** _wide(exponent), ulps=16)


def _counted(name, function, *bounds):
    def make(data, rows, cols):
        x = (np.round(_wide(data(rows, cols)) * 4) / 4).astype(data.dtype)
        count = max(x.size - 5, 1)
        result = function(_wide(x), *bounds).ravel()[:count]
        ins = [x, *map(data.scalar, bounds)]
        return data.call(name, ins, result, f"count = {count}", shape=x.shape)

    return make


def _flat_sum(data, rows, cols):
    x = data(rows * cols)
    count = max(x.size - 3, 1)
    total = [_wide(x)[:count].sum()]
    return data.call("reduce_sum_experiment", [x], total, f"count = {count}", 64, shape=(8,))


def _masked_sum(data, rows, cols):
    x, lanes = data(4, 32 // data.dtype.itemsize * 3), 32 // data.dtype.itemsize + 3
    attrs = f"mask = {lanes}, repeat = 4, stride = 3"
    total = [_wide(x)[:, :lanes].sum()]
    return data.call("reduce_sum_mask_experiment", [x.ravel()], total, attrs, 64, shape=(8,))


def _bilinear(data, rows, cols):
    x, weights, blocks = data(16, 16), data(4), data.random.integers(0, 16, (2, 2, 8))
    result = (_wide(x)[blocks] * _wide(weights).reshape(2, 2, 1, 1)).sum(axis=1).ravel()
    ins = [x.ravel(), (32 * blocks).astype(np.uint32).ravel(), weights]
    return data.call("bilinear_interpolation", ins, result, "h = 2, v = 2", ulps=4)


def _cast(element):
    def make(data, rows, cols):
        x, result = data(rows, cols, low=-120, high=120), Data(element, "cast")
        if is_float(element):
            return result.call("cast", [x], _wide(x))
        limits = np.iinfo(result.dtype)
        return result.call("cast", [x], np.clip(np.rint(_wide(x)), limits.min, limits.max))

    return make


#: `make(data, rows, cols)` for each way to call an op that may need workspace. A name starts with
#: the op's.
APIS = {
    **{
        f"reduce_{name}/{'last' if axis else 'first'}{'' if clear else '/keep'}": _reduce(name, axis, clear)
        for name in ("sum", "max", "min") for axis in (-1, 0) for clear in (True, False)
    },
    "broadcast/vector": _broadcast(lambda m, n: (m,), lambda x: x[:, None], "axis = 1"),
    "broadcast/column": _broadcast(lambda m, n: (m, 1), lambda x: x, "axis = 1"),
    "broadcast/row": _broadcast(lambda m, n: (n,), lambda x: x, "axis = 0"),
    "broadcast/one": _broadcast(lambda m, n: (1,), lambda x: x, ""),
    "broadcast/equal": _broadcast(lambda m, n: (m, n), lambda x: x, ""),
    "sort": _sort,
    "topk": _topk,
    **{f"merge_sort/{ways}": _merge_sort(ways) for ways in (2, 3, 4)},
    "gather_mask/P0101": _gather_pattern("P0101", 0, 2),
    "gather_mask/P1010": _gather_pattern("P1010", 1, 2),
    "gather_mask/P1000": _gather_pattern("P1000", 3, 4),
    "gather_mask/P1111": _gather_pattern("P1111", 0, 1),
    "gather_mask/indices": _gather_indices,
    "gather": _gather(as_operand=False),
    "gather/operand": _gather(as_operand=True),
    "select": _select(with_scalar=False),
    "select/scalar": _select(with_scalar=True),
    "sigmoid": _unary("sigmoid", lambda x: 1 / (1 + np.exp(-x)), 4),
    "sin": _unary("sin", np.sin, 4, low=-100, high=100),
    "cos": _unary("cos", np.cos, 10, low=-100, high=100),
    "pow": _pow,
    "bitwise_xor": _bitwise("bitwise_xor", np.bitwise_xor),
    "clamp": _counted("clamp", np.clip, 1, 3),
    "clamp_max": _counted("clamp_max", np.minimum, 2),
    "clamp_min": _counted("clamp_min", np.maximum, 2),
    "round": _counted("round", np.rint),
    "reduce_sum_experiment": _flat_sum,
    "reduce_sum_mask_experiment": _masked_sum,
    "bilinear_interpolation": _bilinear,
}  # fmt: skip

_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
_RELATIONS = {
    "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater,
    "ge": np.greater_equal,
}  # fmt: skip
PLAIN = {
    "fill": lambda data, m, n: data.call("fill", [data.scalar(5)], np.full((m, n), 5)),
    "iota": lambda data, m, n: data.call("iota", [data.scalar(3)], 3 + np.arange(m * n)),
    "copy": _unary("copy", lambda x: x),
    "neg": _unary("neg", np.negative),
    "abs": _unary("abs", np.abs),
    "relu": _unary("relu", lambda x: np.maximum(x, 0)),
    "exp": _unary("exp", np.exp, 2),
    "log": _unary("log", np.log, 2, low=1),
    "sqrt": _unary("sqrt", np.sqrt, 1, low=0),
    "rsqrt": _unary("rsqrt", lambda x: x**-0.5, 2, low=1),
    **{
        name + "/scalar" * with_scalar: _binary(name, function, with_scalar, low=1)
        for name, function in (_ARITHMETIC | {"max": np.maximum, "min": np.minimum}).items()
        for with_scalar in (False, True)
    },
    **{
        f"broadcast_{name}/{axis}": _broadcast_binary(name, function, axis)
        for name, function in _ARITHMETIC.items() for axis in (0, 1)
    },
    "bitwise_and": _bitwise("bitwise_and", np.bitwise_and),
    "bitwise_or": _bitwise("bitwise_or", np.bitwise_or),
    **{
        f"compare/{name}" + "/scalar" * with_scalar: _compare(name, function, with_scalar)
        for name, function in _RELATIONS.items() for with_scalar in (False, True)
    },
    **{f"cast/{element}": _cast(element) for element in DTYPES},
}  # fmt: skip


def make_call(name, element, shape=(8, 256)):
    with np.errstate(all="ignore"):
        return (APIS | PLAIN)[name](Data(element, name), *shape)


@dataclass
class Kernel:
    """`layout` says what the operands are: "whole" buffers, "slices" at static offsets inside larger
    ones, or such slices at "dynamic" offsets. With "in place", dst is the last source of its type.
    `arena` is (element type, its buffer's length, offset, length)."""

    call: Call
    layout: str = "whole"
    arena: tuple | None = None
    args: list = field(init=False, default_factory=list)

    def __post_init__(self):
        self._parameters, self._before, self._after = [], [], []
        call = self.call
        ins = [self._operand(each) for each in call.ins]
        alike = [
            operand
            for each, operand in zip(call.ins, ins, strict=True)
            if spell(each) == spell(call.dst)
        ]
        in_place = self.layout == "in place" and alike and "clear = false" not in call.attrs
        dst, dst_type, self._number, self._region = (
            alike[-1] if in_place else self._operand(call.dst)
        )
        line = (
            f"tile.{call.op} ins({', '.join(each[0] for each in ins)} : "
            f"{', '.join(each[1] for each in ins)}) outs({dst} : {dst_type})"
        )
        if self.arena:
            line += self._arena(*self.arena)
        body = "\n  ".join([*self._before, f"{line} {{{call.attrs}}}", *self._after, "return"])
        self.text = f"func.func @kernel({', '.join(self._parameters)}) {{\n  {body}\n}}\n"

    def _argument(self, type, value):
        self._parameters.append(f"%arg{len(self.args)}: {type}")
        self.args.append(value)
        return f"%arg{len(self.args) - 1}"

    def _operand(self, array):
        """Its name and type, and the argument and the region that hold it."""
        number = len(self.args)
        if not array.ndim:
            return self._argument(spell(array), array.item()), spell(array), number, ()
        offsets, whole = [0] * array.ndim, array
        if self.layout in ("slices", "dynamic"):
            offsets = [1, 32 // array.itemsize][-array.ndim :]
            margins = [(offset, offset + 2) for offset in offsets]
            whole = np.pad(array, margins, constant_values=9)
        memref = self._argument(f"memref<{spell(whole)}>", whole)
        name, types = f"%b{number}", (f"memref<{spell(whole)}>", f"!tile.buf<{spell(whole)}, ub>")
        window = f"{memref}[{', '.join('0' * array.ndim)}]"
        self._before.append(f"{name} = tile.alloc : {types[1]}")
        self._before.append(f"tile.load {window}, {name} : {types[0]}, {types[1]}")
        self._after.append(f"tile.store {name}, {window} : {types[1]}, {types[0]}")
        region = tuple(slice(at, at + n) for at, n in zip(offsets, array.shape, strict=True))
        if whole is array:
            return name, types[1], number, region
        starts = [
            self._argument("index", at) if self.layout == "dynamic" else str(at) for at in offsets
        ]
        type = f"!tile.buf<{spell(array)}, ub>"
        self._before.append(
            f"%s{number} = tile.slice {name}[{', '.join(starts)}] : {types[1]} -> {type}"
        )
        return f"%s{number}", type, number, region

    def _arena(self, element, capacity, offset, length):
        whole, part = (f"!tile.buf<{count}x{element}, ub>" for count in (capacity, length))
        self._before.append(f"%storage = tile.alloc : {whole}")
        if length == capacity:
            return f" tmp(%storage : {whole})"
        self._before.append(f"%arena = tile.slice %storage[{offset}] : {whole} -> {part}")
        return f" tmp(%arena : {part})"

    def check(self, outcome):
        """Compares the arguments after a run with what they should be."""
        result = self.call.result
        for number, (before, after) in enumerate(zip(self.args, outcome, strict=True)):
            if not isinstance(before, np.ndarray):
                continue
            if number == self._number:
                written = after[self._region].ravel()[: result.size]
                if self.call.ulps:
                    limit = self.call.ulps * float(ml_dtypes.finfo(result.dtype).eps)
                    limit *= max(np.abs(_wide(result)).max(), 1)
                    np.testing.assert_allclose(_wide(written), _wide(result).ravel(), 0, limit)
                else:
                    np.testing.assert_array_equal(_wide(written), _wide(result).ravel())
                before = before.copy()
                before[self._region].flat[: result.size] = written
            np.testing.assert_array_equal(_wide(after), _wide(before), f"argument {number} changed")

    def run(self, target, arch="a2a3"):
        self.check(tilec.run(self.text, self.args, target=target, arch=arch))
