import os
import subprocess
import sys

import pytest
from llvmlite import binding

MODULE = """
from rsclass.base.jit import compiled
from rsclass.base.jit import BYTES

@compiled
def width():
    return BYTES
"""


@pytest.fixture
def from_cache(tmp_path):
    """Run a compiled function in a new process, check its answer, and tell whether it was cached."""
    (tmp_path / "probe.py").write_text(MODULE)

    def run(first="", **variables):
        code = f"{first}\nfrom probe import *\nassert width() == BYTES\nprint(len(width.stats.cache_hits))"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        return bool(int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=variables)))

    return run


def test_code_for_one_lane_width_is_not_loaded_for_another(from_cache):
    from_cache(NUMBA_CPU_NAME=binding.get_host_cpu_name())
    from_cache()
    assert not from_cache("import rsclass.base.jit as jit; jit.BYTES = 128")
    assert from_cache()


def test_a_damaged_cache_is_rebuilt(from_cache, tmp_path):
    from_cache()
    harms = [("*.nbi", lambda _: b""), ("*.nbc", lambda data: data[:900] + bytes(900) + data[1800:])]
    for pattern, harm in harms:
        (path,) = (tmp_path / "cache").rglob(pattern)
        path.write_bytes(harm(path.read_bytes()))
        assert not from_cache()
        assert from_cache()
