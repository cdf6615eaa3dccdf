"""What each option costs, and how each step grows from a usual size to ten times that."""

import geopandas as gpd
import numpy as np
import rasterio
import shapely

import rsclass
from benchmarks.data import SCENES
from benchmarks.speed.cases import NOISY, gewata_model, repeated_gewata
from benchmarks.speed.measuring import command, heading, row, timed

SIDES = (2214, 7000)  # 4.9 and 49 Mpx
NAMES = "blue,green,red,nir,swir,swir2"


def words(options):
    repeated = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    flags = [(f"--{name.replace('_', '-')}", value) for name in repeated for value in repeated[name]]
    return [word for flag, value in flags for word in ([flag] if value is True else [flag, value])]


def options(folder):
    """``classify`` with the model that ``run`` makes by default."""
    plain, gewata = gewata_model(folder / "plain.npz"), SCENES["Gewata"]
    named = rsclass.extract_samples(gewata.files, gewata.labels, field="Class", band_names=NAMES)
    rsclass.train(named, indices="ndvi,ndwi").save(folder / "indices.npz", overwrite=True)
    cases = {
        "plain": (plain, {}, ()),
        "`--confidence`": (plain, {"confidence": True}, ()),
        "`--novelty`": (plain, {"novelty": True}, ()),
        "`--min-confidence 0.8`": (plain, {"min_confidence": 0.8}, ()),
        "`--majority 5`": (plain, {"majority": 5}, ()),
        "`--mmu 10`": (plain, {"mmu": 10}, ()),
        "`--mmu 100`": (plain, {"mmu": 100}, ()),
        "a model with `--smooth 0`": (gewata_model(folder / "unsmoothed.npz", smooth=0), {}, ()),
        "a model with `--context 5`": (gewata_model(folder / "context.npz", context=5), {}, ()),
        "a model with two indices": (folder / "indices.npz", {"band_names": NAMES}, ()),
        "strips": (plain, {}, ("strips",)),
        "band files": (plain, {}, ("band files",)),
        "deflated tiles": (plain, {}, ("tiled", "deflate")),
        "LZW strips": (plain, {}, ("strips", "lzw")),
    }
    heading("classify, seconds", "4.9 Mpx, Python", "49 Mpx, Python", "49 Mpx, command", "against plain")
    base = None
    for name, (model, given, layout) in cases.items():
        scenes, output = [repeated_gewata(folder, side, *layout) for side in SIDES], folder / "map.tif"

        def in_python(files, model=model, given=given, output=output):
            return timed(lambda: rsclass.classify(files, model, output, overwrite=True, **given), 2)[0]

        times = [in_python(files) for files in scenes]
        seconds = command(
            "classify", *scenes[1], "--model", model, "-o", output, "--overwrite", *words(given), budget=4
        )
        base = base or seconds
        row(name, *times, seconds, f"{seconds / base:.1f}x")


def random_squares(scene, count, path):
    """Squares of 4 x 4 pixels on distinct cells of a lattice, with classes at random."""
    rng = np.random.default_rng(0)
    with rasterio.open(scene) as dataset:
        rows, cols = np.divmod(
            rng.choice((dataset.width // 8) ** 2, count, replace=False), dataset.width // 8
        )
        x, y = dataset.transform @ (8 * cols, 8 * rows)
        squares = shapely.box(x, y - 120, x + 120, y)
        gpd.GeoDataFrame({"class": rng.integers(1, 4, count)}, geometry=squares, crs=dataset.crs).to_file(
            path
        )
    return path


def _steps(folder, side, scale):
    """Each step as a Python call, and as a command where there is one."""
    scene, model = repeated_gewata(folder, side)[0], gewata_model(folder / "plain.npz")
    squares = random_squares(scene, 1000 * scale, folder / f"squares{scale}.gpkg")
    made = rsclass.classify(scene, model, folder / f"made{scale}.tif", mmu=10, overwrite=True).path
    noisy = rsclass.extract_samples(NOISY.files, NOISY.labels, max_samples=18_000 * scale)
    train = [
        "train",
        *NOISY.files,
        "--labels",
        NOISY.labels,
        "--max-samples",
        18_000 * scale,
        "-o",
        folder / "m.npz",
        "--overwrite",
    ]

    def writing(function, name, **given):
        return (
            lambda: function(made, folder / name, overwrite=True, **given),
            [function.__name__, made, "-o", folder / name, "--overwrite", *words(given)],
        )

    assess = ["assess", made, "-o", folder / "assessed", "--overwrite", "--reference"]
    return {
        "extract 1,000 polygons, 4.9 Mpx": (
            lambda: rsclass.extract_samples(scene, squares),
            ["inspect", scene, "--labels", squares],
        ),
        "train and tune, 18,000 noisy samples": (lambda: rsclass.train(noisy), train),
        "the same, C=10 and gamma=0.4": (
            lambda: rsclass.train(noisy, C=10, gamma=0.4),
            [*train, "-C", 10, "--gamma", 0.4],
        ),
        "the same, linear, C=10": (
            lambda: rsclass.train(noisy, C=10, kernel="linear"),
            [*train, "-C", 10, "--kernel", "linear"],
        ),
        "assess by 1,000 polygons": (lambda: rsclass.assess(made, squares), [*assess, squares]),
        "assess by a raster": (lambda: rsclass.assess(made, made), [*assess, made]),
        "sample 500 points": writing(rsclass.sample, "points.gpkg", count=500),
        "export polygons": writing(rsclass.export, "patches.gpkg"),
        "export a picture": writing(rsclass.export, "figure.png"),
        "export hectares for 1,000 zones": writing(rsclass.export, "zones.csv", zones=squares),
    }


def growth(folder):
    heading("seconds", "Python", "ten times the size", "growth", "command", "ten times the size")
    usual, larger = _steps(folder, SIDES[0], 1), _steps(folder, SIDES[1], 10)
    for name in usual:
        calls = [timed(steps[name][0], 2)[0] for steps in (usual, larger)]
        row(
            name,
            *calls,
            f"{calls[1] / calls[0]:.0f}x",
            *(command(*steps[name][1], repeats=1) for steps in (usual, larger)),
        )
