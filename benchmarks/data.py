"""The real scenes and tables, which lie in the folder that RSCLASS_DATA names."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import rsclass


def data_folder() -> Path:
    folder = os.environ.get("RSCLASS_DATA")
    if not folder or not Path(folder).is_dir():
        raise SystemExit(
            "Set RSCLASS_DATA to the folder of real data; docs/performance.md lists its content."
        )
    return Path(folder).resolve()


@dataclass(frozen=True)
class RealScene:
    folder: str
    pattern: str
    label_file: str
    options: dict = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        return sorted((data_folder() / self.folder).glob(self.pattern))

    @property
    def labels(self) -> Path:
        return data_folder() / self.folder / self.label_file

    def samples(self):
        return rsclass.extract_samples(self.files, self.labels, **self.options)


SCENES = {
    "Gewata": RealScene("gewata-landsat7", "*.tif", "trainingPoly.shp", {"field": "Class"}),
    "Chiapas": RealScene("chiapas-landsat7", "*1999*.gtif", "training_data.shp", {"field": "class"}),
    "Costa Rica": RealScene("costarica-landsat5", "*2001.tif", "training.gpkg", {"field": "class_2001"}),
    "North Carolina": RealScene("nc-landsat7", "lsat7*.tif", "landsat96_polygons.shp", {"field": "label"}),
    "Para Landsat": RealScene("para-landsat5", "*.TIF", "training.gpkg", {"field": "class"}),
    "Para Sentinel": RealScene("para-sentinel2", "sen2.tif", "training.geojson", {"field": "class"}),
    "Rondonia": RealScene("rondonia-landsat8", "*.tif", "endmembers.shp", {"field": "class"}),
    "Slovenia": RealScene("slovenia-sentinel2", "*07-11.tif", "LULC.gpkg", {"field": "LULC_NAME"}),
    "Indian Pines": RealScene("indian-pines", "indian_pines.tif", "indian_pines_gt.tif"),
}

# A second set of labels, drawn apart from the polygons.
FURTHER_SCENES = {
    "North Carolina points": RealScene(
        "nc-landsat7", "lsat7*.tif", "landsat96_points.shp", {"field": "label"}
    ),
}


def table(name: str) -> dict[str, np.ndarray]:
    with np.load(data_folder() / "tables" / f"{name}.npz") as file:
        return {key: file[key].astype(float) if key.startswith("X") else file[key] for key in file}


def standardised(X: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """``X`` and ``others``, scaled by the mean and deviation of ``X``."""
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    return [
        np.ascontiguousarray((each - mean) / np.where(deviation > 0, deviation, 1)) for each in (X, *others)
    ]
