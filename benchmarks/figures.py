"""Draw the figures of docs/methods.md from simulated samples: ``python -m benchmarks.figures``."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image

from rsclass import MultiseedSVC
from rsclass.reduction import MultiseedReducer, NearestEnemyReducer, PCAReducer, RandomReducer
from rsclass.svm.machine import NearestSeed, TreePlanes
from rsclass.svm.predict.predictor import Predictor
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.learner import Method
from rsclass.training.learners import LEARNERS

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COLORS = np.array(["#0072b2", "#d55e00", "#009e73", "#cc79a7"])
GRID = np.stack(np.meshgrid(np.linspace(-4, 4, 400), np.linspace(-3, 3, 300)), axis=-1)


def blobs(*shapes: tuple[float, ...], count: int = 250) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian class for each (x, y, length, width, angle)."""
    rng, parts = np.random.default_rng(0), []
    for x, y, length, width, angle in shapes:
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        parts.append(rng.normal(0, (length, width), (count, 2)) @ turn + (x, y))
    return np.concatenate(parts), np.repeat(np.arange(len(shapes)), count)


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3.3 * columns, 2.8 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns).flat)


def show(axes: Axes, title: str, X: np.ndarray, y: np.ndarray, chosen: np.ndarray | slice) -> None:
    """All samples, pale, and the ``chosen`` ones in full colour."""
    axes.scatter(*X.T, c=COLORS[y], s=7, alpha=0.2, linewidths=0)
    axes.scatter(*X[chosen].T, c=COLORS[y[chosen]], s=11, linewidths=0)
    axes.set(xlim=(-4, 4), ylim=(-3, 3), xticks=[], yticks=[], aspect="equal")
    axes.set_title(title, loc="left", fontsize=10)


def boundary(axes: Axes, model: MultiseedSVC, style: str = "-") -> None:
    values = model.decision_function(GRID.reshape(-1, 2)).reshape(GRID.shape[:2])
    axes.contour(*GRID.transpose(2, 0, 1), values, [0], colors="black", linewidths=1.2, linestyles=style)


def two_classes() -> tuple[np.ndarray, np.ndarray]:
    return blobs((-0.9, 0.5, 1.2, 0.4, 0.5), (1.0, -0.4, 1.2, 0.4, 0.7))


def multiseed() -> Figure:
    X, y = two_classes()
    reducer = MultiseedReducer().fit(X, y)
    alone, repaired = (MultiseedSVC(C=10, kernel="linear", repair=on).fit(X, y) for on in (False, True))
    back = np.setdiff1d(repaired.needed_indices_, repaired.reduced_indices_)
    figure, axes = panels(2, 3)
    show(axes[0], f"a. {len(y)} simulated samples", X, y, slice(None))
    show(axes[1], f"b. {len(reducer.seeds_)} seeds and their tree", X, y, reducer.seed_indices_)
    crossing = y[reducer.edges_[:, 0]] != y[reducer.edges_[:, 1]]
    axes[1].add_collection(LineCollection(X[reducer.edges_], colors="black", linewidths=0.7 + 2 * crossing))
    axes[1].scatter(*reducer.seeds_.T, c=COLORS[y[reducer.seed_indices_]], marker="*", s=90, zorder=3)
    show(axes[2], f"c. {len(reducer.sample_indices_)} equivalent points", X, y, reducer.sample_indices_)
    axes[2].add_collection(LineCollection(X[reducer.edges_[crossing]], colors="black"))
    show(axes[3], f"d. Their SVM: {len(alone.support_)} support vectors", X, y, alone.support_)
    boundary(axes[3], alone, "--")
    show(axes[4], f"e. Repair brings back {len(back)}", X, y, back)
    boundary(axes[4], alone, "--")
    show(axes[5], f"f. The SVM of all: {len(repaired.support_)} support vectors", X, y, repaired.support_)
    boundary(axes[5], repaired)
    return figure


def reducers() -> Figure:
    X, y = two_classes()
    every = {
        "pca": PCAReducer(),
        "mahalanobis": NearestEnemyReducer("mahalanobis"),
        "euclidean": NearestEnemyReducer("euclidean"),
        "random": RandomReducer(),
    }
    figure, axes = panels(1, 4)
    for panel, (name, reducer) in zip(axes, every.items(), strict=True):
        kept = reducer.fit(X, y).sample_indices_
        show(panel, f"{name}: {len(kept)} of {len(y)}", X, y, kept)
    return figure


def classifiers() -> Figure:
    X, y = blobs(
        (-2.2, -1.2, 0.7, 0.35, -0.4),
        (-1.2, 1.2, 0.7, 0.35, 0.6),
        (1.3, 1.4, 0.7, 0.35, -0.4),
        (1.5, -1.1, 0.8, 0.35, 0.3),
        count=150,
    )
    figure, axes = panels(1, 3)
    titles = {"svm": "6 planes vote", "mst-planes": "3 planes", "nearest-seed": "no plane"}
    for panel, (name, title) in zip(axes, titles.items(), strict=True):
        with SolverPool(1) as pool:
            classifier = (
                LEARNERS[name].fit(X, y, np.ones(len(y)), Method(1, None, classifier=name), pool).classifier
            )
        outcome = Predictor(classifier).decide(GRID.reshape(-1, 2))
        labels = outcome.labels.reshape(GRID.shape[:2])
        for label, color in enumerate(COLORS):
            panel.contourf(*GRID.transpose(2, 0, 1), labels == label, [0.5, 1], colors=[color], alpha=0.18)
        show(panel, f"{name}: {title}", X, y, slice(None))
        if isinstance(classifier, TreePlanes):
            for values in outcome.values.T.reshape(-1, *labels.shape):
                panel.contour(*GRID.transpose(2, 0, 1), values, [0], colors="black", linewidths=0.8)
        if isinstance(classifier, NearestSeed):
            panel.scatter(*classifier.vectors.T, c="black", marker="*", s=30)
    return figure


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for draw in (multiseed, reducers, classifiers):
        draw().savefig(picture := io.BytesIO(), dpi=95)
        small = Image.open(picture).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
        small.save(IMAGES / f"method-{draw.__name__}.png", optimize=True)
