"""The file for QGIS's "Install from ZIP"."""

import hashlib
import json
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from rsclass import __version__
from rsclass.errors import OutputError
from rsclass.io.staging import PathLike, staged
from rsclass.qgis.algorithms import describe_algorithms

FOLDER = "rsclass_qgis"  # QGIS imports it by this name, which must not hide rsclass itself
METADATA = f"""[general]
name=rsclass
version={__version__}
description=Land-cover maps from training polygons, redrawn as you draw
about=A dock for drawing training polygons and labelling reference points, and Processing algorithms.
author=rsclass
category=Raster
qgisMinimumVersion=3.22
qgisMaximumVersion=4.99
supportsQt6=yes
hasProcessingProvider=yes
"""


def write_plugin(path: PathLike, overwrite: bool) -> None:
    if Path(path).suffix.lower() != ".zip":
        raise OutputError(f"The plugin cannot be written to {path}. Give a name that ends in .zip.")
    # With -P, a folder named rsclass in QGIS's working directory is not taken for the package.
    maker = {"command": [sys.executable, "-P", "-m", "rsclass"], "build": build_id()}
    with staged(path, overwrite) as temporary, ZipFile(temporary, "w", ZIP_DEFLATED) as archive:
        for name, text in (_files() | {"maker.json": json.dumps(maker)}).items():
            archive.writestr(f"{FOLDER}/{name}", text)


def build_id() -> str:
    """A plugin works with any rsclass that would make the same one."""
    return hashlib.sha256(json.dumps(_files()).encode()).hexdigest()


def _files() -> dict[str, str]:
    modules = sorted(Path(__file__).with_name("plugin").glob("*.py"))
    return {path.name: path.read_text(encoding="utf-8") for path in modules} | {
        "metadata.txt": METADATA,
        "algorithms.json": json.dumps(describe_algorithms(), indent=1),
    }
