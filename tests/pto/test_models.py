"""Real kernels, and the examples, against the real pto-isa headers. `make models` checks them all."""

import json
from functools import cache

import numpy as np

import tilec
from support import EXAMPLES, chips, corpus, models, pto_isa
from tilec.ir import print_ir

#: Small kernels that between them use every `pto` op of the vector and cube models.
SAMPLE = [
    "cube/DeepseekV3_2DecodeFrontA5/kv_a_proj",
    "cube/Qwen3DecodeA3/qk_matmul",
    "vector/DeepseekV3_2DecodeFrontA5/s2_k_idx_layernorm",
    "vector/DeepseekV3_2DecodeFrontA5/s3_sort",
    "vector/DeepseekV4DecodeA3/hc_head_reduce",
    "vector/DeepseekV4DecodeA3/lm_head_signal_clear",
    "vector/DeepseekV4DecodeA3/qr_rope",
    "vector/DeepseekV4DecodeA3/sh_gate_up_act_q",
    "vector/DeepseekV4DecodeA5/route_hash",
    "vector/DeepseekV4FlashDsparkA5/scatter_softmax_pool",
    "vector/DeepseekV4FlashDsparkA5/swa_valid_bias",
]


@cache
def parsed(*kinds):
    return {name: tilec.parse(path) for name, path in models.model_files(*kinds).items()}


def test_every_model_round_trips():
    for name, module in (parsed("vector", "cube") | parsed("mixed")).items():
        text = str(module)
        assert str(tilec.parse(text)) == text, name
        if name in SAMPLE or name.startswith("mixed"):
            assert str(tilec.parse(print_ir(module, generic=True))) == text, name


def test_every_model_type_checks():
    modules = parsed("vector", "cube")
    pto_isa.type_check(modules)
    chips.type_check(models.for_a2a3(modules), "a2a3")


def test_the_two_simulators_agree_on_a_sample_that_has_every_op():
    modules = parsed("vector", "cube")
    sample = {name: modules[name] for name in SAMPLE}
    used = [set().union(*map(models.ops_of, each.values())) for each in (modules, sample)]
    assert used[0] == used[1]
    executable = pto_isa.build(sample)
    verdicts = {name: models.verdict(name, each, executable) for name, each in sample.items()}
    assert verdicts == dict.fromkeys(SAMPLE, models.AGREES)


def test_qwen3_gives_upstreams_values_on_both_simulators():
    folders = {path.parent.name: path.parent for path in corpus().glob("qwen3/*/case.json")}
    assert len(folders) == 3
    executable = pto_isa.build({name: folder / "kernel.pto" for name, folder in folders.items()})
    for name, folder in folders.items():
        case = json.loads((folder / "case.json").read_text())
        args = [str(folder / each) if each.endswith(".bin") else each for each in case["args"]]
        ours = [tilec.run(folder / "kernel.pto", args, target=each) for each in (None, "pto")]
        for outcome in (*ours, executable.run(name, args)):
            for number, expected in case["expect"].items():
                wanted = np.fromfile(folder / expected["file"], expected["dtype"]).astype("f8")
                got = outcome[int(number)].astype("f8").ravel()
                np.testing.assert_allclose(got, wanted, expected["rtol"], expected["atol"])


def test_the_examples_give_numpys_values_on_both_simulators():
    normal = np.random.default_rng(0).standard_normal
    x, z, w = normal((32, 256), "f4"), normal((32, 256), "f4"), normal(256, "f4")
    a, b = normal((64, 256)).astype("f2"), normal((256, 64)).astype("f2")
    cases = {
        "arena.mlir": ([x, z], x.sum(1) + z.sum(1)),
        "rmsnorm.pto": ([x, w], x * w / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6)),
        "matmul.pto": ([a, b], a.astype("f4") @ b.astype("f4")),
    }
    programs = {name: EXAMPLES / name for name in cases}
    chips.type_check(programs, "a2a3")
    executable = pto_isa.build(programs)
    for name, (inputs, wanted) in cases.items():
        args = [*inputs, np.zeros_like(wanted)]
        for outcome in (tilec.run(programs[name], args, target="pto"), executable.run(name, args)):
            np.testing.assert_allclose(outcome[-1], wanted, 1e-4, 1e-4)
