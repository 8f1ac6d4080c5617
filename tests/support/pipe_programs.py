"""Mixed kernels for every direction, split, arch and spelling, each with what NumPy says it gives.

Each takes `x` (trips x 32 rows of 64), a 64 x 64 matrix `w`, the result `y`, and the GM ring.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

ROWS, COLS = 32, 64
DIRECTIONS = {"to_vector": 1, "to_cube": 2, "both": 3}
SPELLINGS = ("pair", "entry", "sections")
_PARAMETERS = "%x: !pto.ptr<f32>, %w: !pto.ptr<f32>, %y: !pto.ptr<f32>, %ring: !pto.ptr<f32>"
_NZ = "blayout=col_major, slayout=row_major"


def _tile(loc, rows, cols, layout=""):
    return f"!pto.tile_buf<{loc}, {rows}x{cols}xf32{layout and ', ' + layout}>"


def _move(op, source, source_type, result, result_type):
    return f"pto.{op} ins({source} : {source_type}) outs({result} : {result_type})"


def _window(name, view, row, col, rows, cols):
    type = f"!pto.partition_tensor_view<{rows}x{cols}xf32>"
    sizes = f"offsets = [{row}, {col}], sizes = [%c{rows}, %c{cols}]"
    return (
        f"{name} = pto.partition_view {view}, {sizes} : !pto.tensor_view<?x?xf32> -> {type}",
        type,
    )


@dataclass(frozen=True)
class Mixed:
    direction: str = "to_vector"
    split: int = 1
    arch: str = "a2a3"
    spelling: str = "pair"
    trips: int = 11

    @property
    def name(self):
        return f"{self.direction}_{self.split}_{self.arch}_{self.spelling}"

    def arguments(self):
        random = np.random.default_rng(0)
        x, w = (random.integers(-3, 4, (n, COLS)) for n in (self.trips * ROWS, COLS))
        return [each.astype(np.float32) for each in (x, w, 0 * x, np.zeros(8 * ROWS * COLS))]

    def expected(self):
        x, w, *_ = self.arguments()
        mask = DIRECTIONS[self.direction]
        return (x + bool(mask & 2)) @ w * (2 if mask & 1 else 1)

    def __str__(self):
        numbers = sorted({0, 1, ROWS // 2, ROWS, COLS, self.trips * ROWS})
        head = [f"%c{n} = arith.constant {n} : index" for n in numbers]
        for name, rows in (("x", self.trips * ROWS), ("w", COLS), ("y", self.trips * ROWS)):
            shape = f"shape = [%c{rows}, %c{COLS}], strides = [%c{COLS}, %c1]"
            head.append(
                f"%{name}s = pto.make_tensor_view %{name}, {shape} : !pto.tensor_view<?x?xf32>"
            )
        parts = {"cube": self._cube(), "vector": self._vector()}
        if self.spelling == "sections":
            sections = [[f"pto.section.{kind} {{", *body, "}"] for kind, body in parts.items()]
            lines = [f"func.func @k({_PARAMETERS}) {{", *head, *chain(*sections), "return", "}"]
        else:
            lines, private = [], "private " * (self.spelling == "entry")
            for kind, body in parts.items():
                attrs = f"attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}}"
                lines += [f"func.func {private}@{self._peer(kind)}({_PARAMETERS}) {attrs} {{"]
                lines += [*head, *body, "return", "}"]
            if private:
                call = f"(%x, %w, %y, %ring) : ({', '.join(['!pto.ptr<f32>'] * 4)}) -> ()"
                lines += [f"func.func @k({_PARAMETERS}) attributes {{pto.entry}} {{"]
                lines += [f"func.call @k_aic{call}", f"func.call @k_aiv{call}", "return", "}"]
        return "\n".join(
            [f'module attributes {{pto.target_arch = "{self.arch}"}} {{', *lines, "}\n"]
        )

    def _peer(self, kind):
        return "k" if self.spelling == "sections" else f"k_ai{kind[0]}"

    def _open(self, kind):
        mask, lines, operands = DIRECTIONS[self.direction], [], []
        for bit, name, owner, loc in ((1, "c2v", "vector", "vec"), (2, "v2c", "cube", "mat")):
            if mask & bit and owner == kind:
                size = f"size = {ROWS * COLS * 4 * (4 if mask == 3 else 8)}"
                place = f"location = #pto.address_space<{loc}>, auto = true"
                lines.append(
                    f'%{name} = pto.reserve_buffer {{name = "{name}", {size}, {place}}} -> i32'
                )
            elif mask & bit:
                peer = f'name = "{name}", peer_func = @{self._peer(owner)}'
                lines.append(f"%{name} = pto.import_reserved_buffer {{{peer}}} -> i32")
            operands += [f"{name}_consumer_buf = %{name} : i32"] * bool(mask & bit)
        operands[:0] = ["gm_slot_buffer = %ring : !pto.ptr<f32>"] * (self.arch == "a2a3")
        attrs = f"dir_mask = {mask}, slot_size = {ROWS * COLS * 4}"
        return [*lines, f"pto.ai{kind[0]}_initialize_pipe {{{attrs}}} ({', '.join(operands)})"]

    def _loop(self, body):
        return [f"scf.for %row = %c0 to %c{self.trips * ROWS} step %c{ROWS} {{", *body, "}"]

    def _cube(self):
        mask, split = DIRECTIONS[self.direction], f"{{split = {self.split}}}"
        a, b = _tile("mat", ROWS, COLS, _NZ), _tile("mat", COLS, COLS, _NZ)
        left = _tile("left", ROWS, COLS, _NZ if self.arch == "a5" else "slayout=row_major")
        right = _tile("right", COLS, COLS, "slayout=col_major")
        acc = _tile("acc", ROWS, COLS, f"{_NZ}, fractal=1024")
        tiles = {"%b": b, "%left": left, "%right": right, "%acc": acc}
        whole, whole_type = _window("%all", "%ws", "%c0", "%c0", COLS, COLS)
        before = [f"{name} = pto.alloc_tile : {type}" for name, type in tiles.items()]
        before += [whole, _move("tload", "%all", whole_type, "%b", b)]
        before.append(_move("tmov", "%b", b, "%right", right))
        take = _move("tmov", "%a", a, "%left", left)
        if mask & 2:
            body = [f"%a = pto.tpop_from_aiv {split} -> {a}", take, f"pto.tfree_from_aiv {split}"]
        else:
            rows, type = _window("%in", "%xs", "%row", "%c0", ROWS, COLS)
            body = [rows, f"%a = pto.alloc_tile : {a}", _move("tload", "%in", type, "%a", a), take]
        body.append(_move("tmatmul", "%left, %right", f"{left}, {right}", "%acc", acc))
        if mask & 1:
            body.append(f"pto.tpush_to_aiv(%acc : {acc}) {split}")
        else:
            rows, type = _window("%out", "%ys", "%row", "%c0", ROWS, COLS)
            body += [rows, _move("tstore", "%acc", acc, "%out", type)]
        return [*self._open("cube"), *before, *self._loop(body)]

    def _vector(self):
        mask, split = DIRECTIONS[self.direction], f"{{split = {self.split}}}"
        rows, cols = ROWS >> (self.split == 1), COLS >> (self.split == 2)
        part, before = _tile("vec", rows, cols), ["%one = arith.constant 1.0 : f32"]
        body, row, col = [], "%row", "%c0"
        if self.split:
            before += ["%id = pto.get_subblock_idx", "%lane = arith.index_cast %id : i64 to index"]
            before.append(
                f"%skip = arith.muli %lane, %c{rows if self.split == 1 else cols} : index"
            )
            body += ["%own = arith.addi %row, %skip : index"] * (self.split == 1)
            row, col = ("%own", col) if self.split == 1 else (row, "%skip")
        if mask & 2:
            window, type = _window("%in", "%xs", row, col, rows, cols)
            body += [
                window,
                f"%t = pto.alloc_tile : {part}",
                _move("tload", "%in", type, "%t", part),
            ]
            body.append(_move("tadds", "%t, %one", f"{part}, f32", "%t", part))
            sent = f"%t : {part}"
            if self.arch == "a5":
                boxed = _tile("vec", rows, cols, _NZ)
                body += [f"%nz = pto.alloc_tile : {boxed}", _move("tmov", "%t", part, "%nz", boxed)]
                sent = f"%nz : {boxed}"
            body.append(f"pto.tpush_to_aic({sent}) {split}")
        if mask & 1:
            window, type = _window("%out", "%ys", row, col, rows, cols)
            body += [f"%sum = pto.tpop_from_aic {split} -> {part}", f"%r = pto.alloc_tile : {part}"]
            body.append(_move("tadd", "%sum, %sum", f"{part}, {part}", "%r", part))
            store = [window, _move("tstore", "%r", part, "%out", type)]
            if self.arch == "a2a3" and not self.split:  # Both lanes must pop, and one stores.
                before += ["%id = pto.get_subblock_idx", "%z = arith.constant 0 : i64"]
                store = ["%is0 = arith.cmpi eq, %id, %z : i64", "scf.if %is0 {", *store, "}"]
            body += [f"pto.tfree_from_aic {split}", *store]
        return [*self._open("vector"), *before, *self._loop(body)]
