"""What a result keeps so that a later run can be compared with it on the same polygons."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
import shapely

from rsclass.errors import InputError
from rsclass.labels.samples import Samples

NAME = "held_out.npz"


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The ground that trained a model, and what the models that never saw each sample made of it.

    Attributes
    ----------
    classes
        The names of the map's classes.
    places
        Each sample's scene, row and column, as (3, sample).
    labelled, mapped
        Positions in ``classes``: each sample's own, and the held-out models' as (deal, sample), with
        ``NO_CLASS`` where a deal does not score a sample.
    trained, corrected
        The outlines of the labels and of the corrections, in the first scene's coordinates.
    trained_classes
        The name of each label's class.
    """

    classes: list[str]
    places: np.ndarray
    labelled: np.ndarray
    mapped: np.ndarray
    trained: np.ndarray
    corrected: np.ndarray
    trained_classes: list[str]

    @classmethod
    def of(cls, samples: Samples, classes: list[str], mapped: np.ndarray, corrected: np.ndarray) -> Self:
        places = np.array([samples.scene, samples.row, samples.col], np.int32)
        own = np.array([classes.index(entry.map_class or entry.name) for entry in samples.legend], np.uint8)
        trained, names = samples.outlines.geometry.to_numpy(), samples.outlines["class"].tolist()
        return cls(classes, places, own[samples.class_index], mapped, trained, corrected, names)

    def find(self, scene: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The sample at each of these pixels of a scene, or -1."""
        own = np.flatnonzero(self.places[0] == scene)
        pixels = zip(*self.places[1:, own].tolist(), strict=True)
        samples = dict(zip(pixels, own.tolist(), strict=True))
        return np.array(
            [samples.get(each, -1) for each in zip(rows.tolist(), cols.tolist(), strict=True)], int
        )

    def save(self, path: Path) -> None:
        trained, corrected = (
            np.frombuffer(shapely.to_wkb(shapely.GeometryCollection(list(shapes))), np.uint8)
            for shapes in (self.trained, self.corrected)
        )
        steps = np.diff(self.places, prepend=np.int32(0))  # neighbours' steps are quick to compress
        np.savez_compressed(
            path,
            classes=self.classes,
            steps=steps,
            labelled=self.labelled,
            mapped=self.mapped,
            trained=trained,
            corrected=corrected,
            trained_classes=self.trained_classes,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                classes, labelled, mapped = (arrays[name] for name in ("classes", "labelled", "mapped"))
                places = arrays["steps"].cumsum(axis=1)
                trained, corrected = (
                    shapely.get_parts(shapely.from_wkb(arrays[name].tobytes()))
                    for name in ("trained", "corrected")
                )
                names = arrays["trained_classes"].reshape(len(trained)).tolist()
            if not (places.shape == (3, len(labelled)) == (3, mapped.shape[1]) and mapped.dtype == np.uint8):
                raise ValueError
        except (OSError, EOFError, ValueError, LookupError, BadZipFile, zlib.error, shapely.GEOSException):
            raise InputError(f"{path} is damaged. Delete it, or repeat that run.") from None
        return cls(classes.tolist(), places, labelled, mapped, trained, corrected, names)
