"""Which files make up a scene, and in what order."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rsclass.base.log import log
from rsclass.base.source_names import expand_pattern
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.io.archives import archive_of, gdal_name, is_archive, is_folder, list_folder, plain_path
from rsclass.io.gdal import display_name
from rsclass.io.joined_tiles import join_tiles
from rsclass.io.variables import is_container, raster_variables
from rsclass.scenes import band_names as names
from rsclass.scenes.products import sensors
from rsclass.scenes.products.band_files import band_families, band_files, several_scenes, stem
from rsclass.scenes.products.headers import FAST_MARK, Header, read_header
from rsclass.scenes.products.sensors import Sensor
from rsclass.scenes.quality import holds_flags, kind_of_band

RASTERS = {".tif", ".tiff", ".gtif", ".jp2", ".img", ".vrt", ".dat", ".bil", ".bip", ".bsq", ".ntf"}
SIDECARS = {".txt", ".xml", ".json", ".tfw", ".hdr", ".ovr", ".msk", ".prj", ".aux", ".rrd", ".qml"}
DEPTH = 7  # the bands of a Sentinel-2 product lie four folders down, and unzipping adds up to two
_TILE = re.compile(r"(.+?)-?\d{10}-\d{10}")  # Earth Engine adds the first row and column to the name


@dataclass(frozen=True)
class Delivery:
    """The rasters of one scene, in band order.

    Attributes
    ----------
    codes
        For a known sensor, each file's band. Empty where one file holds them all.
    quality
        The source of the raster that flags cloud.
    variables
        The name of each source within its NetCDF file or Zarr store.
    """

    name: str
    sources: tuple[Any, ...]
    sensor: Sensor | None = None
    codes: tuple[str, ...] = ()
    header: Header = field(default_factory=Header)
    quality: Any = None
    variables: tuple[str, ...] = ()


def discover(source: Any, version_1: bool = False) -> Delivery:
    """Resolve a path, URL, pattern, folder, archive, open dataset or sequence of band files.

    ``version_1`` knows only the products that a model of that format was trained with.
    """
    given = source if isinstance(source, list | tuple) else [source]
    sources = [plain_path(found) for item in given for found in expand_pattern(item)]
    if not sources:
        raise InputError("No scene was given. Name a raster, its band files or a product folder.")
    folders = list(filter(is_folder, sources))
    if folders and len(sources) > 1:
        raise InputError(
            f"{folders[0]} is a whole scene, but more was given with it. Add a second date with "
            f"{flag('stack')}, or another training scene with {flag('scene')}."
        )
    if len(sources) == 1 and is_container(sources[0]):
        return _of_variables(sources[0])
    if folders:
        return _of_folder(Path(folders[0]), version_1)
    if len(sources) == 1 and _is_header(sources[0]):
        return _of_folder(Path(sources[0]).parent, version_1)
    return _of_files(sources, version_1)


def _is_ancillary(name: str, version_1: bool = False) -> bool:
    return bool(re.search(sensors.VERSION_1_ANCILLARY if version_1 else sensors.ANCILLARY, name, re.I))


def _is_local(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and bool(os.path.isfile(source) or archive_of(source))


def _is_header(source: Any) -> bool:
    patterns = (sensor.header.replace("{scene}", ".+") for sensor in sensors.SENSORS)
    return _is_local(source) and any(re.fullmatch(each, Path(source).name, re.I) for each in patterns)


def _of_files(sources: list[Any], version_1: bool) -> Delivery:
    rasters = [item for item in sources if Path(display_name(item)).suffix.lower() not in SIDECARS] or sources
    bands = [item for item in rasters if not _is_ancillary(stem(item), version_1)]
    where = "The list of band files"
    if product := _product(bands, where, True, version_1) or _of_tiles(rasters, where, whole=True):
        return product
    if len(rasters) > 1 and (families := band_families(rasters)):
        strangers = [display_name(item) for item in rasters if item not in families[0]]
        if len(families) == 1 and strangers:
            log.warning("%s will be used as bands too, though named unlike the rest.", listing(strangers))
    return _plain(rasters)


def _of_variables(path: Any) -> Delivery:
    variables = raster_variables(path)
    bands = {
        name: source for name, source in variables.items() if not (_is_ancillary(name) or holds_flags(name))
    }
    if not bands:
        return _plain([path])
    quality = next((source for name, source in variables.items() if kind_of_band(name)), None)
    return Delivery(stem(path), tuple(bands.values()), quality=quality, variables=tuple(bands))


def _of_tiles(sources: Sequence[Any], where: str, whole: bool) -> Delivery | None:
    """The tiles of one Earth Engine export. If ``whole``, every source has to be one."""
    hits = {item: hit[1] for item in filter(_is_local, sources) if (hit := _TILE.fullmatch(stem(item)))}
    if len(hits) < 2 or (whole and len(hits) < len(sources)):
        return None
    exports = sorted(set(hits.values()))
    if len(exports) > 1:
        raise several_scenes(where, [f"{export}*" for export in exports])
    return Delivery(exports[0], (join_tiles([gdal_name(os.path.abspath(item)) for item in hits]),))


def _plain(sources: Sequence[Any]) -> Delivery:
    stems = [stem(item) for item in sources]
    shared = names.shared_start(stems)
    name = stems[0] if len(stems) == 1 else re.sub(r"(?i)[\W_]*(band|b)?[\W_0]?$", "", shared) or stems[0]
    return Delivery(name, tuple(sources))


def _of_folder(folder: Path, version_1: bool) -> Delivery:
    where = str(folder) if is_archive(folder) else f"The folder {folder}"
    rasters = _topmost_rasters(folder, version_1)
    if not rasters:
        if is_archive(folder):
            return _plain([folder])  # GDAL opens some by itself, such as zipped SRTM heights
        packed = [
            path for paths in list_folder(folder) for path in paths if is_archive(path) or is_container(path)
        ]
        if len(packed) > 1:
            raise several_scenes(where, [path.name for path in packed])
        if not packed:
            raise InputError(f"{where} holds no raster. Name the scene's file or files.")
        return discover(packed[0], version_1)
    product = _product(rasters, where, False, version_1) or _of_tiles(rasters, where, whole=False)
    if product is None:
        return _with_quality(_plain(band_files(rasters, folder)))
    if product.sensor and product.sensor.mark and 0 < len(product.codes) < len(product.sensor.bands):
        missing = [name for code, name in product.sensor.bands.items() if code not in product.codes]
        log.warning("%s has no file for %s.", where, listing(missing))
    return product


def _with_quality(delivery: Delivery) -> Delivery:
    """A quality raster that is named after the scene, as composite_udm2.tif is after composite.tif."""
    for path in _rasters(_files_near(delivery.sources[0])):
        rest = path.stem.removeprefix(delivery.name)
        if rest != path.stem and re.fullmatch(r"(?i)[_.-](QA_PIXEL|SCL|Fmask|udm2)", rest):
            return replace(delivery, quality=path)
    return delivery


def _topmost_rasters(folder: Path, version_1: bool) -> list[Path]:
    """The rasters nearest the top count, so that results and old copies in subfolders are ignored."""
    level = [folder]
    for _ in range(DEPTH):
        listed = [list_folder(parent) for parent in level]
        level, files = ([path for entry in listed for path in entry[kind]] for kind in (0, 1))
        level = [path for path in level if path.suffix == ".SAFE"] or [
            p for p in level if not is_container(p)
        ]
        rasters = list(filter(_is_fast_header, files)) or [
            path for path in _rasters(files) if not _is_ancillary(path.stem, version_1)
        ]
        if rasters:
            return rasters
    return []


def _rasters(files: list[Path]) -> list[Path]:
    raw = {path.with_suffix("") for path in files if path.suffix == ".hdr"}
    return [path for path in files if path.suffix.lower() in RASTERS or (not path.suffix and path in raw)]


def _is_fast_header(path: Path) -> bool:
    if not os.access(path, os.R_OK) or path.stat().st_size != 4608:  # three records of 1,536 bytes
        return False
    with open(path, "rb") as file:
        return file.read(len(FAST_MARK)) == FAST_MARK


def _product(sources: Sequence[Any], where: str, whole: bool, version_1: bool) -> Delivery | None:
    """The product of a known sensor among ``sources``. If ``whole``, every source has to belong to it."""
    found: list[Delivery] = []
    for sensor in sensors.VERSION_1_SENSORS if version_1 else sensors.SENSORS:
        hits = [(item, hit) for item in sources if (hit := re.fullmatch(sensor.file, stem(item), re.I))]
        if whole and len(hits) < len(sources):
            continue
        scenes = defaultdict(list)
        for item, hit in hits:
            scenes[hit["scene"] or "", hit["part"] or ""].append((item, hit))
        for members in scenes.values():
            if delivery := _delivery(sensor, members, where, version_1):
                found.append(delivery)
                sources = [item for item in sources if item not in [member for member, _ in members]]
    if len(found) > 1:
        raise several_scenes(where, [delivery.name for delivery in found])
    return found[0] if found else None


def _delivery(
    sensor: Sensor, members: list[tuple[Any, re.Match]], where: str, version_1: bool
) -> Delivery | None:
    first, scene, part = members[0][0], members[0][1]["scene"] or "", members[0][1]["part"] or ""

    def find(pattern: str, paths: list[Path], key: str) -> Path | None:
        pattern = pattern.replace("{scene}", re.escape(scene)).replace("{part}", re.escape(part))
        return next((path for path in paths if re.fullmatch(pattern, getattr(path, key), re.I)), None)

    near = _files_near(first)
    path = find(sensor.header, near, "name")
    if not path and not re.search(sensor.proof, " ".join(sorted({hit[0] for _, hit in members}))):
        return None
    header = read_header(path, sensor.dialect, part) if path else Header()
    if not version_1 and not sensor.is_called(header.fields.get("SENSOR", "")):
        return None
    finest: dict[str, tuple[str, Any]] = {}
    for item, hit in sorted(members, key=lambda member: member[1].groupdict().get("size") or ""):
        size = hit.groupdict().get("size") or ""
        kept_size, kept = finest.setdefault(names.code(hit["band"]), (size, item))
        if kept is not item and kept_size == size:
            raise several_scenes(where, [display_name(kept), display_name(item)])
    codes = tuple(code for code in sensor.bands if code in finest)
    sources = tuple(finest[code][1] for code in codes)
    if not codes and sensor.one_file and not version_1:
        sources = tuple(item for code, (_, item) in finest.items() if code != "PAN")
    if not sources:
        return None
    name = (scene.strip("_-.") + part) or Path(display_name(sources[0])).absolute().parent.name
    return Delivery(name, sources, sensor, codes, header, find(sensor.quality, _rasters(near), "stem"))


def _files_near(source: Any) -> list[Path]:
    """The files beside a band. In a SAFE, also those of the neighbouring folders and those at the top."""
    if not _is_local(source):
        return []
    folder = Path(source).absolute().parent
    tops = [parent.parent for parent in folder.parents if parent.name == "GRANULE"]
    others = list_folder(folder.parent)[0] if re.fullmatch(r"R\d0m|IMG_DATA", folder.name) else []
    return [
        path
        for each in (folder, *others, *tops)
        if os.access(archive_of(each) or each, os.R_OK)
        for path in list_folder(each)[1]
    ]
