"""Every op, element type and arch that tilec compiles, through pto-isa's templates for that chip."""

import re
import warnings

import pytest

import tilec
from support import chips, pto_forms, pto_isa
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


def is_too_new(key, source, arch):
    """Whether it is a form that the pinned headers lack. Those are checked with $PTO_ISA_ROOT."""
    name, form, *elements = key
    return pto_isa.is_pinned() and (
        bool(re.search("Axis::|MxQuantAlg", source))
        or (name, arch) == ("pto.tquant", "a2a3")
        or (name in ("pto.tand", "pto.tor", "pto.txor") and arch == "a2a3" and "32" in elements[0])
        or (name == "pto.mgather" and "> mat" in form)
        or (name.startswith("pto.tpartarg") and elements[0] == "f16" and "32" in elements[1])
    )


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_pto_ops(arch):
    sources = {}
    for kind in pto_forms.tile_ops():
        with warnings.catch_warnings(action="ignore"):
            found = {key: source for key, _, source in pto_forms.compiled(kind, arch)}
        assert found or not getattr(kind.elements, arch), f"no form of {kind.name} compiles"
        sources |= {key: each for key, each in found.items() if not is_too_new(key, each, arch)}
    chips.assert_taken(sources, arch)


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_tile_ops(arch):
    every = (case for type in TYPES for case in cases(type))
    sources = compiled(((case, str(Kernel(case, "whole"))) for case in every), arch)
    assert len({case.op for case in sources}) > 35
    chips.assert_taken(sources, arch)


def test_the_templates_refuse_what_the_chip_lacks():
    kind = pto_forms.OPS.find("pto.trowsum")
    sources = {key[-1]: source for key, _, source in pto_forms.compiled(kind, "a5")}
    source = sources["f16"].replace("half", "bfloat16_t")
    assert list(chips.refusals({"bf16": source}, "a5")) == ["bf16"]
