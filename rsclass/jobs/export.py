"""``rsclass export``: a map as polygons, a picture, a style or a table. ``_WRITERS`` lists the formats."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from rsclass.base.wording import MAPPED_AREA, flag
from rsclass.errors import InputError
from rsclass.io.csv import write_csv
from rsclass.io.gdal import display_name, gdal_settings
from rsclass.io.own_styles import is_own_style_file, style_path, with_checksum
from rsclass.io.staging import check_output, staged
from rsclass.jobs.functions import job_function, parsed
from rsclass.jobs.options import ExportJob
from rsclass.labels.renaming import apply_legend
from rsclass.legend import Legend
from rsclass.maps.areas import MappedAreas, mapped_areas
from rsclass.maps.qml import map_style
from rsclass.maps.read import MapFile, open_map


@job_function(ExportJob, "map", "output")
def export(job: ExportJob) -> Path:
    """Write a map in the format that the extension of ``output`` names, and return that path.

    Use ``.gpkg``, ``.shp`` or ``.geojson`` for polygons, ``.png`` or ``.pdf`` for a map sheet, ``.kmz`` for
    an overlay, ``.qml`` for a QGIS style, and ``.csv`` for hectares per class.
    """
    map, output = job.map, job.output
    # The style that came with the map is no work of the user's, so another may take its place.
    overwrite = job.overwrite or (_is_style_of_map(job) and is_own_style_file(Path(output)))
    check_output(output, overwrite, [map, job.zones])
    suffix = Path(output).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(
            f"The format of {display_name(output)} is unknown. End it with {', '.join(_WRITERS)}."
        )
    if job.zones is not None and suffix != ".csv":
        raise InputError(
            f"{flag('zones')} makes a table of areas, not {display_name(output)}. Give a .csv as the output."
        )
    if job.assessment is not None and _WRITERS[suffix] is not _figure:
        raise InputError(
            f"{flag('assessment')} is for a map sheet, a .pdf or .png. The adjusted hectares are in the "
            "assessment's own areas.csv."
        )
    if job.zones is None and (job.zone_field or job.zone_layer):
        raise InputError(
            f"{flag('zone_field')} and {flag('zone_layer')} describe a file of zones. Give it with "
            f"{flag('zones')}."
        )
    with (
        gdal_settings(),
        open_map(map, job.threads) as map_file,
        staged(output, overwrite, [map_file.files, job.zones]) as temporary,
    ):
        apply_legend(job.legend, [map_file])
        _WRITERS[suffix](temporary, map_file, job)
    return Path(output)


def export_command(job: ExportJob) -> str:
    return f"Wrote {parsed(export)(job)}"


def _is_style_of_map(job: ExportJob) -> bool:
    """Whether the output is the file that QGIS loads with the map."""
    if not (isinstance(job.map, str | os.PathLike) and os.path.isfile(job.map)):
        return False
    return os.path.realpath(str(job.output)) == os.path.realpath(style_path(Path(job.map)))


# Each writer imports its own libraries: a table should not wait for matplotlib, nor a figure for geopandas.
def _layer(path: Path, map_file: MapFile, job: ExportJob) -> None:
    from rsclass.maps.polygons import write_layer

    write_layer(path, map_file)


def _geojson(path: Path, map_file: MapFile, job: ExportJob) -> None:
    from rsclass.maps.polygons import write_geojson

    write_geojson(path, map_file)


def _figure(path: Path, map_file: MapFile, job: ExportJob) -> None:
    from rsclass.report.sheet import write_sheet

    write_sheet(path, map_file, job, job.threads)


def _overlay(path: Path, map_file: MapFile, job: ExportJob) -> None:
    from rsclass.maps.kmz import write_kmz
    from rsclass.report.facts import default_title

    write_kmz(path, map_file, job.title or default_title(map_file), job.threads)


def _style(path: Path, map_file: MapFile, job: ExportJob) -> None:
    style = map_style(map_file.stored)
    path.write_bytes(with_checksum(style) if _is_style_of_map(job) and job.legend is None else style)


def _table(path: Path, map_file: MapFile, job: ExportJob) -> None:
    header = ("code", "name", "pixels", f"hectares ({MAPPED_AREA})", "percent")
    if job.zones is None:
        write_csv(path, [header, *_rows(map_file.legend, mapped_areas(map_file, job.threads))])
        return
    from rsclass.maps.zones import zone_areas

    zones = zone_areas(map_file, job.zones, job.zone_field, job.zone_layer)
    rows = []
    for name, zone in zones.items():
        unmapped = None if zone.unmapped_hectares is None else round(zone.unmapped_hectares, 4)
        rows += [(name, *row, unmapped) for row in _rows(map_file.legend, zone.mapped)]
    write_csv(path, [("zone", *header, "unmapped hectares of the zone"), *rows])


def _rows(legend: Legend, areas: MappedAreas) -> Iterator[tuple]:
    sizes = areas.sizes
    for entry, pixels, size in zip(legend, areas.pixels, sizes, strict=True):
        hectares = None if areas.hectares is None else round(size, 6)
        yield (
            entry.code,
            entry.name,
            pixels,
            hectares,
            round(100 * size / sizes.sum(), 2) if sizes.any() else None,
        )


_WRITERS: dict[str, Callable[[Path, MapFile, ExportJob], None]] = {
    ".gpkg": _layer,
    ".shp": _layer,
    ".geojson": _geojson,
    ".png": _figure,
    ".pdf": _figure,
    ".kmz": _overlay,
    ".qml": _style,
    ".csv": _table,
}
