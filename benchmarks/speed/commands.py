"""Whole processes: a large scene beside Orfeo ToolBox and bare I/O, and how soon small jobs end."""

import shutil
import sys
from functools import partial

import geopandas as gpd
import rasterio

from benchmarks.data import SCENES
from benchmarks.speed.cases import gewata_model, repeated_gewata
from benchmarks.speed.measuring import call, command, heading, row, timed

SIDE = 7000

# What any program must do, on one thread: read every block, and write a compressed byte for each pixel.
BARE_IO = """
import sys, rasterio, rasterio.shutil
source, plain, *cog = sys.argv[1:]
with rasterio.Env(GDAL_CACHEMAX=2**26), rasterio.open(source) as scene:
    layout = {"count": 1, "dtype": "uint8"} | ({} if cog else {"compress": "deflate", "zlevel": 1})
    with rasterio.open(plain, "w", **scene.profile | layout) as out:
        for _, window in scene.block_windows():
            out.write((scene.read(window=window)[3] >> 10).astype("uint8"), 1, window=window)
    if cog:
        rasterio.shutil.copy(plain, *cog, driver="COG", compress="deflate", level=1, resampling="nearest")
"""


def orfeo(folder):
    """Train Orfeo ToolBox on all of Gewata's samples, and classify a corner. Returns seconds and the map."""
    corner, labels = repeated_gewata(folder, 1600)[0], gpd.read_file(SCENES["Gewata"].labels)
    labels["code"] = labels["Class"].astype("category").cat.codes.astype("int32") + 1
    labels.to_file(folder / "labels.shp")
    stats, model, output = folder / "stats.xml", folder / "otb.txt", folder / "otb.tif"
    call("otbcli_ComputeImagesStatistics", "-il", corner, "-out.xml", stats)
    inputs = ["-io.il", corner, "-io.vd", folder / "labels.shp", "-io.imstat", stats, "-io.out", model]
    every_sample = ["-sample.vfn", "code", "-sample.mt", -1, "-sample.bm", 0, "-sample.vtr", 0]
    svm = ["-classifier", "libsvm", "-classifier.libsvm.k", "rbf", "-classifier.libsvm.c", 10]
    call("otbcli_TrainImagesClassifier", *inputs, *every_sample, *svm)
    classify = [
        "otbcli_ImageClassifier",
        "-in",
        corner,
        "-imstat",
        stats,
        "-model",
        model,
        "-out",
        output,
        "uint8",
    ]
    return timed(lambda: call(*classify), 1)[0], corner, output


def scene(folder):
    large, output = repeated_gewata(folder, SIDE)[0], ["-o", folder / "map.tif", "--overwrite"]
    rbf, linear = (
        gewata_model(folder / "rbf.npz", C=10, gamma=1, smooth=0),
        gewata_model(folder / "linear.npz", C=10, kernel="linear", smooth=0),
    )
    heading("whole process", "Mpx", "seconds", "Mpx/s", "ratio")
    megapixels, seconds = (
        SIDE**2 / 1e6,
        command("classify", large, "--model", rbf, *output, repeats=4, budget=30),
    )
    ratio = "Orfeo ToolBox is not installed"
    if shutil.which("otbcli_ImageClassifier"):
        slow, corner, theirs = orfeo(folder)
        command("classify", corner, "--model", rbf, *output, repeats=1)
        with rasterio.open(theirs) as other, rasterio.open(folder / "map.tif") as ours:
            peer, same = other.height * other.width / 1e6, (other.read() == ours.read()).mean()
        row("Orfeo ToolBox, RBF, gamma=1", peer, slow, peer / slow, "")
        ratio = f"**{megapixels / seconds / (peer / slow):.0f}x** per pixel; {same:.1%} of labels agree"
    row("rsclass, RBF, gamma=1", megapixels, seconds, megapixels / seconds, ratio)
    seconds = command("classify", large, "--model", linear, *output, repeats=5)
    row("rsclass, linear", megapixels, seconds, megapixels / seconds, "")
    for kind, files in ("a COG", ["bare.tif", "cog.tif"]), ("a plain GeoTIFF", ["bare.tif"]):
        bare = timed(
            partial(call, sys.executable, "-c", BARE_IO, large, *(folder / name for name in files)), 5, 8
        )[0]
        row(
            f"only reading, and writing {kind}",
            megapixels,
            bare,
            megapixels / bare,
            f"linear takes **{seconds / bare:.2f}x** as long",
        )


def start(folder):
    gewata, small = SCENES["Gewata"], SCENES["Para Landsat"]
    run = [
        "run",
        *gewata.files,
        "--labels",
        gewata.labels,
        "--field",
        "Class",
        "-o",
        folder / "run",
        "--overwrite",
    ]
    heading("command", "seconds")
    row("`rsclass --help`", command("--help"))
    command("train", *small.files, "--labels", small.labels, "-o", folder / "small.npz", repeats=1)
    classify = [
        "classify",
        *small.files,
        "--model",
        folder / "small.npz",
        "-o",
        folder / "small.tif",
        "--overwrite",
    ]
    row("`rsclass classify`, 0.09 Mpx", command(*classify))
    row("`rsclass run` on Gewata, with tuning, folds and pages", warm := command(*run, budget=30))
    row(
        "compiling, added to the first run ever",
        command(*run, repeats=1, NUMBA_CACHE_DIR=str(folder / "cache")) - warm,
    )
