"""The Lark grammar for MLIR's syntax, and the reader that turns text into IR."""

from tilec.grammar.reader import read

__all__ = ["read"]
