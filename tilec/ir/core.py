"""SSA values, blocks and ops."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

from tilec.ir.attributes import Attr
from tilec.ir.diagnostics import UNKNOWN, CompileError, Location, warn
from tilec.ir.fields import (
    AttributeField,
    Effect,
    Field,
    OperandField,
    Region,
    ResultField,
    as_group,
)
from tilec.ir.registry import OPS
from tilec.ir.types import Type

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from tilec.ir.parser import Parser
    from tilec.ir.printer import Printer

    T_co = TypeVar("T_co", bound=Type, covariant=True, default=Type)
else:
    from typing import TypeVar

    T_co = TypeVar("T_co", bound=Type, covariant=True)
OpT = TypeVar("OpT", bound="Op")

_OP_NAME = re.compile(r'"?(\w+\.[\w.]+)')


class Value(Generic[T_co]):
    """A result of an op or an argument of a block.

    `name` is what the user called it, and `hint` what a pass would like it to be called.
    """

    __slots__ = ("hint", "name", "owner", "type", "users")

    def __init__(self, type: T_co, owner: Op | Block) -> None:
        self.type = type
        self.owner = owner
        self.name: str | None = None
        self.hint: str | None = None
        #: The ops that use this value, as an ordered set.
        self.users: dict[Op, None] = {}

    @property
    def index(self) -> int:
        owner = self.owner
        return (owner.results if isinstance(owner, Op) else owner.args).index(self)

    @property
    def block(self) -> Block | None:
        return self.owner.parent if isinstance(self.owner, Op) else self.owner

    @property
    def loc(self) -> Location:
        owner = self.owner
        if isinstance(owner, Op):
            return owner.loc
        return owner.argument_locs.get(self) or (owner.parent.loc if owner.parent else UNKNOWN)

    def replace_uses_with(self, other: Value) -> None:
        if other is not self:
            for user in list(self.users):
                user.set_operands([other if each is self else each for each in user.operands])

    def __str__(self) -> str:
        """What a message calls this value."""
        name = self.name or self.hint
        return f"%{name}" if name else "an unnamed value"


class Block:
    """A list of ops with arguments. Control flow is structured, so a region is one block."""

    __slots__ = ("args", "argument_locs", "first", "last", "parent")

    def __init__(self, arg_types: Iterable[Type] = ()) -> None:
        self.args: list[Value[Any]] = [Value(type, self) for type in arg_types]
        #: Where each argument was written, if it was.
        self.argument_locs: dict[Value, Location] = {}
        self.first: Op | None = None
        self.last: Op | None = None
        self.parent: Op | None = None

    def __iter__(self) -> Iterator[Op]:
        """Yields the ops in order.

        The caller may erase or move the current op. Ops that it inserts right after that op are
        skipped.
        """
        op = self.first
        while op is not None:
            following = op.next
            yield op
            op = following

    def __reversed__(self) -> Iterator[Op]:
        op = self.last
        while op is not None:
            preceding = op.prev
            yield op
            op = preceding

    def add_argument(self, type: Type, hint: str | None = None) -> Value[Any]:
        argument = Value(type, self)
        argument.hint = hint
        self.args.append(argument)
        return argument

    def insert(self, op: OpT, before: Op | None = None) -> OpT:
        """Moves `op` in front of `before`, or to the end."""
        if op.parent is not None:
            op.detach()
        previous = self.last if before is None else before.prev
        op.parent, op.prev, op.next = self, previous, before
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
        else:
            before.prev = op
        return op

    def walk(self) -> list[Op]:
        """A snapshot of every op inside, in the order of the text."""
        found: list[Op] = []
        self._gather(found)
        return found

    def _gather(self, found: list[Op]) -> None:
        op = self.first
        while op is not None:
            found.append(op)
            if op.regions:
                for region in op.regions:
                    region._gather(found)
            op = op.next

    def clone(self, mapping: dict[Value, Value]) -> Block:
        block = Block(argument.type for argument in self.args)
        _map_values(self.args, block.args, mapping)
        block.argument_locs = {mapping[each]: each.loc for each in self.args}
        for op in self:
            block.insert(op.clone(mapping))
        return block


def _map_values(old: Sequence[Value], new: Sequence[Value], mapping: dict[Value, Value]) -> None:
    for original, twin in zip(old, new, strict=True):
        twin.name, twin.hint = original.name, original.hint
        mapping[original] = twin


class Op:
    """An operation. A subclass declared with `name="dialect.op"` defines one; others are families.

    The class lists its fields (see `tilec.ir.fields`), its `syntax` (see `tilec.ir.syntax`) and its
    traits, and its docstring is its meaning. Build one from its operands in order, then any field
    by name, with a type for a result: `Cast(x, result=f32)`.
    """

    name: str = ""
    #: The custom form. An op with neither this nor `parse` and `print` has only the generic form.
    syntax: ClassVar[str | None] = None
    #: The level of the IR that the op belongs to, if it is not common to all.
    level: ClassVar[str | None] = None
    #: It has no effect, and its results follow from its operands: equal ops may be merged.
    pure: ClassVar[bool] = False
    #: It is pure but undefined for some operands, so it must not run where it did not before.
    may_trap: ClassVar[bool] = False
    #: It may be erased when its results are unused, though it is not pure.
    removable: ClassVar[bool] = False
    #: It has no effects of its own, only those of the ops in its regions.
    transparent: ClassVar[bool] = False
    terminator: ClassVar[bool] = False
    #: Its regions cannot use values from outside.
    isolated: ClassVar[bool] = False
    #: Attributes that it does not declare are kept and not refused.
    open_attributes: ClassVar[bool] = False
    #: It takes any number of regions, and declares no field for them.
    any_regions: ClassVar[bool] = False

    fields: ClassVar[dict[str, Field]] = {}
    _own_fields: ClassVar[dict[str, Field]] = {}
    operand_fields: ClassVar[tuple[OperandField[Any], ...]] = ()
    result_fields: ClassVar[tuple[ResultField[Any], ...]] = ()
    region_fields: ClassVar[tuple[Region, ...]] = ()
    attribute_fields: ClassVar[dict[str, AttributeField[Any]]] = {}
    variable_operands: ClassVar[int] = 0
    has_effects: ClassVar[bool] = False

    operands: tuple[Value[Any], ...]
    #: Where each operand field starts, then the end. Empty if every field holds one operand.
    bounds: tuple[int, ...]
    results: tuple[Value[Any], ...]
    attrs: dict[str, Attr]
    regions: tuple[Block, ...]
    loc: Location
    parent: Block | None
    prev: Op | None
    next: Op | None

    def __init_subclass__(cls, name: str = "") -> None:
        own = {key: each for key, each in vars(cls).items() if isinstance(each, Field)}
        assert _RESERVED.isdisjoint(own), f"{_RESERVED.intersection(own)} is reserved"
        cls._own_fields = own
        declared: dict[str, Field] = {}
        for base in reversed(cls.__mro__):
            declared |= base.__dict__.get("_own_fields", ())
        # Each class gets its own copies, because a position depends on the class's other fields.
        cls.fields = {}
        kinds: dict[str, list[Any]] = {"operand": [], "result": [], "region": [], "attribute": []}
        for key, field in declared.items():
            cls.fields[key] = field = field.copy()
            setattr(cls, key, field)
            field.position = len(kinds[field.role])
            kinds[field.role].append(field)
        cls.operand_fields = tuple(kinds["operand"])
        cls.result_fields = tuple(kinds["result"])
        cls.region_fields = tuple(kinds["region"])
        cls.attribute_fields = {field.key: field for field in kinds["attribute"]}
        cls.variable_operands = sum(field.arity != "one" for field in cls.operand_fields)
        cls.has_effects = any(field.effect for field in cls.operand_fields)
        if name:
            cls.name = name
            OPS.add(name, cls)

    def __init__(self, *operands: Any, loc: Location = UNKNOWN, **given: Any) -> None:
        assert len(operands) <= len(self.operand_fields), f"too many operands for {self.name}"
        groups = list(map(as_group, operands))
        for missing in self.operand_fields[len(groups) :]:
            groups.append(as_group(given.pop(missing.name, None)))
        regions: Sequence[Block] = ()
        if self.region_fields:
            regions = [given.pop(field.name, None) or Block() for field in self.region_fields]
        bounds = (0, *accumulate(map(len, groups))) if self.variable_operands else ()
        self._initialize([*chain(*groups)], (), {}, regions, loc, bounds)
        types: list[Type] = []
        if given:
            for field in self.attribute_fields.values():
                field.set(self.attrs, given.pop(field.name, None))
            for result in self.result_fields:
                types += as_group(given.pop(result.name, None))
        self.results = tuple([Value(type, self) for type in types or self.infer_result_types()])
        assert not given, f"{self.name} has no field {', '.join(given)}"

    @classmethod
    def create(
        cls,
        operands: Sequence[Value] = (),
        result_types: Sequence[Type] = (),
        attrs: dict[str, Attr] | None = None,
        regions: Sequence[Block] = (),
        loc: Location = UNKNOWN,
        bounds: tuple[int, ...] = (),
    ) -> Self:
        """Builds an op from flat parts, as the generic form lists them."""
        if cls.variable_operands == 1 and not bounds:
            spare = len(operands) - len(cls.operand_fields) + 1
            sizes = (1 if field.arity == "one" else spare for field in cls.operand_fields)
            bounds = (0, *accumulate(sizes))
        op = cls.__new__(cls)
        op._initialize(operands, result_types, attrs or {}, regions, loc, bounds)
        return op

    @classmethod
    def segment_sizes(cls, given: tuple[int, ...]) -> tuple[int, ...]:
        """The sizes of its operand groups, for those that a generic form lists. An op overrides
        this if another tool writes it with other groups."""
        return given

    def _initialize(
        self,
        operands: Sequence[Value],
        result_types: Sequence[Type],
        attrs: dict[str, Attr],
        regions: Sequence[Block],
        loc: Location,
        bounds: tuple[int, ...],
    ) -> None:
        self.operands = tuple(operands)
        self.bounds = bounds
        self.results = tuple([Value(type, self) for type in result_types]) if result_types else ()
        self.attrs = attrs
        self.regions = tuple(regions)
        self.loc = loc
        self.parent = self.prev = self.next = None
        for operand in operands:
            operand.users[self] = None
        for region in regions:
            region.parent = self

    # What a definition may override.

    def verify(self) -> None:
        """Raises `self.error(...)` unless the op's own rules hold. The fields are already checked."""

    def infer_result_types(self) -> Sequence[Type]:
        """The result types, where neither the builder nor the syntax gives them."""
        types = [f.fixed or (f.like and getattr(self, f.like).type) for f in self.result_fields]
        return [type for type in types if type]

    def fold(self) -> Value | float | None:
        """An existing value, or a number, that equals the op's one result."""
        return None

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        """Each operand that names memory which the op touches, with how."""
        if not self.has_effects:
            return []
        if not self.bounds:
            pairs = zip(self.operand_fields, self.operands, strict=True)
            return [(operand, field.effect) for field, operand in pairs if field.effect]
        groups = zip(self.operand_fields, self.operand_groups(), strict=True)
        return [(each, field.effect) for field, group in groups if field.effect for each in group]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        """Reads the custom form after the op's name."""
        return parser.formatted(cls)

    def print(self, printer: Printer) -> str:
        """The custom form after the op's name, with its leading space."""
        return printer.formatted(self)

    # Queries.

    @property
    def parent_op(self) -> Op | None:
        return self.parent.parent if self.parent else None

    def enclosing(self, kind: type[OpT]) -> OpT | None:
        """The nearest op of that kind that is this op or contains it."""
        op: Op | None = self
        while op is not None and not isinstance(op, kind):
            op = op.parent.parent if op.parent else None
        return op

    def contains(self, other: Op | None) -> bool:
        while other is not None and other is not self:
            other = other.parent_op
        return other is self

    def walk(self) -> list[Op]:
        """A snapshot of this op and every op inside it, in the order of the text."""
        found: list[Op] = [self]
        for region in self.regions:
            region._gather(found)
        return found

    def find(self, kind: type[OpT]) -> list[OpT]:
        return [op for op in self.walk() if isinstance(op, kind)]

    def operand_groups(self) -> list[tuple[Value[Any], ...]]:
        """The operands of each operand field."""
        if not self.bounds:
            return [(operand,) for operand in self.operands]
        return [self.operands[start:end] for start, end in pairwise(self.bounds)]

    def error(self, message: str) -> CompileError:
        return CompileError(self.loc, self._about(message))

    def warn(self, message: str) -> None:
        warn(self.loc, self._about(message))

    def _about(self, message: str) -> str:
        """A message names the op that stands at this op's location, which is what the user wrote.
        If a pass made this op from that one, its own name follows."""
        source = self.loc.source
        written = _OP_NAME.match(source.text, self.loc.offset) if source else None
        kind = OPS.find(written[1]) if written and written[1] != self.name else None
        if kind is None or isinstance(self, kind) or kind.isolated or self.isolated:
            return f"'{self.name}' op {message}"
        return f"'{kind.name}' op {message} (it was lowered to '{self.name}')"

    def __str__(self) -> str:
        from tilec.ir.printer import print_ir

        return print_ir(self)

    # Changes.

    def set_operands(self, operands: Sequence[Value]) -> None:
        """Replaces the flat operand list by one of the same layout."""
        for old in self.operands:
            old.users.pop(self, None)
        self.operands = tuple(operands)
        for new in operands:
            new.users[self] = None

    def set_operand_groups(self, groups: Sequence[Sequence[Value]]) -> None:
        self.set_operands([operand for group in groups for operand in group])
        self.bounds = (0, *accumulate(map(len, groups))) if self.variable_operands else ()

    def detach(self) -> None:
        """Takes the op out of its block. It keeps its operands and uses."""
        block = self.parent
        assert block is not None
        if self.prev is None:
            block.first = self.next
        else:
            self.prev.next = self.next
        if self.next is None:
            block.last = self.prev
        else:
            self.next.prev = self.prev
        self.parent = self.prev = self.next = None

    def erase(self) -> None:
        """Removes the op, whose results must be unused. Every op in it is left with no parent."""
        assert not any(result.users for result in self.results), f"{self.name} is still used"
        for op in reversed(self.walk()):
            op.set_operands(())
            if op.parent is not None:
                op.detach()

    def replace_with(self, *values: Value) -> None:
        """Makes the users of each result use its replacement, and erases the op."""
        for result, value in zip(self.results, values, strict=True):
            result.replace_uses_with(value)
            if value.name is None and len(values) == 1:
                value.name = result.name
        self.erase()

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A deep copy. `mapping` substitutes operands, and gains the values that are defined."""
        mapping = {} if mapping is None else mapping
        twin = self.create(
            [mapping.get(operand, operand) for operand in self.operands],
            [result.type for result in self.results],
            dict(self.attrs),
            [region.clone(mapping) for region in self.regions],
            self.loc,
            self.bounds,
        )
        if isinstance(twin, UnregisteredOp):
            twin.name = self.name
        _map_values(self.results, twin.results, mapping)
        return twin


#: The names that no field may have.
_RESERVED = frozenset({*dir(Op), *Op.__annotations__})


class UnregisteredOp(Op):
    """An op of an unknown dialect, read from the generic form. Nothing is assumed about it."""

    open_attributes = True
