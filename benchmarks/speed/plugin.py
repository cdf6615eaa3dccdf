"""From a new polygon in real QGIS to the redrawn map. It needs QGIS and Xvfb, as the plugin's tests do."""

import json
from pathlib import Path
from statistics import median

import geopandas as gpd

from benchmarks.speed.measuring import heading, row
from benchmarks.speed.workbench import GEWATA, ROUNDS, open_bench, squares
from rsclass.qgis.package import write_plugin
from tests.real_qgis import Qgis, installed


def plugin(folder):
    """Each view gets ROUNDS polygons. The CPU seconds are those of QGIS and its child together."""
    if not installed():
        print("QGIS is not installed.")
        return
    with open_bench(GEWATA.files) as bench:
        added = squares(bench, 2 * ROUNDS)
    gpd.read_file(GEWATA.labels).to_crs(added.crs).to_file(folder / "training.gpkg")
    write_plugin(folder / "rsclass.zip", overwrite=False)
    qgis = Qgis(folder / "qgis")
    qgis.install(folder / "rsclass.zip")
    polygons = list(zip(added.geometry.to_wkt(), added["Class"], strict=True))
    script = Path(__file__).with_name("plugin_rounds.py")
    done = qgis.desktop(script, folder=folder, scene=GEWATA.files, polygons=polygons)
    assert done.returncode == 0, done.stderr
    heading("one more polygon on Gewata, then", "least seconds", "median seconds", "median CPU seconds")
    for view, times in json.loads((folder / "times.json").read_text()).items():
        wall, cpu = zip(*times, strict=True)
        row(view, min(wall), median(wall), median(cpu))
