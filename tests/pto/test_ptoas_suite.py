"""tilec's score on PTOAS's own tests, which the corpus holds: files that `ptoas` accepts, files that
it rejects, and kernels with expected values. The floors are what tilec has reached."""

import json
import re
import warnings
from functools import cache
from itertools import product

import ml_dtypes  # noqa: F401 (it gives NumPy the name "bfloat16")
import numpy as np
import pytest

import tilec
from support import chips, corpus

ACCEPTED, REFUSED_FOR_CAUSE, RIGHT = 797, 344, 669
#: A refusal in these words is about tilec, and says nothing of the file's fault.
_ABOUT_TILEC = re.compile(
    "unknown (op|type|attribute)|^(un)?expected |not support|unsupported|no route|not exist in"
    "|cannot be an element type|a memref takes no|a pointer is into"
)


@cache
def outcomes():
    """For each file: its entry in the manifest, and its C++ or else the error."""
    folder, found = corpus() / "ptoas", {}
    for name, entry in json.loads((folder / "manifest.json").read_text()).items():
        try:
            with warnings.catch_warnings(action="ignore"):
                found[name] = entry, tilec.compile(folder / name, "pto", arch=entry["arch"])
        except tilec.CompileError as error:
            found[name] = entry, error
    return found


def of_kind(kind):
    return [each for name, each in outcomes().items() if name.startswith(kind)]


def test_accepted_files_compile():
    assert sum(isinstance(outcome, str) for _, outcome in of_kind("accept")) >= ACCEPTED


def test_rejected_files_are_refused_at_the_op_that_ptoas_blames():
    count = 0
    for entry, outcome in of_kind("reject"):
        blamed = re.findall(r"('[\w.]+') op", entry["why"]) or [""]
        messages = [each.message for each in getattr(outcome, "diagnostics", ())]
        count += any(
            op in each and not _ABOUT_TILEC.search(each) for op in blamed for each in messages
        )
    assert count >= REFUSED_FOR_CAUSE


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_a_rejected_file_that_compiles_fits_the_templates(arch):
    sources = {
        name: outcome
        for name, (_, outcome) in outcomes().items()
        if name.startswith("reject") and f"PTO-ISA C++ for {arch}" in str(outcome)[:40]
    }
    chips.assert_taken(sources, arch)


def test_golden_cases_are_right_or_refused():
    right = 0
    for path in sorted((corpus() / "ptoas/golden").glob("*/case.json")):
        case, folder = json.loads(path.read_text()), path.parent
        arguments = [
            str(folder / each) if (folder / each).exists() else each for each in case["args"]
        ]
        try:
            with warnings.catch_warnings(action="ignore"):
                runs = [
                    tilec.run(folder / case["kernel"], arguments, target=target)
                    for target in (None, "pto")
                ]
        except tilec.CompileError:
            continue
        for after, (position, wanted) in product(runs, case["expect"].items()):
            ours = np.frombuffer(after[int(position)].tobytes(), wanted["dtype"]).astype("f8")
            theirs = np.fromfile(folder / wanted["file"], wanted["dtype"]).astype("f8")
            np.testing.assert_allclose(
                ours, theirs, wanted["rtol"], wanted["atol"], err_msg=folder.name
            )
        right += 1
    assert right >= RIGHT
