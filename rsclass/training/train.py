"""From samples to a model, and to the held-out models that judge it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.io.gdal import gdal_settings
from rsclass.labels.classes import class_key
from rsclass.labels.samples import Samples
from rsclass.legend import Legend
from rsclass.progress import listening, track
from rsclass.scenes.features import FeatureSet
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.any_classifier import check_estimator, describe_estimator
from rsclass.training.confidence import Confidence, Novelty
from rsclass.training.dataset import ClassWeight, Dataset, ScaledFit, learn
from rsclass.training.deals import MOST_DEALS, Deal, enough_deals, hold_out
from rsclass.training.learner import Method
from rsclass.training.learners import LEARNERS
from rsclass.training.model import Model
from rsclass.training.model_file import Parameters, Provenance
from rsclass.training.options import TrainOptions
from rsclass.training.prepare import dataset
from rsclass.training.shift import LEAST_PIXELS, signature
from rsclass.training.smoothing.reach import UNTESTED_REACH, VotedDeal, fit_vote, given_reach, vote_on_deals
from rsclass.training.tuning import SAMPLES, Tuning, tune

FOLD_SAMPLES = 40_000  # a held-out model trains on at most this many, so that five cost less than the model
FURTHER_FOLD_SAMPLES = 8000  # and on this many in a further deal
LIGHT_MODEL = 50_000  # weights times (bands + 8); in further deals, threads would wait for the interpreter
PLANES_LOSS = 0.05  # of the samples; if mst-planes gets this many fewer right than voting, there is a warning


@dataclass(frozen=True, eq=False)
class Training:
    """A model, and the evidence about it.

    The first of ``deals`` tuned the model and calibrated its confidence. Any others only steady the figure.
    ``voted`` has the vote at each deal's samples, and is empty if none was taken.
    """

    model: Model
    final: ScaledFit
    deals: tuple[Deal, ...]
    voted: tuple[VotedDeal, ...] = ()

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

    def weighted(self, samples: Samples) -> Samples:
        """The samples with the weights that they have in the held-out figure."""
        return replace(samples, weight=self.voted[0].data.weight) if self.voted else samples

    def model_without(self, deal: Deal, fold: int, seed: int, novelty: bool) -> Model:
        """The model as it would be had it never seen ``fold``.

        The confidence's curves remain. So does the ``novelty``, unless asked for, since it takes time.
        """
        learned = deal.models[fold]
        model = replace(self.model, scaler=learned.scaler, classifier=learned.fit.classifier)
        if not novelty:
            return model
        rest = deal.data.without(fold)
        return replace(model, novelty=Novelty.fit(learned.scaler.apply(rest.X), rest.group, seed))


def train_and_validate(samples: Samples, options: TrainOptions, validate: bool = True) -> Training:
    """Train and, if ``validate``, hold out the folds of one deal. Without that, there is no confidence."""
    check_estimator(options)
    class_weight = class_weights(options, samples.legend)
    with gdal_settings():
        feature_set, data = dataset(samples, options)
    tuning, tuned = tune(data, options, class_weight), bool(data.folds)
    if not validate:
        data = replace(data, scored=np.zeros(len(data), bool))
    merges, method = np.array(samples.legend.merged()[1]), method_for(options, tuning)
    fitted = data.without()
    with SolverPool(options.threads) as pool:
        deal = hold_out(data, tuning, method, class_weight, merges, FOLD_SAMPLES, pool)
        log.debug("Training on %d samples with %s.", len(fitted), method)
        final = learn(fitted, method, class_weight, pool)
        if method.classifier == "mst-planes":
            _check_planes(fitted, final, method, class_weight, pool)

    correct, scored = merges[deal.labels] == merges[data.y], data.scored
    model = Model(
        scene=samples.scenes[0].info,
        feature_set=feature_set,
        legend=samples.legend,
        scaler=final.scaler,
        classifier=final.fit.classifier,
        parameters=_parameters(options, method, tuned=tuned),
        provenance=_provenance(samples, final),
        confidence=(
            Confidence.fit(deal.margins[scored], correct[scored], data.weight[scored]) if data.folds else None
        ),
        novelty=Novelty.fit(final.scaler.apply(fitted.X), fitted.group, options.seed),
        signatures=np.array(list(_signatures(samples, feature_set.only_bands))),
    )
    return _with_vote(samples, Training(model, final, (deal,)), options)


def _with_vote(samples: Samples, training: Training, options: TrainOptions) -> Training:
    """Fit the guide and, where samples were held out, choose the reach and calibrate the confidence."""
    if (given := given_reach(options)) == 0:
        return training
    model, deal = training.model, training.deals[0]
    with gdal_settings():
        vote = fit_vote(samples, model.feature_set, given or UNTESTED_REACH)
        if not deal.models:
            return replace(training, model=replace(model, vote=vote))
        [voted] = vote_on_deals(samples, [deal], model.feature_set, vote, options)
    vote = replace(vote, reach=voted.best())
    model = replace(model, vote=vote, vote_confidence=voted.confidences(deal.margins))
    return replace(training, model=model, voted=(voted,))


def add_deals(samples: Samples, training: Training, options: TrainOptions) -> Training:
    """Deal, tune and hold out again, until the mean of the deals hardly depends on the seed."""
    class_weight, merges = class_weights(options, samples.legend), np.array(samples.legend.merged()[1])
    deals, reach = list(training.deals), training.model.feature_set.margin
    dual = training.final.fit.dual
    light = dual is not None and len(dual.weights) * (dual.vectors.shape[1] + 8) < LIGHT_MODEL
    fitting = options.model_copy(update={"threads": 1}) if light else options
    with SolverPool(fitting.threads) as pool:
        for number in track(
            range(len(deals), MOST_DEALS), "Dealing the folds again", MOST_DEALS - len(deals)
        ):
            if enough_deals(deals, merges):
                continue  # to the end of the progress bar
            data = training.data.with_new_folds(options.folds, (options.seed, number), samples.ground, reach)
            with listening(None):
                tuning = tune(data, fitting, class_weight, further=True)
                method = method_for(options, tuning)
                deals.append(hold_out(data, tuning, method, class_weight, merges, FURTHER_FOLD_SAMPLES, pool))
    model, voted = training.model, list(training.voted)
    if model.vote and voted and (further := deals[len(voted) :]):
        voted += vote_on_deals(samples, further, model.feature_set, model.vote, options, further=True)
    return replace(training, deals=tuple(deals), voted=tuple(voted))


def method_for(options: TrainOptions, tuning: Tuning, held_out: int | None = None) -> Method:
    return Method(
        *tuning.best(held_out),
        options.reducer,
        options.repair,
        options.learner,
        options.seed,
        estimator=options.estimator,
    )


def class_weights(options: TrainOptions, legend: Legend) -> ClassWeight:
    """The option's weights by position in the legend. A class is given by name or code."""
    if not isinstance(options.class_weight, dict):
        return options.class_weight
    positions = {str(code): i for i, code in enumerate(legend.codes)}
    positions |= {class_key(name): i for i, name in enumerate(legend.names)}
    for name in options.class_weight:
        if class_key(name) not in positions:
            raise InputError(
                f"{flag('class_weight')} names '{name}', but the classes are {', '.join(legend.names)}."
            )
    return {positions[class_key(name)]: weight for name, weight in options.class_weight.items()}


def _check_planes(
    data: Dataset, planes: ScaledFit, method: Method, class_weight: ClassWeight, pool: SolverPool
) -> None:
    """Each plane also cuts classes that it never saw, which no change to the labels can mend."""
    few = data.subsample(SAMPLES, method.seed)
    with listening(None):
        voting = learn(few, replace(method, classifier="svm", repair=True), class_weight, pool)
    right = [
        np.average(each.predictor().decide(few.X).labels == few.y, weights=few.weight)
        for each in (planes, voting)
    ]
    if right[0] < right[1] - PLANES_LOSS:
        log.warning(
            f"{flag('classifier', 'mst-planes')} does not suit these classes: it gets %.0f%% of its own "
            "training samples right, and the default classifier %.0f%%. Leave the option out.",
            100 * right[0],
            100 * right[1],
        )


def _signatures(samples: Samples, bands: FeatureSet) -> Iterator[np.ndarray]:
    for number, pixels in samples.scene_pixels.items():
        pixels = bands.take_logarithms(pixels.T).T
        if len(pixels) < LEAST_PIXELS:
            pixels = np.concatenate([pixels, bands.take_logarithms(samples.X[samples.scene == number].T).T])
        yield signature(pixels)


def _parameters(options: TrainOptions, method: Method, tuned: bool) -> Parameters:
    has_grid = LEARNERS[options.learner].grid(options, 1, 1) is not None
    values = {"C": method.C if has_grid else None, "gamma": method.gamma}
    return Parameters(
        classifier=options.learner,
        kernel=options.kernel,
        tuned=tuple(
            name for name, value in values.items() if tuned and value and getattr(options, name) is None
        ),
        reducer=options.reducer,
        repair=options.repair,
        class_weight=options.class_weight,
        seed=options.seed,
        estimator=None if options.estimator is None else describe_estimator(options.estimator),
        **values,
    )


def _drawn(samples: Samples) -> str:
    kinds = samples.outlines.geom_type.dropna().str.removeprefix("Multi")
    words = {"Polygon": "polygons", "LineString": "lines", "Point": "points"}
    return " or ".join(word for kind, word in words.items() if (kinds == kind).any()) or "areas"


def _provenance(samples: Samples, final: ScaledFit) -> Provenance:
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
        drawn=_drawn(samples),
    )
