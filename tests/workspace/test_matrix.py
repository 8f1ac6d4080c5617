"""API x element type x target x arch x kind of arena: each is refused, or gives NumPy's values on
the strict machine. Which it must be is stated here, apart from the table that the compiler reads."""

import pytest

import tilec
from support.tile_calls import APIS, DTYPES, Kernel, make_call

FLOATS, WORDS = "f16 f32", "f16 f32 i16 ui16 i32 ui32"
INTEGERS = "i8 ui8 i16 ui16 i32 ui32"
TRIED = f"{FLOATS} {INTEGERS}".split()
#: The element types that the library calls have on a2a3, for pto and for ascendc. a5 has at least
#: these. The others are computed through one of them, unless `is_refused`.
ELEMENTS = {
    "reduce_sum": ("f16 f32 i16 i32", FLOATS),
    "reduce_max": ("f16 f32 i16 i32", FLOATS),
    "reduce_min": ("f16 f32 i16 i32", FLOATS),
    "broadcast": (f"{FLOATS} {INTEGERS}", "i8 ui8 f16 f32"),
    "sort": (FLOATS, FLOATS),
    "topk": (FLOATS, FLOATS),
    "merge_sort": ("f32", "f32"),
    "gather_mask": (WORDS, WORDS),
    "gather": (WORDS, WORDS),
    "select": (WORDS, FLOATS),
    "sigmoid": (FLOATS, FLOATS),
    "sin": (FLOATS, FLOATS),
    "cos": (FLOATS, FLOATS),
    "pow": (f"f32 {INTEGERS}", "f16 f32 i32"),
    "bitwise_xor": (INTEGERS, "i16 ui16"),
    "clamp": (FLOATS, FLOATS),
    "clamp_max": (FLOATS, FLOATS),
    "clamp_min": (FLOATS, FLOATS),
    "round": ("f32", FLOATS),
    "reduce_sum_experiment": ("", FLOATS),
    "reduce_sum_mask_experiment": ("", FLOATS),
    "bilinear_interpolation": ("", "f16"),
}
SHAPE = (4, 160)
ARENA_BYTES = 48 * 1024


def is_refused(name, target):
    ascendc_only = "reduce_sum_experiment", "reduce_sum_mask_experiment", "bilinear_interpolation"
    return target == "pto" and name.partition("/")[0] in ascendc_only


def needs_workspace(name, element, target, arch):
    op, _, variant = name.partition("/")
    is_a2a3, is_pto, is_float = arch == "a2a3", target == "pto", "f" in element
    if op in ("reduce_sum", "reduce_max", "reduce_min"):
        return not is_pto or "keep" in variant or (is_a2a3 and "last" in variant)
    if op == "gather_mask":
        return variant == "indices" and (not is_pto or (is_a2a3 and "16" in element))
    if op == "broadcast" and not is_pto:
        is_repeated = variant in ("vector", "row") or (variant == "one" and "8" in element)
        return variant == "column" or (is_a2a3 and is_repeated)
    on_pto, on_ascendc = {
        "sort": (True, True),
        "topk": (True, True),
        "merge_sort": (True, False),
        "gather": (True, False),
        "select": (is_a2a3, False),
        "sigmoid": (is_a2a3, is_a2a3),
        "sin": (True, is_a2a3),
        "cos": (True, is_a2a3),
        "pow": (is_a2a3 and is_float, is_a2a3),
        "bitwise_xor": (is_a2a3, is_a2a3),
        "round": (False, is_a2a3 and element == "f16"),
        "reduce_sum_experiment": (False, not is_a2a3),
        "reduce_sum_mask_experiment": (False, True),
        "bilinear_interpolation": (False, is_a2a3),
    }.get(op, (False, False))
    return on_pto if is_pto else on_ascendc


def arena_of(element, size, offset=0):
    """An arena of `size` bytes, `offset` bytes into its buffer."""
    step = DTYPES[element](0).itemsize
    return element, (offset + size) // step, offset // step, size // step


def refused(kernel, target, arch, reason):
    with pytest.raises(tilec.CompileError, match=reason):
        tilec.lower(kernel.text, target, arch=arch)


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
@pytest.mark.parametrize("target", ["pto", "ascendc"])
@pytest.mark.parametrize("name", APIS)
def test_api(name, target, arch):
    supported = ELEMENTS[name.partition("/")[0]][target == "ascendc"].split()
    for element in TRIED:
        call = make_call(name, element, SHAPE)
        if element in supported:
            # An unsigned type takes the same path as its signed twin.
            check_arenas(name, element, call, target, arch, every=not element.startswith("u"))
            continue
        try:
            Kernel(call).run(target, arch)
        except tilec.CompileError as error:
            reasons = ["element type, not", "works on f16"]
            if is_refused(name, target):
                reasons.append(f"not supported by {target} on {arch}")
            assert any(reason in str(error) for reason in reasons), error
        else:
            assert not is_refused(name, target), f"{element} is not refused"


def check_arenas(name, element, call, target, arch, every):
    Kernel(call).run(target, arch)
    (size,) = tilec.get_tmp_buffer_size(Kernel(call).text, target, arch=arch)
    assert (size.minimum > 0) == needs_workspace(name, element, target, arch), element
    if not every:
        return
    Kernel(call, arena=arena_of(element, ARENA_BYTES)).run(target, arch)
    Kernel(call, arena=arena_of(element, ARENA_BYTES, offset=96)).run(target, arch)
    other = "ui8" if element == "f32" else "f32"
    Kernel(call, arena=arena_of(other, size.minimum, offset=32)).run(target, arch)
    empty = Kernel(call, arena=arena_of(element, 0))
    if size.minimum == 0:
        assert "tile.workspace" not in tilec.compile(empty.text, target, arch=arch, emit="ir")
        return
    needs = f"needs {size.minimum} bytes of workspace .* its arena %\\w+ is"
    refused(empty, target, arch, f"{needs} empty")
    short = Kernel(call, arena=arena_of(other, size.minimum - 32, offset=32))
    refused(short, target, arch, f"{needs} {'too short' if size.minimum > 32 else 'empty'}")
