"""Runs the rules of `mlir.lark` on the tokens of one op, or of one type.

A tree says where its tokens stand, and not what they are. So Lark parses each sequence of kinds of
tokens only once, and `{axis = 1}` shares its tree with `{addr = 4096}`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any
from zlib import crc32

from lark import Lark, Tree, UnexpectedToken
from lark import Token as LarkToken

from tilec.grammar.lexer import LexError, Run, RunLexer, Scanner
from tilec.ir.trees import MAX_NESTING, Malformed, Mismatch, Node, Token

_START_SYMBOLS = [
    "start",
    "plain",
    "generic_op",
    "attribute",
    "dictionary",
    "function_type",
    "bracketed",
]
#: The trees that are kept, and the tokens that such a tree may have.
_MAX_TREES, _MAX_KEPT_TOKENS = 10_000, 256
_DEPTH = {"(": 1, "[": 1, "<": 1, "DICT": 1, ")": -1, "]": -1, ">": -1, "CLOSE": -1}
_PUNCTUATION = {*_DEPTH, ",", ":", "=", "->"}
#: What an error asks for: the first entry whose terminals could all have come next.
_EXPECTATIONS = {
    "an attribute": {"NUMBER", "SYMBOL"},
    "a shape such as 4x?xf32, a name or a number": {"EXTENT", "STRING"},
    "an extent such as 4x, or an element type": {"EXTENT"},
    "a number": {"LITERAL"},
    "a type": {"TYPE"},
    "a name or a number": {"WORD", "NUMBER"},
    "an attribute name": {"WORD", "STRING"},
    "a value such as %name": {"VALUE"},
    "a symbol such as @name": {"SYMBOL"},
    **{f"'{text}'": {text} for text in (")", "]")},
    "'}'": {"CLOSE"},
    **{f"'{text}'": {text} for text in (">", "->", ":", "[", "<", "offset")},
    "a list in parentheses": {"("},
    "a part in braces": {"REGION"},
}

_trees: dict[tuple[str, ...], Node] = {}


class _Statements:
    """Lark calls the method that is named after a rule as soon as it has matched that rule."""

    @staticmethod
    def start(children: list[Any]) -> list[Any]:
        return children

    @staticmethod
    def op(children: list[Run]) -> tuple[Token | None, Token, list[Token]]:
        names = children.pop(0).tokens[0] if children[0].type == "RESULTS" else None
        if len(children) == 2:
            return names, children[0].tokens[0], children[1].tokens
        head, *tokens = [token for child in children for token in child.tokens]
        return names, head, tokens

    alias = label = op

    @staticmethod
    def braces(children: list[Run]) -> Run:
        tokens: list[Token] = []
        for child in children:
            # A dotted key with no value looks like the name of an op.
            tokens += [("WORD", *child.tokens[0][1:])] if child.type == "OPNAME" else child.tokens
        return Run("DICT", tokens)

    @staticmethod
    def block(children: list[Any]) -> Run:
        return Run("REGION", [("REGION", "{", children[0].tokens[0][2], children[1:-1])])


def _cache_file(grammar: str) -> str | bool:
    """Where Lark may keep the parse tables. It unpickles them, so no shared folder will do."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(home, "tilec")
    if not os.path.isabs(folder):
        return False
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError:
        return False
    # Each version of the grammar has its own file, so that two installs do not take turns at one.
    name = f"mlir-{crc32(grammar.encode()):08x}-{sys.implementation.cache_tag}.lark-cache"
    return os.access(folder, os.W_OK) and os.path.join(folder, name)


@cache
def lark() -> Lark:
    with open(os.path.join(os.path.dirname(__file__), "mlir.lark"), encoding="utf-8") as file:
        text = file.read()
    return Lark(
        text,
        parser="lalr",
        lexer=RunLexer,
        start=_START_SYMBOLS,
        transformer=_Statements,
        keep_all_tokens=True,
        cache=_cache_file(text),
    )


@cache
def _scanner() -> Scanner:
    return Scanner(lark().terminals)


@cache
def _literals() -> dict[str, str]:
    """Lark's name for each word and punctuation mark that the rules quote."""
    return {
        each.pattern.value: each.name for each in lark().terminals if each.pattern.type == "str"
    }


def split(text: str) -> list[Token]:
    """The tokens of `name<...>`, for the rule `bracketed`."""
    name = text.partition("<")[0]
    head = "ATTR_NAME" if name.startswith("#") else "TYPE_NAME", name.strip(), 0
    has_shapes = head[0] == "TYPE_NAME" and name != "strided"
    preferred = "LITERAL" if name in ("dense", "array") else "EXTENT" if has_shapes else None
    try:
        return [head, *_scanner().inside(text, len(name), preferred)]
    except LexError as error:
        raise Malformed(error.message) from None


def match(rule: str, tokens: Sequence[Token]) -> Node:
    """The tree of as many of the first tokens as fit the rule."""
    literals = _literals()
    key = (rule, *[token[1] if token[1] in literals else token[0] for token in tokens])
    tree = _trees.get(key)
    if tree is None:
        tree = _parse(rule, key[1:], tokens)
        if len(tokens) <= _MAX_KEPT_TOKENS and len(_trees) < _MAX_TREES:
            _trees[key] = tree
    return tree


def _parse(rule: str, kinds: Sequence[str], tokens: Sequence[Token]) -> Node:
    parser: Any = lark().parse_interactive(start=rule)  # Lark gives its methods no types.
    position, depth, literals = 0, 0, _literals()
    try:
        for kind, token in zip(kinds, tokens, strict=True):
            # A quoted word is a keyword only where the rules have it, so `{unit = 1}` is fine.
            terminal = literals[kind] if literals.get(kind) in parser.choices() else token[0]
            parser.feed_token(LarkToken(terminal, kind, position))
            if (depth := depth + _DEPTH.get(kind, 0)) > MAX_NESTING:
                raise Mismatch(f"brackets nest deeper than the limit of {MAX_NESTING}", position)
            position += 1
    except UnexpectedToken:
        pass  # What follows is the op's own, if the rule is complete.
    try:
        return _node(parser.feed_token(LarkToken("$END", "")))
    except UnexpectedToken:
        texts = {name: text for text, name in literals.items()}
        accepted = {texts.get(name, name) for name in parser.accepts()}
    wanted = next(noun for noun, terminals in _EXPECTATIONS.items() if terminals <= accepted)
    found = tokens[position][1] if position < len(tokens) else ""
    raise Mismatch(f"expected {wanted}" + (f", but found '{found[:60]}'" * bool(found)), position)


def _node(tree: Any) -> Node:
    if not isinstance(tree, Tree):
        return Node("token", tree.start_pos, tree.start_pos + 1)
    nodes = [_node(child) for child in tree.children]
    pairs = zip(nodes, tree.children, strict=True)
    kept = [node for node, child in pairs if node.rule != "token" or child not in _PUNCTUATION]
    return Node(str(tree.data), nodes[0].start, nodes[-1].end, tuple(kept))
