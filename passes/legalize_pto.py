"""Respells planned `pto.t*` IR as `ptoas` wants it, and refuses what has no such spelling.

tilec's own verifier is laxer than that of `ptoas`, so that IR which an earlier tilec printed is
still read. `--emit=ir` for `pto` runs this pass last. What a kernel computes does not change.

    %x = pto.tgetval ins(%t, %i)       %s = pto.bitcast %t : 1x32xui8 -> 1x32xi8
        outs : ui8                ->   %y = pto.tgetval ins(%s, %i) outs : i8
                                       %x = builtin.unrealized_conversion_cast %y : i8 to ui8
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.effects import Effects
from tilec.arch import A2A3, Arch, Pipe, Space
from tilec.dialects import arith, cf, scf
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Offset
from tilec.dialects.module import arch_of
from tilec.dialects.pto import common
from tilec.dialects.pto import tiles as pto
from tilec.dialects.tile import View
from tilec.ir import Builder, CompileError, Module, Op, Value, module_pass
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.diagnostics import raise_together
from tilec.ir.types import FloatType, IntegerType, ScalarType, i1, i64, index


@module_pass("legalize-pto")
def legalize_pto(module: Module) -> None:
    """Gives `pto.t*` ops the scalar types, tile shapes and `tmp` tiles that `ptoas` asks for.

    An op that its verifier would still refuse, as for an element type, is an error.
    """
    errors = []
    for function in module.find(Func):
        arch, shapes = arch_of(function), pto.KnownShapes()
        for constant in function.find(arith.Constant):
            _drop_sign(constant)
        for assertion in function.find(cf.Assert):
            _respell_assertion(assertion)
        for cast in function.find(View):
            _respell_view(cast)
        for view in function.find(pto.Subview):
            _respell_subview(view)
        for op in function.find(pto.TileOp):
            _respell(op, arch)
        _add_tmp_tiles(function, arch)
        for op in function.find(pto.TileOp):
            try:
                op.verify_call(arch, shapes.__getitem__)
                op.verify_for_ptoas(arch)
            except CompileError as error:
                errors.append(error)
    raise_together(errors)


def _drop_sign(constant: arith.Constant) -> None:
    """Replaces a signed or unsigned constant by a cast of a signless one, the only kind in MLIR."""
    type, builder = constant.result.type, Builder.before(constant)
    if isinstance(type, IntegerType) and type.sign:
        half = 1 << type.width - 1
        bits = arith.constant(
            builder, (constant.value + half) % (2 * half) - half, IntegerType(type.width)
        )
        constant.replace_with(_converted(builder, bits, type))


def _respell_view(view: View) -> None:
    """Spells a view with `ptoas`'s own ops.

    The only views that planning leaves are those of a popped tile, whose address is known only at
    run time.
    """
    builder, source, type = Builder.before(view), view.operands[0], view.results[0].type
    assert isinstance(source.type, pto.TileType) and isinstance(type, pto.TileType)
    size = type.element.size
    if source.type.element.size != size or view.byte_offset % size or None in type.valid:
        raise view.error("reads a popped tile in a way that ptoas has no op for")
    whole = source.type.but(element=type.element)
    if whole is not source.type:
        source = builder.value(pto.Bitcast(source, result=whole))
    if type.cols > whole.cols or (type.cols < whole.cols and type.rows > 1):
        count = whole.rows * whole.cols
        rows, cols = (count // type.cols, type.cols) if type.rows > 1 else (1, count)
        whole = whole.but(rows=rows, cols=cols, valid=(rows, cols))
        source = builder.value(pto.TReshape(source, result=whole))
    if whole is not type:
        origin = (arith.constant(builder, n) for n in divmod(view.byte_offset // size, whole.cols))
        source = builder.value(pto.Subview(source, *origin, sizes=type.shape, result=type))
    view.replace_with(source)


def _respell_subview(view: pto.Subview) -> None:
    """Replaces a subview that `ptoas` would refuse by a tile with its parent's strides.

    That is a subview of one row of a boxed tile, since a subview must be whole boxes, or an empty
    one, since pto-isa takes no valid extent of 0 in a type.
    """
    is_row = view.source.type.slayout is pto.Major.ROW and view.result.type.rows == 1
    is_empty = 0 in pto.KnownShapes()[view.result] and None in view.result.type.valid
    if (is_row or is_empty) and (twin := _twin(Builder.before(view), view.result)):
        view.replace_with(twin)


def _twin(builder: Builder, tile: pto.Tile, **changes: Any) -> pto.Tile | None:
    """Another tile over the same bytes, with the strides of the whole, if that has an address."""
    owner = tile.owner
    whole = owner.source.owner if isinstance(owner, pto.Subview) else owner
    if not isinstance(whole, pto.AllocTile) or (start := whole.addr) is None:
        return None
    assert isinstance(owner, pto.AllocTile | pto.Subview)
    offset = owner.offset() if isinstance(owner, pto.Subview) else Offset()
    for number, step in offset.terms:
        distance = builder.value(arith.MulI(number, arith.constant(builder, step)))
        start = builder.value(arith.AddI(start, _converted(builder, distance, i64)))
    if offset.constant:
        start = builder.value(arith.AddI(start, arith.constant(builder, offset.constant, i64)))
    type = whole.result.type.but(valid=tile.type.valid, **changes)
    given = zip(type.valid, (owner.valid_row, owner.valid_col), strict=True)
    valid = [value if extent is None else None for extent, value in given]
    return builder.value(pto.AllocTile(start, *valid, result=type), tile.hint)


def _name_the_pad(builder: Builder, op: pto.TFillPad) -> None:
    """The library pads a mat tile with zeros whatever its type says."""
    is_whole = op.dst.type.shape == pto.storage_of(op.dst).shape
    if op.src is not op.dst or not is_whole or pto.is_reshaped(op.dst):
        return
    if twin := _twin(builder, op.dst, pad=pto.Pad.ZERO):
        op.src = op.dst = twin


def _respell_assertion(op: cf.Assert) -> None:
    """Replaces a `cf.assert` by a branch to `pto.trap`, because `ptoas` has no C++ for it."""
    builder = Builder.before(op)
    fails = builder.value(arith.XOrI(op.condition, arith.constant(builder, 1, i1)), "fails")
    Builder.at_end(builder.insert(scf.If.build(fails, [])).then, op.loc).insert(pto.Trap())
    op.erase()


def _respell(op: pto.TileOp, arch: Arch) -> None:
    builder = Builder.before(op)
    if isinstance(op, pto.TGetVal) and op.result.type is not op.ptoas_type(op.result):
        source = _without_sign(builder, op.src)
        read = builder.value(pto.TGetVal(source, op.offset, result=source.type.element))
        op.replace_with(_converted(builder, read, op.result.type))
        return
    if isinstance(op, pto.TGetVal):
        op.src = _without_sign(builder, op.src)
    elif isinstance(op, pto.TSetVal | pto.TExpandS) or (isinstance(op, pto.TCi) and arch is A2A3):
        op.dst = _without_sign(builder, op.dst)
    elif isinstance(op, pto.TCvt) and not op.packs:
        _give_one_shape(builder, op)
    elif isinstance(op, pto.TFillPad) and not op.dst.type.pad:
        _name_the_pad(builder, op)
    op.set_operands([
        _converted(builder, each, op.ptoas_type(each)) if isinstance(each.type, ScalarType) else each
        for each in op.operands
    ])  # fmt: skip


def _converted(builder: Builder, scalar: Value[Any], wanted: ScalarType) -> Value[Any]:
    """Converts a scalar to the type `wanted`, as a C++ cast would."""
    given = scalar.type
    if given is wanted:
        return scalar
    if isinstance(given, FloatType):
        cast: type[Op] = arith.ExtF if given.width < wanted.width else arith.TruncF
        return builder.value(cast(scalar, result=wanted))
    plain = IntegerType(wanted.width)
    if given is index:
        scalar = builder.value(arith.IndexCast(scalar, result=plain))
    elif given.width != wanted.width:
        widen = arith.ExtUI if given.is_unsigned else arith.ExtSI
        cast = widen if given.width < wanted.width else arith.TruncI
        bits = _converted(builder, scalar, IntegerType(given.width))
        scalar = builder.value(cast(bits, result=plain))
    if scalar.type is wanted:
        return scalar
    return builder.value(UnrealizedCast([scalar], outputs=[wanted]))


def _without_sign(builder: Builder, tile: pto.Tile) -> pto.Tile:
    """The tile viewed as signless integers.

    A subview is made again from its viewed parent, because a bitcast would lose its strides.
    """
    element, owner = tile.type.element, tile.owner
    if not isinstance(element, IntegerType) or not element.sign:
        return tile
    type = tile.type.but(element=IntegerType(element.width))
    if not isinstance(owner, pto.Subview):
        return builder.value(pto.Bitcast(tile, result=type))
    operands = [_without_sign(builder, owner.source), *owner.operands[1:]]
    twin = pto.Subview.create(operands, [type], dict(owner.attrs), bounds=owner.bounds)
    return builder.value(twin)


def _give_one_shape(builder: Builder, op: pto.TCvt) -> None:
    """Cuts the larger tile down to the shape that both have, which holds their valid part."""
    rows, cols = map(min, op.src.type.shape, op.dst.type.shape)
    for name in ("src", "dst"):
        tile = getattr(op, name)
        if tile.type.shape != (rows, cols) and (part := _corner(builder, tile, (rows, cols))):
            setattr(op, name, part)


def _corner(builder: Builder, tile: pto.Tile, shape: pto.Shape) -> pto.Tile | None:
    """A subview of this shape at the tile's top left, with the tile's valid shape.

    It is None if the valid shape is dynamic and no value in the IR holds it.
    """
    known, owner = pto.KnownShapes()[tile], tile.owner
    given: list[Value[Any] | None] = [None, None]
    if None in known:
        if not isinstance(owner, pto.AllocTile | pto.Subview) or pto.is_reshaped(tile):
            return None
        given = [
            value if extent is None else arith.constant(builder, extent)
            for extent, value in zip(known, (owner.valid_row, owner.valid_col), strict=True)
        ]
    rows, cols = (each and min(each, most) for each, most in zip(known, shape, strict=True))
    type = tile.type.but(rows=shape[0], cols=shape[1], valid=(rows, cols))
    zero = arith.constant(builder, 0)
    return builder.value(pto.Subview(tile, zero, zero, *given, sizes=shape, result=type), tile.name)


def _add_tmp_tiles(function: Func, arch: Arch) -> None:
    """When the addresses are given, `ptoas` adds no tile of its own, and wants a `tmp` on some calls
    that the library has without one, or a larger one. Each of those gets a tile above all the others."""
    calls = [op for op in function.find(pto.HasTmp) if op.lacks_ptoas_tmp(arch)]
    first = address = _end_of_tiles(function) if calls else 0
    ub = arch.memories[Space.UB]
    for call in calls:
        type = call.ptoas_tmp(arch)
        assert type is not None
        if (
            call.tmp_required and call.tmp is None
        ):  # The library leaves it untouched, so an operand will do.
            call.tmp = getattr(call, "indices", None) or call.shaped_by
            if (
                address + type.nbytes <= ub.safe_size
                and None not in type.valid
                and not type.shape_fault
            ):
                _allocate(call, type, address, "unused")
                address += type.nbytes
        elif first + type.nbytes <= ub.size:
            # The library writes this one, perhaps on another pipe than the one that was ordered.
            # Between barriers it can share its bytes, even with the library's own scratch.
            _allocate(call, type, first, "tmp")
            for builder in (Builder.before(call), Builder.after(call)):
                builder.insert(common.Barrier(pipe=Pipe.ALL.value))


def _allocate(call: pto.HasTmp, type: pto.TileType, address: int, name: str) -> None:
    allocation = pto.AllocTile(result=type)
    call.tmp = Builder.before(call).value(allocation, name)
    allocation.place(address)


def _end_of_tiles(function: Func) -> int:
    ends = (
        access.extent.end
        for accesses in Effects(function).accesses.values()
        for access in accesses
        if access.operand and access.extent.memory is Space.UB
    )
    return max(ends, default=0)
