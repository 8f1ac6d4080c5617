"""Kernels that load a clipped window into a part of a buffer, and what they must give."""

from dataclasses import dataclass

import numpy as np

from support.tile_calls import DTYPES, is_float

#: The buffer, and where the 10x21 window lies in it, in rows and 32-byte blocks.
PLACES = {"whole": ((10, 21), (0, 0)), "inside": ((12, 100), (1, 1)), "right": ((10, None), (0, 1))}
WINDOW = (10, 21)


@dataclass
class PaddedLoad:
    """`y` = the whole buffer, and `z` = the window stored back at the same offsets."""

    element: str
    pad: float
    place: str = "whole"
    #: The offsets into the 13x30 memref, if they and its shape are to be known when compiling.
    static: tuple | None = None

    def __post_init__(self):
        self.dtype = np.dtype(DTYPES[self.element])
        (rows, cols), (row, block) = PLACES[self.place]
        self.origin = row, block * 32 // self.dtype.itemsize
        self.shape = rows, cols or self.origin[1] + WINDOW[1]

    @property
    def text(self):
        element, pad = self.element, self.pad
        if is_float(element):
            pad = hex(int(np.array(pad, self.dtype).view(f"u{self.dtype.itemsize}")))
        matrix = f"memref<{'13x30' if self.static else '?x?'}x{element}>"
        shape = f"{self.shape[0]}x{self.shape[1]}x{element}"
        at = ", ".join(map(str, self.static or ("%i", "%j")))
        return f"""
        !whole = !tile.buf<{shape}, ub>
        !part = !tile.buf<{WINDOW[0]}x{WINDOW[1]}x{element}, ub>
        func.func @window(%x: {matrix}, %y: memref<{shape}>, %z: {matrix}, %i: index, %j: index) {{
          %b = tile.alloc : !whole
          %part = tile.slice %b[{self.origin[0]}, {self.origin[1]}] : !whole -> !part
          tile.load %y[0, 0], %b : memref<{shape}>, !whole
          tile.load %x[{at}], %part {{pad = {pad} : {element}}} : {matrix}, !part
          tile.store %b, %y[0, 0] : !whole, memref<{shape}>
          tile.store %part, %z[{at}] : !part, {matrix}
          return
        }}"""

    def check(self, run):
        """`run` takes the arguments, and returns them afterwards."""
        x = (np.arange(13 * 30).reshape(13, 30) % 100 + 1).astype(self.dtype)
        for i, j in (
            [self.static] if self.static else [(0, 0), (7, 2), (1, 19), (9, 28), (13, 0), (2, 40)]
        ):
            y, z = np.full(self.shape, 111, self.dtype), np.zeros_like(x)
            after = run([x, y, z, i, j])
            window = np.s_[i : i + WINDOW[0], j : j + WINDOW[1]]
            part = y[self.origin[0] :, self.origin[1] :][: WINDOW[0], : WINDOW[1]]
            part[:] = self.pad
            part[: x[window].shape[0], : x[window].shape[1]] = z[window] = x[window]
            assert after[1].tobytes() == y.tobytes(), (i, j)
            assert after[2].tobytes() == z.tobytes(), (i, j)


PADS = [
    ("f32", 0.0),
    ("f32", -np.inf),
    ("f32", 1.5),
    ("f16", -np.inf),
    ("i32", -7),
    ("i8", 0),
    ("i8", 5),
    ("i64", 0),
]
PADDED_LOADS = {
    f"{element}/{pad}/{place}/{static}": PaddedLoad(element, pad, place, static)
    for element, pad in PADS
    for place in PLACES
    for static in (None, (1, 2), (7, 19), (20, 0))
}
