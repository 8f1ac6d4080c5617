"""Seeded random tile kernels with loops, branches, slices, pinned buffers and arenas.

They compute on small whole numbers, so every target gives exactly the same result, and they never
store anything undefined.
"""

import random

import numpy as np

ROWS, COLS = 8, 128
MEMREF = "memref<64x256xf32>"
MATRIX = f"!tile.buf<{ROWS}x{COLS}xf32, ub>"
HALF = f"!tile.buf<{ROWS // 2}x{COLS}xf32, ub>"
SIDE = f"!tile.buf<{ROWS}x{COLS // 2}xf32, ub>"
ROW = f"!tile.buf<1x{COLS}xf32, ub>"
COLUMN = f"!tile.buf<{ROWS}xf32, ub>"
ARENA = f"!tile.buf<{2 * ROWS * COLS}xf32, ub>"
MATRIX_BYTES = ROWS * COLS * 4
SAFE_UB = 184 * 1024

#: Values for the trip count `%n` and the selector `%k`, which between them take every path.
SCALARS = ((0, 0), (1, 2), (3, 1), (2, 3))


def arguments(seed, n, k):
    x, y = np.random.default_rng(seed).integers(-9, 10, (2, 64, 256)).astype(np.float32)
    return [x, y, n, k]


def tile_program(seed, *, branches=True, size=14):
    """Without `branches` there is one path: no `scf.if`, and every loop runs three times."""
    return _Generator(random.Random(seed), branches).program(size)


class _Generator:
    def __init__(self, rng, branches):
        self.rng, self.branches = rng, branches
        self.lines, self.names, self.allocated = [], 0, 0
        self.counters = []
        #: The matrices in scope, and those of them that are defined on every path.
        self.matrices, self.defined = [], []

    def program(self, size):
        rng = self.rng
        for number in range(4):
            self.value(f"arith.constant {number} : index", f"c{number}")
        self.value(f"arith.constant {ROWS} : index", "rows")
        for number in (-64, 1, 64):
            self.value(f"arith.constant {number}.0 : f32", f"f{number}".replace("-", "m"))
        # The arena is pinned over two matrices, which a call that uses it destroys.
        self.shadowed = [self.matrix(address) for address in (4096, 4096 + MATRIX_BYTES)]
        self.value(f"tile.alloc {{addr = 4096}} : {ARENA}", "arena")
        for _ in range(rng.randint(2, 4)):
            self.matrix()
        self.block(size)
        for matrix in self.defined[-2:]:
            self.store(matrix)
        # A pinned buffer that nothing uses leaves the planner only so much room for comfort.
        room = rng.choice((40, 56, 180)) * 1024
        self.value(f"tile.alloc {{addr = {room}}} : !tile.buf<{SAFE_UB - room}xi8, ub>")
        head = f"func.func @random(%x: {MEMREF}, %y: {MEMREF}, %n: index, %k: index) {{"
        return "\n".join([head, *self.lines, "return", "}"])

    def value(self, text, name=None):
        self.names += 1
        name = f"%{name or f'v{self.names}'}"
        self.lines.append(f"{name} = {text}")
        return name

    def op(self, name, ins, out, extra=""):
        names, types = (", ".join(column) for column in zip(*ins, strict=True))
        self.lines.append(f"tile.{name} ins({names} : {types}) outs({out[0]} : {out[1]}) {extra}")

    def matrix(self, address=None):
        pin = "" if address is None else f" {{addr = {address}}}"
        self.matrices.append(self.value(f"tile.alloc{pin} : {MATRIX}"))
        return self.matrices[-1]

    def define(self, matrix):
        if matrix not in self.defined:
            self.defined.append(matrix)

    def source(self):
        if not self.defined:
            self.load()
        return self.rng.choice(self.defined)

    def target(self):
        return self.matrix() if self.rng.random() < 0.15 else self.rng.choice(self.matrices)

    def block(self, size):
        actions = [self.load] * 4 + [self.compute] * 5 + [self.store] * 3
        actions += [self.reduce, self.reduce, self.on_slices, self.on_slices]
        if len(self.counters) < 2:
            actions += [lambda: self.loop(size // 2)] * 3
        if self.branches:
            actions += [lambda: self.branch(size // 2)] * 2 + [self.pick]
        for _ in range(self.rng.randint(1 + size // 2, size + 1)):
            self.rng.choice(actions if size > 1 else actions[:16])()

    def nested(self, size, restore=()):
        """A region. It leaves the matrices in `restore` defined. Gives those that are defined."""
        matrices, defined = list(self.matrices), list(self.defined)
        self.block(size)
        for matrix in restore:
            if matrix not in self.defined:
                self.load(matrix)
        inside = [matrix for matrix in self.defined if matrix in matrices]
        self.matrices, self.defined = matrices, defined
        return inside

    def loop(self, size):
        upper = self.rng.choice(("%n", "%c2", "%c3", "%c1")) if self.branches else "%c3"
        self.names += 1
        self.counters.append(f"%i{self.names}")
        self.lines.append(f"scf.for {self.counters[-1]} = %c0 to {upper} step %c1 {{")
        inside = self.nested(size, restore=list(self.defined))
        self.lines.append("}")
        self.counters.pop()
        if upper != "%n":
            self.defined = inside

    def condition(self):
        lhs = self.rng.choice(["%k", "%n", *self.counters])
        predicate = self.rng.choice(("eq", "ne", "slt", "sge"))
        return self.value(f"arith.cmpi {predicate}, {lhs}, %c{self.rng.randint(1, 2)} : index")

    def branch(self, size):
        self.lines.append(f"scf.if {self.condition()} {{")
        then, otherwise = self.nested(size), self.defined
        if self.rng.random() < 0.5:
            self.lines.append("} else {")
            otherwise = self.nested(size)
        self.lines.append("}")
        self.defined = [matrix for matrix in then if matrix in otherwise]

    def pick(self):
        """Uses a buffer that a branch yields."""
        one, other = self.source(), self.source()
        picked = self.value(
            f"scf.if {self.condition()} -> ({MATRIX}) {{ scf.yield {one} : {MATRIX} }} "
            f"else {{ scf.yield {other} : {MATRIX} }}"
        )
        self.op("neg", [(picked, MATRIX)], (picked, MATRIX))

    def window(self):
        row = self.rng.randrange(5) * ROWS
        if self.counters and self.rng.random() < 0.7:
            moved = self.value(f"arith.muli {self.rng.choice(self.counters)}, %rows : index")
            start = self.value(f"arith.constant {row} : index")
            row = self.value(f"arith.addi {moved}, {start} : index")
        return f"[{row}, {self.rng.choice((0, 0, COLS // 2, COLS))}]"

    def load(self, matrix=None):
        matrix, memref = matrix or self.target(), self.rng.choice(("%x", "%x", "%y"))
        self.lines.append(f"tile.load {memref}{self.window()}, {matrix} : {MEMREF}, {MATRIX}")
        self.define(matrix)

    def store(self, matrix=None):
        matrix = matrix or self.source()
        self.lines.append(f"tile.store {matrix}, %y{self.window()} : {MATRIX}, {MEMREF}")

    def compute(self):
        name = self.rng.choice(("add", "sub", "max", "min", "abs", "copy", "fill"))
        ins = [(self.source(), MATRIX) for _ in range(2 if name in "add sub max min" else 1)]
        target = self.target()
        self.op(name, [("%f1", "f32")] if name == "fill" else ins, (target, MATRIX))
        self.define(target)

    def slice(self, matrix, type):
        offsets = {
            HALF: f"{self.rng.choice((0, ROWS // 2))}, 0",
            SIDE: f"0, {self.rng.choice((0, COLS // 2))}",
            ROW: f"{self.rng.choice(['%k', *self.counters]) if self.branches else 3}, 0",
        }
        return self.value(f"tile.slice {matrix}[{offsets[type]}] : {MATRIX} -> {type}"), type

    def on_slices(self):
        type = self.rng.choice((HALF, SIDE, ROW))
        part, action = self.slice(self.source(), type), self.rng.randrange(3)
        if action == 0:
            self.lines.append(f"tile.load %x{self.window()}, {part[0]} : {MEMREF}, {type}")
        elif action == 1:
            self.lines.append(f"tile.store {part[0]}, %y{self.window()} : {type}, {MEMREF}")
        else:
            self.op("add", [part, ("%f1", "f32")], part)

    def reduce(self):
        source, arena = self.source(), ""
        if source not in self.shadowed and self.rng.random() < 0.5:
            arena = f"tmp(%arena : {ARENA}) "
            self.defined = [matrix for matrix in self.defined if matrix not in self.shadowed]
        matrix, column = (source, MATRIX), (self.value(f"tile.alloc : {COLUMN}"), COLUMN)
        # Clamped, so that the sum is exact in any order.
        self.op("clamp", [matrix, ("%fm64", "f32"), ("%f64", "f32")], matrix)
        self.op(
            self.rng.choice(("reduce_sum", "reduce_max")), [matrix], column, arena + "{axis = -1}"
        )
        target = self.target()
        self.op("broadcast", [column], (target, MATRIX), "{axis = 1}")
        self.define(target)
