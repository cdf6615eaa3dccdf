"""Sharif and Chaudhuri's Tables 1 and 2 in form, with the linear kernel. Their scenes are not published."""

import tempfile
from collections.abc import Iterator

import numpy as np

import rsclass
from benchmarks.data import SCENES
from benchmarks.papers.common import print_table
from rsclass.accuracy.matrix import Figures, Tally
from rsclass.labels.samples import Samples
from rsclass.training.options import TrainOptions
from rsclass.training.train import Training, train_and_validate

METHODS = {
    "nearest seed": {"classifier": "nearest-seed"},
    "full SVM": {"reducer": "none"},
    "MSB-SVM": {"repair": False, "classifier": "mst-planes"},
    "MSB-SVM, all pairs vote": {"repair": False},
}
PRINTED = [
    ["IRS-1D, printed", "nearest seed", "3,003", "", "87.0", ""],
    ["", "full SVM", "3,003", "219", "88.6", ""],
    ["", "MSB-SVM", "360", "32", "88.6", ""],
    ["IKONOS, printed", "nearest seed", "886", "", "90.3", ""],
    ["", "full SVM", "886", "", "92.9", ""],
    ["", "MSB-SVM", "", "", "95.6", ""],
]
MATRICES = ("North Carolina", "IKONOS, simulated")


def scenes() -> Iterator[tuple[str, Samples]]:
    with tempfile.TemporaryDirectory() as folder:
        for sensor in ("irs-1d", "ikonos"):
            files = rsclass.demo.simulate(folder, sensor=sensor)
            yield f"{sensor.upper()}, simulated", rsclass.extract_samples(files.scene, files.labels)
    for name in ("North Carolina", "Gewata"):
        yield name, SCENES[name].samples()


def training_matrix(samples: Samples, training: Training) -> np.ndarray:
    """The training pixels' own confusion matrix. Rows are the reference, as in the paper."""
    mapped = np.searchsorted(samples.legend.codes, training.model.predict(samples.X))
    return Tally.of(samples.group, mapped, samples.class_index).matrix(len(samples.legend)).T


def tables_1_and_2() -> None:
    rows, combined = list(PRINTED), {}
    for scene, samples in scenes():
        matrices = []
        for name, options in METHODS.items():
            training = train_and_validate(
                samples, TrainOptions.parse({"kernel": "linear", "smooth": 0, **options})
            )
            data, made = training.data, training.model.provenance
            matrices.append(training_matrix(samples, training))
            rows.append([
                scene if len(matrices) == 1 else "",
                name,
                f"{made.kept if name.startswith('MSB') else len(samples):,}",
                f"{made.support:,}",
                f"{100 * Figures.of(matrices[-1]).overall:.1f}",
                f"{100 * (training.held_out == data.y)[data.scored].mean():.1f}",
            ])  # fmt: skip
        combined[scene] = samples.legend.names, np.stack(matrices[:3], axis=-1)
    header = ["scene", "method", "samples", "vectors or seeds", "training pixels %", "held-out polygons %"]
    print_table("Table 1: linear classifiers on a scene", header, rows, names=2)
    for scene in MATRICES:
        names, cells = combined[scene]
        lines = (
            [name, *("/".join(map(str, cell)) if cell.any() else "" for cell in row)]
            for name, row in zip(names, cells, strict=True)
        )
        title = f"Table 2: {scene}, training pixels by nearest seed/full SVM/MSB-SVM"
        print_table(title, ["reference \\ map", *names], lines)
