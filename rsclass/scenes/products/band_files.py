"""Which rasters are the bands of one scene, where no sensor is known."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.io.gdal import display_name, open_raster
from rsclass.scenes import band_names as names

_BAND_TOKEN = re.compile(
    rf"(?i)(.*?)((?:band|b)[_-]?\d{{1,3}}|(?<![a-z])(?:{'|'.join(names.SPECTRAL.values())}))(?![a-z\d])(.*)"
)
_LAST_NUMBER = re.compile(r"(.*\D|)(\d{1,3})()")


def stem(source: Any) -> str:
    """The name of a file without its folder and extension."""
    return Path(display_name(source)).stem


def several_scenes(where: str, scenes: Sequence[str]) -> InputError:
    return InputError(
        f"{where} holds several scenes: {listing(scenes)}. Name the file or band files of one. A second "
        f"date goes in {flag('stack')}, and `rsclass batch` maps many."
    )


def band_families(sources: Sequence[Any]) -> list[list[Any]]:
    """Sets of files whose names differ only in a band's number or colour, each in band order."""
    for pattern, least in ((_BAND_TOKEN, 2), (_LAST_NUMBER, 3)):
        groups = defaultdict(list)
        for item in sources:
            if hit := pattern.fullmatch(stem(item)):
                colour = names.spectral(hit[2])
                rank = list(names.SPECTRAL).index(colour) if colour else int(re.sub(r"\D", "", hit[2]))
                groups[Path(display_name(item)).parent, hit[1], hit[3]].append((rank, item))
        ranked = [sorted(group, key=lambda entry: entry[0]) for group in groups.values()]
        if families := [[item for _, item in group] for group in ranked if len(group) >= least]:
            return families
    return []


def band_files(rasters: list[Path], folder: Path) -> list[Path]:
    """The one scene in a folder of no known sensor, which may hold labels and results too."""
    if len(rasters) == 1:
        return rasters
    scenes = band_families(rasters)
    if not scenes:
        for path in rasters:
            with open_raster(path) as dataset:
                if dataset.count > 1:
                    scenes.append([path])
    if len(scenes) > 1:
        raise several_scenes(f"The folder {folder}", [str(files[0].relative_to(folder)) for files in scenes])
    others = [path.name for path in rasters if not scenes or path not in scenes[0]]
    if not scenes:
        raise InputError(
            f"It is unclear which rasters in {folder} are bands: {listing(others)}. List the band files."
        )
    if others:
        used = listing([path.name for path in scenes[0]])
        log.warning("The scene in %s is taken to be %s. Left out: %s.", folder, used, listing(others))
    return scenes[0]
