"""Sharif and Chaudhuri's Tables 3 and 4: the benchmark sets, with the RBF kernel."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.papers.common import SPLITS, Split, fitted, print_table, tuned
from rsclass.reduction.drawing import random_sample
from rsclass.training.learner import Method

FULL, PUBLISHED, VOTING = "full SVM", "MSB-SVM", "MSB-SVM, all pairs vote"
RANDOM, DEFAULT = "random, same size", "repaired (default)"

# Accuracy and support vectors, as printed.
TABLE_3 = {
    "GERMAN": {FULL: ("75.01", ""), PUBLISHED: ("78.93", "")},
    "LIVER": {FULL: ("75.83", ""), PUBLISHED: ("76.21", "")},
}
TABLE_4 = {
    "IJCNN1": {FULL: ("98.2", "9,710"), PUBLISHED: ("98.8", "338")},
    "COVTYPE": {FULL: ("92.1", "26,720"), PUBLISHED: ("94.2", "1,243")},
    "USPS": {FULL: ("95.7", "2,760"), PUBLISHED: ("95.9", "52")},
    "LETTER": {FULL: ("97.1", "7,120"), PUBLISHED: ("97.2", "215")},
}


def measure(split: Split) -> dict[str, tuple[float, ...]]:
    """By method: accuracy, agreement with the full SVM, share of samples, support vectors, C and gamma.

    The published method is tuned for itself, so that it loses nothing by the full SVM's parameters.
    """
    full = tuned(split, Method(1, 1, reducer="none"))
    methods = {FULL: full, PUBLISHED: tuned(split, Method(1, 1, repair=False, classifier="mst-planes"))}
    if split.y.max() > 1:
        methods[VOTING] = tuned(split, Method(1, 1, repair=False))
    results = {name: fitted(split, method) for name, method in methods.items()}

    rows = random_sample(split.y, len(results[PUBLISHED][0].kept) / len(split.y))
    methods |= {RANDOM: replace(full, repair=False), DEFAULT: replace(full, reducer="multiseed")}
    results[RANDOM] = fitted(replace(split, X=split.X[rows], y=split.y[rows]), methods[RANDOM])
    results[DEFAULT] = fitted(split, methods[DEFAULT])
    return {
        name: (
            100 * (labels == split.y_test).mean(),
            100 * (labels == results[FULL][1]).mean(),
            100 if name == FULL else 100 * len(fit.needed) / len(split.y),
            len(fit.support),
            methods[name].C,
            methods[name].gamma,
        )
        for name, (fit, labels) in results.items()
    }


def _small_rows() -> Iterator[list[str]]:
    for data, printed in TABLE_3.items():
        found = [measure(split) for split in SPLITS[data]()]
        for name in found[0]:
            accuracy, same, share, vectors, _, _ = np.array([each[name] for each in found]).T
            yield [
                data if name == FULL else "",
                name,
                printed.get(name, [""])[0],
                f"{accuracy.mean():.1f}",
                f"{accuracy.min():.1f} to {accuracy.max():.1f}",
                f"{same.mean():.2f}",
                f"{share.mean():.0f}",
                f"{vectors.mean():.0f}",
            ]


def _large_rows() -> Iterator[list[str]]:
    for data, printed in TABLE_4.items():
        for name, (accuracy, same, share, vectors, C, gamma) in measure(*SPLITS[data]()).items():
            their_accuracy, their_vectors = printed.get(name, ("", ""))
            ours = f"{accuracy:.1f}", f"{same:.2f}", f"{share:.0f}"
            first = data if name == FULL else ""
            yield [
                first,
                name,
                their_accuracy,
                *ours,
                their_vectors,
                f"{vectors:,}",
                f"{C:g}",
                f"{gamma:.2g}",
            ]


def table_3() -> None:
    header = ["data", "method", "printed %", "ours %", "range", "same as full %", "samples %", "vectors"]
    print_table("Table 3: small benchmark sets", header, _small_rows(), names=2)


def table_4() -> None:
    header = ["data", "method", "printed %", "ours %", "same as full %", "samples %", "printed vectors"]
    print_table(
        "Table 4: large benchmark sets", [*header, "our vectors", "C", "gamma"], _large_rows(), names=2
    )
