"""The two FileChecks differ in corners, so the lit suite must pass under LLVM's too."""

import pytest

from lit_tests.in_process import NeedsShell, find_tests, only_executes, run_lines, run_pipeline
from support import ROOT, require_tool
from support.commands import command, environment

FILES = sorted(
    path
    for pattern in ("*/*.mlir", "*/*.pto")
    for path in (ROOT / "lit_tests").glob(pattern)
    if "filecheck" in path.read_text()
)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_lit_suite_passes_under_llvms_filecheck(path, tmp_path):
    filecheck = require_tool("FileCheck-19", "FileCheck")
    if not passes_in_process(path, filecheck, tmp_path):
        env = environment(FILECHECK=filecheck)
        done = command("lit", "-v", "-j1", f"--param=output={tmp_path}", path, env=env)
        assert done.returncode == 0, done.stdout[-4000:]


def passes_in_process(path, filecheck, folder):
    """Leaves out the RUN lines that only execute a program, which the lit suite has run."""
    (test,) = find_tests([path])
    test.suite.exec_root = str(folder)
    try:
        for commands in run_lines(test):
            for each in commands:
                each.args = [filecheck if word == "filecheck" else word for word in each.args]
            if not only_executes(commands) and not run_pipeline(commands, test)[0]:
                return False
    except NeedsShell:
        return False
    return True
