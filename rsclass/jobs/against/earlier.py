"""The result that a run is compared with. It may be the one that the run will replace."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from rsclass.accuracy import held_out_file
from rsclass.accuracy.held_out_file import HeldOut
from rsclass.base.log import recorded_warnings
from rsclass.base.wording import flag
from rsclass.errors import InputError, RsclassError
from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid
from rsclass.io.earlier_results import unchanged_results
from rsclass.io.gdal import display_name, gdal_settings
from rsclass.io.inputs import untracked
from rsclass.jobs.config import parse_with_config
from rsclass.jobs.options import RunJob
from rsclass.labels.classes import read_legend
from rsclass.labels.earlier_legend import kept_legend
from rsclass.labels.extract import extract_scenes, survey_scenes
from rsclass.labels.samples import Samples
from rsclass.legend import Legend
from rsclass.maps.read import MapFile, open_map
from rsclass.training.model import Model, load_model


def scene_file(stem: str, scene: int) -> str:
    """The name of a raster of the scene with this index."""
    return f"{stem}_scene{scene + 1}.tif" if scene else f"{stem}.tif"


@dataclass(frozen=True, eq=False)
class Earlier:
    """``held_out`` is None if it is not known what trained the model. ``edited`` is for the maps."""

    name: str
    model: Model | None
    maps: list[MapFile]
    held_out: HeldOut | None
    edited: bool

    def matches(self, samples: Samples) -> list[int | None]:
        """The number of the earlier map of each scene: one on its grid, or else one that overlaps it."""
        found: list[int | None] = []
        for own, scene in enumerate(samples.scenes):
            ranks = [
                (_placement(file.grid) != _placement(scene.grid), number != own, number)
                for number, file in enumerate(self.maps)
                if _overlap(scene.grid, file.grid)
            ]
            found.append(min(ranks)[-1] if ranks else None)
        if found.count(None) == len(found):
            raise InputError(
                f"The map in {self.name} is of other ground. Give {flag('against')} a result of this scene."
            )
        return found

    def keep_legend(self, job: RunJob, samples: Samples) -> tuple[RunJob, Samples]:
        """The job with a legend that keeps the earlier codes and colours, if it needs one, and its samples.

        The samples are read again, so that they are just those which the run's own settings will give.
        """
        self.matches(samples)  # refuses a result of other ground before the training
        known = {
            entry.name: entry for entry in (*self.maps[0].legend, *(self.model.legend if self.model else ()))
        }
        classes = kept_legend(samples.legend, list(known.values()), read_legend(job.legend))
        unchanged = all(any(vars(entry) == vars(kept) for kept in classes) for entry in samples.legend)
        if unchanged and (job.corrections is None or len(classes) == len(samples.legend)):
            return job, samples
        rows = [{key: value for key, value in vars(entry).items() if value is not None} for entry in classes]
        job = job.model_copy(update={"legend": rows})
        with recorded_warnings(quiet=True):
            return job, extract_scenes(job.entries(), job.labels, job)

    def renamed(self, names: dict[str, str]) -> "Earlier":
        """This result with new ``names`` for some classes. Its open maps take them too."""
        for file in self.maps:
            file.rename(Legend(tuple(replace(c, name=names.get(c.name, c.name)) for c in file.stored)))
        record = self.held_out
        return replace(
            self, held_out=record and replace(record, classes=[names.get(n, n) for n in record.classes])
        )


@contextmanager
def open_earlier(source: object) -> Iterator[Earlier | None]:
    """Open the result in the folder ``source``, if one is given. Its files do not count as inputs."""
    if source is None:
        yield None
        return
    source = getattr(source, "folder", source)  # what `run` returned
    folder = Path(source) if isinstance(source, str | Path) else None
    if not (
        folder
        and (folder / "map.tif").is_file()
        and any(map(Path.is_file, (folder / "model.npz", folder / held_out_file.NAME)))
    ):
        raise InputError(
            f"{display_name(source)} is not a result of `rsclass run`. Give {flag('against')} the folder "
            "that it wrote."
        )
    with gdal_settings(), ExitStack() as stack:
        with untracked():
            model = load_model(folder / "model.npz") if (folder / "model.npz").exists() else None
            record = folder / held_out_file.NAME
            paths = list(takewhile(Path.is_file, (folder / scene_file("map", n) for n in count())))
            maps = [stack.enter_context(open_map(path)) for path in paths]
            held_out = HeldOut.load(record) if record.exists() else _from_settings(folder, model)
            edited = not set(paths) <= set(unchanged_results(folder, [path.name for path in paths]))
        yield Earlier(folder.resolve().name, model, maps, held_out, edited)


def _from_settings(folder: Path, model: Model | None) -> HeldOut | None:
    """Version 0.1.0 kept no record. Its labels will do for the ground, if they still give its samples."""
    with suppress(RsclassError), recorded_warnings(quiet=True):
        job = parse_with_config(RunJob, folder / "run.toml", {})
        samples = survey_scenes(job.entries(), job.labels, job)
        if model and samples.counts == model.provenance.counts and job.corrections is None:
            no_deals = np.empty((0, len(samples)), np.uint8)
            return HeldOut.of(samples, samples.legend.merged()[0].names, no_deals, np.empty(0, object))
    return None


def _placement(grid: Grid) -> tuple:
    return grid.shape, grid.transform, grid.crs


def _overlap(first: Grid, second: Grid) -> bool:
    if bool(first.crs) != bool(second.crs) or (not first.crs and first.shape != second.shape):
        return False
    return Alignment.between(first, second, "The earlier map").footprint() is not None
