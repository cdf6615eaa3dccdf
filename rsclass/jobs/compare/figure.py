"""The comparison's plot of accuracy against time."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from rsclass.jobs.compare.trials import ALONE, FULL, REPAIRED, SAME_SIZE
from rsclass.report.drawing import drawing

# Repaired methods all land on the full SVM, so names beside the points would collide. A key replaces them.
_COLORS = {
    FULL.method: "#000000",
    "multiseed": "#0072b2",
    "pca": "#e69f00",
    "mahalanobis": "#009e73",
    "euclidean": "#cc79a7",
    "random": "#888888",
    "mst-planes": "#d55e00",
    "nearest-seed": "#56b4e9",
    "random-forest": "#6b8e23",
}
_MARKS: dict[str, dict[str, Any]] = {
    "": {"marker": "*", "markersize": 13},
    REPAIRED: {"marker": "o", "markersize": 7},
    ALONE: {"marker": "o", "markersize": 9, "fillstyle": "none", "markeredgewidth": 1.8},
    SAME_SIZE: {"marker": "x", "markersize": 7, "markeredgewidth": 1.8},
}


def write_comparison(path: Path, rows: Sequence[Any], scene: str, pixels: int) -> None:
    """Plot a comparison's ``rows``, the full SVM first, against training time and against prediction time."""
    figure = Figure(figsize=(11, 5), layout="constrained")
    training, predicting = figure.subplots(1, 2, sharey=True)
    _draw(training, rows, [row.reduction_seconds + row.training_seconds for row in rows])
    _draw(predicting, rows, [row.prediction_seconds for row in rows])
    training.set(xlabel="Reduction and training (ms)", ylabel="Agreement on held-out polygons")
    predicting.set(xlabel=f"Prediction of {pixels:,} pixels (ms)")
    title = textwrap.fill(f"Accuracy against time: {scene}", 90, max_lines=2)
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False, usetex=False)

    swatches = {row.method: _MARKS[""] if not row.variant else {"marker": "s"} for row in rows}
    methods = [
        Line2D([], [], ls="", color=_COLORS[name], label=name, **mark) for name, mark in swatches.items()
    ]
    variants = [Line2D([], [], ls="", color="#444444", label=name, **_MARKS[name]) for name in _MARKS if name]
    key = [*methods, Line2D([], [], ls="", label=" "), *variants]
    figure.legend(handles=key, loc="outside right center", frameon=False, labelspacing=0.8)
    with drawing({}):
        figure.savefig(path, dpi=130)


def _draw(axes: Axes, rows: Sequence[Any], seconds: Sequence[float]) -> None:
    axes.axhline(rows[0].accuracy, color="black", linewidth=0.7, linestyle="--")
    for row, time in zip(rows, seconds, strict=True):
        axes.plot(1000 * time, row.accuracy, color=_COLORS[row.method], alpha=0.85, **_MARKS[row.variant])
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
