"""Seeded random runs of tile ops, in odd shapes and several types, on buffers that share bytes.

They compute on small whole numbers, so every order and every type gives exactly the same result.
"""

import random
from typing import NamedTuple

import numpy as np

from tilec.ir.types import parse_type
from tilec.sim.dtypes import dtype_of

ELEMENTS = ("f32", "f16", "i32", "i16")
_SHAPES = [
    (1, 70),
    (3, 8),
    (5, 130),
    (8, 8),
    (9, 32),
    (19, 16),
    (4, 300),
    (12, 64),
    (2, 1100),
    (7, 1),
]
#: Pinned buffers start at a few addresses that are this far apart.
_SLOT_BYTES = 9216


class _Buffer(NamedTuple):
    name: str
    shape: tuple[int, ...]
    element: str
    slot: int | None = None

    @property
    def type(self):
        return f"!tile.buf<{'x'.join(map(str, self.shape))}x{self.element}, ub>"


def fusable_program(seed, steps=14):
    """The text, and arguments for it."""
    generator = _Generator(random.Random(seed))
    text = generator.program(steps)
    rng = np.random.default_rng(seed)
    arguments = [
        rng.integers(-1, 3, shape).astype(dtype_of(parse_type(element)))
        for shape, element in generator.memrefs
    ]
    return text, arguments


class _Generator:
    def __init__(self, rng):
        self.rng, self.lines, self.memrefs, self.defined = rng, [], [], []
        self.shape = rng.choice(_SHAPES)
        self.is_pinned = rng.random() < 0.5

    def program(self, steps):
        actions = [self.binary] * 4 + [self.cast, self.reduce, self.broadcast] * 2
        actions += [self.load, self.store, self.select, self.on_slice, self.iota]
        self.load(self.shape)
        for _ in range(steps):
            self.rng.choice(actions)()
        for buffer in self.defined[-2:]:
            self.store(buffer)
        arguments = ", ".join(f"%m{n}: {_memref(*each)}" for n, each in enumerate(self.memrefs))
        return "\n".join([f"func.func @random({arguments}) {{", *self.lines, "return", "}"])

    def value(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def scalar(self, number, element):
        literal = number if element[0] == "i" else float(number)
        return self.value(f"arith.constant {literal} : {element}"), element

    def pick(self, accepts=lambda _: True):
        """Mostly the latest, so that ops form chains."""
        found = list(filter(accepts, self.defined))
        return found and (found[-1] if self.rng.random() < 0.6 else self.rng.choice(found))

    def target(self, shape, element, *sources):
        """An old buffer, or a new one, which if it is pinned destroys those that it lies over."""
        same = self.pick(lambda each: each[1:3] == (shape, element))
        if same and self.rng.random() < 0.4:
            self.defined.remove(same)
            buffer = same
        else:
            free = sorted(set(range(5)) - {each.slot for each in sources})
            slot = self.rng.choice(free) if self.is_pinned else None
            buffer = _Buffer("", shape, element, slot)
            pin = "" if slot is None else f"{{addr = {slot * _SLOT_BYTES}}}"
            buffer = buffer._replace(name=self.value(f"tile.alloc {pin} : {buffer.type}"))
            self.defined = [each for each in self.defined if slot is None or each.slot != slot]
        self.defined.append(buffer)
        return buffer

    def op(self, name, ins, out, attributes=""):
        pairs = [(each.name, each.type) if isinstance(each, _Buffer) else each for each in ins]
        names, types = (", ".join(column) for column in zip(*pairs, strict=True))
        self.lines.append(
            f"tile.{name} ins({names} : {types}) outs({out.name} : {out.type}) {attributes}"
        )

    def bound(self, buffer):
        self.op("clamp", [buffer, *(self.scalar(n, buffer.element) for n in (-5, 5))], buffer)

    def window(self, buffer):
        self.memrefs.append((buffer.shape, buffer.element))
        return f"%m{len(self.memrefs) - 1}{[0] * len(buffer.shape)}", _memref(*self.memrefs[-1])

    def load(self, shape=None):
        shape = shape or self.rng.choice([self.shape, self.shape[:1], self.shape[1:]])
        buffer = self.target(shape, self.rng.choice(ELEMENTS))
        window, memref = self.window(buffer)
        self.lines.append(f"tile.load {window}, {buffer.name} : {memref}, {buffer.type}")

    def store(self, buffer=None):
        buffer = buffer or self.pick()
        window, memref = self.window(buffer)
        self.lines.append(f"tile.store {buffer.name}, {window} : {buffer.type}, {memref}")

    def like(self, buffer):
        other = self.pick(lambda each: each[1:3] == buffer[1:3])
        return other if self.rng.random() < 0.7 else self.scalar(2, buffer.element)

    def binary(self):
        name, lhs = self.rng.choice(("add", "sub", "mul", "max", "min")), self.pick()
        ins = [lhs, self.like(lhs)]
        result = self.target(*lhs[1:3], *(each for each in ins if isinstance(each, _Buffer)))
        self.op(name, ins, result)
        self.bound(result)

    def cast(self):
        source = self.pick()
        element = self.rng.choice([each for each in ELEMENTS if each != source.element])
        self.op("cast", [source], self.target(source.shape, element, source))

    def reduce(self):
        if source := self.pick(lambda each: len(each.shape) == 2):
            axis = int(self.rng.random() < 0.7)
            kinds = ("max", "min", "sum")[: 2 if source.element == "f16" else 3]
            result = self.target((source.shape[1 - axis],), source.element, source)
            self.op(f"reduce_{self.rng.choice(kinds)}", [source], result, f"{{axis = {axis}}}")
            self.bound(result)

    def broadcast(self):
        if line := self.pick(lambda each: len(each.shape) == 1):
            axis = self.rng.choice([a for a in (0, 1) if self.shape[1 - a] == line.shape[0]])
            result = self.target(self.shape, line.element, line)
            self.op("broadcast", [line], result, f"{{axis = {axis}}}")

    def select(self):
        source = self.pick()
        ins = [source, self.like(source)]
        shape = (*source.shape[:-1], -(-source.shape[-1] // 8))
        mask = _Buffer("", shape, "ui8")
        mask = mask._replace(name=self.value(f"tile.alloc : {mask.type}"))
        self.op("compare", ins, mask, f'{{predicate = "{self.rng.choice(("lt", "ge", "ne"))}"}}')
        if self.rng.random() < 0.3:
            self.store(mask)
        self.op("select", [mask, source, self.scalar(3, source.element)], source)

    def on_slice(self):
        if whole := self.pick(lambda each: len(each.shape) == 2 and each.shape[0] > 1):
            part = whole._replace(shape=(whole.shape[0] - 1, max(whole.shape[1] - 3, 1)))
            name = self.value(f"tile.slice {whole.name}[1, 0] : {whole.type} -> {part.type}")
            self.op("neg", [part._replace(name=name)], part._replace(name=name))

    def iota(self):
        result = self.target((self.rng.choice(self.shape),), "i32")
        self.op("iota", [self.scalar(-3, "i32")], result)
        self.bound(result)


def _memref(shape, element):
    return f"memref<{'x'.join(map(str, shape))}x{element}>"
