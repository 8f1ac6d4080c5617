"""Files as people save them, and the limits on what is read."""

import codecs

import pytest

import tilec
import tilec.sim
from support import EXAMPLES
from tilec.driver import loading

CLEAN = (EXAMPLES / "softmax.mlir").read_text()
CHINESE = CLEAN.replace("// Softmax", "// 沿最后一个轴计算，全角逗号 丂\\ Softmax")  # noqa: RUF001

SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "joined": codecs.BOM_UTF8 + b"// a header\r\n" + codecs.BOM_UTF8 + CLEAN.encode(),
    "bom-then-gbk": codecs.BOM_UTF8 + CHINESE.encode("gbk"),
    "powershell": CHINESE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16-without-a-mark": CLEAN.encode("utf-16-le"),
    "utf-8": CHINESE.encode(),
    "gbk": CHINESE.encode("gbk"),
    "latin-1": CLEAN.replace("Softmax", "Café ").encode("latin-1"),
    "tabs": CLEAN.replace("  ", "\t").encode(),
    "no-final-newline": CLEAN.rstrip().encode(),
    "final-comment": CLEAN.encode() + b"// the end",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_file_reads_as_the_clean_one(how, tmp_path):
    path = tmp_path / "模型 1 (копия).mlir"
    path.write_bytes(SAVED[how])
    assert str(tilec.parse(path)) == str(tilec.parse(CLEAN))


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, "utf-8") for word in ("é", "µs ±1", "копия", "模型", "😀")]
    + [("копия", f"utf-{form}") for form in ("8-sig", "16", "16-le", "16-be", "32")]
    + [("模型", "gbk"), ("，", "gbk"), ("Café", "latin-1")],  # noqa: RUF001
)
def test_a_string_keeps_its_letters(word, encoding, tmp_path):
    text = f'#a=1 module attributes {{a.b = "{word}"}} {{}}'
    (path := tmp_path / "saved.mlir").write_bytes(text.encode(encoding))
    assert loading.read_file(str(path)).text == text


def test_the_caret_stands_under_the_fault_after_tabs_and_wide_characters():
    with pytest.raises(tilec.CompileError) as caught:
        tilec.parse('\n\tmodule attributes {user.name = "模型"} oops')
    head, _, caret = str(caught.value).splitlines()
    assert head.startswith("<string>:2:39: error: expected a region")
    assert caret == "\t" + " " * 39 + "^"


def test_empty_input_is_an_empty_module():
    assert str(tilec.parse("")) == "module {\n}\n"


def chained(alias, length):
    return "".join(" " + alias.format(n, n + 1) for n in range(length))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module {" * 100_000, "braces nest deeper than the limit of 64"),
        ("module attributes {a.b = " + "[" * 100_000 + "} {}", "nest deeper than the limit of 64"),
        ("func.func private @f(" + "(" * 100_000, "nest deeper than the limit of 64"),
        ("func.func private @f(" + "() -> (" * 100_000, "nest deeper than the limit of 64"),
        ("func.func private @f(" + "tensor<" * 100_000, "error"),
        ("func.func private @f(tensor<" + "1x" * 100_000 + "f32>)", "past the limit of 32"),
        ("%c = arith.constant " + "9" * 100_000, "the number is too long"),
        ("func.func @f() {\n", "expected '}' before the end of the input"),
        ('module attributes {a.b = "x} {}', "the string is not closed"),
        ("func.func private @f(" + "(" * 1_000_001, "past the limit of 1,000,000 tokens"),
        ("#a0 = 1" + chained("#a{1} = [#a{0}, #a{0}]", 40), "aliases expand past the limit"),
        ("!a0 = i1" + chained("!a{1} = (!a{0}) -> !a{0}", 40), "aliases expand past the limit"),
        ("#a0 = 1" + chained("#a{1} = [#a{0}]", 4000), "'#a65' nests deeper than the limit"),
    ],
    ids=range(13),
)
def test_past_a_limit_the_refusal_is_located(text, message):
    with pytest.raises(tilec.CompileError, match=message) as caught:
        tilec.parse(text)
    assert str(caught.value).startswith("<string>:1:")
    assert len(str(caught.value)) < 1000


@pytest.mark.parametrize(("functions", "reported"), [(4, 4), (500, 20)])
def test_each_broken_function_is_reported_once(functions, reported):
    with pytest.raises(tilec.CompileError) as caught:
        tilec.parse(chained("func.func @f{0}() {{ return %x : i32 }}\n", functions))
    assert [each.loc.line for each in caught.value.diagnostics] == [*range(1, reported + 1)]


def test_a_buffer_that_no_tile_can_be_is_no_crash():
    text = """func.func @f(%z: f32) {
      %b = tile.alloc : !tile.buf<99999999x8xf32, ub>
      tile.fill ins(%z : f32) outs(%b : !tile.buf<99999999x8xf32, ub>)
      return }"""
    with pytest.raises(tilec.CompileError) as caught:
        tilec.compile(text, "pto")
    assert "internal error" not in str(caught.value)


def test_the_deepest_nesting_that_is_allowed_runs():
    text = (
        "func.func @f(%c: i1) {"
        + "scf.if %c {" * 62
        + "pto.barrier <PIPE_V>"
        + "}" * 62
        + "return }"
    )
    module = tilec.optimize(text, "canonicalize,cse,licm")
    assert str(tilec.parse(str(module))).count("scf.if") == 62
    assert tilec.run(module, [1]) == [1]


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with (path := tmp_path / "huge.mlir").open("wb") as file:
        file.truncate(loading.MAX_FILE_BYTES + 1)
    with pytest.raises(tilec.CompileError, match="larger than the limit of 64 MiB"):
        tilec.parse(path)


def test_a_kernel_that_runs_on_stops_at_the_step_limit():
    text = """func.func @f(%n: index) {
      %c1 = arith.constant 1 : index
      scf.for %i = %c1 to %n step %c1 {}
      return }"""
    for settings in ({"args": [1 << 60]}, {"args": [1], "blocks": 1 << 60}):
        with pytest.raises(tilec.sim.Trap, match="past the limit on executed ops") as caught:
            tilec.run(text, **settings)
        assert caught.value.step < 5, "it is refused before it runs"
    with pytest.raises(tilec.CompileError, match="past the limit on executed ops"):
        tilec.run(text, [10], blocks=100, max_steps=1000)


def test_aliases_may_be_indented_and_dictionaries_empty():
    text = "  !t = f32 #k = 4 func.func @f(%x: !t {}) attributes {tile.blocks = #k} { return {} }"
    assert "func.func @f(%x: f32) attributes {tile.blocks = 4} {" in str(tilec.parse(text))


def test_an_op_outside_a_function_is_not_dropped():
    with pytest.raises(tilec.CompileError, match="stands outside any function"):
        tilec.compile("pto.barrier <PIPE_ALL>\n")


def test_endless_recursion_is_a_trap():
    with pytest.raises(tilec.CompileError, match="nests calls deeper than the limit"):
        tilec.run("func.func @f() { call @f() : () -> () return }", [], entry="f")
