"""Configures lit.

`FILECHECK` names another FileCheck to use, such as LLVM's. `-Dprocesses` starts a process for each
command, which is several times slower.
"""

# ruff: noqa: F821 (lit defines `config` and `lit_config`)
import os
import sys
import sysconfig

import lit.formats

here = os.path.dirname(os.path.abspath(__file__))
root = os.path.dirname(here)
sys.path.insert(0, root)

from lit_tests.in_process import InProcessTest  # noqa: E402

config.name = "tilec"
config.test_format = lit.formats.ShTest() if "processes" in lit_config.params else InProcessTest()
config.suffixes = [".mlir", ".pto"]
config.excludes = ["Inputs"]
config.test_source_root = here
config.test_exec_root = lit_config.params.get("output", os.path.join(root, "build", "lit"))
config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
config.environment["PYTHONPATH"] = root
config.environment["HOME"] = os.path.expanduser("~")
config.substitutions += [
    ("%examples", os.path.join(root, "examples")),
    ("%roundtrip", "tilec-opt %s | tilec-opt --mlir-print-op-generic | tilec-opt"),
    (r"\bfilecheck\b", os.environ.get("FILECHECK", "filecheck")),
]
