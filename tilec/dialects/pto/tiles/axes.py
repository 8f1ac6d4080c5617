"""Ops along one axis: reductions, and broadcasts of a column or a row."""

from __future__ import annotations

from typing import ClassVar

from tilec.arch import A2A3, BLOCK_BYTES, REPEAT_BYTES, Arch, align_up
from tilec.dialects.pto.tiles.base import (
    HasTmp,
    Precision,
    Shape,
    Tile,
    TileOp,
    block_of,
    destination,
    ins_outs,
    lanes_of,
    parse_group,
    parse_types,
    scratch,
    source,
    spell_group,
)
from tilec.dialects.pto.tiles.elements import (
    ARITHMETIC,
    BF16_ON_A5,
    BYTES,
    FLOATS,
    FP8_ON_A5,
    INTEGERS,
    PRODUCTS,
    QUOTIENTS,
    SIGNED,
)
from tilec.dialects.pto.tiles.types import Loc, TileType, spell_valid
from tilec.dialects.pto.tiles.views import KnownShapes, storage_of
from tilec.ir import Attribute, Op, Operand, Parser, Printer
from tilec.ir.types import FloatType, ScalarType, f16, f32, i32, ui32

#: The largest count up to which f16 holds every whole number.
_EXACT_IN_F16 = 2048
#: The f32 shapes that a2a3 reduces by a path of its own, when the tile is fully valid and the
#: result is column-major.
FAST_REDUCE_SHAPES = ((64, 128), (32, 256), (16, 512), (8, 1024))
_FAST_REDUCE_BYTES = 4096


def row_reduce_shape(
    element: ScalarType, shape: Shape, arch: Arch, *, is_sum: bool, is_plain: bool
) -> Shape | None:
    """What a row's sum, maximum or minimum writes of its `tmp`. `is_plain` says that the source is
    statically the whole of its tile, and that the result is column-major."""
    rows, cols = shape
    lanes = REPEAT_BYTES // element.size
    if arch is not A2A3:
        return None
    if not isinstance(element, FloatType):
        return 1, BLOCK_BYTES // element.size
    if is_plain and element is f32 and shape in FAST_REDUCE_SHAPES:
        return 1, _FAST_REDUCE_BYTES // element.size
    if cols <= lanes:
        return None
    return rows, lanes * max(1, cols // (2 * lanes)) if is_sum else lanes


def _require_column(op: TileOp, column: Tile, full: Tile) -> None:
    """`column` has a value for each row of `full`."""
    op.require_loc(column, Loc.VEC)
    if column.type.is_boxed:
        raise op.error(f"needs {column} not to be boxed")
    op.require_same_valid(column, full, (0,))


def _require_line(op: TileOp, tile: Tile) -> None:
    """A tile may have nothing valid, which makes the op do nothing. With just one extent of 0, the
    library would still read or write along the other."""
    if tile.type.valid.count(0) == 1:
        shape = spell_valid(tile.type.valid)
        raise op.error(f"needs both valid extents of {tile} to be 0, or neither, not {shape}")


class Reduction(TileOp):
    """`cost` names the instruction that combines two partial results."""

    src: Operand[TileType]
    dst: Operand[TileType]
    shaped_like: ClassVar[str] = "src"

    def verify(self) -> None:
        super().verify()
        _require_line(self, self.src)

    def require_result(self, arch: Arch) -> None:
        self.require_elements(arch, self.src, self.dst)


class Search(Reduction, HasTmp):
    """`dst` holds i32 or ui32, and `tmp` the element type of `src`."""

    def require_result(self, arch: Arch) -> None:
        self.require_elements(arch, self.src, *filter(None, [self.tmp]))
        self.require_element(self.dst, (i32, ui32), arch)


class RowReduction(Reduction, HasTmp):
    """It works on the valid shape of `src`. `dst` is one column, row-major or column-major."""

    src = source()
    tmp = scratch()
    dst = destination()
    syntax = ins_outs("src", "tmp?")
    elements = SIGNED
    in_place = False

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src)
        self.require_result(arch)
        _require_column(self, self.dst, self.src)
        _require_line(self, self.dst)
        if self.dst.type.is_col_major and self.dst.type.cols != 1:
            raise self.error(f"needs the column-major {self.dst} to have one column")

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        is_plain = self.src.type.valid == storage_of(self.src).shape and self.dst.type.is_col_major
        is_sum = isinstance(self, TRowSum)
        element = self.tmp_element
        return row_reduce_shape(element, (rows, cols), A2A3, is_sum=is_sum, is_plain=is_plain)

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        return TileType.of(1, block_of(self.src), self.tmp_element) if arch is A2A3 else None


class TRowSum(RowReduction, name="pto.trowsum"):
    """dst[i, 0] = the sum of the valid part of row i, in no fixed order"""

    cost = "vadd"


class TRowMax(RowReduction, name="pto.trowmax"):
    """dst[i, 0] = the maximum of the valid part of row i"""

    elements = SIGNED.unprinted(*BYTES)
    cost = "vmax"


class TRowMin(RowReduction, name="pto.trowmin"):
    """dst[i, 0] = the minimum of the valid part of row i"""

    elements = TRowMax.elements
    cost = "vmin"


class TRowProd(RowReduction, name="pto.trowprod"):
    """dst[i, 0] = the product of the valid part of row i, in no fixed order"""

    cost = "vmul"

    def written_tmp(self, rows: int, cols: int) -> Shape:
        return 1, block_of(self.src)


class RowSearch(Search, RowReduction):
    elements = FLOATS

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        if 0 in self.src.type.valid:
            raise self.error(f"finds no index, because nothing of {self.src} is valid")

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        """For each repeat of a row: a value and its index, then the value."""
        found, block = -(-cols // lanes_of(self.src)), block_of(self.src)
        return (rows, align_up(2 * found, block) + align_up(found, block)) if found > 1 else None

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        src = self.src.type
        _, cols = self.written_tmp(src.rows, src.valid[1] or src.cols) or (0, block_of(self.src))
        return TileType.of(src.rows, cols, src.element) if arch is A2A3 else None


class TRowArgMax(RowSearch, name="pto.trowargmax"):
    """dst[i, 0] = the first column that holds the maximum of the valid part of row i"""

    cost = "vmax"


class TRowArgMin(RowSearch, name="pto.trowargmin"):
    """dst[i, 0] = the first column that holds the minimum of the valid part of row i"""

    cost = "vmin"


class ColumnReduction(Reduction):
    src = source()
    dst = destination()
    syntax = ins_outs("src")
    elements = ARITHMETIC

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_result(arch)
        self.require_same_valid(self.src, self.dst, (1,))


class TColSum(ColumnReduction, HasTmp, name="pto.tcolsum"):
    """dst[0, j] = the sum of the valid part of column j. With `isBinary` it is summed as a tree in
    `tmp`. It is written `ins(%src[, %tmp {isBinary = true}] : ...) outs(%dst : D)`."""

    tmp = scratch()
    is_binary = Attribute(bool, False, key="isBinary")
    tmp_required = False
    tmp_used_on_a5 = True
    cost = "vadd"

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return (-(-rows // 2), cols) if self.is_binary else None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("ins")
        parser.expect("(")
        ins, attrs = parser.operands(), parser.optional_dictionary()
        parse_types(parser, ins)
        operands = [*ins[:1], *parse_group(parser, "outs"), *ins[1:]]
        return cls.create(operands, attrs=parser.optional_dictionary(attrs), loc=parser.loc)

    def print(self, printer: Printer) -> str:
        attrs, outs = printer.dictionary(self), spell_group(printer, "outs", [self.dst])
        if self.tmp:
            return spell_group(printer, "ins", [self.src, self.tmp], attrs) + outs
        return spell_group(printer, "ins", [self.src]) + outs + attrs


class TColMax(ColumnReduction, name="pto.tcolmax"):
    """dst[0, j] = the maximum of the valid part of column j"""

    cost = "vmax"


class TColMin(ColumnReduction, name="pto.tcolmin"):
    """dst[0, j] = the minimum of the valid part of column j"""

    cost = "vmin"


class TColProd(ColumnReduction, name="pto.tcolprod"):
    """dst[0, j] = the product of the valid part of column j"""

    elements = PRODUCTS
    cost = "vmul"


class ColumnSearch(Search, ColumnReduction):
    tmp = scratch()
    syntax = ins_outs("src", "tmp?")
    elements = FLOATS.with_a5(*INTEGERS.a5)
    in_place = False

    def verify_types(self, arch: Arch) -> None:
        super().verify_types(arch)
        src = self.src.type
        if arch is A2A3 and src.element is f16 and (src.valid[0] or src.rows) > _EXACT_IN_F16 + 1:
            raise self.error(
                f"counts in f16 on a2a3, so cannot tell rows past {_EXACT_IN_F16} apart"
            )

    def written_tmp(self, rows: int, cols: int) -> Shape:
        """A repeat each of the row's number and the best value so far."""
        width = min(align_up(cols, block_of(self.src)), lanes_of(self.src))
        return 1, width * (3 if self.tmp_element is f16 else 2)


class TColArgMax(ColumnSearch, name="pto.tcolargmax"):
    """dst[0, j] = the first row that holds the maximum of the valid part of column j"""

    cost = "vmax"


class TColArgMin(ColumnSearch, name="pto.tcolargmin"):
    """dst[0, j] = the first row that holds the minimum of the valid part of column j"""

    cost = "vmin"


class TRowExpand(TileOp, name="pto.trowexpand"):
    """dst[i, j] = src[i, 0]"""

    ptoas_lacks = FP8_ON_A5
    src = source()
    dst = destination()
    syntax = ins_outs("src")
    in_place = False
    cost = "vbrcb vcopy"

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.dst)
        self.require_elements(arch, self.src, self.dst)
        _require_column(self, self.src, self.dst)
        _require_line(self, self.dst)


class TColExpand(TileOp, name="pto.tcolexpand"):
    """dst[i, j] = src[0, j]"""

    ptoas_lacks = FP8_ON_A5
    src = source()
    dst = destination()
    syntax = ins_outs("src")

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_elements(arch, self.src, self.dst)
        self.require_same_valid(self.src, self.dst, (1,))
        _require_line(self, self.dst)


class RowBroadcast(HasTmp):
    """`rhs` is one column-major column. Without `tmp` it may be row-major instead, with 32 valid
    bytes per row, which repeat along the row."""

    lhs = source()
    rhs = source()
    tmp = scratch()
    dst = destination()
    syntax = ins_outs("lhs", "rhs", "tmp?")
    #: Hints for another route of `ptoas`, which its C++ ignores too.
    rhs_columns = Attribute(int, None, key="src1Col")
    lhs_is_like_dst = Attribute(bool, None, key="src0eqdst")
    is_precise = Attribute(bool, False, key="highPrecision", choices=[False])
    elements = ARITHMETIC
    ptoas_lacks = BF16_ON_A5
    tmp_required = False

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst, self.lhs)
        self.require_elements(arch, self.lhs, self.rhs)
        _require_column(self, self.rhs, self.dst)
        rhs = self.rhs.type
        if rhs.is_row_major and (self.tmp or rhs.valid[1] not in (None, self.block_elements)):
            raise self.error(
                f"needs {self.rhs} to be a column-major column, "
                "or without tmp a row-major tile with 32 valid bytes per row"
            )

    @property
    def block_elements(self) -> int:
        return BLOCK_BYTES // self.rhs.type.element.size

    def uses_library_scratch(self) -> bool:
        return self.tmp is None and self.rhs.type.is_col_major

    @staticmethod
    def scratch_bytes(rows: int) -> int:
        """What a2a3 takes, of `tmp` or else of its own scratch, for a block of each row's value."""
        return min(align_up(rows, 8), 256) * BLOCK_BYTES

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return self._row_of(self.scratch_bytes(rows)) if self.tmp and rows else None


class TRowExpandAdd(RowBroadcast, name="pto.trowexpandadd"):
    """dst[i, j] = lhs[i, j] + rhs[i, 0]"""

    cost = "vadd"


class TRowExpandSub(RowBroadcast, name="pto.trowexpandsub"):
    """dst[i, j] = lhs[i, j] - rhs[i, 0]"""

    cost = "vsub"


class TRowExpandMul(RowBroadcast, name="pto.trowexpandmul"):
    """dst[i, j] = lhs[i, j] * rhs[i, 0]"""

    cost = "vmul"


class TRowExpandDiv(RowBroadcast, name="pto.trowexpanddiv"):
    """dst[i, j] = lhs[i, j] / rhs[i, 0]"""

    precision = Precision("div")
    elements = QUOTIENTS
    cost = "vdiv"

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        if self.precision == "default" or not self.rhs.type.is_col_major:
            return None
        return TileType.of(*self._row_of(self.scratch_bytes(256)), self.tmp_element)


class TRowExpandMax(RowBroadcast, name="pto.trowexpandmax"):
    """dst[i, j] = max(lhs[i, j], rhs[i, 0])"""

    cost = "vmax"


class TRowExpandMin(RowBroadcast, name="pto.trowexpandmin"):
    """dst[i, j] = min(lhs[i, j], rhs[i, 0])"""

    cost = "vmin"


class TRowExpandExpDif(RowBroadcast, name="pto.trowexpandexpdif"):
    """dst[i, j] = e ** (lhs[i, j] - rhs[i, 0])"""

    elements = FLOATS
    cost = "vsub vexp"


class ColumnBroadcast(TileOp):
    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs")
    elements = ARITHMETIC
    ptoas_lacks = BF16_ON_A5

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        """Every row needs `rhs`, so the first must not replace it."""
        return source is not self.rhs or KnownShapes()[self.dst][0] == 1 or self.dst.type.rows == 1

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst, self.lhs)
        self.require_row_major(self.rhs)
        self.require_elements(arch, self.lhs, self.rhs)
        self.require_same_valid(self.rhs, self.dst, (1,))


class TColExpandAdd(ColumnBroadcast, name="pto.tcolexpandadd"):
    """dst[i, j] = lhs[i, j] + rhs[0, j]"""

    cost = "vadd"


class TColExpandSub(ColumnBroadcast, name="pto.tcolexpandsub"):
    """dst[i, j] = lhs[i, j] - rhs[0, j]"""

    cost = "vsub"


class TColExpandMul(ColumnBroadcast, name="pto.tcolexpandmul"):
    """dst[i, j] = lhs[i, j] * rhs[0, j]"""

    cost = "vmul"


class TColExpandDiv(ColumnBroadcast, name="pto.tcolexpanddiv"):
    """dst[i, j] = lhs[i, j] / rhs[0, j]"""

    precision = Precision("div")
    elements = QUOTIENTS
    cost = "vdiv"


class TColExpandMax(ColumnBroadcast, name="pto.tcolexpandmax"):
    """dst[i, j] = max(lhs[i, j], rhs[0, j])"""

    cost = "vmax"


class TColExpandMin(ColumnBroadcast, name="pto.tcolexpandmin"):
    """dst[i, j] = min(lhs[i, j], rhs[0, j])"""

    cost = "vmin"


class TColExpandExpDif(ColumnBroadcast, name="pto.tcolexpandexpdif"):
    """dst[i, j] = e ** (lhs[i, j] - rhs[0, j])"""

    elements = FLOATS
    cost = "vsub vexp"
