"""A reader who meets a class's name in one pass can rely on it in the next."""

import re
from collections import defaultdict

from support import ROOT


def test_no_class_name_has_two_meanings():
    places = defaultdict(list)
    for folder in ("tilec/analysis", "passes", "targets"):
        for path in (ROOT / folder).rglob("*.py"):
            for name in re.findall(r"(?m)^class _?(\w+)", path.read_text()):
                places[name].append(str(path.relative_to(ROOT)))
    assert len(places) > 50
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
