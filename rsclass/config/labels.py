"""Options for reading labels and turning them into samples."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from rsclass.config.base import Many, Options, SeedOptions, Source, Sources, ThreadOptions, option
from rsclass.config.scenes import Bands, SceneOptions
from rsclass.errors import InputError


def _crs_text(value: Any) -> str | None:
    """A bare number is an EPSG code."""
    return None if value is None else "EPSG:" * str(value).isdigit() + str(value)


LabelSources = Annotated[Sources, BeforeValidator(lambda value: () if value is None else value)]


class LabelFileOptions(Options):
    field: str | None = option(None, "The attribute that holds the class.")
    layer: str | None = option(None, "The layer to read, in a file of several.")
    labels_crs: Annotated[str | None, BeforeValidator(_crs_text)] = option(
        None, "The CRS of labels that state none, such as EPSG:32636."
    )


class ExtractOptions(SceneOptions, LabelFileOptions, SeedOptions, ThreadOptions):
    legend: Source = option(None, "A CSV file with columns code, name, color and, to merge, map_class.")
    all_touched: bool = option(
        False, "Take every pixel that a polygon touches, not only those centred in it."
    )
    buffer: float = option(0, "Shrink polygons inward by this many pixels.", ge=0, le=1000)
    max_samples: int = option(200_000, "Past this many labelled pixels, draw evenly over polygons.", ge=10)


class SceneEntry(Options):
    """One of several training scenes. What it leaves out comes from the job's own options."""

    scene: Sources
    labels: LabelSources = ()
    field: str | None = None
    layer: str | None = None
    bands: Bands = ()
    aoi: Source = None
    mask: Sources = ()
    stack: Sources = ()


def _entry(value: Any) -> SceneEntry:
    if isinstance(value, SceneEntry):
        return value
    return SceneEntry.parse(value if isinstance(value, Mapping) else {"scene": value})


class LabelledScenes(Options):
    """The inputs of a job that reads one scene or several, and labels."""

    scene: Sources = option((), "One multiband raster, several band files in order, or a product folder.")
    scenes: Many[Annotated[SceneEntry, BeforeValidator(_entry)]] = option(
        (), "A whole scene, as one of several. Repeatable.", cli={"flags": ["--scene"], "metavar": "PATH"}
    )
    labels: LabelSources = option((), "Training polygons, lines or points, or a label raster. Repeatable.")

    def entries(self) -> list[SceneEntry]:
        """Every scene, however it was given."""
        if not self.scene and not self.scenes:
            raise InputError("'scene' is required: a multiband raster, band files or a product folder.")
        return [SceneEntry(scene=self.scene), *self.scenes] if self.scene else list(self.scenes)

    @classmethod
    def of(cls, scene: Any, labels: Any) -> "LabelledScenes":
        """From Python's arguments, where a list of mappings stands for several scenes."""
        listed = scene if isinstance(scene, list | tuple) else ()
        several = any(isinstance(item, Mapping | SceneEntry) for item in listed)
        # Both are set, so that they replace both of a config.
        scene, scenes = ((), scene) if several else (scene, ())
        given = {"scene": scene, "scenes": scenes}
        return cls.parse(given if labels is None else given | {"labels": labels})


def scene_labels(entries: Sequence[SceneEntry], labels: Any) -> list[tuple[Any, ...]]:
    """The label files of each scene: its own, or else ``labels``, which may be none, one or a list."""
    shared = LabelledScenes(labels=labels).labels
    return [entry.labels or shared for entry in entries]


class InspectJob(LabelledScenes, ExtractOptions):
    as_json: bool = option(False, "Print JSON instead of text.", cli={"flags": ["--json"]})
