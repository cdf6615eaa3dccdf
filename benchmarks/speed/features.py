"""How the vote, the forest, dates, archives and the loop's steps grow from a usual size to ten times that."""

from datetime import date, timedelta
from functools import partial

import geopandas as gpd
import rasterio

import rsclass
from benchmarks.data import SCENES
from benchmarks.speed import large_files
from benchmarks.speed.cases import NOISY, gewata_model, repeated_gewata
from benchmarks.speed.growth import SIDES, random_squares, words
from benchmarks.speed.measuring import heading, row, timed, usage
from benchmarks.speed.real_files import job

DATE_SIDES = (1000, 3162)

XARRAY = """
import sys, rioxarray, rsclass
scene, model, output = sys.argv[1:]
rsclass.classify(rioxarray.open_rasterio(scene, chunks=(-1, 1024, 1024)), model, output, overwrite=True)
"""


def _squares(scene, land_cover, count, path):
    """Random squares, each of the class that a map has at its centre."""
    squares = gpd.read_file(random_squares(scene, count, path))
    with rasterio.open(land_cover) as file:
        rows, cols = rasterio.transform.rowcol(file.transform, squares.centroid.x, squares.centroid.y)
        codes = file.read(1)[rows, cols]
    squares["class"] = [{entry.code: entry.name for entry in land_cover.legend}.get(code) for code in codes]
    squares.dropna().to_file(path)
    return path


def _dates(folder, side, count):
    """The same scene on each date, with a cloud over a different fifth of it."""
    with rasterio.open(repeated_gewata(folder, side)[0]) as scene:
        values, profile = scene.read(), scene.profile | {"nodata": -9999}
    paths = [folder / f"{side}_{date(2024, 1, 1) + timedelta(10 * number)}.tif" for number in range(count)]
    for number, path in enumerate(paths):
        clouded = values.copy()
        clouded[:, side * (number % 5) // 5 :][:, : side // 5] = -9999
        with rasterio.open(path, "w", **profile) as out:
            out.write(clouded)
    return paths


def _steps(folder, larger):
    """Each step as a Python call, and as the call that measures a process."""
    side, scale, own = SIDES[larger], 10**larger, folder / f"features{larger}"
    own.mkdir()
    scene, model = repeated_gewata(folder, side)[0], gewata_model(own / "svm.npz")
    forest = gewata_model(own / "forest.npz", classifier="random-forest")
    first, second = (
        rsclass.classify(scene, model, own / f"map{reach}.tif", smooth=reach) for reach in (0, 3)
    )
    labels, fixes = (_squares(scene, second, count * scale, own / f"{count}.gpkg") for count in (200, 1000))
    dates, many = _dates(folder, DATE_SIDES[larger], 3), _dates(folder, DATE_SIDES[0], 3 * scale)
    samples = rsclass.extract_samples(dates[0], SCENES["Gewata"].labels, field="Class", stack=dates[1:])
    rsclass.train(samples, C=10, gamma=0.05).save(dated := own / "dates.npz")

    def step(name, inputs, output, **options):
        """``inputs`` are the positional arguments: each alone, or after its flag."""
        values = [each[1] if isinstance(each, tuple) else each for each in inputs]
        given = [word for each in inputs for word in (each if isinstance(each, tuple | list) else [each])]
        call = partial(getattr(rsclass, name), *values, own / output, overwrite=True, **options)
        return call, partial(job, name, *given, "-o", own / output, *words(options))

    def classify(scene, model=model, **options):
        return step("classify", [scene, ("--model", model)], "map.tif", **options)

    def through_xarray():
        import rioxarray

        lazy = rioxarray.open_rasterio(scene, chunks=(-1, 1024, 1024))
        rsclass.classify(lazy, model, own / "map.tif", overwrite=True)

    def train_forest():
        rsclass.train(rsclass.extract_samples(NOISY.files, NOISY.labels, **few), classifier="random-forest")

    few, run = {"max_samples": 3000 * scale}, partial(step, "run", [scene, ("--labels", labels)])
    train = ["train", *NOISY.files, "--labels", NOISY.labels, *words(few), "--classifier", "random-forest"]
    return {
        "classify 4.9 Mpx, no vote": classify(scene, smooth=0),
        "the same, `--smooth 15`": classify(scene, smooth=15),
        "the same, by a forest": classify(scene, forest),
        "the same, with 1,000 corrections": classify(scene, corrections=fixes),
        "the same, from a zip": classify(large_files.gewata_zip(folder, side)),
        "the same, from a .tar.gz": classify(large_files.gewata_tar(folder, side)),
        "the same, from lazy xarray": (
            through_xarray,
            partial(usage, "-c", XARRAY, scene, model, own / "map.tif"),
        ),
        "classify three cloudy dates of 1 Mpx": classify(dates[0], dated, stack=dates[1:]),
        "train a forest on 3,000 noisy samples": (
            train_forest,
            partial(job, *train, "-o", own / "noisy.npz"),
        ),
        "run on 4.9 Mpx and 200 polygons": run("first"),
        "the same, `--against`": run("second", against=own / "first", seed=1),
        "suggest 20 sites for that": step("suggest", [own / "first"], "sites.gpkg", count=20 * scale),
        "change, 4.9 Mpx": step("change", [first.path, second.path], "change"),
        "composite of three dates, 1 Mpx": step("composite", [dates], "median.tif"),
        "the same, growing in dates": step("composite", [many], "median.tif"),
    }


def features(folder):
    """The release has none of these. What a row counts grows tenfold: pixels, polygons, samples and sites."""
    tenfold = "ten times the size"
    heading("seconds", "Python", tenfold, "growth", "command", tenfold, "peak MB", tenfold)
    usual, larger = _steps(folder, 0), _steps(folder, 1)
    for name in usual:
        # The first call imports, compiles and lists archives.
        calls = [timed(steps[name][0], 2, budget=20)[0] for steps in (usual, larger)]
        used = [steps[name][1]() for steps in (usual, larger)]
        seconds, megabytes = [each.seconds for each in used], [each.megabytes for each in used]
        row(name, *calls, f"{calls[1] / calls[0]:.0f}x", *seconds, *megabytes)
