"""``rsclass suggest``: the sites to label next, from a result folder or from a scene."""

import os
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
from rasterio.crs import CRS

from rsclass.base.wording import counted, flag
from rsclass.errors import InputError, OutputError
from rsclass.grid.placement import frame_crs
from rsclass.grid.shapes import project_vertices
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import check_output, staged
from rsclass.io.vector_writer import write_features
from rsclass.jobs.config import parse_with_config
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import SuggestJob
from rsclass.labels.extract import open_scenes, survey_scenes
from rsclass.labels.options import scene_labels
from rsclass.labels.sites import CLASS, NOVEL, RANK, RARE, REASON, TYPICAL
from rsclass.suggestion.sites import suggest_sites
from rsclass.training.model import Model, load_model

_FORMATS = (".gpkg", ".shp", ".geojson")
_KINDS = {TYPICAL: "to cover the scene", RARE: "for rare classes", NOVEL: "unlike any sample"}


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions:
    """The ``sites`` that were written to ``path``, the best first. ``str()`` gives a summary."""

    path: Path
    sites: gpd.GeoDataFrame

    def __str__(self) -> str:
        kinds = Counter(
            text for why in self.sites[REASON] for start, text in _KINDS.items() if why.startswith(start)
        )
        return (
            f"{counted(len(self.sites), 'site')} in {self.path}: "
            f"{', '.join(f'{count} {text}' for text, count in kinds.most_common())}.\n"
            f"Type each one's class into the field '{CLASS}', from the top. Skip a square that is mixed "
            f"or unclear.\nThen give the file to `rsclass run` as {flag('labels')}, beside any others."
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
    job, model = _with_result(job)
    check_output(job.output, job.overwrite)
    entries = job.entries()
    with gdal_settings(), ExitStack() as stack:
        samples = survey_scenes(entries, job.labels, job) if any(scene_labels(entries, job.labels)) else None
        scenes = open_scenes(entries, job) if samples is None else samples.scenes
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
        _write_sites(temporary, sites)
    return Suggestions(Path(job.output), sites)


def _with_result(job: SuggestJob) -> tuple[SuggestJob, Model | None]:
    """If the job names a run or its map in place of a scene: the job with its inputs, and its model."""
    source = job.scene[0] if len(job.scene) == 1 else None
    path = getattr(source, "folder", source)
    if not isinstance(path, str | os.PathLike):
        return job, None
    folder = Path(path).parent if Path(path).name in ("map.tif", "run.toml") else Path(path)
    if not os.path.isfile(folder / "run.toml"):
        return job, None
    model = getattr(source, "model", None)
    if model is None and (folder / "model.npz").exists():  # a run with someone else's classifier has none
        model = load_model(folder / "model.npz")
    given = {name: value for name, value in job.part(SuggestJob).items() if name != "scene"}
    return parse_with_config(SuggestJob, folder / "run.toml", given), model


def _write_sites(path: Path, sites: gpd.GeoDataFrame) -> None:
    shapes, crs = sites.geometry.to_numpy(), frame_crs(sites)
    if path.suffix.lower() == ".geojson":
        if not crs:
            raise OutputError("GeoJSON needs a CRS, which the scene lacks. Write a .gpkg or .shp file.")
        shapes, crs = project_vertices(shapes, crs, CRS.from_epsg(4326), 0), CRS.from_epsg(4326)
    write_features(path, shapes, {name: sites[name] for name in (RANK, CLASS, REASON)}, crs, "Polygon")
