"""Independent answers in plain NumPy, and random problems."""

import numpy as np
from scipy.spatial.distance import cdist

from rsclass.svm.machine import Machine


def decision_values(machine, X):
    if machine.gamma is None:
        kernel = X @ machine.vectors.T
    else:
        kernel = np.exp(-machine.gamma * cdist(X, machine.vectors, "sqeuclidean"))
    table = np.zeros((len(machine.vectors), len(machine.pairs)))
    table[machine.rows, machine.columns] = machine.weights
    return kernel @ table + machine.intercepts


def voted(machine, values):
    winners = np.where(values > 0, machine.pairs[:, 0], machine.pairs[:, 1])
    return np.stack([(winners == c).sum(axis=1) for c in range(machine.pairs.max() + 1)]).argmax(axis=0)


def worst_violation(result, X, y, costs):
    """How far the optimality conditions of a two-class fit fail."""
    signs, alphas = np.where(y == 0, 1, -1), np.zeros(len(y))
    alphas[result.support[result.dual.rows]] = np.abs(result.dual.weights)
    assert (alphas <= costs * (1 + 1e-9)).all()
    assert abs(alphas @ signs) < 1e-5 * alphas.sum()
    margins = signs * decision_values(result.classifier, X)[:, 0]
    too_near, too_far = (1 - margins)[alphas < costs * (1 - 1e-4)], (margins - 1)[alphas > 0]
    return max(too_near.max(initial=0), too_far.max(initial=0))


def random_machine(rng, bands, classes, vectors, gamma, cost):
    pairs = np.column_stack(np.triu_indices(classes, 1))
    rows, columns = np.nonzero(rng.random((vectors, len(pairs))) < 0.6)
    weights = rng.uniform(-cost, cost, len(rows))
    points = rng.normal(size=(vectors, bands))
    machine = Machine(pairs, np.zeros(len(pairs)), points, rows, columns, weights, gamma)
    machine.intercepts[:] = -np.median(decision_values(machine, points), axis=0) + 1e-3 * cost * (gamma or 1)
    return machine


def blobs(rng, count, bands, classes, spread=1.0):
    y = np.arange(count) % classes
    return rng.normal(size=(classes, bands))[y] * 1.5 + rng.normal(size=(count, bands)) * spread, y
