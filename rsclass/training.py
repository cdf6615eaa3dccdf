"""The first job: from samples to a model, and to the held-out models that judge it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsclass.config.training import TrainOptions
from rsclass.errors import InputError
from rsclass.features import Recipe
from rsclass.io.gdal import gdal_settings
from rsclass.io.labelling.class_names import class_key
from rsclass.learning.dataset import ClassWeight, Dataset, Learned, learn
from rsclass.learning.deals import MOST_DEALS, Deal, enough_deals, hold_out
from rsclass.learning.doubt import Confidence, Novelty
from rsclass.learning.fitting import Method
from rsclass.learning.shift import LEAST_PIXELS, signature
from rsclass.learning.tuning import SAMPLES, Tuning, tune
from rsclass.legend import Legend
from rsclass.model import Model, Parameters, Provenance
from rsclass.preparing import dataset
from rsclass.probing import spread_of_pixels
from rsclass.progress import listening, track
from rsclass.samples import Samples
from rsclass.svm.team import Team

log = logging.getLogger(__name__)

FOLD_SAMPLES = 40_000  # a held-out model trains on at most this many, so that five cost less than the model
FURTHER_FOLD_SAMPLES = 8000  # and on this many in a further deal
PLANES_LOSS = 0.05  # of the samples; if mst-planes gets this many fewer right than voting, it earns a warning


@dataclass(frozen=True, eq=False)
class Training:
    """A model, and the evidence about it.

    The first of ``deals`` tuned the model and calibrated its confidence. Any others only steady the figure.
    """

    model: Model
    final: Learned
    deals: tuple[Deal, ...]

    @property
    def data(self) -> Dataset:
        return self.deals[0].data

    @property
    def tuning(self) -> Tuning:
        return self.deals[0].tuning

    @property
    def held_out(self) -> np.ndarray:
        return self.deals[0].labels

    @property
    def scored(self) -> np.ndarray:
        """Which samples each deal scores, as (deal, sample)."""
        return np.array([deal.data.scored for deal in self.deals])

    def model_without(self, deal: Deal, fold: int, seed: int, novelty: bool) -> Model:
        """The model as it would be had it never seen ``fold``.

        The confidence's two numbers remain. So does the ``novelty``, unless asked for, since it takes time.
        """
        learned = deal.models[fold]
        model = replace(self.model, frame=learned.frame, classifier=learned.fit.classifier)
        if not novelty:
            return model
        rest = deal.data.without(fold)
        return replace(model, novelty=Novelty.fit(learned.frame.apply(rest.X), rest.group, seed))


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
    """Train, and hold out the folds of one deal."""
    class_weight = class_weights(options, samples.legend)
    with gdal_settings():
        recipe, data = dataset(samples, options)
        signatures = np.array(list(_signatures(samples, recipe.only_bands, options.threads)))
    tuning = tuning_for(data, options, class_weight)
    merges, method = np.array(samples.legend.merged()[1]), method_for(options, tuning)
    fitted = data.without()
    with Team(options.threads) as team:
        deal = hold_out(data, tuning, method, class_weight, merges, FOLD_SAMPLES, team)
        log.debug("Training on %d samples with %s.", len(fitted), method)
        final = learn(fitted, method, class_weight, team)
        if method.classifier == "mst-planes":
            _check_planes(fitted, final, method, class_weight, team)

    correct, scored = merges[deal.labels] == merges[data.y], data.scored
    model = Model(
        scene=samples.scenes[0].info,
        recipe=recipe,
        legend=samples.legend,
        frame=final.frame,
        classifier=final.fit.classifier,
        parameters=_parameters(options, method, tuned=bool(data.folds)),
        provenance=_provenance(samples, final),
        confidence=(
            Confidence.fit(deal.margins[scored], correct[scored], data.weight[scored]) if data.folds else None
        ),
        novelty=Novelty.fit(final.frame.apply(fitted.X), fitted.group, options.seed),
        signatures=signatures,
    )
    return Training(model, final, (deal,))


def add_deals(samples: Samples, training: Training, options: TrainOptions) -> Training:
    """Deal, tune and hold out again, until the mean of the deals hardly depends on the seed."""
    class_weight, merges = class_weights(options, samples.legend), np.array(samples.legend.merged()[1])
    deals, reach = list(training.deals), training.model.recipe.margin
    with Team(options.threads) as team:
        for number in track(
            range(len(deals), MOST_DEALS), "Dealing the folds again", MOST_DEALS - len(deals)
        ):
            if enough_deals(deals, merges):
                continue  # to the end of the progress bar
            data = training.data.dealt(options.folds, (options.seed, number), samples.ground, reach)
            with listening(None):
                tuning = tuning_for(data, options, class_weight, further=True)
                method = method_for(options, tuning)
                deals.append(hold_out(data, tuning, method, class_weight, merges, FURTHER_FOLD_SAMPLES, team))
    return replace(training, deals=tuple(deals))


def tuning_for(
    data: Dataset, options: TrainOptions, class_weight: ClassWeight, further: bool = False
) -> Tuning:
    seed, threads = options.seed, options.threads
    if options.classifier == "nearest-seed":
        return tune(data, 1.0, None, True, None, seed, threads)
    tuning = tune(
        data, options.C, options.gamma, options.kernel == "linear", class_weight, seed, threads, further
    )
    if tuning.scores.size > 1 and not data.folds and not further:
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
    positions |= {class_key(name): i for i, name in enumerate(legend.names)}
    for name in options.class_weight:
        if class_key(name) not in positions:
            raise InputError(f"--class-weight names '{name}', but the classes are {', '.join(legend.names)}.")
    return {positions[class_key(name)]: weight for name, weight in options.class_weight.items()}


def _check_planes(
    data: Dataset, planes: Learned, method: Method, class_weight: ClassWeight, team: Team
) -> None:
    """Each plane also cuts classes that it never saw, which no change to the labels can mend."""
    few = data.thinned(SAMPLES, method.seed)
    with listening(None):
        voting = learn(few, replace(method, classifier="svm", repair=True), class_weight, team)
    right = [
        np.average(each.predictor().decide(few.X).labels == few.y, weights=few.weight)
        for each in (planes, voting)
    ]
    if right[0] < right[1] - PLANES_LOSS:
        log.warning(
            "--classifier mst-planes does not suit these classes: it gets %.0f%% of its own training samples "
            "right, and the default classifier %.0f%%. Leave the option out.",
            100 * right[0],
            100 * right[1],
        )


def _signatures(samples: Samples, bands: Recipe, threads: int | None) -> Iterator[np.ndarray]:
    """Of a remote scene, only the blocks under the labels are read."""
    for number in np.unique(samples.scene):
        scene, own = samples.scenes[number], samples.scene == number
        near = (samples.row[own], samples.col[own]) if scene.remote else None
        pixels = spread_of_pixels(scene, bands, 48, 20_000, threads, near)
        if len(pixels) < LEAST_PIXELS:
            pixels = np.concatenate([pixels, bands.take_logarithms(samples.X[own].T).T])
        yield signature(pixels)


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
        label_fields=samples.label_fields,
    )
