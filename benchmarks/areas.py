"""What the vote does to class areas and to change, on scenes with dense truth and on Costa Rica."""

import logging
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rsclass
from benchmarks.data import data_folder
from benchmarks.dense_truth import DENSE_SCENES, DenseScene, read_codes
from benchmarks.quality import FIRST_SEED, print_table

REACHES = (0, 1, 3, 7, 15, "auto")
DRAWS, SEEDS = 5, 5
RARE = 0.05  # of a scene
COLUMNS = [f"`--smooth {reach}`" for reach in REACHES]


def maps_by_reach(scene: DenseScene, draw: int, folder: Path) -> list[np.ndarray]:
    """One model's codes at the pixels that have a true class."""
    labels = scene.write_labels(scene.draw_squares(FIRST_SEED + draw), folder / "labels.tif")
    model = rsclass.train(rsclass.extract_samples(scene.files, labels, threads=1), threads=1)
    maps = (
        rsclass.classify(scene.files, model, folder / "map.tif", smooth=reach, threads=1, overwrite=True)
        for reach in REACHES
    )
    return [read_codes(made)[scene.truth > 0] for made in maps]


def shares(codes: np.ndarray) -> np.ndarray:
    return np.bincount(codes, minlength=256) / len(codes)


def misplaced(first: np.ndarray, second: np.ndarray) -> float:
    """The percent of the ground that must change class for two maps to have the same class areas."""
    return 50 * np.abs(shares(first) - shares(second)).sum()


def area_errors(scene: DenseScene, folder: Path) -> dict[str, np.ndarray]:
    """Two draws stand for two dates between which nothing changed."""
    draws = [maps_by_reach(scene, draw, folder) for draw in range(DRAWS)]
    truth = scene.truth[scene.truth > 0]
    rare = (shares(truth) > 0) & (shares(truth) < RARE)
    pairs = [list(zip(*pair, strict=True)) for pair in permutations(draws, 2)]
    found = {
        "area in the wrong class's total": [[misplaced(each, truth) for each in maps] for maps in draws],
        "rare classes' mapped area": [[100 * shares(each)[rare].sum() for each in maps] for maps in draws],
        "their true area": [[100 * shares(truth)[rare].sum()] * len(REACHES)],
        "false change": [[100 * np.mean(a != b) for a, b in pair] for pair in pairs],
        "false net change": [[misplaced(a, b) for a, b in pair] for pair in pairs],
        "the same, against a reach of 15": [[misplaced(a, pair[-2][1]) for a, _ in pair] for pair in pairs],
    }
    return {title: np.mean(values, axis=0) for title, values in found.items()}


def costa_rica(reach: int | str, seed: int, folder: Path) -> list[float]:
    """Forest's gain, loss and net in hectares, and the two dates' mean held-out agreement."""
    data, options = data_folder() / "costarica-landsat5", {"threads": 1, "overwrite": True}
    runs = [
        rsclass.run(
            data / f"L5TSR_{year}.tif",
            data / "training.gpkg",
            folder / str(year),
            field=f"class_{year}",
            smooth=reach,
            seed=seed,
            **options,
        )
        for year in (1986, 2001)
    ]
    areas = rsclass.change(runs[0].maps[0], runs[1].maps[0], folder / "change", **options).table.areas
    agreement = 50 * sum(each.assessment.overall_accuracy for each in runs)
    return [areas[1, 0], areas[0, 1], areas[1, 0] - areas[0, 1], agreement]


def main() -> None:
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        found = {name: area_errors(scene, folder) for name, scene in DENSE_SCENES.items()}
        titles = list(next(iter(found.values())))
        for title in titles:
            print_table(f"% of the scene: {title}", COLUMNS, {name: found[name][title] for name in found}, 1)
        means = {title: np.mean([each[title] for each in found.values()], axis=0) for title in titles}
        print_table("% of the scene, mean", COLUMNS, means, 1)
        figures = np.array([[costa_rica(reach, seed, folder) for reach in REACHES] for seed in range(SEEDS)])
    titles = ["forest gain, ha", "forest loss, ha", "net gain, ha", "held-out agreement, %"]
    print_table("Costa Rica", COLUMNS, dict(zip(titles, figures.mean(axis=0).T, strict=True)), 1)


if __name__ == "__main__":
    main()
