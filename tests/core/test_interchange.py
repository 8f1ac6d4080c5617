"""Every example round-trips, as written and lowered, through tilec and through other MLIR tools."""

from functools import cache

import pytest

import tilec
from support import EXAMPLES, ROOT, require_module, require_tool
from support.commands import command
from tilec.driver.splitting import MARKER, split
from tilec.ir import Source, print_ir
from tilec.targets import level_of, targets_for

FILES = [
    *sorted(EXAMPLES.glob("*.mlir")),
    *sorted(EXAMPLES.glob("*.pto")),
    ROOT / "lit_tests/core/roundtrip.mlir",
    ROOT / "lit_tests/pto/roundtrip.mlir",
]


@cache
def forms(path):
    module = tilec.parse(path)
    targets = targets_for(level_of(module)) if path.parent == EXAMPLES else []
    return [module, *(tilec.lower(module, target) for target in targets)]


def nameless(module):
    module = module.clone()
    for op in module.walk():
        for value in (*op.results, *(each for region in op.regions for each in region.args)):
            value.name = value.hint = None
    return print_ir(module, generic=True)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_print_parse_print_gives_the_same_text(path):
    for module in forms(path):
        text = print_ir(module)
        assert print_ir(tilec.parse(text)) == text
        assert print_ir(tilec.parse(print_ir(module, generic=True))) == text
        assert print_ir(tilec.parse(" ".join(text.splitlines()) + "\n")) == text


@pytest.mark.parametrize("tool", ["mlir-opt", "xdsl-opt"])
def test_generic_form_comes_back_from_another_tool_unchanged(tool):
    if tool == "mlir-opt":
        words = [require_tool("mlir-opt-19", "mlir-opt"), "--mlir-print-op-generic"]
    else:
        require_module("xdsl")
        # Its verifier knows arith.cmpi only on scalars. mlir-opt verifies the same text.
        words = ["xdsl-opt", "--print-op-generic", "--disable-verify"]
    modules = [module for path in FILES for module in forms(path)]
    text = f"{MARKER}\n".join(print_ir(module, generic=True) for module in modules)
    done = command(
        *words, "--allow-unregistered-dialect", "--split-input-file", stdin=text.encode()
    )
    assert done.returncode == 0, done.stderr[-2000:]
    pieces = split(Source(tool, done.stdout))
    assert [nameless(tilec.parse(piece)) for piece in pieces] == list(map(nameless, modules))
