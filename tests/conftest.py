import os
import shutil

from hypothesis import HealthCheck, settings

# Collecting the tests imports Triton, which fixes its mode. With the wrong one, each Triton run
# would need a process of its own.
if shutil.which("nvidia-smi") is None:
    os.environ.setdefault("TRITON_INTERPRET", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
