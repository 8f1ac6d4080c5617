"""Makes each lit test a pytest item, so that one command runs and counts everything."""

from pathlib import Path

import pytest

from lit_tests.in_process import CONFIG, find_tests


def pytest_collect_file(parent, file_path):
    if file_path.suffix in (".mlir", ".pto") and "Inputs" not in file_path.parts:
        return LitFile.from_parent(parent, path=file_path)
    return None


class LitFile(pytest.File):
    def collect(self):
        yield LitItem.from_parent(self, name="lit")


class LitItem(pytest.Item):
    def runtest(self):
        (test,) = find_tests([self.path])
        Path(test.getExecPath()).parent.mkdir(parents=True, exist_ok=True)
        result = test.config.test_format.execute(test, CONFIG)
        if result.code.name != "PASS":
            pytest.fail(f"{result.code.name}\n{result.output}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.path.name
