"""Turns off each pass, fold, rewrite pattern and lowering rule in turn, and finds a lit test that fails.

One run of the suite records which tests use which rule. Each rule is then turned off for just
those, the quickest first, until one fails. RUN lines that only execute a program are left out: they
take most of the suite's time, and it is the other lines that show that a rule fired. The exit status
is 1 if there is a rule without which every test passes.
"""

import argparse
import re
import signal
import sys
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from lit_tests.in_process import (  # noqa: E402
    NeedsShell,
    find_tests,
    only_executes,
    run_lines,
    run_pipeline,
)
from tilec.ir import Op, OpTable  # noqa: E402
from tilec.ir.pass_manager import PASSES, Step  # noqa: E402

#: A test that takes this many CPU seconds longer without a rule counts as failing.
EXTRA_SECONDS = 30
PACKAGES = ("tilec.dialects", "tilec.frontends.stablehlo", "tilec.passes", "tilec.targets")


class Switchboard:
    """Stands between tilec and its rules, to note which are used and to leave one out."""

    def __init__(self):
        self.names, self.used, self.off = set(), set(), None
        modules = [
            import_module(each.name)
            for package in map(import_module, PACKAGES)
            for each in walk_packages(package.__path__, f"{package.__name__}.")
            if ".runtime" not in each.name  # Those files are text for printed modules.
        ]
        self._watch_passes()
        self._watch_folds(Op)
        members = [(module, each) for module in modules for each in vars(module).values()]
        members += [
            (m, x) for m, each in members if isinstance(each, type) for x in vars(each).values()
        ]
        tables = {
            each
            for module, each in members
            if isinstance(each, OpTable) and not module.__name__.startswith("tilec.dialects")
        }
        for table in tables:
            self._watch_table(table)

    def _watch_passes(self):
        apply = Step._apply
        self.names |= {f"--pass={name}" for name in PASSES}

        def watched(step, op):
            self.used.add(name := f"--pass={step.definition.name}")
            if name != self.off:
                apply(step, op)

        Step._apply = watched

    def _watch_folds(self, family):
        for kind in family.__subclasses__():
            if "fold" in vars(kind) and not hasattr(kind.fold, "rule"):
                kind.fold = self._watched(kind.fold, may_decline=True)
            self._watch_folds(kind)

    def _watch_table(self, table):
        for functions in table._functions.values():
            # A pattern takes the op alone, and has not fired if it returns None or False.
            functions[:] = [self._watched(f, may_decline=_arity(f) == 1) for f in functions]
        table._resolved.clear()
        find = table.all_for
        table.all_for = lambda op: [each for each in find(op) if each.rule != self.off]

    def _watched(self, function, *, may_decline):
        name = f"{function.__module__.removeprefix('tilec.')}.{function.__qualname__}"
        self.names.add(name)

        def watched(*arguments, **options):
            if not may_decline:
                self.used.add(name)
            result = None if name == self.off else function(*arguments, **options)
            if result is not None and result is not False:
                self.used.add(name)
            return result

        watched.rule = name
        return watched


def _arity(function):
    return function.__code__.co_argcount


class TooSlow(BaseException):
    """Not an Exception, which the commands would report as an internal error and go on from."""


def _give_up(*_):
    raise TooSlow


def fails(test, seconds):
    signal.signal(signal.SIGPROF, _give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds + EXTRA_SECONDS)
    try:
        lines = [each for each in run_lines(test) if not only_executes(each)]
        return not all(run_pipeline(each, test)[0] for each in lines)
    except (NeedsShell, TooSlow):
        return True
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", default=[ROOT / "lit_tests"], help="Tests or folders.")
    parser.add_argument("--only", metavar="REGEX", default="", help="Only rules with such a name.")
    parser.add_argument("-v", "--verbose", action="store_true", help="Name each failing test too.")
    options = parser.parse_args()
    board, users, cases = Switchboard(), defaultdict(list), 0
    for test in find_tests(options.paths):
        text = Path(test.getSourcePath()).read_text()
        cases += len(set(re.findall(r"-LABEL:.*?(\w+)\W*$", text, re.MULTILINE)))
        board.used, start = set(), time.process_time()
        if fails(test, 600):
            print(f"left out, as it fails or needs a shell: {test.getFullName()}")
            continue
        seconds = time.process_time() - start
        if options.verbose:
            print(f"{'/'.join(test.path_in_suite)} uses {len(board.used)} rules in {seconds:.1f} s")
        for name in board.used:
            users[name].append((seconds, test))
    names, missed = sorted(each for each in board.names if re.search(options.only, each)), 0
    for board.off in names:
        ranked = sorted(users[board.off], key=lambda each: each[0])
        witness = next((test for seconds, test in ranked if fails(test, seconds)), None)
        missed += witness is None
        if witness is None:
            print(f"{board.off}: {'no test fails without it' if ranked else 'no test uses it'}")
        elif options.verbose:
            print(f"{board.off}: {'/'.join(witness.path_in_suite)} fails without it")
    print(
        f"{cases} labelled cases; a test fails without {len(names) - missed} of {len(names)} rules"
    )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
