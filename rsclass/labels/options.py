"""Options for reading labels and turning them into samples."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, model_validator

from rsclass.errors import InputError
from rsclass.options import Many, Options, SeedOptions, Source, Sources, ThreadOptions, option
from rsclass.scenes.options import Bands, SceneOptions


def _crs_text(value: Any) -> str | None:
    """A bare number is an EPSG code."""
    if value is None:
        return None
    return f"EPSG:{value}" if str(value).isdigit() else str(value)


LabelSources = Annotated[Sources, BeforeValidator(lambda value: () if value is None else value)]


class LabelFileOptions(Options):
    heading = "Reading labels"

    field: str | None = option(None, "The attribute that holds the class.")
    layer: str | None = option(None, "The layer to read, in a file of several.")
    labels_crs: Annotated[str | None, BeforeValidator(_crs_text)] = option(
        None, "The CRS of labels that state none, such as EPSG:32636."
    )


class ExtractOptions(SceneOptions, LabelFileOptions, SeedOptions, ThreadOptions):
    heading = "Reading labels"

    legend: Source = option(
        None,
        "A CSV file with columns code, name, color and, to merge, map_class.",
        python="str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend",
    )
    all_touched: bool = option(
        False, "Take every pixel that a polygon touches, not only those centred in it."
    )
    buffer: float = option(0, "Shrink polygons inward by this many pixels.", ge=0, le=1000)
    max_samples: int | None = option(
        None,
        "Past this many labelled pixels, draw evenly over polygons. "
        "By default 200,000, or fewer with over 100 bands.",
        ge=10,
    )


class SceneEntry(Options):
    """One of several training scenes. What it leaves out comes from the job's own options."""

    scene: Sources
    labels: LabelSources = ()
    field: str | None = None
    layer: str | None = None
    bands: Bands = ()
    aoi: Source = None
    mask: Sources = ()
    date_mask: Sources = ()
    stack: Sources = ()


def _is_entry(value: Any) -> bool:
    """An xarray Dataset is a mapping too."""
    return isinstance(value, Mapping | SceneEntry) and not hasattr(value, "data_vars")


def _entry(value: Any) -> SceneEntry:
    if isinstance(value, SceneEntry):
        return value
    return SceneEntry.parse(value if _is_entry(value) else {"scene": value})


class LabelledScenes(Options):
    """The inputs of a job that reads one scene or several, and labels."""

    scene: Sources = option(
        (),
        "One multiband raster, several band files in order, or a product folder.",
        python="Source | Sequence[Source] | Sequence[Mapping[str, Any]]",
    )
    scenes: Many[Annotated[SceneEntry, BeforeValidator(_entry)]] = option(
        (),
        "A whole scene, as one of several. Repeatable.",
        cli={"flags": ["--scene"], "metavar": "PATH"},
        python="Sequence[Source | Mapping[str, Any]]",
    )
    labels: LabelSources = option((), "Training polygons, lines or points, or a label raster. Repeatable.")

    def entries(self) -> list[SceneEntry]:
        """Every scene, however it was given."""
        if not self.scene and not self.scenes:
            raise InputError("'scene' is required: a multiband raster, band files or a product folder.")
        return [SceneEntry(scene=self.scene), *self.scenes] if self.scene else list(self.scenes)

    @model_validator(mode="before")
    @classmethod
    def _several_scenes(cls, values: dict[str, Any]) -> dict[str, Any]:
        """From Python, ``scene`` may be a list of mappings, one for each of several scenes."""
        scene = values.get("scene")
        if isinstance(scene, list | tuple) and any(map(_is_entry, scene)):
            return values | {"scene": (), "scenes": scene}
        return values


def scene_labels(entries: Sequence[SceneEntry], labels: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The label files of each scene: its own, or else ``labels``."""
    return [entry.labels or tuple(labels) for entry in entries]
