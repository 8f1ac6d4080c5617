"""The IR: values, ops, types, attributes, and the tools to read, check, change and print them."""

from tilec.ir.attributes import UNIT, Attr, FloatAttr, IntAttr, Symbol, Verbatim
from tilec.ir.builder import Builder
from tilec.ir.builtin import Module
from tilec.ir.core import Block, Op, Value
from tilec.ir.diagnostics import UNKNOWN, CompileError, Diagnostic, Location, Source
from tilec.ir.fields import (
    READ,
    SCRATCH,
    UPDATE,
    WRITE,
    Attribute,
    Constraint,
    DenseIntegersAttribute,
    Effect,
    EnumAttribute,
    FlagAttribute,
    IntegersAttribute,
    KeywordAttribute,
    NumberAttribute,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    dialect_attribute,
)
from tilec.ir.parser import Parser
from tilec.ir.pass_manager import function_pass, module_pass
from tilec.ir.printer import Printer, print_ir
from tilec.ir.rewriter import OpTable, Pattern, erase_dead_ops, rewrite
from tilec.ir.syntax import typed
from tilec.ir.types import Malformed, Type
from tilec.ir.verifier import require_same_type, verify

__all__ = [
    "READ", "SCRATCH", "UNIT", "UNKNOWN", "UPDATE", "WRITE",
    "Attr", "Attribute", "Block", "Builder", "CompileError", "Constraint",
    "DenseIntegersAttribute", "Diagnostic", "Effect", "EnumAttribute", "FlagAttribute", "FloatAttr",
    "IntAttr", "IntegersAttribute", "KeywordAttribute", "Location", "Malformed", "Module",
    "NumberAttribute", "Op", "OpTable", "Operand", "Operands", "OptionalOperand", "Parser",
    "Pattern", "Printer", "Region", "Result", "Results", "Source", "Symbol", "Type", "Value",
    "Verbatim",
    "dialect_attribute", "erase_dead_ops", "function_pass", "module_pass", "print_ir",
    "require_same_type", "rewrite", "typed", "verify",
]  # fmt: skip
