"""How the commands behave in a shell."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pytest

import tilec
from support import EXAMPLES, triton_modules
from support.commands import command, environment

ARENA = EXAMPLES / "arena.mlir"
BROKEN = b"func.func @f() {\n  return %x : i32\n}\n"


@pytest.mark.parametrize("words", [["tilec-opt"], ["tilec", "compile"], ["tilec", "explain"]])
def test_a_failed_run_exits_1_and_leaves_the_output_file(words, tmp_path):
    (output := tmp_path / "out").write_text("precious")
    done = command(*words, "-o", output, stdin=BROKEN)
    assert done.returncode == 1
    assert (
        done.stderr
        == "<stdin>:2:10: error: use of undefined value '%x'\n  return %x : i32\n         ^\n"
    )
    assert [each.read_text() for each in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tilec", "compile", "--emit=c"], "'c' is not source, ir or python"),
        (["tilec", "compiel"], "No such command"),
        (["tilec-opt", "--split-input"], "did you mean '--split-input-file'?"),
        (["tilec-opt", "--pass=cse{x=1}"], "pass 'cse' has no option 'x'"),
        (["tilec-opt", "--cse", "--pass-pipeline=cse"], "give only one of"),
        (["tilec-opt", "-outline"], "unknown option '-outline'"),
        (["tilec-opt", "--verify-each=nope"], "is true or false, not 'nope'"),
        (["tilec-opt", "absent.mlir"], "cannot read 'absent.mlir': No such file"),
        (["tilec-opt", "-o", "/no/such/folder"], "cannot write '/no/such/folder'"),
    ],
)
def test_a_bad_command_line_exits_1(words, message):
    done = command(*words)
    assert done.returncode == 1
    assert done.stderr.startswith("tilec: error: ")
    assert message in done.stderr


def test_a_failed_check_shows_its_table_and_leaves_the_output_file(tmp_path):
    (output := tmp_path / "out").write_text("precious")
    done = command("tilec", "check", "-o", output, stdin=BROKEN)
    assert (done.returncode, output.read_text()) == (1, "precious")
    assert "1 file: 1 error" in done.stdout


def test_the_output_file_may_follow_an_equals_sign(tmp_path):
    assert command("tilec", "compile", "-o=out.cpp", cwd=tmp_path).returncode == 0
    assert [each.name for each in tmp_path.iterdir()] == ["out.cpp"]


def test_flags_that_mlir_users_pass_by_habit():
    done = command(
        "tilec-opt",
        "--lower-square",
        "--loop-invariant-code-motion",
        "--mlir-disable-threading",
        "--no-verify-each",
        "--mlir-print-ir-after-all",
        f"--load={EXAMPLES / 'plugin/square.py'}",
    )
    assert done.returncode == 0, done.stderr
    assert "(lower-square)" in done.stderr
    assert "(licm)" in done.stderr


def test_version_and_the_list_of_passes():
    assert tilec.__version__ in command("tilec", "--version").stdout
    listed = command("tilec-opt", "--list-passes").stdout
    assert "cse                   Merges pure ops" in listed


def test_the_shell_completes_pass_names():
    words = {"COMP_WORDS": "tilec-opt --pass can", "COMP_CWORD": "2"}
    done = command("tilec-opt", env=environment(_TILEC_OPT_COMPLETE="bash_complete", **words))
    assert done.stdout.split() == ["plain,canonicalize"]


def test_tilec_opt_imports_neither_numpy_nor_rich():
    script = f"""
import sys, tilec.cli.opt
sys.argv[1:] = ["--canonicalize", "--inject-tmp-buffer", {str(EXAMPLES / "arena.mlir")!r}]
try:
    tilec.cli.opt.main()
finally:
    print("imported:", sorted({{"numpy", "rich"}} & set(sys.modules)))"""
    done = command(sys.executable, "-c", script)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("imported: []\n")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    words = ["tilec-opt", EXAMPLES / "softmax.mlir"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, env=environment())
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize(
    ("words", "redirection", "message"),
    [
        ("tilec compile $F", "> /dev/full", "cannot write standard output: No space left"),
        ("tilec run $F", ">&-", "cannot write standard output: Bad file"),
        ("tilec check", "<&-", "cannot read standard input: Bad file"),
        ("tilec explain $F", "> /dev/full", "cannot write standard output: No space left"),
        ("tilec-opt", "<&-", "cannot read standard input: Bad file"),
        ("tilec-opt --help", "> /dev/full", "cannot write standard output: No space left"),
    ],
)
def test_a_full_or_closed_stream_is_a_plain_error(words, redirection, message):
    done = command("bash", "-c", f"{words} {redirection}", env=environment(F=str(ARENA)))
    assert done.returncode == 1
    assert done.stderr.startswith(f"tilec: error: {message}")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full"])
def test_a_broken_standard_error_loses_only_the_messages(redirection):
    done = command("bash", "-c", f"tilec-opt --mlir-timing {ARENA} {redirection}")
    assert done.returncode == 0
    assert "@two_row_sums" in done.stdout


@pytest.mark.parametrize("module", ["click", "numpy"], ids=["at start-up", "at work"])
def test_ctrl_c_is_one_line(module, tmp_path):
    (tmp_path / f"{module}.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    env = environment()
    env["PYTHONPATH"] += f"{os.pathsep}{tmp_path}"
    default = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    done = command("tilec", "run", ARENA, env=env, preexec_fn=default)
    assert (done.returncode, done.stderr.strip()) == (1, "tilec: interrupted")


def test_only_a_terminal_gets_a_progress_bar(tmp_path):
    """The second file is a pipe, which is fed only once the bar has shown that it is waited for."""
    os.mkfifo(late := tmp_path / "late.mlir")
    screen, terminal = pty.openpty()
    env = environment(TERM="xterm", COLUMNS="300")
    words = ["tilec", "check", "--target=pto", ARENA, late]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        while b"late.mlir" not in shown:
            shown += os.read(screen, 4096)
        late.write_text(ARENA.read_text())
        with suppress(OSError):
            while os.read(screen, 4096):
                pass
        assert process.stdout.read().endswith(b"2 files: 4 ok\n")
    os.close(screen)
    assert b"Checking" in shown
    assert b"1/2" in shown
    assert command(*words[:-1], ARENA).stderr == ""


def test_a_terminal_gets_colour():
    screen, terminal = pty.openpty()
    subprocess.run(["tilec-opt"], input=BROKEN, stderr=terminal, env=environment(NO_COLOR=""))
    assert b"\x1b[31m" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_a_crash_leaves_a_reproducer_that_crashes_again(tmp_path):
    (plugin := tmp_path / "faulty.py").write_text(
        "from tilec.ir import function_pass\nfunction_pass('faulty')(lambda function: 1 / 0)\n"
    )
    words = ["tilec-opt", "--load", plugin]
    done = command(
        *words,
        "--cse",
        "--faulty",
        EXAMPLES / "softmax.mlir",
        env=environment(TMPDIR=str(tmp_path)),
    )
    assert done.returncode == 1
    assert "internal error in pass 'faulty': ZeroDivisionError" in done.stderr
    (reproducer,) = tmp_path.glob("tilec-crash-*.mlir")
    assert str(reproducer) in done.stderr
    assert 'pipeline: "builtin.module(cse,faulty)"' in reproducer.read_text()
    again = command(*words, "--run-reproducer", reproducer, env=environment(TMPDIR=str(tmp_path)))
    assert "internal error in pass 'faulty'" in again.stderr


def test_a_plugin_loads_from_an_entry_point(tmp_path):
    (metadata := tmp_path / "square-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: square\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[tilec.plugins]\nsquare = square\n")
    env = environment()
    env["PYTHONPATH"] += os.pathsep + os.pathsep.join([str(tmp_path), str(EXAMPLES / "plugin")])
    done = command("tilec-opt", "--lower-square", EXAMPLES / "plugin/square.mlir", env=env)
    assert "%squares = arith.mulf %v, %v" in done.stdout


def test_a_plugins_op_runs():
    plugin = EXAMPLES / "plugin"
    done = command("tilec", "run", "--load", plugin / "square.py", plugin / "square.mlir")
    assert done.returncode == 0, done.stderr
    assert "@energy ran" in done.stdout


def test_triton_runs_though_the_caller_imported_it_first():
    triton_modules.device()
    script = f"""
import triton, tilec
x, y = tilec.run({str(EXAMPLES / "row_norm.mlir")!r}, ["rand:3x256", "zeros:3"], target="triton")
assert abs(y - (x * x).sum(1) ** 0.5).max() < 1e-4"""
    done = command(sys.executable, "-c", script, env=environment(TRITON_INTERPRET="0"))
    assert done.returncode == 0, done.stderr
