import subprocess
import sys

import pytest
from numba import config
from numba.core.caching import CacheImpl

from rsclass.cli import second_core
from rsclass.cli.second_core import compiling_ahead
from rsclass.svm.predict.direct import settle_rbf

# In a process of its own, since the other tests have loaded further variants of each function.
REHEARSE_AND_RUN = """
import gc, rsclass, rsclass.demo
from numba.core.dispatcher import Dispatcher
from rsclass.cli.rehearsal import rehearse

def loaded():
    functions = (each for each in gc.get_objects() if type(each).__base__ is Dispatcher)
    return {f.__name__: set(f.signatures) for f in functions if f.stats.cache_path}

rehearse()
rehearsed = loaded()
assert {"settle_rbf", "settle_cells", "count_votes"} <= set(rehearsed), set(rehearsed)
files = rsclass.demo.simulate("demo", size=256)
rsclass.run(files.scene, files.labels, "result", field="class")
used = loaded()
assert not (other_types := [name for name in rehearsed if used[name] != rehearsed[name]]), other_types
"""


@pytest.fixture
def children(tmp_path, monkeypatch):
    """The processes that are started, with two cores, an empty cache and a rehearsal that never ends."""
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(second_core, "thread_count", lambda threads: threads or 2)
    monkeypatch.setattr(second_core, "REHEARSAL", [sys.executable, "-c", "import time; time.sleep(120)"])
    return started


def test_the_rehearsal_compiles_for_the_types_that_a_run_has(tmp_path):
    subprocess.run([sys.executable, "-c", REHEARSE_AND_RUN], cwd=tmp_path, check=True)


def test_the_rehearsal_ends_with_a_job_that_fails(children):
    with pytest.raises(ValueError, match="the job"), compiling_ahead(None):
        raise ValueError("the job fails")
    (child,) = children
    assert child.returncode not in (None, 0)


@pytest.mark.parametrize("case", ["one thread", "one core", "no writable cache", "no Python"])
def test_a_job_goes_on_alone(children, monkeypatch, tmp_path, case):
    if case == "one core":
        monkeypatch.setattr(second_core, "thread_count", lambda threads: threads or 1)
    elif case == "no writable cache":
        monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    elif case == "no Python":
        monkeypatch.setattr(second_core, "REHEARSAL", [tmp_path / "missing"])
    with compiling_ahead(1 if case == "one thread" else 4):
        assert not children


def test_a_later_run_starts_no_process(monkeypatch):
    subprocess.run(second_core.REHEARSAL, check=True)
    monkeypatch.delattr(subprocess, "Popen")
    with compiling_ahead(2):
        assert not second_core.has_empty_cache(settle_rbf)
