"""Clocks and tables."""

import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from typing import NamedTuple

from llvmlite import binding

from rsclass.base.jit import BYTES
from rsclass.base.threads import thread_count


def hardware():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "rasterio", "scikit-learn"))
    processor = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    machine = f"{processor}, {thread_count(None)} cores, {BYTES}-byte lanes"
    return f"{machine}; Python {platform.python_version()}, {libraries}"


def timed(work, repeats=5, budget=2.0, clock=time.perf_counter):
    """The best time of up to ``repeats`` runs, stopping after ``budget`` seconds, and the result."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        time.sleep(0.1)  # another library's idle threads may still be spinning
        started = clock()
        result = work()
        times.append(clock() - started)
    return min(times), result


def call(*words, **environment):
    words = [str(word) for word in words]
    result = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{result.stderr or result.stdout}")
    return result


def command(*words, repeats=3, budget=8.0, **environment):
    """The best time of a whole rsclass process."""
    return timed(lambda: call(sys.executable, "-m", "rsclass", *words, **environment), repeats, budget)[0]


def release_python():
    """The Python that has the released rsclass, or None. Start it with -P, or it imports this folder's."""
    return os.environ.get("RSCLASS_RELEASE")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: int


# A child's peak starts from its parent's size, so a small process stands between.
USAGE = """
import resource, subprocess, sys, time
started, code = time.perf_counter(), subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(code)
"""


def usage(*words, python=sys.executable):
    """What one Python process with these arguments takes."""
    return process_usage(python, "-P", *words)


def process_usage(*words):
    """Memory is the peak resident size."""
    seconds, cpu_seconds, kilobytes = call(sys.executable, "-c", USAGE, *words).stdout.split()
    return Usage(float(seconds), float(cpu_seconds), int(kilobytes) // 1024)


def heading(*columns):
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(*cells):
    texts = [
        f"{cell:,}" if isinstance(cell, int) else f"{cell:.3g}" if isinstance(cell, float) else cell
        for cell in cells
    ]
    print(f"| {' | '.join(texts)} |", flush=True)
