"""The on-chip bytes that are set aside for a pipe's slots."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tilec.arch import BLOCK_BYTES, Space, align_up
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Allocation, CrossCoreOp, Reservation
from tilec.dialects.module import Level, arch_of, modules_in
from tilec.dialects.pto.tiles.types import Loc
from tilec.ir import Attribute, EnumAttribute, Module, Op, Parser, Printer, Result, Symbol, Value
from tilec.ir.attributes import spell_dictionary, spell_name
from tilec.ir.types import i32


def spell_in_order(op: Op, keys: Iterable[str]) -> str:
    """A dictionary of those of these attributes that the op has. PTOAS reads them only in order."""
    entries = (spell_dictionary({key: op.attrs[key]})[1:-1] for key in keys if key in op.attrs)
    return f" {{{', '.join(entries)}}}"


class _NamedBuffer(Op):
    buffer_name = Attribute(str, key="name")
    result = Result(i32)
    syntax = "attr-dict -> type($result)"
    level = Level.PTO

    def print(self, printer: Printer) -> str:
        keys = self.attribute_fields
        return f"{spell_in_order(self, keys)}{printer.dictionary(self, keys)} -> i32"

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs = parser.optional_dictionary(parser.dictionary())
        parser.expect("->")
        return cls.create((), [parser.type()], attrs, loc=parser.loc)


class ReserveBuffer(_NamedBuffer, Reservation, name="pto.reserve_buffer"):
    """Sets bytes of UB or L1 aside for the whole kernel, and gives their address. With `auto`, that
    is the lowest one that is clear of the pinned tiles, and `plan-memory` records it as `base`."""

    size = Attribute(int)
    location = EnumAttribute("#pto.address_space<{}>", [loc.value for loc in Loc])
    auto = Attribute(bool).also("autoAlloc")
    base = Attribute(int, None)

    @property
    def space(self) -> Space:
        return Space.UB if self.location == Loc.VEC else Space.L1

    @property
    def span(self) -> range:
        start = self._lowest_free() if self.base is None else self.base
        return range(start, start + self.size)

    def place(self) -> None:
        self.base, self.auto = self.span.start, False

    def _lowest_free(self) -> int:
        ops = [op for op in (self.enclosing(Func) or self).walk() if _space_of(op) is self.space]
        taken = [
            range(op.address, op.address + op.results[0].type.nbytes)
            for op in ops
            if isinstance(op, Allocation) and op.address is not None
        ]
        reserved = [op for op in ops if isinstance(op, ReserveBuffer)]
        taken += [op.span for op in reserved if op.base is not None]
        start = 0
        for op in [op for op in reserved[: reserved.index(self) + 1] if op.base is None]:
            start = 0
            for span in sorted(taken, key=lambda span: span.start):
                if span.start < start + op.size:
                    start = max(start, align_up(span.stop))
            taken.append(range(start, start + op.size))
        return start

    def verify(self) -> None:
        if self.location not in (Loc.VEC, Loc.MAT):
            raise self.error(f"reserves bytes of vec or mat memory, not of {self.location}")
        if self.size <= 0:
            raise self.error(f"needs a positive size, not {self.size}")
        if self.base is None and not self.auto:
            raise self.error("needs a 'base', because 'auto' is false")
        if (self.base or 0) < 0 or (self.base or 0) % BLOCK_BYTES:
            raise self.error(f"has the base {self.base}, which is negative or not 32-byte aligned")
        end, limit = (self.base or 0) + self.size, arch_of(self).memories[self.space].size
        if end > limit:
            raise self.error(f"ends at byte {end}, but {self.space.name} has {limit}")
        function = self.enclosing(Func)
        if function and (first := _reserved_in(function, self.buffer_name)) not in (self, None):
            error = self.error(f"reserves '{self.buffer_name}' a second time in its function")
            raise error.note(first.loc, "the first is here")


def _space_of(op: Op) -> Space | None:
    if isinstance(op, Allocation):
        space: Space = op.results[0].type.space
        return space
    return op.space if isinstance(op, ReserveBuffer) else None


def _reserved_in(function: Func, name: str) -> ReserveBuffer | None:
    return next((op for op in function.find(ReserveBuffer) if op.buffer_name == name), None)


class ImportReservedBuffer(_NamedBuffer, CrossCoreOp, name="pto.import_reserved_buffer"):
    """The address of a buffer that the function `peer_func` reserves. That is a function of the same
    module, or else the only public one of that name in the modules beside it."""

    peer_func = Attribute(Symbol)

    @property
    def reservation(self) -> ReserveBuffer:
        peer, name = self._peer(), f"@{spell_name(self.peer_func)}"
        if peer is None:
            raise self.error(f"imports from {name}, which is not one function that it can see")
        if (found := _reserved_in(peer, self.buffer_name)) is None:
            error = self.error(f"imports '{self.buffer_name}', which {name} does not reserve")
            raise error.note(peer.loc, "that function is here")
        return found

    def _peer(self) -> Func | None:
        module = self.enclosing(Module)
        if module and isinstance(own := module.lookup(self.peer_func), Func):
            return own
        outer = module and module.parent_op
        found = (
            [m.lookup(self.peer_func) for m in modules_in(outer)]
            if isinstance(outer, Module)
            else []
        )
        public = [f for f in found if isinstance(f, Func) and f.sym_visibility != "private"]
        return public[0] if len(public) == 1 else None

    def verify_use(self) -> None:
        _ = self.reservation


def reservation_behind(address: Value[Any] | None) -> ReserveBuffer | None:
    """The buffer that an address comes from, if it is reserved here or imported."""
    owner = address and address.owner
    if isinstance(owner, ImportReservedBuffer):
        return owner.reservation
    return owner if isinstance(owner, ReserveBuffer) else None
