"""``rsclass suggest``: the sites to label next, from a result folder or from a scene."""

import os
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
from rasterio.crs import CRS

from rsclass.accuracy import held_out_file
from rsclass.accuracy.held_out_file import HeldOut
from rsclass.base.log import log
from rsclass.base.wording import counted, flag, listed
from rsclass.errors import InputError, OutputError
from rsclass.grid.placement import frame_crs
from rsclass.grid.shapes import project_vertices
from rsclass.io.gdal import gdal_settings
from rsclass.io.inputs import note_input
from rsclass.io.staging import check_output, staged
from rsclass.io.vector_style import VectorStyle
from rsclass.io.vector_writer import write_features
from rsclass.jobs.config import parse_with_config
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import SuggestJob
from rsclass.labels.extract import open_scenes, survey_scenes
from rsclass.labels.options import scene_labels
from rsclass.labels.samples import Samples
from rsclass.labels.sites import CLASS, NOVEL, RANK, RARE, REASON, TYPICAL
from rsclass.legend import Legend
from rsclass.suggestion.sites import suggest_sites
from rsclass.training.model import Model, load_model

_FORMATS = (".gpkg", ".shp", ".geojson")
_KINDS = {TYPICAL: "to cover the scene", RARE: "for rare classes", NOVEL: "unlike any sample"}


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions:
    """The ``sites`` that were written to ``path``, the best first. ``str()`` gives a summary."""

    path: Path
    sites: gpd.GeoDataFrame
    classes: tuple[str, ...]  # those that the labels have so far

    def __str__(self) -> str:
        kinds = Counter(
            text for why in self.sites[REASON] for start, text in _KINDS.items() if why.startswith(start)
        )
        known = f" So far there are {listed(self.classes, 30)}; a new one is fine." if self.classes else ""
        return (
            f"{counted(len(self.sites), 'site')} in {self.path}: "
            f"{', '.join(f'{count} {text}' for text, count in kinds.most_common())}.\n"
            f"From the top, type each one's class into the field '{CLASS}'.{known}\n"
            f"Skip a square that is mixed or unclear. Then add the file to `rsclass run` as {flag('labels')}."
        )

    __repr__ = __str__


@job_function(SuggestJob, "scene", "output")
def suggest(job: SuggestJob) -> Suggestions:
    """Write small squares to label next, the best first, to a .gpkg, .shp or .geojson file.

    ``scene`` is the folder that `rsclass.run` wrote, or what it returned, or a scene that has no map yet.
    Once its ``class`` field is filled in, the file is one more of ``labels``.

    Examples
    --------
    >>> files = rsclass.demo.simulate("demo", size=256)
    >>> list(rsclass.suggest(files.scene, "sites.gpkg", count=20).sites)
    ['rank', 'class', 'reason', 'geometry']
    """
    if Path(job.output).suffix.lower() not in _FORMATS:
        raise OutputError(f"Sites cannot be written to {job.output}. Use one of {', '.join(_FORMATS)}.")
    job, model, record = _with_result(job)
    check_output(job.output, job.overwrite)
    with gdal_settings(), ExitStack() as stack:
        samples = _samples(job, record)
        scenes = open_scenes(job.entries(), job) if samples is None else samples.scenes
        for scene in scenes:
            stack.enter_context(scene)
        if model and scenes[0].info.bands != model.scene.bands:
            raise InputError(
                f"The result's model has other bands than {scenes[0].info.name}. Run the job again, or give "
                "the scene in place of the folder."
            )
        sites = suggest_sites(scenes, samples, model, job)
    if sites.empty:
        raise InputError(f"No even, unlabelled square is left to suggest. Try a lower {flag('side')}.")
    with staged(job.output, job.overwrite) as temporary:
        _write_sites(temporary, sites, samples.legend if samples else None)
    return Suggestions(Path(job.output), sites, tuple(samples.legend.names if samples else ()))


def _with_result(job: SuggestJob) -> tuple[SuggestJob, Model | None, Path | None]:
    """If the job names a run in place of a scene: the job with its inputs, its model and its record."""
    source = job.scene[0] if len(job.scene) == 1 else None
    path = getattr(source, "folder", source)
    if not isinstance(path, str | os.PathLike):
        return job, None, None
    folder = Path(path).parent if Path(path).name in ("map.tif", "run.toml") else Path(path)
    if not os.path.isfile(folder / "run.toml"):
        return job, None, None
    model = getattr(source, "model", None)
    if model is None and (folder / "model.npz").exists():  # a run with someone else's classifier has none
        model = load_model(folder / "model.npz")
    given = {name: value for name, value in job.part(SuggestJob).items() if name != "scene"}
    record = None if job.labels else folder / held_out_file.NAME
    job = parse_with_config(SuggestJob, folder / "run.toml", given)
    _refuse_unsaved(job, folder)
    return job, model, record


def _refuse_unsaved(job: SuggestJob, folder: Path) -> None:
    """run.toml names an input that was never a file by its type, as in "the DataArray"."""
    for source in (*job.scene, *job.stack, *job.mask, *job.date_mask, job.aoi):
        name = os.path.basename(source) if isinstance(source, str) else ""
        if re.fullmatch(r"the \w+", name) and not os.path.exists(source):
            raise InputError(
                f"The result in {folder} was made from {name} in Python, of which it has no copy. "
                "Train a rsclass.Workbench on the same inputs, and call its suggest()."
            )


def _samples(job: SuggestJob, record: Path | None) -> Samples | None:
    """Those of the labels as they are now. If they were never a file, or have moved, ``record`` has them."""
    entries = job.entries()
    if not any(labels := scene_labels(entries, job.labels)):
        return None
    note_input(labels)
    try:
        return survey_scenes(entries, job.labels, job)
    except InputError as error:
        if not (record and record.exists()):
            raise
        log.info("The labels are taken from %s. %s", record.name, error)
    kept, crs = HeldOut.load(record), open_scenes(entries, job)[0].grid.crs
    outlines = gpd.GeoDataFrame({CLASS: kept.trained_classes}, geometry=kept.trained, crs=crs)
    unset = {"labels": (), "field": None, "layer": None, "labels_crs": None}
    entries = [entry.model_copy(update=unset) for entry in entries]
    return survey_scenes(entries, [outlines], job.model_copy(update=unset))


def _write_sites(path: Path, sites: gpd.GeoDataFrame, legend: Legend | None) -> None:
    shapes, crs = sites.geometry.to_numpy(), frame_crs(sites)
    if path.suffix.lower() == ".geojson":
        if not crs:
            raise OutputError("GeoJSON needs a CRS, which the scene lacks. Write a .gpkg or .shp file.")
        shapes, crs = project_vertices(shapes, crs, CRS.from_epsg(4326), 0), CRS.from_epsg(4326)
    columns = {name: sites[name] for name in (RANK, CLASS, REASON)}
    style = VectorStyle(CLASS, legend, editable=True, label=RANK)
    write_features(path, shapes, columns, crs, "Polygon", style=style)
