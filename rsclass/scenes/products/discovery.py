"""Which files make up a scene, and in what order."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rsclass.base.log import log
from rsclass.base.source_names import expand_pattern
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.io.gdal import display_name, is_dataset, open_raster
from rsclass.scenes import band_names as names
from rsclass.scenes.products.headers import FAST_MARK, Header, read_header
from rsclass.scenes.products.sensors import ANCILLARY, IKONOS, LISS3, SENSORS, Sensor

RASTERS = {".tif", ".tiff", ".gtif", ".jp2", ".img", ".vrt", ".dat", ".bil", ".bip", ".bsq", ".ntf"}
SIDECARS = {".txt", ".xml", ".json", ".tfw", ".hdr", ".ovr", ".msk", ".prj", ".aux", ".rrd"}
DEPTH = 5  # the bands of a Sentinel-2 product lie four folders down
_BAND_TOKEN = re.compile(
    rf"(?i)(.*?)((?:band|b)[_-]?\d{{1,3}}|(?<![a-z])(?:{'|'.join(names.SPECTRAL.values())}))(?![a-z\d])(.*)"
)
_LAST_NUMBER = re.compile(r"(.*\D|)(\d{1,3})()")


@dataclass(frozen=True)
class Delivery:
    """The rasters of one scene, in band order. For a known sensor, ``codes`` holds each file's band."""

    name: str
    sources: tuple[Any, ...]
    sensor: Sensor | None = None
    codes: tuple[str, ...] = ()
    header: Header = field(default_factory=Header)
    quality: Any = None


def stem(source: Any) -> str:
    """The name of a file without its folder and extension."""
    return Path(display_name(source)).stem


def discover(source: Any) -> Delivery:
    """Resolve a path, URL, pattern, folder, open dataset or sequence of band files."""
    given = source if isinstance(source, list | tuple) else [source]
    sources = [found for item in given for found in expand_pattern(item)]
    if not sources:
        raise InputError("No scene was given. Name a raster, its band files or a product folder.")
    folders = [item for item in sources if isinstance(item, str | os.PathLike) and os.path.isdir(item)]
    if not folders:
        return _of_files(sources)
    if len(sources) > 1:
        raise InputError(
            f"The folder {folders[0]} is a whole scene, but more was given with it. Add a second date with "
            f"{flag('stack')}, or another training scene with {flag('scene')}."
        )
    return _of_folder(Path(folders[0]))


def _of_files(sources: list[Any]) -> Delivery:
    rasters = [item for item in sources if Path(display_name(item)).suffix.lower() not in SIDECARS] or sources
    bands = [item for item in rasters if not re.search(ANCILLARY, stem(item), re.I)]
    if product := _product(bands, "The list of band files", whole=True):
        return product
    if len(rasters) > 1 and (families := _families(rasters)):
        strangers = [display_name(item) for item in rasters if item not in families[0]]
        if len(families) == 1 and strangers:
            log.warning("%s will be used as bands too, though named unlike the rest.", listing(strangers))
    return _plain(rasters)


def _plain(sources: Sequence[Any]) -> Delivery:
    stems = [stem(item) for item in sources]
    shared = names.shared_start(stems)
    name = stems[0] if len(stems) == 1 else re.sub(r"(?i)[\W_]*(band|b)?[\W_0]?$", "", shared) or stems[0]
    return Delivery(name, tuple(sources))


def _of_folder(folder: Path) -> Delivery:
    """The rasters nearest the top count, so that results and old copies in subfolders are ignored."""
    level, rasters = [folder], list[Path]()
    for _ in range(DEPTH):
        try:
            entries = sorted(path for parent in level for path in parent.iterdir() if path.name[0] != ".")
        except OSError as error:
            raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.") from None
        level = [path for path in entries if path.is_dir()]
        files = [path for path in entries if path.is_file()]
        rasters = [path for path in files if _is_fast_header(path)] or [
            path for path in files if _is_raster(path) and not re.search(ANCILLARY, path.stem, re.I)
        ]
        if rasters:
            break
    if not rasters:
        raise InputError(f"The folder {folder} holds no raster. Name the scene's file or files.")
    product = _product(rasters, f"The folder {folder}", whole=False)
    if product is None:
        return _plain(_band_files(rasters, folder))
    if product.sensor in (IKONOS, LISS3) and len(product.codes) < len(product.sensor.bands):
        missing = [name for code, name in product.sensor.bands.items() if code not in product.codes]
        log.warning("The folder %s has no file for %s.", folder, listing(missing))
    return product


def _is_raster(path: Path) -> bool:
    return path.suffix.lower() in RASTERS or (not path.suffix and path.with_suffix(".hdr").exists())


def _is_fast_header(path: Path) -> bool:
    if path.stat().st_size != 4608 or not os.access(path, os.R_OK):  # three records of 1,536 bytes
        return False
    with open(path, "rb") as file:
        return file.read(len(FAST_MARK)) == FAST_MARK


def _product(sources: Sequence[Any], where: str, whole: bool) -> Delivery | None:
    """The product of a known sensor among ``sources``. If ``whole``, every source has to belong to it."""
    found: list[Delivery] = []
    for sensor in SENSORS:
        hits = [(item, hit) for item in sources if (hit := re.fullmatch(sensor.file, stem(item), re.I))]
        if whole and len(hits) < len(sources):
            continue
        scenes = defaultdict(list)
        for item, hit in hits:
            scenes[hit["scene"] or "", hit["part"] or ""].append((item, hit))
        for (scene, part), members in scenes.items():
            if delivery := _delivery(sensor, scene, part, members, where):
                found.append(delivery)
                sources = [item for item in sources if item not in [member for member, _ in members]]
    if len(found) > 1:
        raise _several(where, [delivery.name for delivery in found])
    return found[0] if found else None


def _delivery(
    sensor: Sensor, scene: str, part: str, members: list[tuple[Any, re.Match]], where: str
) -> Delivery | None:
    header = _header_path(members[0][0], sensor.header.replace("{scene}", re.escape(scene)))
    if not header and not re.search(sensor.proof, " ".join(sorted({hit[0] for _, hit in members}))):
        return None
    finest: dict[str, tuple[str, Any]] = {}
    for item, hit in sorted(members, key=lambda member: member[1].groupdict().get("size") or ""):
        size = hit.groupdict().get("size") or ""
        first_size, first = finest.setdefault(names.code(hit["band"]), (size, item))
        if first is not item and first_size == size:
            raise _several(where, [display_name(first), display_name(item)])
    codes = tuple(code for code in sensor.bands if code in finest)
    if not codes:
        return None
    sources = tuple(finest[code][1] for code in codes)
    name = (scene.strip("_-.") + part) or Path(display_name(sources[0])).absolute().parent.name
    fields = read_header(header, sensor.dialect, part) if header else Header()
    quality = sensor.quality.replace("{scene}", re.escape(scene)).replace("{part}", re.escape(part))
    return Delivery(name, sources, sensor, codes, fields, _quality_path(sources[0], quality))


def _quality_path(source: Any, pattern: str) -> str | None:
    if is_dataset(source) or not os.path.isfile(source):
        return None
    folder = Path(source).absolute().parent
    near = sorted([*folder.glob("*"), *folder.parent.glob("R[126]0m/*")])
    return next((str(p) for p in near if _is_raster(p) and re.fullmatch(pattern, p.stem, re.I)), None)


def _header_path(source: Any, pattern: str) -> Path | None:
    if is_dataset(source) or not os.path.isfile(source):
        return None
    path = Path(source).absolute()
    for folder in [path.parent, *(parent.parent for parent in path.parents if parent.name == "GRANULE")]:
        for candidate in sorted(folder.glob("[!.]*")):
            if re.fullmatch(pattern, candidate.name, re.I):
                return candidate
    return None


def _several(where: str, scenes: Sequence[str]) -> InputError:
    return InputError(
        f"{where} holds several scenes: {listing(scenes)}. Name the file or band files of one. A second "
        f"date goes in {flag('stack')}, and `rsclass batch` maps many."
    )


def _families(sources: Sequence[Any]) -> list[list[Any]]:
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


def _band_files(rasters: list[Path], folder: Path) -> list[Path]:
    """The one scene in a folder of no known sensor, which may hold labels and results too."""
    if len(rasters) == 1:
        return rasters
    scenes = _families(rasters)
    if not scenes:
        for path in rasters:
            with open_raster(path) as dataset:
                if dataset.count > 1:
                    scenes.append([path])
    if len(scenes) > 1:
        raise _several(f"The folder {folder}", [str(files[0].relative_to(folder)) for files in scenes])
    others = [path.name for path in rasters if not scenes or path not in scenes[0]]
    if not scenes:
        raise InputError(
            f"It is unclear which rasters in {folder} are bands: {listing(others)}. List the band files."
        )
    if others:
        used = listing([path.name for path in scenes[0]])
        log.warning("The scene in %s is taken to be %s. Left out: %s.", folder, used, listing(others))
    return scenes[0]
