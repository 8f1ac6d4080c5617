"""The two FileChecks differ in corners, so the lit suite must pass under LLVM's too."""

import pytest

from support import ROOT, require_tool
from support.commands import command, environment

FOLDERS = sorted({path.parent for path in (ROOT / "lit_tests").glob("*/*.mlir")})


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_lit_suite_passes_under_llvms_filecheck(folder, tmp_path):
    env = environment(FILECHECK=require_tool("FileCheck-19", "FileCheck"))
    done = command("lit", "-v", "-j1", f"--param=output={tmp_path}", folder, env=env)
    assert done.returncode == 0, done.stdout[-4000:]
