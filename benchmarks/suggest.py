"""Where the next labels should go: python -m benchmarks.suggest [DRAWS]

Each draw starts from two squares a class, and adds four times as many squares as there are classes.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import rsclass
from benchmarks.dense_truth import DENSE_SCENES, DenseScene, error_ratio
from rsclass.grid.placement import to_pixels
from rsclass.suggestion.options import SuggestOptions
from rsclass.suggestion.sites import suggest_sites

FIRST, FURTHER = 2, 4  # squares a class
PLAIN = 0.7  # the analyst who only types a class skips a square unless this share of it has one
RULES = ("class by class", "at random", "suggested", "suggested, only typed")


def site_labels(scene: DenseScene, shapes: np.ndarray, cut: bool) -> np.ndarray:
    """Sites in pixel coordinates, ``cut`` to the class at their centres or else given their commonest."""
    labels = np.zeros_like(scene.truth)
    for shape in shapes:
        left, top, right, bottom = map(round, shape.bounds)
        window = np.s_[top:bottom, left:right]
        truth = scene.truth[window]
        counts = np.bincount(truth.ravel())
        if cut:
            labels[window] = truth * (truth == truth[len(truth) // 2, len(truth) // 2])
        elif counts.max() >= PLAIN * truth.size:
            labels[window] = counts.argmax()
    return labels


def one_draw(scene: DenseScene, seed: int, folder: Path) -> list[np.ndarray]:
    """The errors of each of ``RULES``."""
    fixed = {"C": 30, "gamma": 0.55 / scene.bands.shape[2]}
    first, count = scene.draw_squares(seed, FIRST), FURTHER * len(np.unique(scene.truth[scene.truth > 0]))
    samples = rsclass.extract_samples(scene.files, scene.write_labels(first, folder / "first.tif"), threads=1)
    model = rsclass.train(samples, threads=1, hold_out=False, **fixed)
    options = SuggestOptions(count=count, side=scene.side, seed=seed, threads=1)
    sites = to_pixels(suggest_sites(samples.scenes, samples, model, options), samples.scenes[0].grid, "sites")
    anywhere = np.random.default_rng(seed).choice(np.argwhere(scene.truth > 0), count, replace=False)
    added = [
        scene.draw_squares(1000 + seed, FURTHER),
        np.max([scene.square(row, col) for row, col in anywhere], axis=0),
        site_labels(scene, sites, cut=True),
        site_labels(scene, sites, cut=False),
    ]
    labels = [np.where(first > 0, first, each) for each in added]
    return [scene.errors(scene.rsclass_map(each, folder, hold_out=False, **fixed), each) for each in labels]


def main(draws: int) -> None:
    print("| overall / class-averaged error, % |", " | ".join(RULES), f"|\n|---|{'--:|' * len(RULES)}")
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for name, scene in DENSE_SCENES.items():
            errors.append([one_draw(scene, seed, Path(folder)) for seed in range(draws)])
            cells = (f"{each[0]:.1f} / {each[1]:.1f}" for each in np.mean(errors[-1], axis=0))
            print(f"| {name} |", " | ".join(cells), "|", flush=True)
    by_rule = np.moveaxis(errors, 2, 0)
    ratios = (error_ratio(each, by_rule[0]) for each in by_rule)
    print("| **share of the first** |", " | ".join(f"{each[0]:.2f} / {each[1]:.2f}" for each in ratios), "|")
    again = np.random.default_rng(0).integers(draws, size=(1000, draws))
    spread = np.std([error_ratio(by_rule[2][:, each], by_rule[0][:, each]) for each in again], axis=0)
    print(f"\nStandard error of the suggested sites' shares: {spread[0]:.3f} / {spread[1]:.3f}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # so few labels leave much ground unlike them
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
