"""Results appear under their names only when they are complete.

A job writes into a hidden folder beside its result, under a lock, and the files are renamed into place.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from rsclass.base.cleanup import exit_lock
from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import OutputError
from rsclass.io.earlier_results import RECORD, own_layers, read_record, unchanged_results, write_record
from rsclass.io.gdal import display_name, is_remote
from rsclass.io.geopackages import has_other_tables, keep_other_layers
from rsclass.io.input_files import is_input, parts
from rsclass.io.inputs import note_input, tracking_inputs
from rsclass.io.own_styles import STYLE_SUFFIX, is_own_style_file, style_path
from rsclass.io.workspaces import locked, unwritable, workspace

PathLike = str | os.PathLike[str]

# Programs add these to a file. It is whole without them, and they would be wrong for its successor.
_SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".vat.dbf", "-wal", "-shm", "-journal")


def check_output(path: PathLike, overwrite: bool, inputs: Iterable = (), beside: Iterable[str] = ()) -> None:
    """Refuse, before any work, a file that cannot or must not be written.

    Every file that the job has read counts as an input. ``inputs`` adds sources that it has yet to open.
    ``beside`` names further results in the same folder.
    """
    target = _local(path)
    _check(target.parent, _with_companions([target, *map(target.with_name, beside)]), overwrite, inputs)


def check_folder(folder: PathLike, names: Iterable[str], overwrite: bool, inputs: Iterable = ()) -> None:
    """``check_output`` for the results ``names`` in ``folder``."""
    target, names = _local(folder), list(names)
    _check(target, [target / name for name in names] + _earlier(target, names), overwrite, inputs)


@contextmanager
def staged(
    path: PathLike, overwrite: bool, inputs: Iterable = (), beside: Iterable[str] = ()
) -> Iterator[Path]:
    """Give a private path of the same name. It and its sidecars become ``path`` if the block succeeds.

    Results named in ``beside`` and written next to it arrive with it; earlier files of those names go.
    """
    target, inputs, beside = _local(path), list(inputs), list(beside)
    check_output(target, overwrite, inputs, beside)
    with tracking_inputs(), workspace(target.parent, target.name) as private, ExitStack() as locks:
        check_output(target, overwrite, inputs, beside)  # another run may have ended before we had the lock
        yield private / target.name
        for name in beside:
            locks.enter_context(locked(target.parent, name))
        check_output(target, overwrite, inputs, beside)
        keep_other_layers(target, private / target.name)
        _publish(private, target.parent, _with_companions([target, *map(target.with_name, beside)]), {})


@contextmanager
def staged_folder(
    folder: PathLike, names: Iterable[str], overwrite: bool, inputs: Iterable = ()
) -> Iterator[Path]:
    """Give a private folder, whose files move into ``folder`` if the block succeeds.

    ``names`` are all that the job may write, as names or glob patterns. Those that an earlier job recorded
    go, so that two runs' results never lie side by side. Anyone else's file stays, and is renamed if a result
    needs its name.
    """
    target, names, inputs = _local(folder), list(names), list(inputs)
    check_folder(target, names, overwrite, inputs)
    with tracking_inputs(), workspace(target, "") as private, ExitStack() as locks:
        check_folder(target, names, overwrite, inputs)
        yield private
        written = [target / path.relative_to(private) for path in _files(private) if not _is_sidecar(path)]
        for path in written:  # a job that writes one of these files alone does not take the folder's lock
            locks.enter_context(locked(path.parent, path.name))
        record, earlier = read_record(target), _earlier(target, names)
        _check(target, earlier + written, overwrite, inputs)
        shared = [path for path in written if has_other_tables(path, private / path.relative_to(target))]
        own = {*earlier, *shared, *_with_companions(target / name for name in record)}
        backups = _backups(path for path in written if path not in own)
        for path in shared:
            keep_other_layers(path, private / path.relative_to(target))
        write_record(private, target, written, record, names)
        _publish(private, target, [*earlier, *_with_companions(written), target / RECORD], backups)
        for path in filter(backups.__contains__, written):
            log.warning("%s is not recorded as a result, so it is kept as %s.", path, backups[path].name)


def _local(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or is_remote(path):
        raise OutputError(f"Results cannot be written to {display_name(path)}. Give a path on this machine.")
    return Path(path)


def _with_companions(paths: Iterable[Path]) -> list[Path]:
    """``paths``, and the files that are replaced with them: a shapefile's parts, and a map's layers."""
    return [file for path in paths for file in (*parts(path), *own_layers(path))]


def _earlier(folder: Path, names: list[str]) -> list[Path]:
    """The results ``names`` that an earlier job wrote into ``folder``, and that nobody has changed."""
    return _with_companions(unchanged_results(folder, names))


def _backups(paths: Iterable[Path]) -> dict[Path, Path]:
    """A free name for each of ``paths`` that exists, and for its sidecars and its style."""
    backups = {}
    for path in filter(os.path.lexists, paths):
        names = (path.with_stem(f"{path.stem}.backup{number or ''}") for number in count())
        backup = next(filter(_is_free, names))
        for file in (path, *_sidecars([path])):
            backups[file] = backup.with_name(backup.name + file.name.removeprefix(path.name))
        backups |= dict.fromkeys(_styles([path]), style_path(backup))
    return backups


def _is_free(backup: Path) -> bool:
    """A style must not come to lie beside another backup's raster, nor a raster beside another's style."""
    pair = (".tif", STYLE_SUFFIX)
    return not any(map(os.path.lexists, map(backup.with_suffix, pair) if backup.suffix in pair else [backup]))


def _is_sidecar(path: Path) -> bool:
    return path.name.endswith((*_SIDECARS, STYLE_SUFFIX))


def _styles(paths: Iterable[Path]) -> list[Path]:
    """The styles of the rasters among ``paths``. To map.csv, map.qml is nothing."""
    return [style_path(path) for path in paths if os.path.lexists(style_path(path)) and _is_tiff(path)]


def _is_tiff(path: Path) -> bool:
    """By its first bytes, since a map may have any name."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) in (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
    return False


def _sidecars(paths: Iterable[Path]) -> list[Path]:
    """Those that exist."""
    names = (f"{path}{suffix}" for path in paths for suffix in _SIDECARS)
    return [Path(name) for name in names if os.path.lexists(name)]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@tracking_inputs()
def _check(folder: Path, results: list[Path], overwrite: bool, inputs: Iterable) -> None:
    note_input(*inputs)
    for path in filter(os.path.exists, results + _sidecars(results)):
        if is_input(path):
            raise OutputError(f"{path} is also an input of this job. Choose another output.")
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise OutputError(f"{path} is {kind}. Give the name of a file to write.")
        if not overwrite and path in results:
            raise OutputError(
                f"{path} already exists. Choose another output, or pass {flag('overwrite', True)}."
            )
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):
        raise OutputError(f"{nearest} is a file, where a folder is needed. Choose another output.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(f"The folder {nearest} is not writable. Choose another output.")


def _publish(private: Path, folder: Path, earlier: list[Path], backups: dict[Path, Path]) -> None:
    """Move the files of ``private`` into ``folder`` in place of ``earlier``, or change nothing.

    Earlier files that are in ``backups`` get their new names; the others are deleted.
    The old files leave before the new ones come, and a sidecar is never there without its own file, so even
    a kill between two renames leaves no mismatch. A lone file is replaced in one step. A raster's style is
    like a sidecar, except that a user's own is never deleted: it is renamed if a new style needs its name.
    """
    new = sorted(_files(private), key=lambda path: (_is_sidecar(path), path.suffix.lower() == ".shp"))
    arrivals = [(path, folder / path.relative_to(private)) for path in new]
    main = [move for move in arrivals if not _is_sidecar(move[0])] or arrivals
    lone = main[0] if len(main) == 1 else None
    needed = [path for _, path in arrivals if path.suffix == STYLE_SUFFIX and path not in earlier]
    styles = [path for path in _styles(earlier) if path in backups or is_own_style_file(path)] + needed
    users_styles = _backups(path for path in needed if path not in backups and not is_own_style_file(path))
    backups = backups | users_styles
    old = filter(os.path.lexists, dict.fromkeys(styles + _sidecars(earlier) + earlier))
    leaving = [path for path in old if not lone or path != lone[1]]
    moves = [(path, backups.get(path, private.with_name(str(n)))) for n, path in enumerate(leaving)]
    moves += arrivals
    with exit_lock:
        try:
            for source, destination in moves:
                os.replace(source, destination)
        except BaseException as error:
            if not lone or lone[0].exists():
                for source, destination in reversed(moves):
                    if not os.path.lexists(source):
                        os.replace(destination, source)
            if isinstance(error, OSError):
                raise unwritable(lone[1] if lone else folder, error.strerror) from error
            raise
    for path, backup in users_styles.items():
        log.warning("The new raster has a style of its own, so your %s is kept as %s.", path, backup.name)
