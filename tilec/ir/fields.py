"""The fields of an op definition: its operands, results, attributes and regions.

A field is a descriptor. On the class it states a fact that the parser, printer, verifier, effect
analysis and reference all read; on an instance it gives the typed part of that op.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Flag, auto
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, overload

from tilec.ir.attributes import UNIT, Attr, Symbol, Verbatim, spell_attribute
from tilec.ir.diagnostics import did_you_mean, one_of
from tilec.ir.parameters import parameters_of
from tilec.ir.registry import ATTRIBUTES
from tilec.ir.types import Malformed, Type

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from tilec.ir.core import Block, Op, Value
    from tilec.ir.tokens import Cursor

    T = TypeVar("T", bound=Type, default=Type)
else:
    from typing import TypeVar

    T = TypeVar("T", bound=Type)
A = TypeVar("A")


class Effect(Flag):
    """What an op does to the memory that an operand names."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    #: With WRITE: the contents mean nothing before the op or after it.
    DISCARD = auto()


READ, WRITE = Effect.READ, Effect.WRITE
UPDATE = READ | WRITE
SCRATCH = WRITE | Effect.DISCARD


class Constraint:
    """A set of types that no single class describes."""

    def __init__(self, noun: str, accepts: Callable[[Type], bool]) -> None:
        self.noun = noun
        self.accepts = accepts


Accepted = type[Type] | Type | Constraint | tuple[type[Type] | Type, ...]


def _constraint(accepted: Accepted) -> Constraint:
    if isinstance(accepted, Constraint):
        return accepted
    if isinstance(accepted, Type):
        return Constraint(accepted.text, lambda type: type is accepted)
    if isinstance(accepted, tuple):
        parts = [_constraint(each) for each in accepted]
        noun = one_of(part.noun for part in parts)
        return Constraint(noun, lambda type: any(part.accepts(type) for part in parts))
    return Constraint(accepted.noun, lambda type: isinstance(type, accepted))


class Field:
    role: ClassVar[Literal["operand", "result", "region", "attribute"]]
    name: str
    #: The place among the op's fields of this kind.
    position: int

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def copy(self) -> Self:
        """As `copy.copy`, which is slow enough to be felt when a command starts."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin


class ValueField(Field):
    arity: ClassVar[Literal["one", "optional", "many"]] = "one"

    def __init__(self, accepted: Accepted) -> None:
        self.constraint = _constraint(accepted)
        #: The name of its types, if they all have the same.
        self.mnemonic = accepted.mnemonic if isinstance(accepted, type) else ""
        #: Types that met the constraint before, so that each is tested once.
        self.verified: set[Type] = set()


class OperandField(ValueField, Generic[T]):
    role = "operand"

    def __init__(
        self, accepted: type[T] | Type | Constraint | tuple[type[T] | Type, ...] = Type,  # type: ignore[assignment]
        effect: Effect = Effect.NONE,
    ) -> None:  # fmt: skip
        super().__init__(accepted)
        self.effect = effect

    def __set__(self, op: Op, given: Value | Sequence[Value] | None) -> None:
        groups = op.operand_groups()
        groups[self.position] = as_group(given)
        op.set_operand_groups(groups)


def as_group(given: Any) -> tuple[Any, ...]:
    """Nothing, one item or several, as a tuple."""
    return () if given is None else tuple(given) if isinstance(given, (list, tuple)) else (given,)


class Operand(OperandField[T]):
    def __get__(self, op: Op, owner: type) -> Value[T]:
        bounds = op.bounds
        return op.operands[bounds[self.position] if bounds else self.position]


class OptionalOperand(OperandField[T]):
    arity = "optional"

    def __get__(self, op: Op, owner: type) -> Value[T] | None:
        start = op.bounds[self.position]
        return op.operands[start] if start < op.bounds[self.position + 1] else None


class Operands(OperandField[T]):
    arity = "many"

    def __get__(self, op: Op, owner: type) -> tuple[Value[T], ...]:
        return op.operands[op.bounds[self.position] : op.bounds[self.position + 1]]


#: In a list of numbers such as `static_offsets`: this one is the next operand. MLIR uses the same.
DYNAMIC = -(1 << 63)
#: Numbers and `index` values in one list.
Mixed = Sequence["int | Value[Any]"]


def mixed(op: Op, name: str) -> list[int | Value[Any]]:
    """The list that an op keeps in its operands `name` and its attribute `static_name`."""
    values, numbers = list(getattr(op, name)), getattr(op, f"static_{name}")
    if numbers.count(DYNAMIC) != len(values):
        raise op.error(f"has 'static_{name}' that do not fit its operands")
    return [values.pop(0) if each == DYNAMIC else each for each in numbers]


def unmixed(**lists: Mixed) -> dict[str, Any]:
    """The fields that hold such lists."""
    fields: dict[str, Any] = {}
    for name, items in lists.items():
        fields[name] = [each for each in items if not isinstance(each, int)]
        fields[f"static_{name}"] = [each if isinstance(each, int) else DYNAMIC for each in items]
    return fields


class ResultField(ValueField, Generic[T]):
    """Declares a result of an op.

    Its type need not be given if `accepted` is one type, or if `like` names an operand.
    """

    role = "result"

    def __init__(
        self, accepted: type[T] | Type | Constraint | tuple[type[T] | Type, ...] = Type,  # type: ignore[assignment]
        like: str | None = None,
    ) -> None:  # fmt: skip
        super().__init__(accepted)
        self.fixed = accepted if isinstance(accepted, Type) else None
        self.like = like


class Result(ResultField[T]):
    def __get__(self, op: Op, owner: type) -> Value[T]:
        return op.results[self.position]


class Results(ResultField[T]):
    """Any number of results. It is the op's last result field."""

    arity = "many"

    def __get__(self, op: Op, owner: type) -> tuple[Value[T], ...]:
        return op.results[self.position :]


class Region(Field):
    role = "region"

    def __get__(self, op: Op, owner: type) -> Block:
        return op.regions[self.position]


_REQUIRED: Any = object()
_NOUNS: dict[type, str] = {
    int: "an integer",
    float: "a float",
    bool: "true or false",
    str: "a string",
    tuple: "a list",
    dict: "a dictionary",
    Symbol: "a symbol",
}


class AttributeField(Field, Generic[A]):
    """Maps between the stored attribute and the Python value that passes work with.

    `key` is the name in the IR, where that is not the field's own. Assigning None removes it.
    """

    role = "attribute"
    noun = "an attribute"
    #: Whether a stored value that equals the default is dropped when the op is read.
    drops_default = False
    aliases: tuple[str, ...] = ()

    def __init__(self, default: Any = _REQUIRED, key: str = "") -> None:
        self.default = default
        self.required = default is _REQUIRED
        self.key = key

    def also(self, *aliases: str) -> Self:
        """Gives it other keys, which become its own when the op is read."""
        self.aliases = aliases
        return self

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.key = self.key or name

    def __get__(self, op: Op, owner: type | None = None) -> A:
        stored = op.attrs.get(self.key)  # As `get`, with one call less on a very hot path.
        value: A = self.default if stored is None else self.decode(stored)
        return value

    def __set__(self, op: Op, value: A | None) -> None:
        self.set(op.attrs, value)

    def get(self, attrs: dict[str, Attr]) -> A:
        stored = attrs.get(self.key)
        value: A = self.default if stored is None else self.decode(stored)
        return value

    def set(self, attrs: dict[str, Attr], value: A | None) -> None:
        stored = None if value is None else self.encode(value)
        if stored is None:
            attrs.pop(self.key, None)
        else:
            attrs[self.key] = stored

    def decode(self, stored: Attr) -> A:
        """Raises `Malformed` if `stored` is not of this kind."""
        raise NotImplementedError

    def encode(self, value: A) -> Attr:
        return value

    def starts(self, token: str) -> bool:
        """Whether the inline form, where it is optional, could begin with `token`."""
        return token.startswith(('"', "#", "<", "[", "@"))

    def parse_inline(self, parser: Cursor) -> Attr:
        """Reads the attribute where an op's syntax names it, outside the dictionary."""
        return parser.attribute()

    def spell_inline(self, stored: Attr) -> str:
        return spell_attribute(stored)

    def mismatch(self, stored: Attr, hint: str = "") -> Malformed:
        return Malformed(f"must be {self.noun}, not {spell_attribute(stored)}{hint}")


class Attribute(AttributeField[A]):
    """An attribute that is stored as the Python value itself. With no default it is required."""

    @overload
    def __init__(self: Attribute[A | None], kind: type[A], default: None, *, key: str = "", choices: Iterable[A] = ()) -> None: ...  # fmt: skip # noqa: E501
    @overload
    def __init__(self, kind: type[A], default: A = ..., *, key: str = "", choices: Iterable[A] = ()) -> None: ...  # fmt: skip # noqa: E501
    def __init__(
        self, kind: type, default: Any = _REQUIRED, *, key: str = "", choices: Iterable[Any] = ()
    ) -> None:
        super().__init__(default, key)
        self.kind: Any = kind
        self.choices = tuple(choices)
        self.noun = _NOUNS.get(kind) or getattr(kind, "noun", "an attribute")
        if self.choices:
            self.noun = one_of(map(spell_attribute, self.choices))

    def decode(self, stored: Attr) -> A:
        if not isinstance(stored, self.kind) or (self.kind is int and isinstance(stored, bool)):
            raise self.mismatch(stored)
        if self.choices and stored not in self.choices:
            hint = did_you_mean(stored, self.choices) if self.kind is str else ""
            raise self.mismatch(stored, hint)
        value: A = stored
        return value

    def parse_inline(self, parser: Cursor) -> Attr:
        # A colon after a bare number belongs to the op's syntax, not to the number.
        return parser.integer() if self.kind is int else parser.attribute()


class NumberAttribute(AttributeField[float | None]):
    """An integer or float of any type."""

    noun = "a number"

    def decode(self, stored: Attr) -> float:
        if not isinstance(stored, int | float):
            raise self.mismatch(stored)
        return stored


class IntegersAttribute(AttributeField[tuple[int, ...]]):
    """`[1, 2]`. MLIR's `array<i64: 1, 2>` is read too."""

    noun = "a list of integers"

    def decode(self, stored: Attr) -> tuple[int, ...]:
        if isinstance(stored, Verbatim) and stored.text.startswith("array<"):
            element, *items = parameters_of(stored.text)
            if element.text.startswith("i"):
                return tuple([each.integer() for each in items])
        elif isinstance(stored, tuple) and all(
            isinstance(item, int) and not isinstance(item, bool) for item in stored
        ):
            return stored
        raise self.mismatch(stored)

    def encode(self, value: Iterable[int]) -> Attr:
        return tuple(value)


class DenseIntegersAttribute(IntegersAttribute):
    """Stored as `array<i64: 1, 2>`, which MLIR's own ops require. An op's syntax writes `[1, 2]`."""

    def encode(self, value: Iterable[int]) -> Attr:
        listed = ", ".join(map(str, value))
        return Verbatim(f"array<i64: {listed}>" if listed else "array<i64>")

    def parse_inline(self, parser: Cursor) -> Attr:
        return self.encode(parser.enclosed("[", parser.integer, "]"))

    def spell_inline(self, stored: Attr) -> str:
        return str(list(self.decode(stored)))


class FlagAttribute(AttributeField[bool]):
    """A unit attribute: true when present."""

    noun = "written with no value"

    def __init__(self, key: str = "") -> None:
        super().__init__(False, key)

    def decode(self, stored: Attr) -> bool:
        if stored is not UNIT and not isinstance(stored, bool):
            raise self.mismatch(stored)
        return bool(stored)

    def encode(self, value: bool) -> Attr:
        return UNIT if value else None


class EnumAttribute(AttributeField[str]):
    """A dialect's enum. `template` spells it: `#pto.layout<{}>` or `#pto<round_mode {}>`.

    Either of those spellings is read, and so are the short forms `<NAME>` and `"NAME"`.
    """

    def __init__(
        self, template: str, choices: Iterable[str], default: str = _REQUIRED, *, key: str = ""
    ) -> None:
        super().__init__(default, key)
        self.template = template
        self.choices = tuple(choices)
        self.noun = one_of(self.choices)
        dialect, mnemonic = re.findall(r"\w+", template)[:2]
        forms = (f"#{dialect}.{mnemonic}<{{}}>", f"#{dialect}<{mnemonic} {{}}>", "<{}>")
        self._by_text = {form.format(each): each for form in forms for each in self.choices}

    def decode(self, stored: Attr) -> str:
        if isinstance(stored, Verbatim):
            found = self._by_text.get(stored.text) or self._by_text.get(
                re.sub(r"\s+(?=\W)|(?<=\W)\s+", "", " ".join(stored.text.split()))
            )
            if found:
                return found
        elif isinstance(stored, str) and stored in self.choices:
            return stored
        words = re.findall(r"\w+", spell_attribute(stored)) or [""]
        raise self.mismatch(stored, did_you_mean(words[-1], self.choices))

    def encode(self, value: str) -> Attr:
        return Verbatim(self.template.format(value))

    def parse_inline(self, parser: Cursor) -> Attr:
        return self.encode(self.decode(parser.attribute()))

    def spell_inline(self, stored: Attr) -> str:
        return f"<{self.decode(stored)}>"


class KeywordAttribute(AttributeField[str]):
    """One of several bare words, stored as its number, as MLIR stores a comparison predicate."""

    def __init__(self, choices: Iterable[str], default: str = _REQUIRED, *, key: str = "") -> None:
        super().__init__(default, key)
        self.choices = tuple(choices)
        self.noun = f"the number of {one_of(self.choices)}"

    def decode(self, stored: Attr) -> str:
        if not isinstance(stored, int) or not 0 <= stored < len(self.choices):
            raise self.mismatch(stored)
        return self.choices[stored]

    def encode(self, value: str) -> Attr:
        return self.choices.index(value)

    def starts(self, token: str) -> bool:
        return token in self.choices

    def parse_inline(self, parser: Cursor) -> Attr:
        return self.encode(parser.choice(self.choices))

    def spell_inline(self, stored: Attr) -> str:
        return self.decode(stored)


F = TypeVar("F", bound=AttributeField[Any])


def dialect_attribute(key: str, field: F) -> F:
    """Declares an attribute that may stand on other dialects' ops and on function arguments."""
    field.name = field.key = key
    ATTRIBUTES.add(key, field)
    return field
