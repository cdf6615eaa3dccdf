"""The fits that cost most, beside the release and a peer: noisy labels, a huge C, many classes and bands."""

import subprocess
import sys
import tempfile
import time

import geopandas as gpd
import numpy as np
import rasterio
import shapely

from benchmarks.data import SCENES
from benchmarks.speed.cases import NOISY, scene_case
from benchmarks.speed.measuring import heading, release_python, row, usage

FIT_LIMIT, COMMAND_LIMIT = 60, 40  # seconds, after which a peer or the release is stopped
OWN_LIMIT = 90
GRID = {"crs": "EPSG:32636", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 1e6)}
OURS = "rsclass", "MultiseedSVC", "float64"
PEERS = {"LIBSVM": ("sklearn.svm", "SVC", "float64"), "intelex": ("sklearnex.svm", "SVC", "float32")}

FIT = """
import importlib, signal, sys, time, numpy as np
path, C, limit, module, name, dtype = sys.argv[1:]
X, y = np.load(path).values()
X, kind = X.astype(dtype), getattr(importlib.import_module(module), name)
kind(gamma=0.4).fit(X[:5000], y[:5000] == y[0])  # loads the code
if module == "rsclass":  # and compiles that of a huge C
    kind(C=1e6, gamma=0.4).fit(X[:300], y[:300] == y[0])
signal.alarm(int(limit))
started = time.perf_counter()
kind(C=float(C), gamma=0.4).fit(X, y)
print(time.perf_counter() - started)
"""


class Over(int):
    """A limit in seconds, at which the work was stopped."""


def fit_seconds(python, C, path, estimator, limit):
    arguments = [python, "-P", "-c", FIT, path, str(C), str(limit), *estimator]
    result = subprocess.run(arguments, capture_output=True, text=True)
    if result.returncode > 0:
        raise SystemExit(result.stderr)
    return Over(limit) if result.returncode else float(result.stdout)


def command_seconds(python, *words, limit, cache=None):
    """``cache`` is a folder for the compiled code."""
    start = ["env", f"NUMBA_CACHE_DIR={cache}"] if cache else []
    arguments, started = [*start, python, "-P", "-m", "rsclass", *map(str, words)], time.perf_counter()
    try:
        subprocess.run(arguments, capture_output=True, timeout=limit, check=True)
    except subprocess.TimeoutExpired:
        return Over(limit)
    return time.perf_counter() - started


def beside(other, ours):
    """Another program's seconds, and how many times ours those are."""
    if other is None:
        return "not measured", ""
    over = "over " if isinstance(other, Over) else ""
    return f"{over}{other:.3g}", "" if isinstance(ours, Over) else f"{over}**{other / ours:.1f}x**"


def with_release(measure, *words, limit):
    """Our seconds, and the cells that compare them with the release's."""
    ours = measure(sys.executable, *words, limit=OWN_LIMIT)
    release = measure(release_python(), *words, limit=limit) if release_python() else None
    return ours, (beside(ours, ours)[0], *beside(release, ours))


def fits(folder):
    heading("`MultiseedSVC.fit`, seconds", "rsclass", "release", "ratio", "peer", "its time", "ratio")
    for count, classes, C, peer in (180_000, 7, 10, "intelex"), (5000, 2, 10**6, "LIBSVM"):
        path = folder / "noisy.npz"
        X, y, _ = scene_case(NOISY, samples=count)
        np.savez(path, X, y == np.bincount(y).argmax() if classes == 2 else y)
        ours, cells = with_release(fit_seconds, C, path, OURS, limit=FIT_LIMIT)
        theirs = fit_seconds(sys.executable, C, path, PEERS[peer], limit=FIT_LIMIT)
        name = f"{count:,} noisy samples, {classes} classes, C = {C:,}"
        row(name, *cells, peer, *beside(theirs, ours))


def simulated_stripes(folder, classes, bands, shape):
    """A scene of one stripe for each class, and a raster that labels five patches of each."""
    rng, (height, width) = np.random.default_rng(0), shape
    truth = np.tile(np.arange(width) * classes // width, (height, 1))
    labels = (truth + 1) * (np.arange(height) % (height // 5) > 0)[:, None]
    grid = GRID | {"height": height, "width": width}
    paths = folder / f"stripes{bands}.tif", folder / f"stripes{bands}-labels.tif"
    means = rng.integers(500, 1500, (bands, classes), np.int16)
    values = rng.integers(-35, 36, (bands, height, width), np.int16)
    values += means[:, truth[:1]]
    with rasterio.open(
        paths[0], "w", count=bands, dtype="int16", tiled=True, blockxsize=32, blockysize=32, **grid
    ) as out:
        out.write(values)
    with rasterio.open(paths[1], "w", count=1, dtype="uint8", nodata=0, **grid) as out:
        out.write(labels.astype(np.uint8), 1)
    return [paths[0], "--labels", paths[1]]


def commands(folder):
    def inputs(scene):
        return [*scene.files, "--labels", scene.labels]

    def output(name):
        return ["-o", tempfile.mkdtemp(dir=folder) + name, "--overwrite"]

    def run_seconds(python, *words, limit):
        return command_seconds(python, "run", *words, *output("/run"), limit=limit)

    def train_seconds(python, *words, limit):
        return command_seconds(python, "train", *words, *output("/model.npz"), limit=limit)

    def compile_seconds(python, *words, limit):
        run_seconds(python, *words, limit=limit)  # fills the usual cache, for the other rows too
        cache = tempfile.mkdtemp(dir=folder)
        cold, warm = (
            command_seconds(python, "run", *words, *output("/run"), limit=limit, cache=cache)
            for _ in range(2)
        )
        return cold if isinstance(cold, Over) else cold - warm

    noisy = [*inputs(NOISY), "--max-samples", 180_000, "-C", 10, "--gamma", 0.4]
    cases = {
        "compiling, added to the first `run`": (
            compile_seconds,
            *inputs(SCENES["Gewata"]),
            "--field",
            "Class",
        ),
        "`train`, 180,000 noisy samples, C = 10": (train_seconds, *noisy),
        "`run`, Indian Pines": (run_seconds, *inputs(SCENES["Indian Pines"])),
    }
    heading("command, seconds", "rsclass", "release", "ratio")
    for name, case in cases.items():
        row(name, *with_release(*case, limit=COMMAND_LIMIT)[1])


def simulated_parcels(folder, classes):
    """Six noisy bands with a stripe of 60 x 4 pixels for each class, and five polygons of 8 x 3 in each."""
    rng, paths = np.random.default_rng(1), (folder / f"{classes}.tif", folder / f"{classes}.gpkg")
    spectra = rng.uniform(500, 1500, (6, 1, classes)).repeat(4, axis=2)
    values = rng.normal(spectra, 20, (6, 60, 4 * classes)).astype(np.uint16)
    with rasterio.open(paths[0], "w", count=6, dtype="uint16", height=60, width=4 * classes, **GRID) as out:
        out.write(values)
    stripe, place = np.divmod(np.arange(5 * classes), 5)
    boxes = gpd.GeoSeries(shapely.box(4 * stripe, 12 * place + 2, 4 * stripe + 3, 12 * place + 10))
    placed = boxes.affine_transform(GRID["transform"].to_shapely())
    gpd.GeoDataFrame({"class": stripe + 1}, geometry=placed, crs=GRID["crs"]).to_file(paths[1])
    return [paths[0], "--labels", paths[1], "--field", "class"]


def many_classes(folder):
    """The release takes minutes, and is not stopped."""
    few, many = (simulated_parcels(folder, classes) for classes in (24, 255))

    def run_usage(python):
        for inputs in few, many:  # the first fills the cache of compiled code
            used = usage("-m", "rsclass", "run", *inputs, "-o", tempfile.mkdtemp(dir=folder), python=python)
        return used

    ours, release = run_usage(sys.executable), release_python() and run_usage(release_python())
    heading("`run`, 255 simulated classes, 30,600 samples", "rsclass", "release", "ratio")
    for name, field in ("seconds", "seconds"), ("CPU seconds", "cpu_seconds"):
        row(name, getattr(ours, field), *beside(getattr(release, field, None), getattr(ours, field)))


def memory(folder):
    """The release would hold several copies of 3 GB, so it is not run."""
    heading("`train`, 200,000 simulated labelled pixels", "peak MB", "seconds")
    inputs = simulated_stripes(folder, 4, 2000, (255, 800))
    used = usage("-m", "rsclass", "train", *inputs, "-o", folder / "bands.npz", "--overwrite")
    inputs[0].unlink()
    row("2,000 bands", used.megabytes, used.seconds)


def hard_fits(folder):
    for part in fits, commands, many_classes, memory:
        part(folder)
        print()
