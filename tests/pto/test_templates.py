"""Every op, element type and arch that tilec compiles, through pto-isa's templates for that chip."""

import warnings

import pytest

import tilec
from support import chips, pto_forms
from support.single_ops import TYPES, Kernel, cases


def compiled(programs, arch):
    """The C++ of each of the named programs that is not refused."""
    sources = {}
    for name, text in programs:
        try:
            with warnings.catch_warnings(action="ignore"):
                sources[name] = tilec.compile(text, "pto", arch=arch)
        except tilec.CompileError:
            continue
    return sources


def assert_taken(sources, arch):
    refusals = chips.refusals(sources, arch)
    assert not refusals, "\n".join(f"{name}: {why}" for name, why in refusals.items())


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_pto_ops(arch):
    sources = {}
    for kind in pto_forms.tile_ops():
        programs = (((kind.name, *key), text) for *key, text in pto_forms.programs(kind, arch))
        found = compiled(programs, arch)
        assert found or not kind.elements.on(arch), f"no form of {kind.name} compiles"
        sources |= found
    assert_taken(sources, arch)


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_tile_ops(arch):
    every = (case for type in TYPES for case in cases(type))
    sources = compiled(((case, str(Kernel(case, "whole"))) for case in every), arch)
    assert len({case.op for case in sources}) > 35
    assert_taken(sources, arch)


def test_the_templates_refuse_what_the_chip_lacks():
    kind = pto_forms.OPS.find("pto.trowsum")
    text = next(
        text for _, elements, text in pto_forms.programs(kind, "a5") if elements == ("f16",)
    )
    source = tilec.compile(text, "pto").replace("half", "bfloat16_t")
    assert list(chips.refusals({"bf16": source}, "a5")) == ["bf16"]
