"""The lock and the hidden folder of a result that is being written."""

import errno
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rsclass.base.cleanup import cleaning_up, exit_lock
from rsclass.errors import OutputError

WRITE_FAULTS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EROFS)
_HIDDEN = ".rsclass-"


def unwritable(path: Path, reason: object) -> OutputError:
    """The error for a write that failed."""
    return OutputError(f"{path} cannot be written: {reason}. Check the free space and the permissions.")


class _Lock:
    """A lock on the working files that start with ``stem``. The system frees it if the run is killed."""

    def __init__(self, folder: Path, stem: str) -> None:
        self.folder, self.prefix, self.path = folder, f"{stem}.partial-", folder / f"{stem}.lock"
        self.made = [path for path in (folder, *folder.parents) if not os.path.exists(path)]
        self.lock = FileLock(self.path, timeout=0, thread_local=False)

    def take(self) -> bool:
        with exit_lock, suppress(Timeout):
            self.folder.mkdir(parents=True, exist_ok=True)
            self.lock.acquire()
            if not self.path.exists():  # we locked a file that its holder had just removed
                self.lock.release()
        return self.lock.is_locked

    def sweep(self) -> None:
        # Twice, since a thread that was not waited for may add a file during the first pass.
        for name in 2 * [name for name in os.listdir(self.folder) if name.startswith(self.prefix)]:
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def give_up(self) -> None:
        if self.lock.is_locked:
            with suppress(OSError):  # Windows refuses while it is held, and there filelock removes it
                self.sweep()
                self.path.unlink()
            self.lock.release()
        for path in self.made:
            with suppress(OSError):  # it stays if it holds anything
                path.rmdir()


def _stem(name: str) -> str:
    """The start of the names of a result's working files: short enough, however long ``name`` is."""
    return f"{_HIDDEN}{name[:40]}-{zlib.crc32(os.fsencode(name.casefold())):08x}"


@contextmanager
def locked(folder: Path, name: str) -> Iterator[_Lock]:
    """Be the one run that writes the result ``name`` in ``folder``."""
    claim = _Lock(folder, _stem(name))
    with cleaning_up(claim.give_up):
        if not claim.take():
            raise OutputError(f"Another run is writing {folder / name}. Wait, or choose another output.")
        yield claim


@contextmanager
def workspace(folder: Path, name: str) -> Iterator[Path]:
    """An empty hidden folder in ``folder`` for the one run that is writing ``name``."""
    private, in_job = None, False
    try:
        with locked(folder, name) as claim:
            with exit_lock:
                claim.sweep()  # what a killed run left
                private = Path(tempfile.mkdtemp(prefix=claim.prefix, dir=folder)) / "new"
                private.mkdir()
            in_job = True
            yield private
    except OutputError as error:
        if private and str(private) in str(error):  # from a result staged inside this one
            raise OutputError(str(error).replace(str(private), str(folder))) from error
        raise
    except OSError as error:
        ours = _HIDDEN in f"{error.filename}{error.filename2}"
        if in_job and error.errno not in WRITE_FAULTS and not ours:
            raise
        raise unwritable(folder / name, error.strerror) from error


def remove_stale_workspaces(folder: Path) -> None:
    """Remove what killed runs left in ``folder``, whichever results they were writing."""
    for path in list(folder.glob(f"{_HIDDEN}*.lock")):
        claim = _Lock(folder, path.stem)
        with cleaning_up(claim.give_up), suppress(OSError):
            claim.take()
