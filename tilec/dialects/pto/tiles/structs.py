"""Records of scalars on the scalar unit's stack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tilec.dialects.module import Level
from tilec.ir import IntegersAttribute, Malformed, Op, Operand, Result, Type
from tilec.ir.parameters import Parameter
from tilec.ir.types import FloatType, IntegerType, parse_type, spell_types

_STAYS = "a struct stays in the block that declares it"


@dataclass(frozen=True, eq=False)
class StructType(Type, name="!pto.struct"):
    """`!pto.struct<f32, !pto.struct<i8, i32>>`: fields that are scalars or structs."""

    noun = "a struct"
    members: tuple[Type, ...]

    def __post_init__(self) -> None:
        if not self.members:
            raise Malformed("a struct has at least one field")
        for each in self.members:
            is_integer = isinstance(each, IntegerType) and each.width in (8, 16, 32, 64)
            is_float = isinstance(each, FloatType) and each.width > 8
            if not (is_integer or is_float or isinstance(each, StructType)):
                raise Malformed(f"a field holds a struct or a C++ scalar, and {each} is neither")

    def spell(self) -> str:
        return f"{self.mnemonic}<{spell_types(self.members)}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        return cls(tuple(parse_type(each.text) for each in parameters))


def refuse_passed_structs(op: Op) -> None:
    """Raises an error if the op takes or gives a struct, other than as the struct ops do."""
    if not isinstance(op, DeclareStruct | StructAccess):
        for value in (*op.operands, *op.results, *(x for each in op.regions for x in each.args)):
            if isinstance(value.type, StructType):
                raise op.error(f"cannot pass on {value}: {_STAYS}")


class DeclareStruct(Op, name="pto.declare_struct"):
    """A struct on the stack. Its fields start undefined."""

    result = Result(StructType)
    syntax = "attr-dict -> type($result)"
    level = Level.PTO
    removable = True

    def verify(self) -> None:
        for user in self.result.users:
            if not isinstance(user, StructAccess):
                raise self.error(f"is passed to '{user.name}', but {_STAYS}")


class StructAccess(Op):
    """`path` numbers a field, then a field of that, and so on down to a scalar."""

    struct = Operand(StructType)
    path = IntegersAttribute()
    level = Level.PTO

    def verify(self) -> None:
        if not isinstance(self.struct.owner, DeclareStruct):
            raise self.error(f"needs {self.struct} to come from 'pto.declare_struct': {_STAYS}")
        type: Type = self.struct.type
        for number in self.path:
            if not (isinstance(type, StructType) and 0 <= number < len(type.members)):
                raise self.error(f"takes field {number}, which is out of range for {type}")
            type = type.members[number]
        if type is not (given := (self.results or self.operands)[-1].type) or isinstance(
            type, StructType
        ):
            raise self.error(f"needs a path that ends at a scalar of type {given}, not at {type}")


class StructGet(StructAccess, name="pto.struct_get"):
    """result = the field at `path`"""

    result = Result()
    syntax = "$struct$path attr-dict : type($struct) -> type($result)"
    removable = True


class StructSet(StructAccess, name="pto.struct_set"):
    """the field at `path` = value"""

    value = Operand()
    syntax = "$struct$path, $value attr-dict : type($struct), type($value)"
