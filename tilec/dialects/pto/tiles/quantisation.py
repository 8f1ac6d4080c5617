"""Ops that turn floats into 8 or 4 bits with a scale, and back."""

from __future__ import annotations

from tilec.arch import A2A3, Arch, align_up
from tilec.dialects.module import arch_of
from tilec.dialects.pto.packed import f4E2M1x2
from tilec.dialects.pto.tiles.base import (
    HasTmp,
    Shape,
    Shapes,
    Tile,
    TileOp,
    destination,
    group_axis,
    ins_outs,
    scratch,
    source,
    static_valid,
)
from tilec.dialects.pto.tiles.elements import BYTES, Elements
from tilec.dialects.pto.tiles.matmul import MX_GROUP
from tilec.dialects.pto.tiles.types import Loc, TileType, spell_valid
from tilec.dialects.pto.tiles.views import library_type, require_whole_rows
from tilec.ir import READ, UPDATE, WRITE, Attribute, Effect, EnumAttribute, OptionalOperand, Value
from tilec.ir.types import bf16, f16, f32, i8, i16


def _quant_type(*choices: str) -> EnumAttribute:
    return EnumAttribute("#pto<quant_type {}>", choices, key="quant_type")


def _require_parameters(op: TileOp, arch: Arch, first: Tile, other: Tile | None) -> None:
    """They hold an f32 for each row. The library wants one type for both."""
    op.require_loc(first, Loc.VEC)
    op.require_element(first, [f32], arch)
    if other and other.type is not first.type:
        raise op.error(f"needs {other} to have the type of {first}, {first.type}")


class TQuant(HasTmp, name="pto.tquant"):
    """dst[i, j] = src[i, j] * scale[i], rounded to even and clamped to i8 (INT8_SYM). INT8_ASYM adds
    offset[i] and clamps to ui8. On a2a3 `src` is left undefined."""

    src, scale, offset = source(), source(), OptionalOperand(TileType, READ)
    tmp, dst = scratch(), destination()
    kind = _quant_type("INT8_SYM", "INT8_ASYM")
    syntax = ins_outs("src", "scale", "offset?", outs="dst tmp?")
    elements = Elements((f32,), (f32,))
    in_place = False
    tmp_required = False
    shaped_like = "src"
    cost = "vbrcb vmul vconv vconv vconv"

    def effects(self) -> list[tuple[Value, Effect]]:
        return super().effects() + [(self.src, UPDATE)] * (arch_of(self) is A2A3)

    def verify(self) -> None:
        if (self.offset is None) != (self.kind == "INT8_SYM"):
            raise self.error("takes an offset with INT8_ASYM, and none with INT8_SYM")
        super().verify()

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.src)
        self.require_row_major(self.dst)
        self.require_same_valid(self.src, self.dst)
        self.require_element(self.dst, BYTES, arch)
        _require_parameters(self, arch, self.scale, self.offset)
        if arch is A2A3:
            self.require_none(
                {f"{self.scale} to be column-major": not self.scale.type.is_col_major}
            )
            self.require_same_valid(self.scale, self.dst, (0,))

    def written_tmp(self, rows: int, cols: int) -> Shape:
        """The products as i32. Before those it holds a block for each row, in eights."""
        pitch = library_type(self.src).cols
        return max(rows, -(-align_up(rows, 8) * 8 // pitch)), pitch


class TDequant(TileOp, name="pto.tdequant"):
    """dst[i, j] = (src[i, j] - offset[i, 0]) * scale[i, 0], in f32"""

    src, scale, offset, dst = source(), source(), source(), destination()
    syntax = ins_outs("src", "scale", "offset")
    elements = Elements((i8, i16), (i8, i16))
    in_place = False
    cost = "vconv vadds vmuls"

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.src)
        self.require_row_major(self.dst)
        self.require_same_valid(self.src, self.dst)
        self.require_element(self.dst, [f32], arch)
        _require_parameters(self, arch, self.scale, self.offset)


class TQuantMx(TileOp, name="pto.tquant.mx"):
    """Gives each group of 32 numbers along `grpAxis` a power of two as its scale, and divides them
    by it into f8E4M3FN bytes (MXFP8) or pairs of FP4 (MXFP4_E2M1).

    For each group, `maxima` gets the largest magnitude, `exponents` the scale as `!pto.f8E8M0` and
    `factors` its inverse. `ocp` rounds the scale down, so that numbers can saturate, and `nv` up.
    Along axis 1 those tiles may be one flat row. Along axis 0, `interleave` joins each two rows of
    exponents. `boxed` gets the exponents in boxes of 16 by 2.
    """

    src, dst = source(), destination()
    exponents, maxima, factors = destination(), destination(), destination()
    boxed = OptionalOperand(TileType, WRITE)
    kind = _quant_type("MXFP8", "MXFP4_E2M1")
    algorithm = EnumAttribute("#pto<quant_scale_alg {}>", ("ocp", "nv"), "ocp", key="quantScaleAlg")
    store_mode = EnumAttribute("#pto<vec_store_mode {}>", ("nd", "nz"), "", key="storeMode")
    axis = group_axis("axis1")
    interleave = Attribute(bool, False)
    syntax = ins_outs("src", outs="dst exponents maxima factors boxed?")
    library_call = "TQUANT"
    elements = Elements(a5=(f32, f16, bf16))
    in_place = False
    cost = "vabs vcgmax vshr vmul vconv"

    @property
    def is_fp4(self) -> bool:
        return self.kind != "MXFP8"

    @property
    def groups(self) -> Shape:
        """The rows and columns of groups."""
        rows, cols = static_valid(self, self.src)
        return (rows // MX_GROUP, cols) if self.axis == "axis0" else (rows, cols // MX_GROUP)

    @property
    def doubles_factors(self) -> bool:
        """Whether the library takes its unrolled path, which stores each factor twice."""
        src = self.src.type
        counts = src.rows * src.cols, (src.valid[0] or 0) * src.cols
        is_flat = self.axis == "axis1" and self.exponents.type.rows == 1
        return (
            is_flat and src.element is f32 and counts[0] > 1024 and not any(n % 256 for n in counts)
        )

    def verify(self) -> None:
        super().verify()
        arch, src = arch_of(self), self.src.type
        for tile in self.operands:
            static_valid(self, tile)
        self.require_element(self.dst, [f4E2M1x2] if self.is_fp4 else BYTES, arch)
        if self.is_fp4:
            self.require_element(self.src, (f16, bf16), arch)
        (rows, cols), is_down = static_valid(self, self.src), self.axis == "axis0"
        pack, along = 1 + self.is_fp4, rows if is_down else cols
        # The library zeroes the padding of short rows of 16 bits, a whole register at a time.
        pads = src.element is not f32 and cols < src.cols
        faults = {
            f"a multiple of {MX_GROUP} valid numbers along {self.axis}": along % MX_GROUP
            or not rows * cols,
            "grpAxis=axis0 to interleave": self.interleave and not is_down,
            "both boxed exponents and 'storeMode', or neither": bool(self.boxed)
            != bool(self.store_mode),
            "axis1, MXFP8 and ocp for boxed exponents": self.boxed
            and (is_down or self.is_fp4 or self.algorithm != "ocp"),
            f"{self.dst} to have the valid shape {rows}x{cols // pack}": self.dst.type.valid
            != (rows, cols // pack),
            f"{self.dst} to have {src.cols // pack} columns": (self.is_fp4 or not is_down)
            and self.dst.type.cols * pack != src.cols,
            f"the padded rows of {self.src} to fill whole registers": pads
            and 128 % src.cols == 0
            and rows * src.cols % 128,
        }
        self.require_none(faults)
        if pads:
            require_whole_rows(self, self.src)
        (self._verify_down if is_down else self._verify_across)()

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        if self.boxed:
            raise self.error(
                "cannot box its exponents: pto-isa has dropped that; 'pto.tmov' does it"
            )
        super().verify_call(arch, shapes)

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(*self.operands)
        self.require_elements(arch, self.src, self.maxima, self.factors)
        for tile in filter(None, (self.exponents, self.boxed)):
            self.require_element(tile, BYTES, arch)

    def _require_valid(self, tile: Tile, *shapes: Shape) -> None:
        if tile.type.valid not in shapes:
            wanted = " or ".join(dict.fromkeys(map(spell_valid, shapes)))
            raise self.error(f"needs {tile} to have the valid shape {wanted}, for its groups")

    def _verify_down(self) -> None:
        """The library steps through all the results by the pitch of the source."""
        src, exponents, (rows, cols) = self.src.type, self.exponents.type, self.groups
        for tile in (self.maxima, self.factors, *[self.exponents] * (not self.interleave)):
            self._require_valid(tile, self.groups)
            self.require_none({f"{tile} to have {src.cols} columns": tile.type.cols != src.cols})
        is_unaligned = self.is_fp4 and src.element is f16 and src.cols % 64
        self.require_none({"a multiple of 64 columns for FP4 from f16": is_unaligned})
        if self.interleave:
            shape = src.rows // 64, align_up(2 * src.cols)
            faults = {
                "a multiple of 64 rows to interleave": rows % 2 or src.rows % 64,
                f"{self.exponents} to be {spell_valid(shape)}": exponents.shape != shape,
                "f16 or bf16 to interleave": src.element is f32,
            }
            self.require_none(faults)
            self._require_valid(self.exponents, (rows // 2, 2 * cols))

    def _verify_across(self) -> None:
        """The library stores maxima and factors one after the other, in whole registers."""
        src, (rows, cols) = self.src.type, self.groups
        count, is_flat = rows * cols, self.exponents.type.rows == 1
        for tile in (self.maxima, self.factors):
            self._require_valid(tile, self.groups, (1, count))
            has_gaps = tile.type.valid[0] != 1 and tile.type.cols != cols
            self.require_none({f"no gaps between the rows of {tile}": has_gaps})
        self._require_valid(self.exponents, (1, count) if is_flat else self.groups)
        room = align_up(count * (1 + self.doubles_factors) * src.element.size, 256)
        boxed = self.boxed and static_valid(self, self.boxed)
        faults = {
            f"one row in {self.exponents}, if one is valid": not is_flat and rows == 1,
            f"all columns of {self.src} valid, for flat exponents": is_flat
            and src.valid[1] != src.cols,
            f"{room} bytes in {self.factors}": is_flat and self.factors.type.nbytes < room,
            "flat exponents and ocp for f16 or bf16": src.element is not f32
            and (not is_flat or self.algorithm != "ocp"),
            f"{count} valid boxed exponents": boxed and boxed[0] * boxed[1] != count,
        }
        self.require_none(faults)
