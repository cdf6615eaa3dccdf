"""Real processes for the tests of faults: the command, and a Dask cluster on the loopback interface."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

PATIENCE = 120  # seconds; far more than anything takes, even on a loaded machine
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


@contextmanager
def started(*words, before=None, **environment):
    """The command in a process of its own, which is killed if it outlives the block.

    ``before`` is called in the child before the command starts.
    """

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell has its background jobs ignore it
        if before:
            before()

    with subprocess.Popen(
        [sys.executable, "-m", "rsclass", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        preexec_fn=prepare if os.name == "posix" else None,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process):
    """The exit status and stderr."""
    stderr = process.communicate(timeout=PATIENCE)[1]
    return process.returncode, stderr


def read_until(process, text):
    assert any(text in line for line in process.stderr), f"it ended without saying {text!r}"


def writing(folder):
    """Whether some run has begun a raster in ``folder``: it then has a workspace named for one."""
    return any(".tif-" in name and ".partial-" in name for _, names, _ in os.walk(folder) for name in names)


class DaskCluster(ExitStack):
    """`dask scheduler`, and a `dask worker` for each `add_worker`, all working in ``folder``."""

    def __init__(self, folder):
        super().__init__()
        self.folder, file = folder, folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self):
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")

    def log(self):
        return (self.folder / "dask.log").read_text()

    def _start(self, role, *words):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *map(str, words), *LOOPBACK]
        with open(self.folder / "dask.log", "a") as log:
            process = self.enter_context(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))
        self.callback(process.kill)
        return process
