"""Telling the files that rsclass wrote from a user's own, which may have names just like them."""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from rsclass.errors import InputError
from rsclass.io.gdal import open_raster
from rsclass.io.inputs import untracked

RECORD = "rsclass-files.json"  # in a folder of results: the SHA-256 of each, by its name
LAYERS = ("confidence", "novelty")
SETTINGS_HEADING = "The settings of a run by rsclass"


def own_layers(map_path: Path) -> list[Path]:
    """The layers that rsclass wrote beside a map. One that was edited is no longer a COG, and is left out."""
    layers = []
    for name in LAYERS:
        path = map_path.parent / f"{map_path.stem}_{name}{map_path.suffix}"
        if os.path.isfile(path):
            with suppress(InputError), untracked(), open_raster(path) as dataset:
                layout = dataset.tags(ns="IMAGE_STRUCTURE").get("LAYOUT")
                if (dataset.descriptions, dataset.dtypes, layout) == ((name,), ("float32",), "COG"):
                    layers.append(path)
    return layers


def read_record(folder: Path) -> dict[str, str]:
    """The results in ``folder``, with the digests that they were written with."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = dict(json.loads((folder / RECORD).read_bytes())["sha256"])
        inside = (name for name in record if not Path(name).anchor and ".." not in Path(name).parts)
        return {name: record[name] for name in inside}
    names = _unrecorded_results(folder)
    return {name: digest(folder / name) for name in names if os.path.isfile(folder / name)}


def unchanged_results(folder: Path, patterns: list[str]) -> list[Path]:
    """The recorded results that match one of ``patterns``, and are still as they were written."""
    return [
        folder / name
        for name, written in (read_record(folder) if patterns else {}).items()
        if _matches(name, patterns) and os.path.isfile(folder / name) and digest(folder / name) == written
    ]


def write_record(
    private: Path, folder: Path, written: Iterable[Path], record: dict[str, str], patterns: list[str]
) -> None:
    """Record the results that are about to move from ``private`` to ``folder``, and other commands' there."""
    staying = {name: value for name, value in record.items() if not _matches(name, patterns)}
    names = (path.relative_to(folder).as_posix() for path in written)
    content = {
        "note": "The files that rsclass wrote here. --overwrite removes no others.",
        "sha256": staying | {name: digest(private / name) for name in names},
    }
    (private / RECORD).write_text(json.dumps(content, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _unrecorded_results(folder: Path) -> list[str]:
    """Version 0.1.0 kept no record, but its accuracy.json and run.toml tell what was written with them."""
    demo = [*folder.glob("simulated_*"), *folder.glob("simulated_*/BAND*")]
    names = [path.relative_to(folder).as_posix() for path in demo]
    with suppress(OSError, ValueError, TypeError):
        accuracy = json.loads((folder / "accuracy.json").read_bytes())
        if "intervals95" in accuracy:
            names += ["accuracy.json", "report.html", "confusion.csv", "accuracy.csv", "areas.csv"]
            tables = {"estimates": "strata.csv", "scenes": "scenes.csv"}
            names += [name for key, name in tables.items() if key in accuracy]
    with suppress(OSError, ValueError, TypeError):
        text = (folder / "run.toml").read_text(encoding="utf-8-sig")
        if text.startswith(f"# {SETTINGS_HEADING}"):
            names += ["run.toml", "map.tif", "legend.csv", "model.npz", "diagnostics.html", "doubtful.gpkg"]
            scenes = len(tomllib.loads(text).get("scenes", ()))
            names += [f"map_scene{number}.tif" for number in range(2, scenes + 1)]
    with suppress(OSError):
        if (folder / "comparison.csv").read_bytes().partition(b"\n")[0].strip().endswith(b"_pixels,kind"):
            names += ["comparison.csv", "comparison.png"]
    return names


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
