"""Compare the reducers and classifiers on a scene and its labels."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from textwrap import fill

import numpy as np

from rsclass.accuracy.matrix import Figures, Interval, Tally, unit_intervals
from rsclass.accuracy.text import format_table, percent, span
from rsclass.base.wording import counted, fields_read, listed
from rsclass.errors import InputError
from rsclass.io.csv import write_csv
from rsclass.io.staging import staged_folder
from rsclass.jobs.compare.trials import FULL, SAME_SIZE, Trial, Variant, entries, trials
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import CompareJob
from rsclass.jobs.settings import job_inputs
from rsclass.jobs.train import job_samples
from rsclass.labels.samples import Samples
from rsclass.progress import listening, track
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import spread_of_pixels
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.dataset import ClassWeight, Dataset
from rsclass.training.prepare import dataset
from rsclass.training.train import class_weights, method_for
from rsclass.training.tuning import Tuning, tune

FILES = ("comparison.csv", "comparison.png")
PIXELS = 10_000  # of the scene, on which prediction is timed
KIND = "agreement on held-out polygons"


@dataclass(frozen=True)
class Row:
    """One method's figures. Counts are means over the folds, and times are medians.

    Attributes
    ----------
    kept, needed
        The samples that the reduction kept, and those together with all that the repair ever gave a weight.
    support_vectors
        For nearest-seed, the seeds. A random forest has none.
    prediction_seconds
        For the comparison's ``pixels``, on one thread and without compaction.
    accuracy, class_averaged
        Agreement on held-out polygons, from 0 to 1.
    agreement, map_agreement
        The share of labels that equal the full SVM's: on held-out polygons, and on pixels all over the scene.
    """

    method: str
    variant: str
    kept: int
    needed: int
    support_vectors: int
    reduction_seconds: float
    training_seconds: float
    prediction_seconds: float
    accuracy: float
    class_averaged: float
    agreement: float
    map_agreement: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found: a row a method, the full SVM first. ``str()`` gives the table.

    ``interval`` is that of the full SVM's accuracy, and ``unscored`` names the classes that could not be
    held out. ``pandas.DataFrame(comparison.rows)`` makes a data frame.
    """

    rows: tuple[Row, ...]
    scene: str
    kernel: str
    folds: int
    pixels: int
    interval: Interval
    unscored: tuple[str, ...]
    folder: Path | None = None
    label_fields: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        header = [
            ("", "samples", "support", "reduce", "train", "predict", "", "class-", "same as"),
            ("method", "used", "vectors", "ms", "ms", "ms", "accuracy", "averaged", "full SVM"),
        ]
        blocks = [
            f"{self.scene}: {self.kernel} kernel, {counted(self.folds, 'fold')} of whole polygons",
            "\n".join(format_table([*header, *map(_cells, self.rows)])),
            "\n".join(fill(note, 96) for note in self._notes()),
        ]
        if self.folder:
            blocks.append(f"Wrote {' and '.join(FILES)} into {self.folder}")
        return "\n\n".join(blocks)

    __repr__ = __str__

    def _notes(self) -> Iterator[str]:
        yield (
            f"Accuracy is {KIND}, not the map's accuracy. All methods share one deal into folds, while "
            "`rsclass run` reports the mean of several. The full SVM's 95% interval is "
            f"{span(self.interval)}, so small differences may be chance."
        )
        yield from fields_read(self.label_fields)
        if self.unscored:
            yield f"Not scored, since no polygon could be held out: {listed(self.unscored)}."
        yield (
            "All SVMs use the full SVM's parameters. Counts and times are for one fold's model. "
            "A repaired method's samples are all that it ever needed. "
            f"Prediction is of {counted(self.pixels, 'pixel')} on one thread."
        )


@job_function(CompareJob, "scene", "labels", "output")
def compare(job: CompareJob) -> Comparison:
    """Run the full SVM, each reducer, the first paper's classifiers and a random forest on the same folds.

    Each reducer runs with and without repair, and beside a random sample of the same size. A fold's C and
    gamma are tuned for the full SVM, on the other folds alone. Compilation is in none of the times.
    """
    output = job.output
    staging = (
        nullcontext() if output is None else staged_folder(output, FILES, job.overwrite, job_inputs(job))
    )
    with staging as folder, job_samples(job) as samples:
        result = _compare(samples, job)
        if folder is None:
            return result
        from rsclass.jobs.compare.figure import write_comparison

        cells = ([round(x, 6) if isinstance(x, float) else x for x in astuple(row)] for row in result.rows)
        header = [*(field.name for field in fields(Row)), "predicted_pixels", "kind"]
        write_csv(folder / FILES[0], [header, *([*row, result.pixels, KIND] for row in cells)])
        write_comparison(folder / FILES[1], result.rows, result.scene, result.pixels)
    return replace(result, folder=Path(output))


def _compare(samples: Samples, job: CompareJob) -> Comparison:
    class_weight = class_weights(job, samples.legend)
    feature_set, data = dataset(samples, job)
    if not data.folds:
        raise InputError(
            "No polygon can be held out, so there is nothing to compare the methods on. "
            "Draw several separate polygons for each class."
        )
    pixels, chosen = _scene_pixels(samples, feature_set, data, job.threads), entries(job.reducers)
    found: dict[Variant, list[Trial]] = {entry: [] for entry in chosen}
    steps = _trials(chosen, data, pixels, tune(data, job, class_weight), class_weight, job)
    for entry, trial in track(steps, "Comparing", len(chosen) * len(data.folds)):
        found[entry].append(trial)

    legend, merges = samples.legend.merged()
    scored = replace(data, weight=samples.weight)[data.scored]
    scored = scored[np.argsort(scored.fold, kind="stable")]  # the order of the trials' answers
    rows, tallies = zip(
        *(_row(entry, found[entry], found[FULL], scored, np.array(merges)) for entry in chosen), strict=True
    )
    return Comparison(
        rows=rows,
        scene=", ".join(scene.info.name for scene in samples.scenes),
        kernel=job.kernel,
        folds=len(data.folds),
        pixels=len(pixels),
        interval=unit_intervals(tallies[0], len(legend)).overall,
        unscored=tuple(name for k, name in enumerate(legend.names) if k not in tallies[0].reference),
        label_fields=samples.label_fields,
    )


def _trials(
    chosen: Sequence[Variant],
    data: Dataset,
    pixels: np.ndarray,
    tuning: Tuning,
    class_weight: ClassWeight,
    job: CompareJob,
) -> Iterator[tuple[Variant, Trial]]:
    with SolverPool(job.threads) as pool:
        for fold in data.folds:
            train, test = data.without(fold), data.X[(data.fold == fold) & data.scored]
            each = trials(chosen, train, test, pixels, method_for(job, tuning, fold), class_weight, pool)
            for entry in chosen:
                with listening(None):
                    trial = next(each)
                yield entry, trial


def _scene_pixels(
    samples: Samples, feature_set: FeatureSet, data: Dataset, threads: int | None
) -> np.ndarray:
    """Pixels from all over the first scene. Of a remote one, or where those are all nodata, the samples."""
    scene = samples.scenes[samples.scene[0]]
    pixels = data.X if scene.remote else spread_of_pixels(scene, feature_set, 48, 3 * PIXELS, threads)
    pixels = pixels if len(pixels) else data.X
    return pixels[np.linspace(0, len(pixels) - 1, min(PIXELS, len(pixels)), dtype=int)]


def _row(
    entry: Variant, own: list[Trial], full: list[Trial], scored: Dataset, merges: np.ndarray
) -> tuple[Row, Tally]:
    """Pool an entry's folds. Classes count as the map shows them, that is, after ``merges``."""

    def answers(each: list[Trial], where: str) -> np.ndarray:
        return merges[np.concatenate([getattr(trial, where) for trial in each])]

    tally = Tally.of(scored.group, answers(own, "held_out"), merges[scored.y], scored.weight)
    figures = Figures.of(tally.matrix(merges.max() + 1))
    counts = np.mean([(trial.kept, trial.needed, trial.vectors) for trial in own], axis=0).round().astype(int)
    seconds = np.median([trial.seconds for trial in own], axis=0)
    same = [float((answers(own, where) == answers(full, where)).mean()) for where in ("held_out", "mapped")]
    values: list = [*counts.tolist(), *seconds.tolist(), figures.overall, figures.class_averaged, *same]
    return Row(*entry, *values), tally


def _cells(row: Row) -> list[str]:
    name = f"  {row.variant}" if row.variant == SAME_SIZE else ", ".join(filter(None, astuple(row)[:2]))
    times = (row.reduction_seconds, row.training_seconds, row.prediction_seconds)
    return [
        name,
        f"{row.needed:,}",
        f"{row.support_vectors:,}" if row.support_vectors else "",
        *(f"{1000 * seconds:,.1f}" for seconds in times),
        *map(percent, (row.accuracy, row.class_averaged, row.agreement)),
    ]
