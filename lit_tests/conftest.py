"""Makes each lit test a pytest item, so that one command runs and counts everything."""

from functools import cache
from pathlib import Path

import lit.discovery
import lit.LitConfig
import pytest


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".mlir" and "Inputs" not in file_path.parts:
        return LitFile.from_parent(parent, path=file_path)
    return None


@cache
def lit_config():
    return lit.LitConfig.LitConfig(
        progname="lit",
        path=[],
        diagnostic_level="error",
        useValgrind=False,
        valgrindLeakCheck=False,
        valgrindArgs=[],
        noExecute=False,
        debug=False,
        isWindows=False,
        order="lexical",
        params={},
    )


class LitFile(pytest.File):
    def collect(self):
        yield LitItem.from_parent(self, name="lit")


class LitItem(pytest.Item):
    def runtest(self):
        (test,) = lit.discovery.find_tests_for_inputs(lit_config(), [str(self.path)])
        Path(test.getExecPath()).parent.mkdir(parents=True, exist_ok=True)
        result = test.config.test_format.execute(test, lit_config())
        if result.code.name != "PASS":
            pytest.fail(f"{result.code.name}\n{result.output}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.path.name
