"""The error of whole maps, on scenes with dense truth: rsclass beside random forests and Orfeo ToolBox."""

import argparse
import logging
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier

import rsclass
from benchmarks.data import FURTHER_SCENES, SCENES, data_folder
from benchmarks.dense_truth import DENSE_SCENES, ERRORS, DenseScene, error_ratio, read_codes
from benchmarks.speed.measuring import call
from rsclass.classification.finishing import NODATA, finish

FIRST_SEED = 100  # the methods were chosen on other draws
FOREST, MAJORITY = "random forest", "random forest, 5 x 5 majority"
CONTEXT_DRAWS, ORFEO_DRAWS = 3, 1  # these are slow
# Orfeo ToolBox's defaults, a linear kernel and trees of depth 5, would be too easy to beat.
ORFEO = {
    "Orfeo ToolBox, SVM": "libsvm .k rbf .c 30 .gamma {gamma}",
    "Orfeo ToolBox, forest": "rf .max 25 .min 2 .acc 0",
}


def rsclass_maps(scene: DenseScene, labels: np.ndarray, folder: Path, **options) -> list[np.ndarray]:
    """With the vote, and without."""
    samples = rsclass.extract_samples(
        scene.files, scene.write_labels(labels, folder / "labels.tif"), threads=1
    )
    model, output = rsclass.train(samples, threads=1, **options), folder / "map.tif"
    return [
        read_codes(rsclass.classify(scene.files, model, output, smooth=smooth, threads=1, overwrite=True))
        for smooth in ("auto", 0)
    ]


def forest_map(scene: DenseScene, labels: np.ndarray) -> np.ndarray:
    valid, mapped = ~np.isnan(scene.bands).any(axis=2), np.full_like(labels, NODATA)
    forest = RandomForestClassifier(random_state=0).fit(scene.bands[labels > 0], labels[labels > 0])
    mapped[valid] = forest.predict(scene.bands[valid])
    return mapped


def orfeo_map(scene: DenseScene, labels: np.ndarray, folder: Path, classifier: str) -> np.ndarray:
    """Trained on every labelled pixel, as a point, with the bands standardised as its manual advises."""
    image, points, stats, model, output = (
        folder / name for name in ("image.tif", "points.shp", "stats.xml", "model.txt", "orfeo.tif")
    )
    bands = np.nan_to_num(scene.bands).transpose(2, 0, 1)
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 500_000, 0, -1, 5_000_000)}
    count, height, width = bands.shape
    with rasterio.open(image, "w", "GTiff", width, height, count, dtype="float32", **grid) as file:
        file.write(bands)
    rows, cols = np.nonzero(labels)
    centres = gpd.points_from_xy(*rasterio.transform.xy(grid["transform"], rows, cols), crs=grid["crs"])
    gpd.GeoDataFrame({"code": labels[rows, cols].astype("int32")}, geometry=centres).to_file(points)
    call("otbcli_ComputeImagesStatistics", "-il", image, "-bv", 0, "-out.xml", stats)
    inputs = ["-io.il", image, "-io.vd", points, "-io.imstat", stats, "-io.out", model]
    every_sample = ["-sample.vfn", "code", "-sample.mt", -1, "-sample.bm", 0, "-sample.vtr", 0]
    name, *settings = classifier.format(gamma=0.55 / count).split()
    settings = [f"-classifier.{name}{word}" if word.startswith(".") else word for word in settings]
    call("otbcli_TrainImagesClassifier", *inputs, *every_sample, "-classifier", name, *settings)
    call("otbcli_ImageClassifier", "-in", image, "-imstat", stats, "-model", model, "-out", output, "uint8")
    return read_codes(output)


def one_draw(name: str, orfeo: bool, draw: int) -> dict[str, np.ndarray]:
    """Each method's errors."""
    logging.disable(logging.WARNING)
    scene = DENSE_SCENES[name]
    labels = scene.draw_squares(FIRST_SEED + draw)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        maps = dict(zip(("**rsclass**", "`--smooth 0`"), rsclass_maps(scene, labels, folder), strict=True))
        maps[FOREST] = forest_map(scene, labels)
        maps[MAJORITY] = finish(maps[FOREST], 5, None)
        if draw < CONTEXT_DRAWS:
            titles = "`--context 5`", "`--context 5 --smooth 0`"
            maps |= zip(titles, rsclass_maps(scene, labels, folder, context=5), strict=True)
        if orfeo and draw < ORFEO_DRAWS:
            maps |= {title: orfeo_map(scene, labels, folder, words) for title, words in ORFEO.items()}
    return {title: scene.errors(mapped, labels) for title, mapped in maps.items()}


def print_table(corner: str, columns: list[str], rows: dict[str, np.ndarray], digits: int) -> None:
    print(f"\n| {corner} | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for title, values in rows.items():
        print(f"| {title} | {' | '.join(f'{value:.{digits}f}' for value in values)} |", flush=True)


def dense_truth(draws: int, orfeo: bool, each: Callable) -> None:
    found = [list(each(partial(one_draw, name, orfeo), range(draws))) for name in DENSE_SCENES]
    errors = {
        title: np.array([[draw[title] for draw in scene if title in draw] for scene in found])
        for title in found[0][0]
    }
    ratios = {
        title: [
            *error_ratio(own, errors[FOREST][:, : own.shape[1]]),
            error_ratio(own, errors[MAJORITY][:, : own.shape[1]])[0],
        ]
        for title, own in errors.items()
    }
    print_table("Error, as a share of the forest's", [*ERRORS, "overall, of the majority's"], ratios, 2)
    for kind, name in enumerate(ERRORS):
        rows = {title: own[..., kind].mean(axis=1) for title, own in errors.items() if own.shape[1] == draws}
        print_table(f"Error in %, {name}", list(DENSE_SCENES), rows, 1)


def fixed_splits() -> None:
    """Training labels and test labels that others have drawn."""
    pines, carolina = data_folder() / "indian-pines", SCENES["North Carolina"]
    splits = {
        f"Indian Pines, {name}": (
            pines / "indian_pines.tif",
            *(pines / f"{name}_{p}.tif" for p in ("train", "test")),
            {},
        )
        for name in ("split695", "disjoint")
    }
    points = FURTHER_SCENES["North Carolina points"].labels
    splits["North Carolina, polygons to points"] = carolina.files, carolina.labels, points, carolina.options

    def accuracy(scene, train, test, options, smooth) -> float:
        model = rsclass.train(rsclass.extract_samples(scene, train, **options), smooth=smooth)
        with TemporaryDirectory() as folder:
            made = rsclass.classify(scene, model, Path(folder) / "map.tif")
            return 100 * rsclass.assess(made, test, **options).overall_accuracy

    rows = {name: [accuracy(*split, smooth) for smooth in ("auto", 0)] for name, split in splits.items()}
    print_table("Accuracy in %", ["rsclass", "`--smooth 0`"], rows, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5, help="draws of the squares on each scene")
    draws, orfeo = parser.parse_args().draws, bool(shutil.which("otbcli_ImageClassifier"))
    logging.disable(logging.WARNING)
    with ProcessPoolExecutor() as pool:
        dense_truth(draws, orfeo, pool.map)
    fixed_splits()


if __name__ == "__main__":
    main()
