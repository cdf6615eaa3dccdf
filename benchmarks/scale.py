"""Peak memory of `classify` as scenes grow, the overhead of a cluster, and that of a batch.

Run ``python -m benchmarks.scale``. The scenes are simulated, and take 3 GB of temporary space. Unix only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.shutil import copy

import rsclass

SIDE = 1000  # of the one noisy tile that every scene repeats
BANDS = 4
GRID = {"crs": "EPSG:32643", "transform": Affine(4, 0, 500_000, 0, -4, 2_500_000)}
MEANS = np.array([[500, 700, 800, 1200], [400, 550, 450, 1500], [450, 500, 400, 300], [900, 950, 990, 1000]])

# The measuring process is small, since Linux counts a parent's memory into the peak of its child.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write(path: Path, values: np.ndarray) -> Path:
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=values.dtype, **GRID) as out:
        out.write(values)
    return path


def simulate(folder: Path) -> np.ndarray:
    """Write tile.tif and a model of it, and give its values."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, len(MEANS), (SIDE // 20, SIDE // 20)).repeat(20, 0).repeat(20, 1)
    values = rng.normal(MEANS[truth].transpose(2, 0, 1), 170).clip(1).astype("uint16")
    labels = write(folder / "labels.tif", (truth[None, :140, :140] + 1).astype("uint8"))
    samples = rsclass.extract_samples(write(folder / "tile.tif", values), labels)
    model = rsclass.train(samples, C=10, gamma=0.25)
    model.save(folder / "model.npz")
    print(f"Simulated: {BANDS} bands, {len(MEANS)} classes, {model.provenance.support:,} support vectors.\n")
    return values


def repeated(folder: Path, times: int) -> Path:
    """A VRT of ``times`` by ``times`` tiles."""
    size = f'xSize="{SIDE}" ySize="{SIDE}"'
    bands = "".join(
        f'<VRTRasterBand dataType="UInt16" band="{band}">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">tile.tif</SourceFilename>'
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
            f'<DstRect xOff="{col * SIDE}" yOff="{row * SIDE}" {size}/></SimpleSource>'
            for row, col in np.ndindex(times, times)
        )
        + "</VRTRasterBand>"
        for band in range(1, BANDS + 1)
    )
    path = folder / f"{times}.vrt"
    path.write_text(
        f'<VRTDataset rasterXSize="{times * SIDE}" rasterYSize="{times * SIDE}"><SRS>{GRID["crs"]}</SRS>'
        f"<GeoTransform>{', '.join(map(str, GRID['transform'].to_gdal()))}</GeoTransform>{bands}</VRTDataset>"
    )
    return path


def command(*words: object) -> tuple[float, float]:
    """Seconds and peak MB of one rsclass command."""
    start = time.perf_counter()
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "rsclass", *map(str, words), "-q"]
    peak = int(subprocess.check_output(line)) * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e6


def memory(folder: Path) -> None:
    words = ["--model", folder / "model.npz", "-o", folder / "map.tif", "--overwrite"]
    command("classify", repeated(folder, 4), *words)  # compiles, if that is still to do
    print("| scene | Mpx | peak MB | seconds |\n|---|---|---|---|")
    for kind, times in (
        ("VRT", 4),
        ("VRT", 13),
        ("VRT", 32),
        *((k, t) for k in ("striped", "tiled") for t in (4, 13)),
    ):
        scene = repeated(folder, times)
        if kind != "VRT":
            copy(scene, scene := folder / "scene.tif", driver="GTiff", tiled=kind == "tiled")
        seconds, peak = command("classify", scene, *words)
        print(f"| {kind} | {times**2:,} | {peak:.0f} | {seconds:.1f} |", flush=True)


def cluster(folder: Path) -> None:
    """Uses the tiled scene of 169 Mpx that `memory` leaves, in 676 tiles."""
    from distributed import Client, LocalCluster

    tiles, cores = (13 * SIDE // 512 + 1) ** 2, os.cpu_count()

    def measure(**options: object) -> tuple[float, float]:
        start, spent = time.perf_counter(), time.process_time()
        paths = folder / "scene.tif", folder / "model.npz", folder / "map.tif"
        rsclass.classify(*paths, overwrite=True, tile_size=512, **options)
        return (time.perf_counter() - start) / tiles * 1e3, (time.process_time() - spent) / tiles * 1e3

    print("\n| where | ms a tile | CPU ms a tile in the client and scheduler |\n|---|---|---|")
    print(f"| {cores} threads | {min(measure() for _ in range(3))[0]:.2f} | |")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=cores, threads_per_worker=1, **loopback) as local, Client(local) as client:
        print(
            "| {} workers | {:.2f} | {:.2f} |".format(
                cores, *min(measure(scheduler=client) for _ in range(3))
            )
        )


def small_scenes(folder: Path, values: np.ndarray, count: int = 300) -> None:
    scenes = [write(folder / f"small{n}.tif", values[:, n : n + 256, n : n + 256]) for n in range(count)]
    words = ["batch", *scenes, "--model", folder / "model.npz", "-o", folder / "batch"]
    made, skipped = (command(*words)[0] for _ in range(2))
    print(f"\nA batch of {count} scenes of 256 x 256: {made:.1f} s, and {skipped:.1f} s to skip them all.")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        values = simulate(folder)
        memory(folder)
        cluster(folder)
        small_scenes(folder, values)


if __name__ == "__main__":
    main()
