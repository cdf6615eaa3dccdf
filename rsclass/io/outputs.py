"""Results appear under their names only when they are complete.

A job writes into a hidden folder beside its result, under a lock, and the files are renamed into place.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rsclass.errors import OutputError
from rsclass.io.gdal import is_dataset, is_remote, shown
from rsclass.io.workspaces import locked, unwritable, workspace
from rsclass.tidying import undisturbed

__all__ = ["PathLike", "check_folder", "check_output", "parts", "staged", "staged_folder", "unwritable"]

PathLike = str | os.PathLike[str]

# Programs add these to a file. It is whole without them, and they would be wrong for its successor.
_SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".vat.dbf", "-wal", "-shm", "-journal")
_SHAPEFILE = (".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx")


def check_output(path: PathLike, overwrite: bool, inputs: Iterable = (), beside: Iterable[str] = ()) -> None:
    """Refuse, before any work, a file that cannot or must not be written.

    ``inputs`` are the job's sources, in any nesting; those that are not local files are passed over.
    ``beside`` names further results in the same folder.
    """
    target = _local(path)
    _check(target.parent, [*parts(target), *map(target.with_name, beside)], overwrite, inputs)


def check_folder(folder: PathLike, names: Iterable[str], overwrite: bool, inputs: Iterable = ()) -> None:
    """``check_output`` for the results ``names`` in ``folder``."""
    _check(_local(folder), _matches(_local(folder), names), overwrite, inputs)


@contextmanager
def staged(
    path: PathLike, overwrite: bool, inputs: Iterable = (), beside: Iterable[str] = ()
) -> Iterator[Path]:
    """Give a private path of the same name. It and its sidecars become ``path`` if the block succeeds.

    Results named in ``beside`` and written next to it arrive with it; earlier files of those names go.
    """
    target, inputs, beside = _local(path), list(inputs), list(beside)
    check_output(target, overwrite, inputs, beside)
    with workspace(target.parent, target.name) as private, ExitStack() as locks:
        check_output(target, overwrite, inputs, beside)  # another run may have ended before we had the lock
        yield private / target.name
        for name in beside:
            locks.enter_context(locked(target.parent, name))
        check_output(target, overwrite, inputs, beside)
        _publish(private, target.parent, [*parts(target), *map(target.with_name, beside)])


@contextmanager
def staged_folder(
    folder: PathLike, names: Iterable[str], overwrite: bool, inputs: Iterable = ()
) -> Iterator[Path]:
    """Give a private folder, whose files move into ``folder`` if the block succeeds.

    ``names`` are all that the job may write, as names or glob patterns. Earlier files of those names go, so
    that two runs' results never lie side by side; other files are untouched.
    """
    target, names, inputs = _local(folder), list(names), list(inputs)
    check_folder(target, names, overwrite, inputs)
    with workspace(target, "") as private, ExitStack() as locks:
        check_folder(target, names, overwrite, inputs)
        yield private
        written = [target / path.relative_to(private) for path in _files(private) if not _is_sidecar(path)]
        for path in written:  # a job that writes one of these files alone does not take the folder's lock
            locks.enter_context(locked(path.parent, path.name))
        earlier = list(dict.fromkeys(_matches(target, names) + written))
        _check(target, earlier, overwrite, inputs)
        _publish(private, target, earlier)


def _local(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or is_remote(path):
        raise OutputError(f"Results cannot be written to {shown(path)}. Give a path on this machine.")
    return Path(path)


def parts(path: Path) -> list[Path]:
    """The files that make up the result ``path``."""
    others = _SHAPEFILE if path.suffix.lower() == ".shp" else ()
    return [path, *(path.with_suffix(suffix) for suffix in others)]


def _matches(folder: Path, names: Iterable[str]) -> list[Path]:
    found = [path for name in names for path in (folder / name, *folder.glob(name)) if os.path.lexists(path)]
    return [part for path in dict.fromkeys(found) if not _is_sidecar(path) for part in parts(path)]


def _is_sidecar(path: Path) -> bool:
    return path.name.endswith(_SIDECARS)


def _sidecars(paths: Iterable[Path]) -> list[Path]:
    """Those that exist."""
    names = (f"{path}{suffix}" for path in paths for suffix in _SIDECARS)
    return [Path(name) for name in names if os.path.lexists(name)]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _input_files(sources: Iterable[Any]) -> Iterator[Path]:
    for source in sources:
        if isinstance(source, list | tuple):
            yield from _input_files(source)
        elif is_dataset(source):
            yield from _input_files(source.files)
        elif isinstance(source, str | os.PathLike):
            yield from filter(os.path.exists, parts(Path(source)))


def _check(folder: Path, results: list[Path], overwrite: bool, inputs: Iterable) -> None:
    sources = list(_input_files(inputs))
    for path in filter(os.path.exists, results + _sidecars(results)):
        if any(path.samefile(source) for source in sources):
            raise OutputError(f"{path} is also an input of this job. Choose another output.")
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise OutputError(f"{path} is {kind}. Give the name of a file to write.")
        if not overwrite and path in results:
            raise OutputError(f"{path} already exists. Choose another output, or pass --overwrite.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):
        raise OutputError(f"{nearest} is a file, where a folder is needed. Choose another output.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(f"The folder {nearest} is not writable. Choose another output.")


def _publish(private: Path, folder: Path, earlier: list[Path]) -> None:
    """Move the files of ``private`` into ``folder`` in place of ``earlier``, or change nothing.

    The old files leave before the new ones come, and a sidecar is never there without its own file, so even
    a kill between two renames leaves no mismatch. A lone file is replaced in one step.
    """
    new = sorted(_files(private), key=lambda path: (_is_sidecar(path), path.suffix == ".shp"))
    arrivals = [(path, folder / path.relative_to(private)) for path in new]
    main = [move for move in arrivals if not _is_sidecar(move[0])]
    lone = main[0] if len(main) == 1 else None
    old = filter(os.path.lexists, _sidecars(earlier) + earlier)
    moves = [(path, private.with_name(str(n))) for n, path in enumerate(old) if not lone or path != lone[1]]
    moves += arrivals
    with undisturbed:
        try:
            for source, destination in moves:
                os.replace(source, destination)
        except BaseException:
            if not lone or lone[0].exists():
                for source, destination in reversed(moves):
                    if not os.path.lexists(source):
                        os.replace(destination, source)
            raise
