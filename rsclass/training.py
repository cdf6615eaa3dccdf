"""The first job: from samples to a model, and to the held-out models that judge it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsclass.accuracy.folds import deal_folds, scorable
from rsclass.config.training import TrainOptions
from rsclass.errors import InputError
from rsclass.features import Recipe
from rsclass.io.gdal import gdal_settings
from rsclass.learning.dataset import ClassWeight, Dataset, Learned, learn
from rsclass.learning.doubt import SLACK, Confidence, Novelty
from rsclass.learning.fitting import Method
from rsclass.learning.shift import LEAST_PIXELS, signature
from rsclass.learning.tuning import Tuning, tune
from rsclass.legend import Legend
from rsclass.model import Model, Parameters, Provenance
from rsclass.probing import at_pixels, read_features, spread_of_pixels, tiling_for
from rsclass.progress import listening, track
from rsclass.samples import Samples
from rsclass.svm.team import Team

log = logging.getLogger(__name__)

FOLD_SAMPLES = 40_000  # a held-out model trains on at most this many, so that five cost less than the model


@dataclass(frozen=True, eq=False)
class Training:
    """A model, and the evidence about it.

    ``held_out`` is each sample's class (a position in the legend) by its fold's model in ``fold_models``,
    which neither saw the fold nor was tuned on it. It is -1 where ``data.scored`` is False.
    """

    model: Model
    data: Dataset
    tuning: Tuning
    final: Learned
    fold_models: dict[int, Learned]
    held_out: np.ndarray

    def model_without(self, fold: int, seed: int) -> Model:
        """The model as it would be had it never seen ``fold``. Only the confidence's two numbers remain."""
        learned, rest = self.fold_models[fold], self.data[self.data.fold != fold]
        novelty = Novelty.fit(learned.frame.apply(rest.X), rest.group, seed)
        return replace(self.model, frame=learned.frame, classifier=learned.fit.classifier, novelty=novelty)


def train(samples: Samples, **options: Any) -> Model:
    """Train a model on all of ``samples``.

    Parameters
    ----------
    samples
        From `rsclass.extract_samples`.
    **options
        ``C``, ``gamma``, ``kernel``, ``reducer``, ``repair``, ``classifier``, ``class_weight``, ``context``,
        ``indices``, ``folds``, ``seed`` and ``threads``, as in docs/reference.md. C and gamma are tuned on
        whole-polygon folds when left out.
    """
    return train_and_validate(samples, TrainOptions.parse(options)).model


def train_and_validate(samples: Samples, options: TrainOptions) -> Training:
    recipe = Recipe(samples.scenes[0].info.bands, options.indices, options.context)
    class_weight = class_weights(options, samples.legend)
    with gdal_settings():
        data = dataset(samples, recipe, options)
        signatures = np.array(list(_signatures(samples, options.threads)))
    tuning = tuning_for(data, options, class_weight)
    merges = np.array(samples.legend.merged()[1])

    fold_models, held_out, margins = {}, np.full(len(data), -1), np.zeros(len(data))
    with Team(options.threads) as team:
        for fold in track(data.folds, "Holding out polygons", len(data.folds)):
            rest = data[data.fold != fold].thinned(FOLD_SAMPLES, options.seed)
            test = (data.fold == fold) & data.scored
            with listening(None):
                learned = fold_models[fold] = learn(
                    rest, method_for(options, tuning, fold), class_weight, team
                )
            outcome = learned.predictor(merges).decide_all(data.X[test], options.threads, slack=SLACK)
            held_out[test], margins[test] = learned.classes[outcome.labels], outcome.margins
        method = method_for(options, tuning)
        log.debug("Training on %d samples with %s.", len(data), method)
        final = learn(data, method, class_weight, team)

    correct = (merges[held_out] == merges[data.y])[data.scored]
    model = Model(
        scene=samples.scenes[0].info,
        recipe=recipe,
        legend=samples.legend,
        frame=final.frame,
        classifier=final.fit.classifier,
        parameters=_parameters(options, method, tuned=bool(data.folds)),
        provenance=_provenance(samples, final),
        confidence=Confidence.fit(margins[data.scored], correct) if data.folds else None,
        novelty=Novelty.fit(final.frame.apply(data.X), data.group, options.seed),
        signatures=signatures,
    )
    return Training(model, data, tuning, final, fold_models, held_out)


def dataset(samples: Samples, recipe: Recipe, options: TrainOptions) -> Dataset:
    """The samples' features and folds. Neighbourhoods are read from the scenes."""
    if recipe.margin:
        X = np.empty((len(samples), len(recipe.names)))
        for number in np.unique(samples.scene):
            scene, own = samples.scenes[number], samples.scene == number
            X[own] = at_pixels(
                lambda tile, scene=scene: read_features(scene, recipe, tile)[0],  # type: ignore[misc]
                tiling_for(scene, len(recipe.names)),
                samples.row[own],
                samples.col[own],
                options.threads,
            )
    else:  # in the scene's own precision, as when it is classified
        values = (
            samples.X.T[:, None].astype(samples.scenes[0].dtype) if recipe.indices else samples.X.T[:, None]
        )
        X = np.ascontiguousarray(recipe.compute(values, np.ones((1, len(samples)), bool))[:, 0].T, np.float64)
    y = samples.class_index
    folds = deal_folds(y, samples.group, options.folds, options.seed)
    return Dataset(
        X, y, samples.group, folds, scorable(folds, samples.ground, recipe.margin), np.ones(len(y))
    )


def tuning_for(data: Dataset, options: TrainOptions, class_weight: ClassWeight) -> Tuning:
    if options.classifier == "nearest-seed":
        return tune(data, 1.0, None, True, None, options.seed, options.threads)
    tuning = tune(
        data,
        options.C,
        options.gamma,
        options.kernel == "linear",
        class_weight,
        options.seed,
        options.threads,
    )
    if tuning.scores.size > 1 and not data.folds:
        log.warning(
            "No polygon can be held out, so C and gamma are not tuned. Draw several polygons for each class."
        )
    return tuning


def method_for(options: TrainOptions, tuning: Tuning, held_out: int | None = None) -> Method:
    return Method(*tuning.best(held_out), options.reducer, options.repair, options.classifier, options.seed)


def class_weights(options: TrainOptions, legend: Legend) -> ClassWeight:
    """The option's weights by position in the legend. A class is given by name or code."""
    if not isinstance(options.class_weight, dict):
        return options.class_weight
    positions = {str(code): i for i, code in enumerate(legend.codes)}
    positions |= {name.casefold(): i for i, name in enumerate(legend.names)}
    for name in options.class_weight:
        if name.strip().casefold() not in positions:
            raise InputError(f"--class-weight names '{name}', but the classes are {', '.join(legend.names)}.")
    return {positions[name.strip().casefold()]: weight for name, weight in options.class_weight.items()}


def _signatures(samples: Samples, threads: int | None) -> Iterator[np.ndarray]:
    """Of a remote scene, only the blocks under the labels are read."""
    for number in np.unique(samples.scene):
        scene, own = samples.scenes[number], samples.scene == number
        near = (samples.row[own], samples.col[own]) if scene.remote else None
        pixels = spread_of_pixels(scene, Recipe(scene.info.bands), 48, 20_000, threads, near)
        yield signature(pixels if len(pixels) >= LEAST_PIXELS else np.concatenate([pixels, samples.X[own]]))


def _parameters(options: TrainOptions, method: Method, tuned: bool) -> Parameters:
    values = (
        {"C": None, "gamma": None}
        if options.classifier == "nearest-seed"
        else {"C": method.C, "gamma": method.gamma}
    )
    return Parameters(
        classifier=options.classifier,
        kernel=options.kernel,
        tuned=tuple(
            name for name, value in values.items() if tuned and value and getattr(options, name) is None
        ),
        reducer=options.reducer,
        repair=options.repair,
        class_weight=options.class_weight,
        seed=options.seed,
        **values,
    )


def _provenance(samples: Samples, final: Learned) -> Provenance:
    return Provenance(
        scenes=tuple(scene.info.name for scene in samples.scenes),
        counts=samples.counts,
        samples=dict(zip(samples.legend.names, np.bincount(samples.class_index).tolist(), strict=True)),
        polygons=len(np.unique(samples.polygon)),
        kept=len(final.fit.kept),
        needed=len(final.fit.needed),
        support=len(final.fit.support),
        notes=samples.notes,
    )
