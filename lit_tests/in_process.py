"""A lit test format that runs `tilec`, `tilec-opt` and `filecheck` inside lit's own process.

Starting Python and importing NumPy or torch takes far longer than a typical RUN line does. A test
that fails here, or that needs more of a shell than pipes and redirections, is run by lit's shell.
So every failure that lit reports is that of the real commands.
"""

import gc
import io
import re
import subprocess
import sys
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout, suppress
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import patch

import lit.discovery
import lit.formats
import lit.LitConfig
import lit.Test
from lit import ShCommands, ShUtil, TestRunner

COMMANDS = {
    each.name: each
    for each in entry_points(group="console_scripts")
    if each.name in ("tilec", "tilec-opt", "tilec-ptoas", "filecheck")
}
CONFIG = lit.LitConfig.LitConfig(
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


class NeedsShell(Exception):
    """A RUN line uses something that only lit's shell has."""


class InProcessTest(lit.formats.ShTest):
    def execute(self, test, lit_config):
        with suppress(NeedsShell):
            if not test.config.unsupported and not lit_config.noExecute and passes(test):
                return lit.Test.Result(lit.Test.PASS)
        return super().execute(test, lit_config)


def find_tests(paths):
    """The tests in these files and folders."""
    return lit.discovery.find_tests_for_inputs(CONFIG, [str(each) for each in paths])


def run_lines(test):
    """The RUN lines of a test, parsed, with lit's substitutions made."""
    script = TestRunner.parseIntegratedTestScript(test)
    if isinstance(script, lit.Test.Result):
        raise NeedsShell(script.output)
    folder, base = TestRunner.getTempPaths(test)
    Path(folder).mkdir(parents=True, exist_ok=True)
    substitutions = TestRunner.getDefaultSubstitutions(test, folder, base)
    features = dict.fromkeys(test.config.available_features, True)
    lines = TestRunner.applySubstitutions(script, substitutions, features)
    try:
        parsed = [ShUtil.ShParser(re.sub(r"^%dbg\(.*?\)", "", each)).parse() for each in lines]
    except ValueError as problem:
        raise NeedsShell(problem) from None
    if not all(isinstance(each, ShCommands.Pipeline) for each in parsed):
        raise NeedsShell("a RUN line has several pipelines")
    return [each.commands for each in parsed]


def only_executes(commands):
    """Whether a RUN line just executes a program, so that no check or later line reads its output."""
    last = commands[-1]
    return last.args[:2] in (["tilec", "check"], ["tilec", "run"]) and not last.redirects


def passes(test):
    return all(run_pipeline(commands, test)[0] for commands in run_lines(test))


def run_pipeline(commands, test):
    """Whether every command succeeded, and what the last one printed."""
    data = b""
    with chdir(Path(test.getExecPath()).parent):
        for command in commands:
            succeeded, data = _run_redirected(command, data, test.config.environment)
            if not succeeded:
                return False, data
    return True, data


def _run_redirected(command, data, environment):
    words, redirects = list(command.args), dict(command.redirects)
    merges = redirects.pop((">&", 2), None) == "1"
    is_plain = all(isinstance(each, str) for each in [*words, *redirects.values()])
    if (
        not is_plain
        or set(redirects) - {("<",), (">",), (">", 2)}
        or (merges and (">",) in redirects)
    ):
        raise NeedsShell(command)
    if ("<",) in redirects:
        data = Path(redirects["<",]).read_bytes()
    must_fail = words[0] == "not"
    status, out, err = _run(words[must_fail:], data, merges, environment)
    for key, text in ((">",), out), ((">", 2), err):
        if key in redirects:
            Path(redirects[key]).write_bytes(text)
    return (status != 0) == must_fail, b"" if (">",) in redirects else out


def _run(words, data, merges, environment):
    """The exit status, the output and the errors of one command."""
    if words[0] in ("cd", "export", "env", "pushd", "popd", "ulimit", "umask", "not", ":"):
        raise NeedsShell(words)
    # A plugin would stay loaded in this process.
    if words[0] not in COMMANDS or any(re.match("--?load", each) for each in words):
        errors = subprocess.STDOUT if merges else subprocess.PIPE
        try:
            done = subprocess.run(
                words, input=data, stdout=subprocess.PIPE, stderr=errors, env=environment
            )
        except OSError as problem:
            raise NeedsShell(problem) from None
        return done.returncode, done.stdout, done.stderr or b""
    stdin, out, err = (
        io.TextIOWrapper(io.BytesIO(each), "utf-8", write_through=True) for each in (data, b"", b"")
    )
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(sys, argv=list(words), stdin=stdin))
        stack.enter_context(redirect_stdout(out))
        stack.enter_context(redirect_stderr(out if merges else err))
        # The commands tune the collector for a process that is about to end.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        stack.callback(gc.unfreeze)
        try:
            status = COMMANDS[words[0]].load()()
        except SystemExit as stop:
            status = stop.code
        except Exception as problem:
            raise NeedsShell(problem) from problem
    return status or 0, out.buffer.getvalue(), err.buffer.getvalue()
