"""Many bands, many classes and the layers, beside the release and the fastest peer."""

import json
import sys
from functools import partial
from itertools import product

import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier

import rsclass
from benchmarks.data import SCENES, data_folder, standardised
from benchmarks.speed.cases import OTHER_SCENES, SIX_SETS, repeated_gewata
from benchmarks.speed.estimator import intelex, made, some
from benchmarks.speed.growth import words
from benchmarks.speed.measuring import call, heading, release_python, row, timed, usage
from rsclass.base.threads import thread_count
from rsclass.grid.tiles import Tiling

SIDES = 4096, 7000
CLEAR_DATES = "07-11", "08-30", "09-09"
GROUND_BANDS = [2, 3, 4, 5, 6, 7, 8, 9, 12, 13]  # those of 10 and 20 m
NOISE = 10  # in ten-thousandths of reflectance, about the sensor's own

# These run under the release's Python as well as ours, and print their answer.
CLASSIFY = """
import json, sys, time, rsclass
job = json.loads(sys.argv[1])
samples = rsclass.extract_samples(job["trained_on"], job["labels"], field=job["field"])
rsclass.train(samples, **job["training"]).save(job["model"], overwrite=True)
def seconds(files, options):
    started = time.perf_counter()
    rsclass.classify(files, job["model"], job["map"], overwrite=True, **options)
    return time.perf_counter() - started
seconds(job["trained_on"], job["options"][-1])
print([min(seconds(job["scene"], options) for _ in range(2)) for options in job["options"]])
"""
PREDICT = """
import copy, sys, time, numpy as np, rsclass
def seconds(model, pixels):
    started = time.perf_counter()
    model.predict(pixels)
    return time.perf_counter() - started
times = []
for path in sys.argv[1:]:
    X, y, pixels = np.load(path).values()
    model = rsclass.MultiseedSVC(C=10, gamma=2 / X.shape[1]).fit(X, y)
    fresh = copy.deepcopy(model)
    later = min(seconds(model, pixels) for _ in range(4))
    times.append([seconds(fresh, pixels), later])
print(times)
"""


def answer(python, script, *arguments):
    return json.loads(call(python, "-P", "-c", script, *arguments).stdout)


def slovenia(folder, bands, side=SIDES[0]):
    """The clear dates as one file of so many bands, and that repeated with noise."""
    dates = []
    for date in CLEAR_DATES[: bands // len(GROUND_BANDS)]:
        with rasterio.open(data_folder() / "slovenia-sentinel2" / f"S2_L1C_2015-{date}.tif") as dataset:
            dates.append(dataset.read(GROUND_BANDS) * 10_000)
            profile = {"crs": dataset.crs, "transform": dataset.transform, "count": bands, "dtype": "uint16"}
    values, rng = np.concatenate(dates), np.random.default_rng(0)
    small, large = folder / f"slovenia-{bands}.tif", folder / f"slovenia-{bands}-repeated.tif"
    with rasterio.open(small, "w", height=values.shape[1], width=values.shape[2], **profile) as out:
        out.write(values.round().astype(np.uint16))
    profile |= {"height": side, "width": side, "tiled": True, "blockxsize": 512, "blockysize": 512}
    with rasterio.open(large, "w", **profile) as out:
        for tile in Tiling((side, side), (512, 512)):
            rows, cols = (np.arange(*span) for span in tile.ranges)
            part = values.take(rows, 1, mode="wrap").take(cols, 2, mode="wrap")
            part += NOISE * rng.standard_normal(part.shape, np.float32)
            out.write(part.round().astype(np.uint16), window=tile.ranges)
    return [small], [large]


def classifying(python, folder, real, trained_on, scene, training, options=({},)):
    """For each of ``options``, the seconds that ``classify`` takes in Python and as a command.

    Each is the better of two. Python leaves the code compiled for the command.
    """
    model, output = folder / "model.npz", folder / "map.tif"
    job = {"trained_on": trained_on, "labels": real.labels, "field": real.options["field"], "scene": scene}
    job |= {"training": training, "options": options, "model": model, "map": output}
    in_python = answer(python, CLASSIFY, json.dumps(job, default=str))
    line = "-m", "rsclass", "classify", *scene, "--model", model, "-o", output, "--overwrite"
    as_command = [
        min(usage(*line, *words(each), python=python).seconds for _ in range(2)) for each in options
    ]
    return np.column_stack([in_python, as_command])


def forest_rate(real, trained_on, scene):
    """Mpx/s of scikit-learn's 100 trees on every core, for pixels that are in memory already."""
    samples = rsclass.extract_samples(trained_on, real.labels, **real.options)
    forest = RandomForestClassifier(random_state=0, n_jobs=thread_count(None)).fit(samples.X, samples.y)
    with rasterio.open(scene[0]) as dataset:
        pixels = (
            dataset.read(window=((0, 512), (0, 512))).reshape(dataset.count, -1).T.astype(np.float32, "C")
        )
    return len(pixels) / timed(partial(forest.predict, pixels), 3)[0] / 1e6


def scenes(folder):
    """Rates are in Mpx/s, and the ratios are to the forest. The release has no vote."""
    columns = "forest's prediction", "release, Python", "command", "rsclass, Python", "command"
    heading("classify, Mpx/s", "Mpx", *columns, "ratio, Python", "command")
    cases = ("30 bands", 30, {}), ("10 bands, vote of reach 7", 10, {"smooth": 7})
    for (name, bands, vote), side in product(cases, SIDES):
        real, megapixels = SCENES["Slovenia"], side**2 / 1e6
        files, training = slovenia(folder, bands, side), {"C": 10, "gamma": 1 / bands}
        peer = forest_rate(real, *files)
        ours = megapixels / classifying(sys.executable, folder, real, *files, training | vote)[0]
        released = ["", ""]
        if release := release_python():
            released = megapixels / classifying(release, folder, real, *files, training)[0]
        ratios = (f"**{rate / peer:.1f}x**" for rate in ours)
        row(f"Slovenia, {name}", megapixels, peer, *released, *ours, *ratios)
        files[1][0].unlink()


def indian_pines(bands, copies):
    """Neighbouring bands are averaged. Copies of the scene get noise of 2% of each band's deviation."""
    X, y, pixels = OTHER_SCENES["Indian Pines"]()
    X, pixels = standardised(*(each.reshape(len(each), bands, -1).mean(axis=2) for each in (X, pixels)))
    pixels = np.tile(pixels.astype(np.float32), (copies, 1))
    if copies > 1:
        pixels += 0.02 * np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    return X, y, pixels


def arrays(folder):
    """A first call includes preparing the shortcuts, which later calls reuse."""
    cases = {f"Indian Pines x 10, {bands} bands": indian_pines(bands, 10) for bands in (40, 200)}
    cases |= {"Indian Pines as it is": indian_pines(200, 1), "ijcnn1": SIX_SETS["ijcnn1"]()}
    paths = [folder / f"pixels-{number}.npz" for number in range(len(cases))]
    for path, (X, y, pixels) in zip(paths, cases.values(), strict=True):
        np.savez(path, X, y, pixels.astype(np.float32))
    ours, release = answer(sys.executable, PREDICT, *paths), release_python()
    released = answer(release, PREDICT, *paths) if release else np.full((len(paths), 2), np.nan)
    columns = "intelex", "release", "rsclass", "against intelex", "against the release", "in a first call"
    heading("predict, Mpx/s", "bands", "classes", "pixels", *columns)
    for (name, (X, y, pixels)), (first, later), before in zip(cases.items(), ours, released, strict=True):
        peer, few = made(intelex(), X).fit(X.astype(np.float32), y), some(pixels, 10_000).astype(np.float32)
        peer_rate, megapixels = len(few) / timed(partial(peer.predict, few), 2)[0] / 1e6, len(pixels) / 1e6
        rates = peer_rate, megapixels / before[1], megapixels / later
        ratios = f"{rates[2] / peer_rate:.0f}x", f"**{before[1] / later:.1f}x**", f"{before[0] / first:.1f}x"
        row(name, X.shape[1], len(np.unique(y)), len(pixels), *rates, *ratios)


def layers(folder):
    """Gewata repeated to 49 Mpx, with the model that ``run`` makes by default."""
    gewata, options = SCENES["Gewata"], ({}, {"confidence": True}, {"novelty": True})
    versions = {"rsclass": (sys.executable, {}), "rsclass, no vote": (sys.executable, {"smooth": 0})}
    versions |= {"release": (release, {})} if (release := release_python()) else {}
    heading("classify", "plain, seconds", "`--confidence`", "against plain", "`--novelty`", "against plain")
    for name, (python, training) in versions.items():
        times = classifying(
            python, folder, gewata, gewata.files, repeated_gewata(folder, 7000), training, options
        )
        for way, (plain, *others) in zip(("Python", "command"), times.T, strict=True):
            row(
                f"{name}, {way}",
                plain,
                *(cell for each in others for cell in (each, f"**{each / plain:.2f}x**")),
            )


def many_bands(folder):
    for table in scenes, arrays, layers:
        table(folder)
        print()
