"""Files as they really come: a zipped Sentinel-2 tile, TIFFs of one strip, and a speckled map to trace."""

import shutil
import zipfile
from functools import partial

import rsclass
from benchmarks.data import SCENES
from benchmarks.speed import large_files
from benchmarks.speed.cases import gewata_model
from benchmarks.speed.growth import SIDES
from benchmarks.speed.measuring import heading, process_usage, release_python, row, timed, usage

TILE_SIDES = (3072, 10_980)  # a corner, and the whole tile
MAP_SIDES = (2000, 6325)  # 417,000 patches, and ten times that

# Every block of these files once, on all cores. Threads on their own blocks are faster than GDAL's threads.
BARE_DECODING = """
import os, sys, threading, rasterio
from concurrent.futures import ThreadPoolExecutor
own = threading.local()
def decode(block):
    if getattr(own, "name", None) != block[0]:
        own.name, own.file = block[0], rasterio.open(block[0])
    own.file.read(window=block[1])
with rasterio.Env(GDAL_CACHEMAX=2**26, GDAL_NUM_THREADS=1):
    blocks = []
    for name in sys.argv[1:]:
        with rasterio.open(name) as file:
            whole = name.endswith(".tif") and file.block_shapes[0][1] == file.width
            blocks += [(name, None)] if whole else [(name, window) for _, window in file.block_windows()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(decode, blocks))
"""


def job(*words, **which):
    return usage("-m", "rsclass", *words, "--overwrite", **which)


def _compared(name, size, used, base):
    row(
        name,
        size,
        *used,
        f"{used.seconds / base.seconds:.2f}x",
        f"{used.cpu_seconds / base.cpu_seconds:.2f}x",
    )


def _in_python(name, size, function, *inputs, **options):
    work = partial(function, *inputs, overwrite=True, **options)
    row(f"{name}, from Python", size, timed(work, 1)[0], "", "", "", "")


def sentinel2(folder):
    """The vote is set, since Para's polygons are told apart without it, and so training would choose none."""
    heading("simulated Sentinel-2 zip", "Mpx", "seconds", "CPU s", "peak MB", "against decoding", "in CPU s")
    result, output = folder / "tile", ["-o", folder / "tile.tif"]
    for side in TILE_SIDES:
        product, labels = large_files.sentinel2(folder, side), large_files.sentinel2_labels(folder, side)
        size, model = side**2 / 1e6, result / "model.npz"
        with zipfile.ZipFile(product) as archive:
            bands = [f"/vsizip/{product}/{name}" for name in archive.namelist() if name.endswith(".jp2")]
        bare = usage("-c", BARE_DECODING, *bands)
        _compared("GDAL, only decoding", size, bare, bare)
        if side == TILE_SIDES[0]:
            rsclass.run(product, labels, result, smooth=7, overwrite=True)  # compiles, if that is needed
            _in_python("`run`", size, rsclass.run, product, labels, result, smooth=7)
            _in_python("`classify`", size, rsclass.classify, product, model, output[1])
        _compared(
            "`run --smooth 7`",
            size,
            job("run", product, "--labels", labels, "--smooth", 7, "-o", result),
            bare,
        )
        _compared("`classify`", size, job("classify", product, "--model", model, *output), bare)
        if side == TILE_SIDES[0] and (python := release_python()):
            shutil.unpack_archive(product, folder)  # the release reads no archive, and has no vote
            unpacked, old = folder / large_files.PRODUCT, folder / "released"
            used = job("run", unpacked, "--labels", labels, "-o", old, python=python)
            _compared("the release's `run`, unzipped", size, used, bare)
            used = job("classify", unpacked, "--model", old / "model.npz", *output, python=python)
            _compared("the release's `classify`, unzipped", size, used, bare)


def one_strip(folder):
    heading("classify, repeated Gewata", "Mpx", "seconds", "CPU s", "peak MB", "against tiles", "in CPU s")
    model, old, output = gewata_model(folder / "plain.npz"), folder / "released.npz", folder / "map.tif"
    if python := release_python():
        gewata = SCENES["Gewata"]
        job("train", *gewata.files, "--labels", gewata.labels, "--field", "Class", "-o", old, python=python)
    for compress in ("deflate", "lzw"):
        for side in SIDES:
            tiles, strip = (
                large_files.gewata(folder, side, layout, compress) for layout in ("tiles", "strip")
            )
            name, size = f"{compress}, one strip", side**2 / 1e6
            base, used = (
                min(job("classify", scene, "--model", model, "-o", output) for _ in range(2))
                for scene in (tiles, strip)
            )
            _compared(f"{compress}, tiles", size, base, base)
            _compared(name, size, used, base)
            _in_python(name, size, rsclass.classify, strip, model, output)
            _compared(f"{name}, GDAL only decoding", size, usage("-c", BARE_DECODING, strip), base)
            if python:
                used = job("classify", strip, "--model", old, "-o", output, python=python)
                _compared(f"{name}, the release", size, used, base)


def polygons(folder):
    """The others are left out of the large map, on which they take many gigabytes."""
    heading("export, a simulated speckled map", "Mpx", "seconds", "CPU s", "peak MB")
    for side in MAP_SIDES:
        speckled, size = large_files.speckled_map(folder, side), side**2 / 1e6
        for suffix in (".gpkg", ".shp", ".geojson"):
            output = folder / f"patches{suffix}"
            row(suffix, size, *job("export", speckled, "-o", output))
            if side == MAP_SIDES[0] and (python := release_python()):
                row(f"{suffix}, the release", size, *job("export", speckled, "-o", output, python=python))
            output.unlink()
        if side == MAP_SIDES[0]:
            seconds = timed(partial(rsclass.export, speckled, folder / "patches.gpkg", overwrite=True), 1)[0]
            row(".gpkg, from Python", size, seconds, "", "")
            if script := shutil.which("gdal_polygonize.py"):
                row(
                    ".gpkg, gdal_polygonize",
                    size,
                    *process_usage(script, "-q", speckled, folder / "gdal.gpkg"),
                )
