"""Times as ratios to LIBSVM on all samples, through scikit-learn's SVC."""

from collections.abc import Callable, Iterator
from typing import Any

from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.papers.common import SPLITS, Split, print_table, unit_gamma
from rsclass import MultiseedSVC
from rsclass.jobs.compare.trials import timed
from rsclass.reduction.methods import reduce

TRAINING_SAMPLES, TEST_SAMPLES = 15_000, 2000  # LIBSVM takes minutes on more

# Data, reducer, and the printed ratios of training (with the sampling time, where given) and of testing.
CASES = [
    ("GERMAN", "multiseed", (4.8 + 26.01) / 180.71, None),
    ("LIVER", "multiseed", (1.25 + 7.71) / 13.23, None),
    ("IJCNN1", "multiseed", 90 / 465, 45 / 204),
    ("COVTYPE", "multiseed", 440 / 6850, 84 / 370),
    ("USPS", "multiseed", 35 / 110, 11 / 120),
    ("LETTER", "multiseed", 65 / 145, 19 / 45),
    ("Pima", "pca", 0.2507 / 1.0907, None),
    ("Pima", "mahalanobis", 0.0434 / 1.0907, None),
    ("Pima", "euclidean", 0.0238 / 1.0907, None),
]


def _best(work: Callable[[], Any]) -> tuple[Any, float]:
    """The shortest of as many runs as start within a third of a second."""
    result, seconds = timed(work)
    return result, min([seconds, *(timed(work)[1] for _ in range(min(int(0.3 / seconds), 20)))])


@threadpool_limits.wrap(1)
def measure(split: Split, reducer: str) -> tuple[list[float], list[float]]:
    """Seconds to train and to predict: LIBSVM on all, LIBSVM on the reduced set, and ours with repair."""
    linear = reducer != "multiseed"
    scaled = split.scaled() if linear else split
    X, y, test = scaled.X, split.y, scaled.X_test[:TEST_SAMPLES]
    parameters = {"kernel": "linear", "C": 1} if linear else {"C": 10, "gamma": unit_gamma(split)}

    def reduced() -> SVC:
        kept = reduce(reducer, split.X, y)
        return SVC(**parameters).fit(X[kept], y[kept])

    fits = [
        _best(lambda: SVC(**parameters).fit(X, y)),
        _best(reduced),
        _best(lambda: MultiseedSVC(**parameters, reducer=reducer, n_jobs=1).fit(X, y)),
    ]
    return [seconds for _, seconds in fits], [_best(lambda m=model: m.predict(test))[1] for model, _ in fits]


def _rows() -> Iterator[list[str]]:
    for data, reducer, *printed in CASES:
        cells = [data, reducer]
        for theirs, (whole, *ours) in zip(
            printed, measure(SPLITS[data]()[0].capped(TRAINING_SAMPLES), reducer), strict=True
        ):
            cells += ["" if theirs is None else f"{theirs:.2f}", *(f"{each / whole:.2f}" for each in ours)]
        yield cells


def table() -> None:
    columns = [f"{step}: {by}" for step in ("train", "predict") for by in ("printed", "reduced", "repaired")]
    print_table(
        "Time, as a share of LIBSVM's on all samples", ["data", "reducer", *columns], _rows(), names=2
    )
