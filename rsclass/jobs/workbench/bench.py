"""The workbench itself: its requests, and what it keeps between them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from geopandas import GeoDataFrame

from rsclass.base.log import log, recorded_warnings
from rsclass.base.memory import RoundMemory
from rsclass.errors import InputError
from rsclass.grid.grid import Grid
from rsclass.io.gdal import gdal_settings
from rsclass.jobs.functions import job_function
from rsclass.jobs.workbench.options import WorkbenchJob
from rsclass.jobs.workbench.preview import View, preview
from rsclass.jobs.workbench.requests import Kind, Requests
from rsclass.jobs.workbench.status import NO_CLASSES, Status, extended, recoded
from rsclass.jobs.workbench.validation import Validation, validate
from rsclass.labels.extract import (
    open_label_files,
    open_scenes,
    survey_files,
    training_fault,
    with_scene_pixels,
)
from rsclass.labels.options import LabelledScenes
from rsclass.labels.pixel_reader import ChangeReader
from rsclass.labels.read import NoClassesError
from rsclass.labels.samples import Samples
from rsclass.legend import Legend
from rsclass.progress import check_cancelled
from rsclass.scenes.views import RememberingScene, ViewReader
from rsclass.suggestion.options import SuggestOptions
from rsclass.suggestion.sites import suggest_sites
from rsclass.training.model import Model
from rsclass.training.train import train_and_validate

ROUND_BYTES = 2**28  # of pixels that one training keeps for the next; the rest are read again


@job_function(WorkbenchJob, "scene", "labels")
def _options(job: WorkbenchJob) -> WorkbenchJob:
    """Keep a scene open for live work: `train` after each edit of the labels, and `preview` any view.

    It takes the options of `run`, and passes over those for files and reports, since it writes nothing.
    Any thread may call it. A request that a newer one has replaced raises `rsclass.Cancelled`.

    Examples
    --------
    >>> files = rsclass.demo.simulate("demo", size=256)
    >>> with rsclass.Workbench(files.scene, field="class") as bench:
    ...     status = bench.train(files.labels)
    ...     bench.preview().codes.shape
    (256, 256)
    """
    return job


class Workbench:
    __doc__, __signature__ = _options.__doc__, _options.__signature__  # type: ignore[attr-defined]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self._job = job = _options(*arguments, **keywords)
        self._scenes = open_scenes(job.entries(), job)
        self._requests, self._status = Requests(), Status()
        self._labels = job.labels
        self._kept: dict[str, Any] = {}  # what the last tuning chose
        self._forget()

    @property
    def status(self) -> Status:
        """The classes, their polygons and the model, as the last `train` or `tune` left them."""
        return self._status

    @property
    def model(self) -> Model | None:
        """None until two classes have pixels."""
        return self._status.model

    @property
    def legend(self) -> Legend:
        """The labels' classes. With ``keep_codes``, also those that have gone."""
        return self._status.legend

    @property
    def grid(self) -> Grid:
        """The first scene's ``crs``, ``transform`` and ``shape``."""
        return self._scenes[0].grid

    def train(self, labels: Any = None) -> Status:
        """Train on all of ``labels``: a file, a GeoDataFrame or a list of them. Default: the last ones.

        Only newly labelled pixels are read. The first model is tuned as in `run`, and later ones keep its
        parameters. This cancels every older request. If it fails or is cancelled, the last model stays.
        """
        with self._request("train"):
            labels = self._labels if labels is None else LabelledScenes.parse({"labels": labels}).labels
            with recorded_warnings(quiet=True) as warnings:
                legend, samples = self._extract(labels)
                model = None
                if samples is not None and not training_fault(samples):
                    samples = with_scene_pixels(samples, self._job.threads)
                    model = self._fit(samples, tune=not self._kept)
            notes = (*(samples.notes if samples is not None else ()), *warnings)
            check_cancelled()
            for note in notes:
                if note not in self._status.notes:
                    log.warning("%s", note)
            self._memory.end_round()
            self._labels = labels
            return self._keep(Status(legend, samples, model, notes))

    def tune(self) -> Status:
        """Choose the parameters again, as `run` would for the last labels, and train with them.

        Previews show the last model meanwhile.
        """
        with self._request("tune"):
            model = self._fit(self._trained_samples(), tune=True)
            check_cancelled()
            return self._keep(replace(self._status, model=model))

    def validate(self) -> Validation:
        """Hold out the last labels' polygons, as `run` would with these parameters. Previews go on."""
        with self._request("validate"):
            validation = validate(self._trained_samples(), self._kept_options())
            check_cancelled()
            return validation

    def suggest(self, **options: Any) -> GeoDataFrame:
        """The sites that `rsclass.suggest` would write for the last labels, or for none. Previews go on.

        It takes ``count``, ``side`` and ``seed``. Fill in ``class``, and add the rows to the labels.
        """
        with self._request("suggest"):
            chosen = SuggestOptions.parse({"seed": self._job.seed, "threads": self._job.threads} | options)
            status = self._status
            sites = suggest_sites(self._scenes, status.samples, status.model, chosen)
            check_cancelled()
            return sites

    def preview(
        self, bounds: Sequence[float] | None = None, *, max_pixels: int | None = None, scene: int = 0
    ) -> View:
        """Classify a view. This cancels an older preview, and waits for a training that is under way.

        Parameters
        ----------
        bounds
            Left, bottom, right and top, in the scene's CRS. Default: the whole scene.
        max_pixels
            A larger view is classified at every 2nd, 4th, 8th... pixel. Default: 2,097,152, or fewer for a
            scene of over 32 bands.
        scene
            Which of several scenes, from 0.
        """
        with self._request("preview"):
            if scene not in range(len(self._views)):
                raise InputError(f"There is no scene {scene!r}. The last is {len(self._views) - 1}.")
            view = preview(self._views[scene], self._status, self._job, bounds, max_pixels)
            check_cancelled()
            return view

    def close(self) -> None:
        """Cancel all requests, wait for them to stop, and close the files. `model` stays."""
        with self._requests.start("close"):
            self._forget()
            for scene in self._scenes:
                scene.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Workbench on {self._scenes[0].info.name}. {self._status}>"

    @contextmanager
    def _request(self, kind: Kind) -> Iterator[None]:
        with self._requests.start(kind), gdal_settings():
            yield

    def _forget(self) -> None:
        self._memory = RoundMemory(ROUND_BYTES)
        self._remembering = tuple(RememberingScene.of(scene, self._memory) for scene in self._scenes)
        self._views = [ViewReader(scene, self._job.threads) for scene in self._scenes]

    def _extract(self, labels: Sequence[Any]) -> tuple[Legend, Samples | None]:
        job, entries = self._job, self._job.entries()
        known = self.legend if job.keep_codes else NO_CLASSES
        if not (labels or any(entry.labels for entry in entries)):
            return known, None
        try:
            files, notes = open_label_files(entries, labels, job)
        except NoClassesError:
            return known, None
        legend = files[0][0].legend
        if job.keep_codes:
            legend = extended(known, legend)
            files = recoded(files, legend)
        samples = survey_files(self._scenes, files, job, notes, ChangeReader(self._memory))
        return legend, replace(samples, scenes=self._remembering)

    def _fit(self, samples: Samples, tune: bool) -> Model:
        # Each fit starts afresh. From the last support vectors it would end elsewhere within the solver's
        # tolerance, and so differ from `run` in some pixels. A tolerance that hides this costs more time.
        options = self._job if tune else self._kept_options()
        return train_and_validate(samples, options, validate=tune or bool(options.min_confidence)).model

    def _keep(self, status: Status) -> Status:
        self._status = status
        if status.model:
            chosen = status.model.parameters
            self._kept = {"C": chosen.C, "gamma": chosen.gamma, "smooth": status.model.smooth}
        return status

    def _kept_options(self) -> WorkbenchJob:
        return self._job.model_copy(update=self._kept)

    def _trained_samples(self) -> Samples:
        status = self._status
        if status.model is None or status.samples is None:
            raise InputError(status.message)
        return status.samples
