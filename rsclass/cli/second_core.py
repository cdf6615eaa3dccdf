"""While a first run compiles the solver, a second process compiles what the run needs afterwards.

numba compiles on one thread, so it takes a process. The two meet only in the cache, and the run compiles for
itself whatever it does not find there.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from rsclass.base.cleanup import cleaning_up
from rsclass.base.jit import has_empty_cache
from rsclass.base.threads import thread_count
from rsclass.svm.predict.direct import settle_rbf

REHEARSAL = [sys.executable, "-P", "-m", "rsclass.cli.rehearsal"]  # -P: import nothing from the user's folder


@contextmanager
def compiling_ahead(threads: int | None) -> Iterator[None]:
    """If this is a first run, and ``threads`` allows it, compile on a second core until the block ends."""
    with ExitStack() as stack:
        if min(thread_count(threads), thread_count(None)) > 1 and has_empty_cache(settle_rbf):
            nothing = subprocess.DEVNULL
            with suppress(OSError):  # the run is then only slower
                child = subprocess.Popen(REHEARSAL, stdin=nothing, stdout=nothing, stderr=nothing)
                stack.enter_context(cleaning_up(lambda: _end(child)))
        yield


def _end(child: subprocess.Popen) -> None:
    child.kill()  # the cache gets each entry whole or not at all
    child.wait()
