"""PTO-ISA C++ for the ops that are no library call: views, scalars and synchronisation."""

from __future__ import annotations

from typing import Any

from tilec.dialects import arith, cf
from tilec.dialects.interfaces import Offset
from tilec.dialects.pto import common, cores
from tilec.dialects.pto import tiles as pto
from tilec.dialects.tile import View
from tilec.ir import Op, Type, Value
from tilec.ir.types import FloatType
from tilec.targets.cpp import scalars
from tilec.targets.pto.cores import ON_HOST
from tilec.targets.pto.emitter import Address, Tensor, TileEmitter, emits, open_extents
from tilec.targets.pto.manual import add_shared_emitters


@emits
def alloc_tile(op: pto.TileAllocation, out: TileEmitter) -> None:
    if op.addr is None:
        raise op.error("has no address; run plan-memory first")
    constant = op.address
    address = (0, (out[op.addr],)) if constant is None else (constant, ())
    if isinstance(op, pto.AllocTile):
        out.declare_tile(op.result, address, _given_valid(op, out))
    else:
        out.addresses[op.result] = address


def _given_valid(op: pto.TileAllocation, out: TileEmitter) -> list[str]:
    return [out[each] if each else "" for each in (op.valid_row, op.valid_col)]


@emits
def slot(op: pto.MultiTileGet, out: TileEmitter) -> None:
    if not isinstance(allocation := op.source.owner, pto.AllocMultiTile):
        raise op.error(f"needs {op.source} to come straight from 'pto.alloc_multi_tile'")
    out.declare_tile(op.result, _moved(out, op.source, op.offset()), _given_valid(allocation, out))


def _moved(out: TileEmitter, tile: Value[Any], offset: Offset) -> Address:
    constant, terms = out.address_of(tile)
    more = (f"{out[value]} * {factor}" for value, factor in offset.terms)
    return constant + offset.constant, (*terms, *more)


@emits
def valid_extents(op: pto.ValidExtents, out: TileEmitter) -> None:
    for result, axis in zip(op.results, op.axes, strict=True):
        out.declare(result, out.valid_of(op.tile)[axis])


@emits
def view_axis(op: pto.ViewAxis, out: TileEmitter) -> str:
    _, sizes, strides = out.tensors[op.view]
    *others, last = map(out.number, sizes if isinstance(op, pto.GetTensorViewDim) else strides)
    if (axis := arith.constant_int(op.axis)) is not None:
        return str([*others, last][axis])
    return "".join(f"{out[op.axis]} == {n} ? {each} : " for n, each in enumerate(others)) + str(
        last
    )


@emits
def subview(op: pto.Subview, out: TileEmitter) -> None:
    valid = []
    for given, size in zip((op.valid_row, op.valid_col), op.sizes, strict=True):
        number = arith.constant_int(given) if given else size
        if given and number is None:
            valid.append(f"{out[given]} < {size} ? {out[given]} : {size}")
        else:
            valid.append(str(min(number or 0, size)))
    out.declare_tile(op.result, _moved(out, op.source, op.offset()), valid)


@emits
def view(op: View, out: TileEmitter) -> None:
    """Declares a view as a tile at its buffer's address plus the offset.

    `plan-memory` has replaced all views but those whose buffer comes through a loop or a branch.
    """
    result: Value[Any] = op.result
    if not isinstance(result.type, pto.TileType):
        raise op.error("is at the tile level; run tile-to-pto first")
    constant, terms = out.address_of(op.source)
    out.declare_tile(result, (constant + op.byte_offset, terms), list(map(str, result.type.shape)))


@emits
def reinterpret(op: pto.Reinterpretation, out: TileEmitter) -> None:
    valid = [str(extent) for extent in op.result.type.shape]
    if isinstance(op, pto.Bitcast):
        valid = out.valid_of(op.source)
    out.declare_tile(op.result, out.address_of(op.source), valid)


@emits
def set_valid_shape(op: pto.SetValidShape, out: TileEmitter) -> None:
    valid = open_extents(op.tile.type, [out[op.valid_row], out[op.valid_col]])
    out.line(f"{out[op.tile]}.SetValidShape({', '.join(valid)});")


@emits
def tensor_view(op: pto.MakeTensorView, out: TileEmitter) -> None:
    out.tensors[op.result] = Tensor(out[op.pointer], op.shape, op.strides)


def _product(out: TileEmitter, left: Value, right: Value | int | str) -> int | str:
    a, b = out.number(left), out.number(right)
    if a == 0 or b == 0:
        return 0
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    return a if b == 1 else b if a == 1 else f"{a} * {b}"


@emits
def partition(op: pto.PartitionView, out: TileEmitter) -> None:
    pointer, _, strides = out.tensors[op.source]
    products = [_product(out, *pair) for pair in zip(op.offsets, strides, strict=True)]
    constant = sum(each for each in products if isinstance(each, int))
    terms = [each for each in products if isinstance(each, str)] + [str(constant)] * bool(constant)
    out.tensors[op.result] = Tensor(" + ".join([pointer, *terms]), op.sizes, strides)


@emits
def view_address(op: pto.TensorViewAddr, out: TileEmitter) -> str:
    return out.pointer_of(op.view)


@emits
def require(op: cf.Assert, out: TileEmitter) -> None:
    with out.braces(f"if (!{out[op.condition]})"):
        out.line(f"// {op.msg!a}")
        out.lines += [f"#if {ON_HOST}", "__builtin_trap();", "#else", "trap();", "#endif"]


@emits
def load_scalar(op: pto.LoadScalar, out: TileEmitter) -> str:
    return f"{out[op.pointer]}[{out[op.offset]}]"


@emits
def store_scalar(op: pto.StoreScalar, out: TileEmitter) -> None:
    out.line(f"{out[op.pointer]}[{out[op.offset]}] = {out[op.value]};")


@emits
def local_array(op: pto.DeclareLocalArray, out: TileEmitter) -> None:
    type = op.result.type
    extents = "".join(f"[{extent}]" for extent in type.shape)
    out.line(f"{out.type(type.element, op)} {out.name(op.result)}{extents};")


@emits
def local_element(op: pto.LocalArrayAccess, out: TileEmitter) -> str | None:
    element = out[op.array] + "".join(f"[{out[each]}]" for each in op.indices)
    if not isinstance(op, pto.LocalArraySet):
        return element
    out.line(f"{element} = {out[op.value]};")
    return None


@emits
def declare_struct(op: pto.DeclareStruct, out: TileEmitter) -> None:
    def spell(type: Type) -> str:
        if not isinstance(type, pto.StructType):
            return out.type(type, op)
        fields = (f"{spell(each)} f{number};" for number, each in enumerate(type.members))
        return f"struct {{ {' '.join(fields)} }}"

    out.line(f"{spell(op.result.type)} {out.name(op.result)};")


@emits
def struct_field(op: pto.StructAccess, out: TileEmitter) -> str | None:
    field = out[op.struct] + "".join(f".f{number}" for number in op.path)
    if not isinstance(op, pto.StructSet):
        return field
    out.line(f"{field} = {out[op.value]};")
    return None


@emits
def print_scalar(op: pto.Print, out: TileEmitter) -> None:
    """Prints a call that prints a scalar.

    An integer is always passed in 64 bits, so the format's length modifier is rewritten to match.
    """
    is_float = isinstance(op.scalar.type, FloatType)
    text = pto.CONVERSION.sub(
        lambda it: "%%" if it[3] == "%" else f"%{it[1]}{'' if is_float else 'll'}{it[3]}", op.format
    )
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="surrogateescape")
    )
    scalar = f"static_cast<{'float' if is_float else 'long long'}>({out[op.scalar]})"
    out.line(f'cce::printf("{escaped}", {scalar});')


@emits
def trap(op: pto.Trap, out: TileEmitter) -> None:
    out.line("trap();")


@emits
def constant(op: arith.Constant, out: TileEmitter) -> None:
    if op.result.type is pto.MERGE_COUNTS:
        counts = op.value.numbers() * (4 if op.value.is_splat else 1)
        numbers = ", ".join(str(int(each) % 2**16) for each in counts)
        out.line(f"MrgSortExecutedNumList {out.name(op.result)}{{{numbers}}};")
    else:
        scalars.constant(op, out)


_CORE_QUERIES: dict[type[Op], str] = {
    common.GetBlockIdx: "get_block_idx()",
    common.GetBlockNum: "get_block_num()",
    pto.GetSubblockIdx: "get_subblockid()",
    pto.GetSubblockNum: "get_subblockdim()",
}


@emits
def core_query(
    op: common.GetBlockIdx | common.GetBlockNum | pto.GetSubblockIdx | pto.GetSubblockNum,
    out: TileEmitter,
) -> str:
    return _CORE_QUERIES[type(op)]


@emits
def flag(op: common.FlagOp, out: TileEmitter) -> None:
    out.line(f"{op.name.removeprefix('pto.')}({op.src_pipe}, {op.dst_pipe}, {op.event_id});")


@emits
def barrier(op: common.Barrier, out: TileEmitter) -> None:
    out.line(f"pipe_barrier({op.pipe});")


@emits
def section(op: cores.Section, out: TileEmitter) -> None:
    with out.core(op, op.kind, is_part=True):
        out.block(op.body)


add_shared_emitters(emits)
