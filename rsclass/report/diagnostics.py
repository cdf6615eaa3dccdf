"""What the analyst gets: diagnostics.html, and the doubtful polygons to open in QGIS."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rsclass.accuracy.changes import Changes
from rsclass.accuracy.held_out import LEAST_SHARE, doubtful_polygons
from rsclass.accuracy.matrix import Tally
from rsclass.base.wording import listing
from rsclass.classification.scene import Classified
from rsclass.io.vector_style import VectorStyle
from rsclass.io.vector_writer import write_features
from rsclass.labels.samples import Samples
from rsclass.labels.separability import jeffries_matusita, verdict
from rsclass.maps.read import MapFile
from rsclass.report.pages import write_page
from rsclass.report.pictures import file_name
from rsclass.report.trouble import trouble
from rsclass.training.importance import feature_importance
from rsclass.training.train import Training
from rsclass.training.tuning import MOST_CLASSES, SAMPLES, SCORE

FILES: tuple[str, str] = ("diagnostics.html", "doubtful.gpkg")
LISTED = 25  # rows of a table that can grow without bound
LIBRARIES = ("rsclass", "numpy", "numba", "rasterio", "geopandas", "shapely", "pyproj")


def write_diagnostics(
    folder: Path,
    samples: Samples,
    training: Training,
    maps: Sequence[tuple[MapFile, Classified]],
    changes: Changes | None,
    warnings: Sequence[str],
    settings: Mapping[str, Any],
    threads: int | None,
) -> None:
    """Write ``FILES`` straight into ``folder``, which the caller stages."""
    doubtful = doubtful_features(samples, training)
    shapes, columns = doubtful.geometry.to_numpy(), dict(doubtful.drop(columns="geometry").items())
    kinds = {f"Multi{kind.removeprefix('Multi')}" for kind in doubtful.geom_type}
    kind = kinds.pop() if len(kinds) == 1 and "MultiGeometryCollection" not in kinds else "Unknown"
    style = VectorStyle("class", samples.legend, label="id")
    write_features(folder / FILES[1], shapes, columns, doubtful.crs, kind, style=style)
    model, fitted = training.model, ~training.data.outlier
    write_page(
        folder / FILES[0],
        FILES[0],
        title="Training diagnostics",
        facts={"Scene": ", ".join(model.provenance.scenes), "Features": listing(model.feature_set.names, 14)},
        model=model,
        warnings=list(dict.fromkeys(warnings)),
        doubtful=doubtful.drop(columns="geometry").to_dict("records"),
        troubles=[
            (
                file_name(scene.info.name),
                trouble(file, made.probes, model, samples.outlines, doubtful.index, threads),
            )
            for scene, (file, made) in zip(samples.scenes, maps, strict=True)
        ],
        changes=changes,
        least_share=LEAST_SHARE,
        listed=LISTED,
        signatures=_signatures(samples, fitted),
        pairs=_separability(samples, fitted),
        importance=_importance(training, threads),
        tuning=training.tuning,
        tuning_samples=min(SAMPLES, len(samples)),
        tuning_classes=MOST_CLASSES,
        score=SCORE,
        fold_choices=[training.tuning.best(fold) for fold in training.data.folds],
        reduction=model.learner.describe_fit(model.parameters, model.provenance),
        classes=_classes(samples, training),
        settings={name: _shown(value) for name, value in settings.items() if value not in (None, (), [])},
        versions={"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    )


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "(" + ", ".join(f"{key}: {_shown(item)}" for key, item in value.items()) + ")"
    return ", ".join(map(_shown, value)) if isinstance(value, list | tuple) else str(value)


def doubtful_features(samples: Samples, training: Training) -> Any:
    """The doubtful features, with what the held-out models made of them. Merged classes count as one."""
    legend, merges = samples.legend.merged()
    positions = np.array(merges)
    mapped = np.array([positions[deal.labels] for deal in training.deals], np.uint8)
    found = doubtful_polygons(
        Tally.of_deals(samples.polygon, mapped, positions[training.data.y], training.scored, samples.weight)
    )
    return samples.outlines.iloc[[each.polygon for each in found]].assign(
        pixels=np.array([each.pixels for each in found], int),
        contradicted=np.array([round(each.share, 3) for each in found], float),
        taken_for=np.array([legend.names[each.rival] for each in found], object),
    )


def _signatures(samples: Samples, fitted: np.ndarray) -> dict[str, Any]:
    """Each class's median and quartiles in each band, as shares of the plot's height."""
    X, index = samples.X[fitted], samples.class_index[fitted]
    curves = np.array(
        [np.quantile(X[index == k], (0.25, 0.5, 0.75), axis=0) for k in range(len(samples.legend))]
    )
    # Beside a thermal band or heights, the other bands would be flat lines on a common scale.
    spans = np.abs(curves).max(axis=(0, 1))
    standardised = bool(
        spans.max() > 12 * np.median(spans) or spans.max() > 40 * spans[spans > 0].min(initial=np.inf)
    )
    if standardised:
        curves = (curves - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    span = float(np.ptp(curves)) or 1.0
    step = min(s for s in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(span / 6)) if s >= span / 6)
    ticks = np.arange(np.floor(curves.min() / step), np.floor(curves.max() / step) + 2) * step
    bands = samples.scenes[0].info.bands
    places = (np.arange(len(bands)) + 0.5) / len(bands)
    return {
        "standardised": standardised,
        "places": places,
        "curves": (curves - ticks[0]) / np.ptp(ticks),
        "ticks": [
            (f"{tick:,.10g}", share) for tick, share in zip(ticks, np.linspace(0, 1, len(ticks)), strict=True)
        ],
        "bands": list(zip(bands, places, strict=True))[:: -(-len(bands) // 13)],
    }


def _separability(samples: Samples, fitted: np.ndarray) -> list[tuple[str, str, float, str]]:
    """The pairs of classes, the most alike first."""
    distances, names = jeffries_matusita(samples.X[fitted], samples.y[fitted]), samples.legend.names
    pairs = np.column_stack(np.triu_indices(len(names), 1))
    pairs = pairs[np.argsort(distances[*pairs.T], kind="stable")].tolist()
    return [(names[a], names[b], distances[a, b], verdict(distances[a, b])) for a, b in pairs]


def _importance(training: Training, threads: int | None) -> list[dict[str, Any]]:
    """A row for each run of features, in their order."""
    model = training.model
    names, (legend, merges) = model.feature_set.names, model.legend.merged()
    return [
        vars(each)
        | {
            "name": " to ".join(names[i] for i in sorted({each.features[0], each.features[-1]})),
            "hardest_hit": legend.names[each.hardest_hit],
        }
        for each in feature_importance(training.deals[0], np.array(merges), model.parameters.seed, threads)
    ]


def _classes(samples: Samples, training: Training) -> list[tuple[Any, list[int]]]:
    """For each class: features, groups, samples, and how many were kept, needed and support vectors."""
    y, fit, count = training.data.y, training.final.fit, len(samples.legend)
    groups = np.bincount(np.unique(samples.group * count + y) % count)
    features = [samples.counts[name].features for name in samples.legend.names]
    fitted = y[~training.data.outlier]
    parts = [
        np.bincount(each, minlength=count)
        for each in (y, fitted[fit.kept], fitted[fit.needed], fitted[fit.support])
    ]
    return list(zip(samples.legend, np.column_stack([features, groups, *parts]).tolist(), strict=True))
