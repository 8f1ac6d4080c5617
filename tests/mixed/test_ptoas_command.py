"""`tilec-ptoas`, as PyPTO calls it."""

import os
import re
import subprocess

import pytest

import tilec
from support import chips, models
from support.pipe_programs import Mixed
from tilec.dialects.func import kernels
from tilec.dialects.module import arch_of
from tilec.driver.ptoas import PtoasOptions, assemble

_C_TYPES = {"f32": "float", "f16": "half", "bf16": "bfloat16_t", "index": "int64_t"}


def as_pypto_embeds(source):
    """The edits that PyPTO makes before it pastes the output into its wrapper."""
    dropped = r"(?m)^\s*(#include.*(pto-inst|cstdint|tensor\.h)|using namespace pto;|set_ffts_base_addr).*"
    source = re.sub(r"\bTensor\b", "ChipTensor", re.sub(dropped, "", source))
    source = re.sub(r'(extern "C" )?(__global__ )?AICORE void', "static __aicore__ void", source)
    return re.sub(r"\bAICORE\b", "__aicore__", source)


def test_a_linked_folder_serves_as_ptoas_root(tmp_path):
    root, source, result = tmp_path / "my root", tmp_path / "k.pto", tmp_path / "k.cpp"
    source.write_text(str(Mixed()))
    for _ in range(2):  # Linking again replaces its own script.
        subprocess.run(["tilec-ptoas", "--link", root], check=True, capture_output=True)
    assert os.access(root / "ptoas", os.X_OK)
    flags = ["--enable-insert-sync", "--pto-level=level2", "--pto-arch", "a3"]
    dumps = ["--mlir-print-ir-after-all", "--mlir-print-ir-module-scope"]
    dumps.append(f"--mlir-print-ir-tree-dir={tmp_path / 'passes'}")
    subprocess.run([root / "ptoas", source, "-o", result, *flags, *dumps], check=True)
    assert re.findall(r"(?m)^AICORE void (\w+)", result.read_text()) == ["k_aic", "k_aiv"]
    last = max((tmp_path / "passes").iterdir())
    assert last.name.endswith("insert-sync.mlir") and "pto.set_flag" in str(tilec.parse(last))


@pytest.mark.parametrize("name", ["ptoas", "ptoas.sh", "bin/ptoas"])
def test_linking_never_hides_a_real_ptoas(tmp_path, name):
    real = tmp_path / name
    real.parent.mkdir(exist_ok=True)
    real.write_text("real")
    done = subprocess.run(["tilec-ptoas", "--link", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "is there already" in done.stderr
    assert [each.read_text() for each in tmp_path.rglob("ptoas*")] == ["real"]


def c_type(type):
    if element := getattr(type, "element", None):
        return f"__gm__ {c_type(element)}*"
    return _C_TYPES.get(type.text) or re.sub(r"(u?)i(\d+)", r"\1int\2_t", type.text)


def test_mixed_models_keep_their_signatures_and_type_check_as_pypto_embeds_them():
    sources = {"a2a3": {}, "a5": {}}
    for name, path in models.model_files("mixed").items():
        module = tilec.parse(path, target="pto")
        wanted = {f.sym_name: [c_type(each.type) for each in f.args] for f in kernels(module)}
        source = as_pypto_embeds(assemble(module, PtoasOptions(level=3, sync="insert-sync")))
        heads = re.findall(r"__aicore__ (?:inline )?\w+ (\w+)\((.*)\) \{", source)
        assert {f: re.findall(r"(.+?) \w+(?:, |$)", each) for f, each in heads} == wanted, name
        sources[arch_of(module).name][name] = f"using namespace pto;\n#define __aicore__\n{source}"
    for arch, each in sources.items():
        assert chips.refusals(each, arch) == {}
