"""Rewrites the CHECK lines of lit tests from what their RUN lines print now.

Each function gets a CHECK-LABEL and a line for each line of its output, in IR, C++ or Python.
Value names are captured. Where several RUN lines share a prefix and print the same function, it
is checked once, under that prefix. The options that shape the lines are kept in the file's first
line, and apply again the next time. Read the result: it records what is, not what should be.
"""

import argparse
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from lit_tests.in_process import NeedsShell, find_tests, passes, run_lines, run_pipeline

NOTE = "// NOTE: The checks are written by scripts/update_checks.py"
FUNCTION = re.compile(r"\s*(func\.func (?:\w+ )?@([\w.$-]+)\()")
#: The first line of a function in C++ or Python, from its return type or `def` on.
PRINTED_FUNCTION = re.compile(r"(?:[\w\"].*?)??\b((?:def|void|bool|half|float|\w+_t) (\w+)\()")
#: A value, or a string, in which a `%` is only text.
VALUE = re.compile(r'%([A-Za-z0-9_][\w.$-]*)|"[^"]*"')
#: What follows a value's name where it is defined.
DEFINES = re.compile(r"(:\d+)?(, %[\w.$:-]+)* = ")
#: The types in an `ins`, `outs` or `tmp`.
OPERAND_TYPES = r" : !(?:tile|pto)\.[^()]*(?=\))"


def parse_arguments(words):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--function", action="append", help="Update only this function.")
    parser.add_argument("--skip", metavar="REGEX", help="Write no checks for such functions.")
    parser.add_argument("--filter", metavar="REGEX", help="Check only the lines that match.")
    parser.add_argument("--filter-out", metavar="REGEX", help="Leave out the lines that match.")
    parser.add_argument("--scrub", metavar="REGEX", help="Accept any text in place of a match.")
    parser.add_argument("--no-types", action="store_true", help="Scrub the types of ins and outs.")
    return parser.parse_args(words)


def spell_options(options):
    values = {
        each: vars(options)[each.replace("-", "_")]
        for each in ("skip", "filter", "filter-out", "scrub")
    }
    words = [f"--{name}={shlex.quote(value)}" for name, value in values.items() if value]
    return " ".join(words + ["--no-types"] * options.no_types)


def outputs_of(test):
    """The prefixes and the input of each FileCheck that reads the test, on output made from it."""
    for commands in run_lines(test):
        *producers, last = commands
        words = " ".join(last.args)
        if "filecheck" not in last.args[0].lower():
            run_pipeline(commands, test)  # It may write a file that a later line reads.
        elif any(test.getSourcePath() in str(each) or ".tmp" in str(each) for each in producers):
            succeeded, output = run_pipeline(producers, test)
            if not succeeded:
                sys.exit(f"{test.getSourcePath()}: a RUN line fails; `lit -v` shows why")
            prefixes = ",".join(re.findall(r"-check-prefix(?:es)?[= ](\S+)", words)) or "CHECK"
            yield prefixes.split(","), output.decode()


def definitions_in(output, names):
    """For each name, its definitions as (label, lines). Those of Triton's kernels are among them."""
    found, lines = {}, output.splitlines()
    for start, line in enumerate(lines):
        if not (head := FUNCTION.match(line) or PRINTED_FUNCTION.match(line)):
            continue
        owners = [each for each in names if head[2] == each or head[2].startswith(f"_{each}_")]
        indent, body = len(line) - len(line.lstrip()), [line[head.end() :]]
        for inner in lines[start + 1 :]:
            if inner[: indent + 1].strip() and inner.strip()[0] not in "){}#":
                break
            body.append(inner[indent:])
            if inner[indent:] == "}":
                break
        if owners:
            found.setdefault(max(owners, key=len), []).append((head[1], body))
    return found


def as_pattern(line, variables, options):
    """A line of output as a FileCheck pattern. `variables` has those of the values so far."""
    scrubbed = "|".join(filter(None, [options.scrub, OPERAND_TYPES * options.no_types]))
    line = re.sub(scrubbed, "\0", line) if scrubbed else line
    line = re.sub(r"\[\[|\{\{", lambda match: "{{" + re.escape(match[0]) + "}}", line)

    def capture(match):
        if not (name := match[1]):
            return match[0]
        if name in variables and not DEFINES.match(line, match.end()):
            return f"%[[{variables[name]}]]"
        variable = re.sub(r"^(?=\d)", "V", re.sub(r"\W", "_", name).upper())
        while name not in variables and variable in variables.values():
            variable += "_"
        variable = variables.setdefault(name, variable)
        is_result = not line[: match.start()].strip()
        return f"%[[{variable}:{'.+' if is_result else '[^ ,:)]+'}]]"

    return VALUE.sub(capture, line).replace("{\0", "{{[{].*}}").replace("\0", "{{.*}}")


def check_lines(prefix, label, body, options):
    def directive(suffix, text):
        return f"// {f'{prefix}{suffix}:':<{len(prefix) + 8}}{text}".rstrip()

    variables, follows = {}, True
    yield directive("-LABEL", label)
    if body[0] and not options.filter:
        yield directive("-SAME", "    " + as_pattern(body[0], variables, options))
    for line in body[1:]:
        is_wanted = line.strip() and re.search(options.filter or "", line)
        if not is_wanted or (options.filter_out and re.search(options.filter_out, line)):
            follows = False
        else:
            yield directive("-NEXT" * follows, as_pattern(line, variables, options))
            follows = True


def checks_for(name, runs, options):
    """Each RUN line checks the function under the first of its prefixes on which all agree."""

    def lines(prefix, definitions):
        return [
            x for each in definitions.get(name, ()) for x in check_lines(prefix, *each, options)
        ]

    chosen = {}
    for prefixes, definitions in runs:
        for prefix in [] if chosen.keys() & prefixes else prefixes:
            sharers = [each for each in runs if prefix in each[0]]
            wanted = lines(prefix, definitions)
            if all(lines(prefix, d) == wanted and not chosen.keys() & p for p, d in sharers):
                chosen[prefix] = wanted
                break
        if not chosen.keys() & prefixes:
            sys.exit(
                f"the RUN lines with {prefixes[-1]} differ in @{name}: give each its own prefix"
            )
    return [line for each in chosen.values() for line in each]


def update(test, words):
    path = Path(test.getSourcePath())
    lines = path.read_text().splitlines()
    kept = lines.pop(0).removeprefix(NOTE) if lines[0].startswith(NOTE) else ""
    options = parse_arguments([*shlex.split(kept), *words])
    names = Counter(match[2] for line in lines if (match := FUNCTION.match(line)))
    if twice := [name for name, count in names.items() if count > 1]:
        sys.exit(f"{path}: a label must be unique, but there are several @{twice[0]}")
    runs = [(prefixes, definitions_in(output, names)) for prefixes, output in outputs_of(test)]
    if not runs:
        return
    prefixes = "|".join(prefix for each, _ in runs for prefix in each)
    old = re.compile(
        rf"\s*// ({prefixes})(-(LABEL|SAME|NEXT|NOT|DAG|EMPTY|COUNT-\d+))?(\{{\w+\}})?:"
    )
    updated = [] if options.function else [f"{NOTE} {spell_options(options)}".rstrip()]
    updated = updated or [NOTE + kept] * path.read_text().startswith(NOTE)
    # The checks of a function are those after the end of the one before it.
    start = len(updated)
    for line in lines:
        head = FUNCTION.match(line)
        if head and head[2] in (options.function or names):
            updated[start:] = [each for each in updated[start:] if not old.match(each)]
            if not (options.skip and re.fullmatch(options.skip, head[2])):
                updated += checks_for(head[2], runs, options)
        if head:
            start = len(updated)
        if options.function or not old.match(line):
            updated.append(line)
    path.write_text("\n".join(updated) + "\n")
    for unused in set(prefixes.split("|")) - set(
        re.findall(r"// ([\w-]+?)(?:-[A-Z]+)?:", "\n".join(updated))
    ):
        print(f"{path}: nothing is checked under {unused}, which LLVM's FileCheck refuses")
    if not all(map(passes, find_tests([path]))):
        sys.exit(f"{path}: updated, but the test fails; `lit -v` shows why")


def main():
    files = parse_arguments(sys.argv[1:]).files
    try:
        for test in find_tests(files):
            update(test, sys.argv[1:])
    except NeedsShell as problem:
        sys.exit(f"only RUN lines that are plain pipelines can be updated: {problem}")


if __name__ == "__main__":
    main()
