"""The docs are true: their commands run, their links lead somewhere, and the reference is current."""

import re
import runpy
import shutil
import sys

import pytest

from support import EXAMPLES, ROOT, triton_modules
from support.commands import command
from tilec.ir import registry

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted((ROOT / "docs" / "tutorials").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture
def scratch(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks(each, "console")], ids=lambda page: page.name
)
def test_commands_print_what_the_page_shows(page, scratch):
    for block in blocks(page, "console"):
        run_commands(block, scratch)


def run_commands(block, folder):
    for line, shown in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block):
        if re.search(r"tilec (run|check).*triton", line):
            triton_modules.device()
        done = command("bash", "-c", f"exec 2>&1; {line}", cwd=folder)
        assert (done.returncode != 0) <= ("error" in shown), f"{line}\n{done.stdout}"
        rest = squeezed(done.stdout)
        for piece in filter(None, map(squeezed, re.split(r"\n|\.\.\.", shown))):
            assert piece in rest, f"{line}\ndoes not print: {piece}\n{done.stdout[:3000]}"
            rest = rest.partition(piece)[2]


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_can_be_followed_in_an_empty_folder(page, tmp_path):
    """A block with `file=NAME` is added to that file. The pictures are what the commands draw."""
    for kind, block in re.findall(r"(?ms)^```([^\n]+)\n(.*?)^```", page.read_text()):
        if name := kind.partition("file=")[2]:
            with (tmp_path / name).open("a") as file:
                file.write(block)
        else:
            run_commands(block, tmp_path)
    for picture in tmp_path.glob("*.svg"):
        assert picture.read_text() == (page.parent / picture.name).read_text()


def test_the_api_pages_python_runs(scratch):
    script = "\n".join(blocks(ROOT / "docs" / "python.md", "python"))
    done = command(sys.executable, "-c", script, cwd=scratch)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("page", PAGES + TUTORIALS, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    pages = (page.relative_to(ROOT).as_posix() for page in PAGES[1:] + TUTORIALS)
    assert [page for page in pages if f"({page})" not in readme] == []


def test_the_reference_is_current_and_complete():
    pages = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["pages"]()
    stored = {path.name: path.read_text() for path in (ROOT / "docs" / "reference").iterdir()}
    assert stored == pages, "run `make docs`"
    text = "".join(pages.values())
    ours = (name for name, op in registry.OPS.all().items() if op.__module__.startswith("tilec."))
    assert [name for name in ours if f"### `{name}`" not in text] == []
