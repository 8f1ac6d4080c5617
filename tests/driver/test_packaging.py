"""What a user gets from pip."""

import shutil
import sys
import tomllib
import zipfile

from setuptools import find_packages

from support import EXAMPLES, ROOT, require_module
from support.commands import command, environment


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert sorted(listed) == sorted(find_packages(ROOT, include=["tilec", "tilec.*"]))


def test_the_wheel_holds_only_tilec_and_works_outside_the_checkout(tmp_path):
    require_module("build")
    source = tmp_path / "source"
    for folder in ("tilec", "grammar", "passes", "targets"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=skipped)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    env = environment(PYTHONPATH="")
    built = command(
        sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source, env=env
    )
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"tilec"}
        wheel.extractall(site := tmp_path / "site")
    script = f"""
import sys, tilec
for target in ("pto", "ascendc", "triton"):
    assert "softmax" in tilec.compile({str(EXAMPLES / "softmax.mlir")!r}, target)
print(*{{m.__file__ for name, m in sys.modules.items() if name.startswith("tilec")}}, sep="\\n")"""
    done = command(
        sys.executable, "-c", script, env=environment(PYTHONPATH=str(site)), cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert all(path.startswith(str(site)) for path in done.stdout.splitlines())
