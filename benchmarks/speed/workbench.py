"""From one more polygon to a new view: the workbench, and scikit-learn's forest."""

import time
from statistics import median

import geopandas as gpd
import numpy as np
import pandas as pd
import psutil
import rasterio
import shapely
from rasterio.windows import Window, bounds
from sklearn.ensemble import RandomForestClassifier

import rsclass
from benchmarks.data import SCENES
from benchmarks.speed.cases import repeated_gewata, whole
from benchmarks.speed.measuring import heading, row

GEWATA = SCENES["Gewata"]
VIEW = Window(100, 100, 1000, 1000)
ROUNDS, MEMORY_ROUNDS = 15, 500
LARGE_SIDE = 31_623  # 1 Gpx


def workbench(folder):
    """One thread. Each figure is the median of ROUNDS rounds, apart from the first views and the forest."""
    heading("one more polygon, then", "seconds", "CPU seconds")
    with open_bench(GEWATA.files) as bench:
        row("Gewata, the same 1 Mpx", *rounds(bench, lambda number: VIEW))
        row(
            "Gewata, another 1 Mpx",
            *rounds(bench, lambda number: Window(30 * number, 10 * number, 1000, 1000)),
        )
        row("scikit-learn's forest, 1 Mpx in memory", *forest(bench.status.samples))
        memory = resident_megabytes(bench)
    (large,) = repeated_gewata(folder, LARGE_SIDE)
    for overviews in ("no overviews", "overviews"):
        if overviews == "overviews":
            with rasterio.open(large, "r+") as dataset:
                dataset.build_overviews([4, 8, 16, 32])
        with open_bench(large) as bench:
            row(f"1 Gpx, {overviews}, the same 1 Mpx", *rounds(bench, lambda number: VIEW))
            row("... another 1 Mpx", *rounds(bench, lambda number: Window(2000 * number, 9000, 1000, 1000)))
            row("... the whole scene, the first time", *clocked(bench.preview))
            row(
                "... the whole scene again",
                *rounds(bench, lambda number: Window(0, 0, LARGE_SIDE, LARGE_SIDE)),
            )
    print(f"\nResident MB after every 50 of {MEMORY_ROUNDS} rounds on Gewata: {memory}")


def open_bench(scene):
    bench = rsclass.Workbench(scene, GEWATA.labels, **GEWATA.options, threads=1)
    bench.train()
    return bench


def clocked(work, *arguments):
    started = time.perf_counter(), time.process_time()
    work(*arguments)
    return time.perf_counter() - started[0], time.process_time() - started[1]


def squares(bench, count):
    """Squares of 10 x 10 pixels at random places in VIEW, each with the class that the map has there."""
    view = bench.preview(bounds(VIEW, bench.grid.transform))
    names = dict(zip(view.legend.codes, view.legend.names, strict=True))
    places = np.random.default_rng(0).permutation(np.argwhere(view.codes != view.nodata))[:count]
    return gpd.GeoDataFrame(
        {"Class": [names[view.codes[*place]] for place in places]},
        geometry=[shapely.box(*bounds(Window(c - 5, r - 5, 10, 10), view.transform)) for r, c in places],
        crs=view.crs,
    )


def one_round(bench, labels, window):
    bench.train(labels)
    bench.preview(bounds(window, bench.grid.transform))


def rounds(bench, window):
    drawn, added = gpd.read_file(GEWATA.labels).to_crs(bench.grid.crs), squares(bench, ROUNDS)
    one_round(bench, drawn, window(ROUNDS))
    times = [clocked(one_round, bench, pd.concat([drawn, added[: n + 1]]), window(n)) for n in range(ROUNDS)]
    return map(median, zip(*times, strict=True))


def forest(samples):
    pixels = whole(GEWATA.files)[0][:, *VIEW.toslices()].reshape(samples.X.shape[1], -1).T.clip(-1e4, 1e5)
    return clocked(lambda: RandomForestClassifier(random_state=0).fit(samples.X, samples.y).predict(pixels))


def resident_megabytes(bench):
    """Each round adds a square, deletes the oldest of twenty, and moves the view."""
    drawn = gpd.read_file(GEWATA.labels).to_crs(bench.grid.crs)
    added, found = squares(bench, MEMORY_ROUNDS + 20), []
    for number in range(MEMORY_ROUNDS):
        labels = pd.concat([drawn, added[number : number + 20]])
        one_round(bench, labels, Window(number, number % 170, 1000, 1000))
        if number % 50 == 49:
            found.append(psutil.Process().memory_info().rss // 2**20)
    return found
