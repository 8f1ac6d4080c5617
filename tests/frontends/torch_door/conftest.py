from contextlib import nullcontext

import pytest

from support import require_module


@pytest.fixture(autouse=True)
def fresh(tmp_path_factory, monkeypatch):
    """Each test starts with no compiled graph, no listed fallback, and the simulator."""
    torch = require_module("torch")
    import tilec
    from support.torch_door import DEVICE

    monkeypatch.setenv("TILEC_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "kernels"))
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    torch.compiler.reset()
    torch.manual_seed(0)
    tilec.fallbacks(clear=True)
    with torch.device(DEVICE) if DEVICE != "cpu" else nullcontext():
        yield
