"""Checks the real model kernels against pto-isa. `make models` runs this over all of them.

Each kernel is compiled, type-checked, and run both on our simulator and on pto-isa's CPU simulator,
on the same made-up arguments.
"""

import argparse
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from subprocess import TimeoutExpired

import tilec
from support import chips, corpus, pto_isa
from tilec.arch import A2A3
from tilec.dialects.module import arch_of
from tilec.dialects.pto import tiles as pto
from tilec.driver.comparing import first_difference
from tilec.driver.invention import invent
from tilec.driver.running import find_kernel
from tilec.ir import Builder
from tilec.ir.types import FloatType

AGREES = "agrees"
_BATCH = 24


def model_files(*kinds):
    """The path of each model, by its name: kind/model/kernel."""
    folder = corpus() / "models"
    paths = [path for kind in kinds for path in sorted(folder.glob(f"{kind}/*/*.pto"))]
    return {str(path.relative_to(folder).with_suffix("")): path for path in paths}


def ops_of(module):
    return {op.name for op in module.walk() if op.name.startswith("pto.")}


def for_a2a3(modules):
    return {name: each for name, each in modules.items() if arch_of(each) is A2A3}


def _with_the_cpus_deviations(module):
    """pto-isa's CPU simulator rounds every conversion to a float to the nearest, ties to even. The
    pinned one also overwrites where it should add, and converts the indices that it sorts."""
    module = module.clone()
    for op in module.find(pto.TStore) if pto_isa.is_pinned() else ():
        op.atomic = None
    for op in module.find(pto.TSort32) if pto_isa.is_pinned() else ():
        builder, type = Builder.before(op), op.indices.type.but(element=op.dst.type.element)
        as_floats = builder.value(pto.Bitcast(op.indices, result=type))
        builder.insert(pto.TCvt(op.indices, dst=as_floats))
    for op in module.find(pto.TCvt):
        if isinstance(op.dst.type.element, FloatType):
            op.rmode = "RINT"
    return module


def _loads_into_a_part(module):
    """There, TLOAD first fills the whole C++ tile, which for a subview covers its neighbours."""
    return any(
        pto.library_type(op.dst).shape != op.dst.type.shape or op.dst.type.valid[0] == 1
        for op in module.find(pto.TLoad)
        if isinstance(op.dst.owner, pto.Subview)
    )


def verdict(name, module, executable):
    """`AGREES`, or why not."""
    try:
        launch = invent(find_kernel(_with_the_cpus_deviations(module), None))
    except tilec.CompileError as error:
        return f"does not run on ours: {error.diagnostics[0].message}"
    ours = launch.expected or launch.run(launch.kernel)
    if not ours.written:
        return "does not run on ours: it writes nothing with the made-up arguments"
    try:
        theirs = executable.run(name, launch.values, launch.blocks)
    except AssertionError as error:
        return f"does not run on theirs: {str(error)[-200:].strip()}"
    except TimeoutExpired as error:
        return f"does not run on theirs: it takes more than {error.timeout} s"
    if difference := first_difference(launch.kernel, ours, theirs):
        is_known = _loads_into_a_part(module)
        return f"differs{', by a known deviation of TLOAD' * is_known}: {difference}"
    return AGREES


def _check_batch(paths):
    warnings.simplefilter("ignore")
    modules = {name: tilec.parse(path) for name, path in paths.items()}
    executable = pto_isa.build(modules)
    for_chip = for_a2a3(modules)
    if for_chip:
        chips.type_check(for_chip, "a2a3")
    return [
        (name, verdict(name, module, executable), ops_of(module), name in for_chip)
        for name, module in modules.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("only", nargs="*", help="parts of the names to check")
    options = parser.parse_args()
    files = model_files("vector", "cube").items()
    files = [each for each in files if any(part in each[0] for part in options.only or [""])]
    batches = [dict(files[at : at + _BATCH]) for at in range(0, len(files), _BATCH)]
    tally, used, covered, for_chip = Counter(), set(), set(), 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for results in pool.map(_check_batch, batches):
            for name, outcome, ops, is_for_chip in results:
                tally[outcome.partition(":")[0]] += 1
                used, for_chip = used | ops, for_chip + is_for_chip
                if outcome == AGREES:
                    covered |= ops
                else:
                    print(f"{name} {outcome}", flush=True)
            print(f"[{tally.total()} of {len(files)}: {tally[AGREES]} agree]", flush=True)
    print(f"\n{len(files)} compile with pto-isa, {for_chip} of them with its A2/A3 templates too")
    for outcome, count in tally.most_common():
        print(f"{count:5} {outcome}")
    print(
        f"Those that agree use {len(covered)} of the {len(used)} pto ops", *sorted(used - covered)
    )
    return int(bool(tally["differs"] or used - covered))


if __name__ == "__main__":
    sys.exit(main())
