"""Mutates the examples and lit tests, and feeds them to the parser, the passes and the simulator.

Whatever the input, tilec must answer with a result or a diagnostic, and soon.

    python tests/support/fuzzing.py --minutes 30 [--seed N] [MORE.mlir ...]
"""

import argparse
import random
import re
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import tilec
from tilec.driver.splitting import split
from tilec.ir import CompileError, Source, print_ir
from tilec.ir.diagnostics import Crash, collect_warnings
from tilec.passes import pass_names
from tilec.targets import level_of, targets_for

ROOT = Path(__file__).resolve().parents[2]
SECONDS_PER_INPUT = 20

TOKEN = re.compile(r'"[^"\n]*"|[%@!#]?[A-Za-z_][\w.$]*|%\d+|-?\d+(?:\.\d+)?|->|\s+|.')
ELEMENT = re.compile(r"(?<![A-Za-wyz_%.])(?:b?f(?:16|32|64)|[su]?i(?:1|8|16|32|64)|index)(?![\w])")
ELEMENTS = "f16 bf16 f32 f64 f8E4M3FN i1 i8 i16 i32 i64 ui8 ui16 ui32 si32 index".split()
NUMBERS = "0 1 2 3 7 8 31 32 33 64 100 255 256 257 4096 65536 -1 -8 4294967296 9223372036854775807".split()
ODDITIES = [
    "?",
    "{",
    "}",
    "(",
    ")",
    "<",
    ">",
    ",",
    ":",
    '"',
    "\\",
    "//",
    "\0",
    "é",
    "^bb1",
    "@f",
    "1.5",
]


class Hang(BaseException):
    pass


def samples(paths=None):
    paths = paths or [
        *sorted(ROOT.glob("examples/*.mlir")),
        *sorted(ROOT.glob("examples/*.pto")),
        *sorted(ROOT.glob("lit_tests/*/*.mlir")),
    ]
    pieces = (piece for path in paths for piece in split(Source("", Path(path).read_text())))
    texts = (re.sub(r"\s*//.*", "", piece.text).strip() + "\n" for piece in pieces)
    found = []
    for text in texts:
        # A file of many functions is also cut into one sample per function.
        head, *functions = re.split(r"(?m)^(?=func\.func)", text)
        found += [head + each for each in functions] if len(functions) > 3 else [text]
    return found


@cache
def op_names():
    from tilec.ir.registry import OPS

    by_family = {}
    for name, definition in OPS.all().items():
        by_family.setdefault(definition.__base__, []).append(name)
    return {name: names for names in by_family.values() for name in names}


def mutate(text, rng):
    """Most changes keep the text well formed, so that they get past the parser."""
    tokens, lines = TOKEN.findall(text), text.split("\n")

    def swap(pattern, choices):
        places = [n for n, token in enumerate(tokens) if re.fullmatch(pattern, token)]
        if places:
            place = rng.choice(places)
            tokens[place] = rng.choice(choices(tokens[place]) or [tokens[n] for n in places])
        return "".join(tokens)

    def everywhere(pattern, choices):
        old, new = rng.choice(re.findall(pattern, text) or [""]), rng.choice(choices)
        return re.sub(pattern, lambda match: new if match[0] == old else match[0], text)

    def line():
        return rng.randrange(len(lines))

    match rng.randrange(12):
        case 0 | 1:
            return everywhere(ELEMENT, ELEMENTS)
        case 2 | 3:
            return everywhere(r"(?<=[<x])(?:\d+|\?)(?=x)", [*NUMBERS[:16], "?"])
        case 4:
            return swap(r"-?\d+", lambda _: NUMBERS)
        case 5 | 6:
            return swap(r"%.+", lambda _: None)
        case 7:
            return swap(r"\w+\.[\w.]+", op_names().get)
        case 8:
            return swap(r'"[^"]*"|true|false', lambda _: None)
        case 9:
            removed = lines.pop(line())
            if lines and rng.random() < 0.6:
                lines.insert(line(), removed)
        case 10:
            lines.insert(line(), lines[line()])
        case _:
            place = rng.randrange(len(tokens))
            tokens[place : place + rng.randrange(3)] = rng.choice(
                [[], [rng.choice(ODDITIES + tokens)]]
            )
            return "".join(tokens)
    return "\n".join(lines)


def refused(action):
    """Whether the action ends in a diagnostic. Any other exception is a fault."""
    try:
        action()
    except Crash:
        raise
    except CompileError as error:
        assert ": error: " in str(error)
        return True
    return False


def exercise(text, rng):
    """Returns how far the text got."""
    modules = []
    if refused(lambda: modules.append(tilec.parse(Source("fuzz.mlir", text)))):
        return "refused by the parser or verifier"
    (module,) = modules
    if not refused(lambda: modules.append(tilec.optimize(module, [rng.choice(pass_names())]))):
        for each in modules:
            printed = print_ir(each, generic=rng.random() < 0.3)
            assert str(tilec.parse(Source("printed.mlir", printed))) == str(each)
    refused(lambda: tilec.run(module, max_steps=3000))
    targets = []
    with suppress(CompileError):
        targets = targets_for(level_of(module))
    target, arch = rng.choice(targets or ["pto"]), rng.choice([None, None, "a2a3", "a5"])
    if refused(lambda: tilec.compile(module, target, arch=arch)):
        return "refused by a pass or printer"
    if target != "triton":
        refused(lambda: tilec.run(module, target=target, arch=arch, max_steps=3000))
    return "compiled"


def case(seed, texts):
    rng = random.Random(seed)
    text = rng.choice(texts)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = mutate(text, rng) or "\n"
    return text, rng


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("files", nargs="*")
    options = parser.parse_args()

    def give_up(*_):
        raise Hang

    signal.signal(signal.SIGPROF, give_up)
    texts, tally, faults = samples(options.files), Counter(), set()
    folder = ROOT / "build" / "fuzz"
    folder.mkdir(parents=True, exist_ok=True)
    seed, end = options.seed, time.monotonic() + 60 * options.minutes
    while time.monotonic() < end:
        text, rng = case(seed, texts)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_INPUT)
        try:
            with collect_warnings():
                tally[exercise(text, rng)] += 1
        except BaseException as fault:
            if isinstance(fault, KeyboardInterrupt):
                raise
            tally["faults"] += 1
            cause = fault.__cause__ if isinstance(fault, Crash) else fault
            frames = traceback.extract_tb(cause.__traceback__)
            frame = ([each for each in frames if "tilec" in Path(each.filename).parts] or frames)[
                -1
            ]
            if (
                place := f"{type(cause).__name__} at {frame.filename}:{frame.lineno}"
            ) not in faults:
                faults.add(place)
                trace = "".join(traceback.format_exception(cause))
                (folder / f"{seed}.mlir").write_text(text + re.sub(r"(?m)^", "// ", trace))
                print(f"{folder / f'{seed}.mlir'}: {place}: {str(cause)[:120]}", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        seed += 1
    print(f"{seed - options.seed} inputs in {time.process_time():.0f} CPU seconds: {dict(tally)}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
