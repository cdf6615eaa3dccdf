import argparse
import compileall
import logging
import tempfile
import warnings
from pathlib import Path

import rsclass
from benchmarks.speed import (
    commands,
    estimator,
    features,
    forest,
    growth,
    hard_fits,
    many_bands,
    plugin,
    real_files,
    workbench,
)
from benchmarks.speed.measuring import hardware

PARTS = {
    "predict": estimator.predict,
    "fit": estimator.fit,
    "hard-fits": hard_fits.hard_fits,
    "threads": estimator.threads,
    "limits": estimator.limits,
    "forest": forest.predict,
    "many-bands": many_bands.many_bands,
    "scene": commands.scene,
    "start": commands.start,
    "workbench": workbench.workbench,
    "plugin": plugin.plugin,
    "options": growth.options,
    "growth": growth.growth,
    "features": features.features,
    "sentinel2": real_files.sentinel2,
    "strip": real_files.one_strip,
    "polygons": real_files.polygons,
}


def main():
    parser = argparse.ArgumentParser(description="Time rsclass beside its peers, and print Markdown tables.")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    chosen = parser.parse_args().parts or PARTS
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(rsclass.__file__).parent, quiet=1)  # as pip does
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            print(f"\n## {name}\n", flush=True)
            PARTS[name](Path(folder))


main()
