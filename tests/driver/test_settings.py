"""The target, the arch and the kernel that a file and its caller choose."""

import pytest

import tilec
from support import EXAMPLES
from tilec.cli.display import show
from tilec.driver.explain.topic import Section

ARENA = (EXAMPLES / "arena.mlir").read_text()


def module(attributes, body=""):
    return f"module attributes {{{attributes}}} {{\n{body}}}\n"


def test_a_nested_module_chooses_for_the_file_and_the_caller_overrides_it():
    text = module("", module('tile.target = "ascendc", pto.target_arch = "a5"', ARENA))
    assert tilec.compile(text) == tilec.compile(ARENA, "ascendc", arch="a5")
    assert tilec.compile(text, "pto", arch="a2a3") == tilec.compile(ARENA, "pto")


def test_modules_for_two_chips_do_not_compile_to_one_file():
    text = module('pto.target_arch = "a5"', ARENA) + module('pto.target_arch = "a2a3"')
    with pytest.raises(tilec.CompileError, match="a2a3, but the file is for a5"):
        tilec.compile(text)


def test_a_misspelt_arch_attribute_gets_a_warning():
    with pytest.warns(UserWarning, match=r"did you mean 'pto\.target_arch'"):
        tilec.parse(module('pto.arch = "a5"'))


def test_a_name_that_two_modules_define_is_no_entry():
    with pytest.raises(tilec.CompileError, match="shares its name"):
        tilec.run(module("", ARENA) * 2, entry="two_row_sums")


def test_one_target_needs_no_list():
    verdicts = tilec.check(ARENA, targets="pto")
    assert [(each.target, bool(each)) for each in verdicts] == [("as written", True), ("pto", True)]


def test_a_float_that_would_become_infinite_is_refused():
    text = "func.func @f(%x: f16) { return }"
    assert tilec.run(text, ["-inf"]) == [float("-inf")]
    with pytest.raises(tilec.CompileError, match="cannot hold 1e5"):
        tilec.run(text, ["1e5"])


def test_a_name_in_a_table_keeps_to_its_line(capsys):
    show([Section("@a\nb", (), ["kernel"], [["a\x1bb"]])])
    assert capsys.readouterr().out == "@a b\n  kernel\n  a b\n"
