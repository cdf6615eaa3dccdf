import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from filelock import FileLock
from llvmlite import binding
from numba import config, njit
from numba.core import event

from rsclass.base import jit
from rsclass.base.jit import compiled, inlined

MODULE = """
import numpy as np
from rsclass.base.jit import compiled
from rsclass.base.jit import BYTES

@compiled
def width():
    return np.full(3, BYTES)[1:]  # an array, so that cached code needs numba's runtime
"""


@pytest.fixture
def from_cache(tmp_path):
    """Run a compiled function in a new process, check its answer, and tell whether it was cached."""
    (tmp_path / "probe.py").write_text(MODULE)

    def run(first="", **variables):
        code = f"{first}\nfrom probe import *\nassert width()[0] == BYTES\nprint(len(width.stats.cache_hits))"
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


def test_an_entry_for_other_code_is_not_loaded(from_cache, tmp_path):
    from_cache()
    from_cache(NUMBA_CPU_FEATURES="", NUMBA_CPU_NAME="generic")
    first, second = (tmp_path / "cache").rglob("*.nbc")
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert not from_cache()


@pytest.fixture
def uncached(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))


@inlined
def doubled(x):
    return 2 * x


@compiled
def double_all(values):
    for i in range(len(values)):
        values[i] = doubled(values[i])


@compiled
def sevens(count):
    return np.full(count, 7)


@compiled
def first_seven(count):
    return sevens(count)[0]


def test_numba_still_has_the_private_names_that_shorten_compiling(uncached):
    """numba would ignore the methods that we replace if it renamed them, and only be slower."""
    with event.install_recorder("numba:run_pass") as ours:
        double_all(values := np.arange(3.0))
    with event.install_recorder("numba:run_pass") as usual:
        njit(lambda: 0)()
    ran, usually = ({each.data["name"].split(" [")[0] for _, each in r.buffer} for r in (ours, usual))
    assert usually - ran >= {*jit._NEEDLESS_PASSES, jit._FREEING_PASS}
    assert values.tolist() == [0, 2, 4]
    (code,), (step,) = double_all.inspect_llvm().values(), doubled.inspect_llvm().values()
    assert "optnone" in code  # the wrapper
    assert " x double>" in code  # the loop is vectorised, with the step inside it
    assert "NRT_" not in code
    assert "br label" in step  # a needless jump, which any optimising would remove


def test_a_function_frees_the_arrays_that_its_callee_makes(uncached):
    first_seven(1)
    tracemalloc.start()
    assert first_seven(10**6) == 7
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10**6 < peak


def test_processes_that_start_together_compile_once(from_cache):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(from_cache, ["", ""])) == [False, True]


def test_a_lock_that_is_never_freed_only_delays(from_cache, tmp_path):
    from_cache()
    (index,) = (tmp_path / "cache").rglob("*.nbi")
    with FileLock(index.with_name("width.lock")):
        assert from_cache("import rsclass.base.jit as jit; jit.LONGEST_WAIT = 0.1")
