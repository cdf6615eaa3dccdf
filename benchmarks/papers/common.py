"""The tables' splits, fitting and tuning on arrays, and Markdown."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from benchmarks.data import standardised, table
from rsclass.svm.predict.predictor import Predictor
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.learner import Fit, Method
from rsclass.training.learners import LEARNERS

REPEATS = 10  # random splits, where the paper gives only their size
TUNING_SAMPLES = 12_000


@dataclass(frozen=True)
class Split:
    """Training and test samples, with classes 0..K-1."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, train: np.ndarray) -> "Split":
        y = np.unique(y, return_inverse=True)[1]
        return cls(X[train], y[train], np.delete(X, train, axis=0), np.delete(y, train))

    def scaled(self) -> "Split":
        X, X_test = standardised(self.X, self.X_test)
        return replace(self, X=X, X_test=X_test)

    def capped(self, size: int) -> "Split":
        """With a stratified draw of ``size`` training samples, where there are more."""
        if len(self.y) <= size:
            return self
        (drawn,) = _drawn(self.X, self.y, size)
        return replace(self, X=drawn.X, y=drawn.y)

    def folds(self, count: int) -> list["Split"]:
        """Folds of the training samples alone."""
        parts = StratifiedKFold(count, shuffle=True, random_state=0).split(self.X, self.y)
        return [Split.of(self.X, self.y, train) for train, _ in parts]


def _drawn(X: np.ndarray, y: np.ndarray, size: int, repeats: int = 1) -> list[Split]:
    draws = StratifiedShuffleSplit(repeats, train_size=size, random_state=0).split(X, y)
    return [Split.of(X, y, train) for train, _ in draws]


def _first(name: str, size: int) -> Split:
    found = table(name)
    X, y = (np.concatenate([found[f"{part}_train"], found[f"{part}_test"]]) for part in "Xy")
    return Split.of(X, y, np.arange(size))


def _first_of_each(X: np.ndarray, y: np.ndarray, counts: tuple[int, ...]) -> Split:
    return Split.of(X, y, np.concatenate([np.flatnonzero(y == k)[:count] for k, count in enumerate(counts)]))


def _small(name: str, size: int) -> list[Split]:
    return [split.scaled() for split in _drawn(**table(name), size=size, repeats=REPEATS)]


def _covtype() -> list[Split]:
    found = table("covtype_50k")
    return [_drawn(found["X"], found["y"] == 2, 40_000)[0].scaled()]


def _iris() -> list[Split]:
    X, y = load_iris(return_X_y=True)
    return Split(X, y, X, y).folds(10)


# The first paper's sets are standardised where their features differ in units. The second's are as they come.
SPLITS: dict[str, Callable[[], list[Split]]] = {
    "GERMAN": lambda: _small("german", 700),
    "LIVER": lambda: _small("bupa", 150),
    "IJCNN1": lambda: [_first("ijcnn1", 49_990)],
    "COVTYPE": _covtype,
    "USPS": lambda: [_first("usps", 7291)],
    "LETTER": lambda: [_first("letter", 15_000)],
    "Wine": lambda: [_first_of_each(*load_wine(return_X_y=True), (30, 36, 24))],
    "Iris": _iris,
    "Pima": lambda: [_first_of_each(**table("pima"), counts=(250, 134))],
}


def fitted(split: Split, method: Method) -> tuple[Fit, np.ndarray]:
    """The fit to the training samples, and its labels for the test samples."""
    with SolverPool(None) as pool:
        result = LEARNERS[method.classifier].fit(split.X, split.y, np.ones(len(split.y)), method, pool)
    return result, Predictor(result.classifier).decide_all(split.X_test, None).labels


def unit_gamma(split: Split) -> float:
    """The gamma that, on standardised features, is one over their number."""
    return 1 / split.X.var(axis=0).sum()


def tuned(split: Split, method: Method) -> Method:
    """``method`` with the C and gamma that do best in three folds of the training samples.

    The search climbs from C = 4 and the unit gamma, in steps of 4 and 2, until no neighbour is better.
    """
    folds = split.capped(TUNING_SAMPLES).folds(3)

    def at(point: tuple[int, int]) -> Method:
        return replace(method, C=4.0 ** point[0], gamma=unit_gamma(split) * 2.0 ** point[1])

    @cache
    def score(point: tuple[int, int]) -> int:
        return sum(int((fitted(fold, at(point))[1] == fold.y_test).sum()) for fold in folds)

    best = (1, 0)
    while (better := next((p for p in _neighbours(*best) if score(p) > score(best)), None)) is not None:
        best = better
    return at(best)


def _neighbours(cost: int, width: int) -> Iterator[tuple[int, int]]:
    steps = [(cost, width + 1), (cost + 1, width), (cost, width - 1), (cost - 1, width)]
    return ((c, w) for c, w in steps if -2 <= c <= 4 and -6 <= w <= 6)


def print_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]], names: int = 1) -> None:
    """Print each row as it is ready. The first ``names`` columns hold text, and the rest figures."""
    header = list(header)
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * names}{'--:|' * (len(header) - names)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
