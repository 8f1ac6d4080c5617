"""The patterns that cut up the printed modules' library find what Python's own parser finds."""

import ast
import builtins
import keyword

import pytest

from support import ROOT
from tilec.targets.triton import library

RUNTIMES = sorted([*ROOT.glob("targets/*/runtime/[a-z]*.py"), *ROOT.glob("targets/*/runtime.py")])


@pytest.mark.parametrize("path", RUNTIMES, ids=lambda path: path.name)
def test_definitions_and_their_uses(path):
    found = library._definitions((str(path.relative_to(ROOT / "targets")),))
    written = [each for each in found.values() if each.origin is None]
    skipped = ast.Import | ast.ImportFrom | ast.Expr
    nodes = [each for each in ast.parse(path.read_text()).body if not isinstance(each, skipped)]
    for definition, node in zip(written, nodes, strict=True):
        assert list(map(ast.dump, ast.parse(definition.text).body)) == [ast.dump(node)]
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        relevant = {*found, *vars(builtins)} - set(keyword.kwlist)
        own = {getattr(node, "name", None)}
        assert definition.uses & relevant - own >= names & relevant - own
