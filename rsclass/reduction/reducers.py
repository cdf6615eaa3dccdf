"""The reductions as scikit-learn estimators, with imbalanced-learn's ``fit_resample``."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from rsclass.errors import InputError
from rsclass.reduction.drawing import DEFAULT_FRACTION, random_sample
from rsclass.reduction.methods import reduce
from rsclass.reduction.multiseed import equivalent_points, find_seeds, seed_tree


class Reducer(BaseEstimator):
    """What every reducer does: keep some of the samples, in their order, and some of every class.

    Attributes
    ----------
    sample_indices_ : array of int
        The sorted positions of the kept samples.
    classes_ : array
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the samples to keep. The arguments are those of :meth:`fit_resample`."""
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        self.sample_indices_ = self._choose(X, positions)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Reduce a training set.

        Parameters
        ----------
        X : array or DataFrame of shape (samples, bands)
        y : array or Series of class labels

        Returns
        -------
        X, y
            The kept rows, with their types; pandas objects keep their index.
        """
        kept = self.fit(X, y).sample_indices_
        return _rows(X, kept), _rows(y, kept)

    def _choose(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class MultiseedReducer(Reducer):
    """Keep the equivalent points of Sharif and Chaudhuri (2019).

    Seeds are found in each class, by our own rule (`multiseed.find_seeds`), and joined
    by a minimum spanning tree. For each edge between two classes, the samples of either class are kept that
    are no farther from the other class's seed than the edge is long. Distances are Euclidean, so
    standardise bands that differ in scale.

    Parameters
    ----------
    random_state : int, RandomState or None
        Draws the candidates for seeds in a class of more than 1,024 samples.

    Attributes
    ----------
    sample_indices_ : array of int
        The sorted positions of the kept samples.
    seed_indices_ : array of int
        The positions of the seeds.
    seeds_ : array of shape (seeds, bands)
    edges_ : array of shape (seeds - 1, 2)
        The positions of the two samples at the ends of each edge: ``X[edges_]`` holds the tree's segments.

    Examples
    --------
    >>> X, y = [[0], [2], [3], [4], [6], [10], [12], [13], [14], [16]], list("aaaaabbbbb")
    >>> MultiseedReducer().fit(X, y).sample_indices_.tolist()
    [2, 3, 4, 5, 6, 7]
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _choose(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.seed_indices_ = find_seeds(X, y, _seed(self.random_state))
        tree = seed_tree(X, self.seed_indices_)
        self.seeds_, self.edges_ = X[self.seed_indices_], tree.edges
        return equivalent_points(X, y, tree)


class PCAReducer(Reducer):
    """Drop each class's far tail along the first principal component (Guraksin and Uguz 2018).

    A sample stays if any pair of classes keeps it; :func:`rsclass.reduction.pca.pca_pairs` has the rule.
    The reducer standardises the bands itself.

    Attributes
    ----------
    sample_indices_ : array of int
        The sorted positions of the kept samples.
    """

    def _choose(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return reduce("pca", X, y)


class NearestEnemyReducer(Reducer):
    """Keep each sample that is the nearest of its class to a sample of another (Guraksin and Uguz 2018).

    Parameters
    ----------
    metric : {"mahalanobis", "euclidean"}
        Mahalanobis distance uses the covariance of each pair's two classes together. Euclidean distance
        takes the bands as they are.

    Attributes
    ----------
    sample_indices_ : array of int
        The sorted positions of the kept samples.
    """

    def __init__(self, metric: str = "mahalanobis") -> None:
        self.metric = metric

    def _choose(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.metric not in ("mahalanobis", "euclidean"):
            raise InputError(f"metric must be 'mahalanobis' or 'euclidean', not {self.metric!r}.")
        return reduce(self.metric, X, y)


class RandomReducer(Reducer):
    """Keep the same share of each class, at random: the baseline that any reduction should beat.

    Parameters
    ----------
    fraction : float
        The share to keep, above 0 and at most 1. Each class keeps at least one sample.
    random_state : int, RandomState or None

    Attributes
    ----------
    sample_indices_ : array of int
        The sorted positions of the kept samples.
    """

    def __init__(self, fraction: float = DEFAULT_FRACTION, random_state: Any = 0) -> None:
        self.fraction = fraction
        self.random_state = random_state

    def _choose(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not (isinstance(self.fraction, Real) and 0 < self.fraction <= 1):
            raise InputError(f"fraction must be above 0 and at most 1, not {self.fraction!r}.")
        return random_sample(y, self.fraction, _seed(self.random_state))


def _seed(random_state: Any) -> int:
    """An integer is used as it is, so that a reducer keeps what ``reduce`` keeps with that seed."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _rows(table: Any, positions: np.ndarray) -> Any:
    return table.iloc[positions] if hasattr(table, "iloc") else np.asarray(table)[positions]
