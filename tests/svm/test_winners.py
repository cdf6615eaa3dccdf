"""The pairs of a few classes give the label of the whole vote."""

import numpy as np
import pytest

from rsclass.svm.machine import Machine
from rsclass.svm.predict import winners
from rsclass.svm.predict.predictor import Predictor
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.learner import Method
from rsclass.training.svm import SVMLearner
from tests.svm.oracles import blobs, decision_values, random_machine, voted
from tests.svm.test_predict import awkward_pixels, clear_of_ties, smallest_margins


def settled_by_winners(machine, X, merges=None, rounded=False):
    """The prediction, and which pixels no later stage had to decide."""
    predictor = Predictor(machine, merges=merges)
    cascade = predictor.cascade
    cascade.winners = winners.Winners(machine, cascade.double.vectors, cascade.scaler)
    cascade.winners.share = 1 / (2 * machine.classes)  # enough rounds for any vote
    cascade.products = cascade.rounded(1) if rounded else None
    whole = predictor.decide(X, slack=0.05)
    cascade.single.weights[:] = cascade.double.weights[:] = 0  # which only the later stages use
    return whole, predictor.decide(X, slack=0.05).margins == whole.margins


@pytest.mark.parametrize("seed", range(10))
def test_votes_that_no_class_wins_outright_are_settled_too(seed, monkeypatch):
    monkeypatch.setattr(winners, "COUNTS", 9000)
    rng = np.random.default_rng(seed)
    machine = random_machine(
        rng, int(rng.integers(1, 20)), int(rng.integers(3, 25)), 30, 0.1, 1e6 if seed % 3 == 1 else 3
    )
    X = awkward_pixels(rng, machine)[1000:]
    values = decision_values(machine, X)
    labels, clear = voted(machine, values), clear_of_ties(machine, values)
    margins = smallest_margins(machine, values, labels)

    prediction, settled = settled_by_winners(machine, X, rounded=seed % 3 == 0)
    assert (prediction.labels == labels)[clear].all()
    np.testing.assert_allclose(prediction.margins[clear], margins[clear], rtol=1e-6, atol=0.05)
    assert settled[:1000][margins[:1000] < 0].mean() > 0.5


def test_a_tied_vote_goes_to_the_lowest_class_and_pairs_within_a_map_class_set_no_margin():
    # Class 0 loses to all, and 1, 2 and 3 beat each other in a circle. The pair (2, 3) has the only vector.
    pairs, intercepts = np.column_stack(np.triu_indices(4, 1)), np.array([-0.5, -1, -1, 2, -3, 1])
    machine = Machine(pairs, intercepts, np.zeros((1, 1)), np.array([0]), np.array([5]), np.ones(1), 1.0)
    for merges, margin in (None, -3), (np.array([0, 1, 2, 1]), 0.5):
        prediction, _ = settled_by_winners(machine, np.zeros((1, 1)), merges)
        assert (prediction.labels[0], prediction.margins[0]) == (1, margin)


def test_many_overlapping_classes_need_no_preparing_and_hardly_ever_the_whole_vote():
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 4000, 4, 40, spread=0.6)
    machine = SVMLearner().fit(X[:1000], y[:1000], np.ones(1000), Method(3, 0.2), SolverPool(1)).classifier
    labels, predictor = voted(machine, decision_values(machine, X)), Predictor(machine)
    whole = predictor.decide(X, slack=0.05)
    assert (whole.labels == labels).all()
    assert (predictor.decide(X).labels == labels).all()
    assert (predictor.decide(X[77:99], slack=0.05).margins == whole.margins[77:99]).all()

    predictor.cascade.single.weights[:] = predictor.cascade.double.weights[:] = 0
    assert (predictor.decide(X, slack=0.05).labels == labels).mean() > 0.99
