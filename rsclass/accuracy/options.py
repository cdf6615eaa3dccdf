"""Options for assessing a map, reporting on it and drawing a sample from it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from rsclass.base.wording import flag
from rsclass.labels.options import LabelFileOptions
from rsclass.options import (
    Many,
    Options,
    SeedOptions,
    Source,
    Sources,
    ThreadOptions,
    WriteOptions,
    option,
)
from rsclass.scenes.options import Bands

MAX_POINTS = 1_000_000

# TOML reads an unquoted date or year as something other than text.
Text = Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))]


class ReferenceOptions(Options):
    heading = "Accuracy"

    design: Literal["stratified", "random"] | None = option(
        None, "The reference points are a probability sample, drawn by map class or over the whole map."
    )
    recode: Source = option(
        None,
        "A CSV file with columns from and to, which renames reference classes.",
        python="str | PathLike[str] | Mapping[Any, Any]",
    )


class AssessOptions(ReferenceOptions, LabelFileOptions, ThreadOptions):
    """``field``, ``layer`` and ``labels_crs`` describe the reference."""


class SheetOptions(Options):
    """What heads a map sheet or a report."""

    heading = "The report or sheet"

    title: Text = option(None, "The title.")
    author: Text = option(None, "Who made the map.")
    client: Text = option(None, "Whom it is for.")
    issued: Text = option(None, "The date of issue. Default: today.")
    sensor: Text = option(None, "The sensor or source of the imagery. Default: what the map or scene states.")
    date: Text = option(None, "The scene's date. Default: what the map or scene states.")


class PrintOptions(SheetOptions):
    heading = "The map sheet (PNG or PDF)"

    assessment: Source = option(
        None,
        "The folder that assess wrote, for the accuracy and adjusted areas. Default: the map's own folder.",
        python="str | PathLike[str] | Assessment",
    )
    page: Literal["a4", "a3", "a2", "letter", "tabloid"] = option("a4", "The size of the page.")
    dpi: int = option(200, "Dots per inch.", ge=50, le=600)


class PageOptions(SheetOptions):
    heading = SheetOptions.heading

    notes: Text = option(None, "Your own remarks, which the report has above the signatures.")


class ReportOptions(PageOptions):
    heading = SheetOptions.heading

    reference_source: Text = option(None, "Where the reference comes from.")
    display_bands: Bands = option(
        (),
        "The scene's bands to show as red, green and blue, such as nir,red,green, or one to show in grey.",
        cli={"metavar": "LIST"},
    )

    @field_validator("display_bands")
    @classmethod
    def _one_or_three(cls, bands: tuple) -> tuple:
        if len(bands) not in (0, 1, 3):
            raise ValueError("give three bands, or one")
        return bands


class MapLegendOptions(Options):
    legend: Source = option(
        None,
        "A CSV file with columns code, name, color and map_class, to rename, recolour or merge classes.",
        python="str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend",
    )


class SaveOptions(ReportOptions, WriteOptions):
    scene: Sources = option((), "A scene to show beside the map. Repeat it for band files.")


class SampleOptions(SeedOptions, ThreadOptions, WriteOptions):
    heading = "Drawing the sample"

    count: int | None = option(None, "How many points to draw in all.", ge=2, le=MAX_POINTS)
    standard_error: float | None = option(
        None,
        "Instead of a count, the standard error to reach for the overall accuracy. Default: 0.02.",
        ge=0.001,
        le=0.2,
    )
    expected_accuracy: float = option(0.75, "The accuracy to assume for a standard error.", gt=0, lt=1)
    min_per_class: int = option(50, "The fewest points for any map class.", ge=2, le=MAX_POINTS // 255)
    add_to: Source = option(
        None,
        "A sample of this map to enlarge. The output has its rows and labels, then the new points: those "
        "that assess advises, unless a size is given.",
    )
    add: Many[str] = option(
        (), "With a sample to enlarge: the new points of a stratum. Repeatable.", cli={"metavar": "CLASS=N"}
    )

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.count is not None and self.standard_error is not None:
            raise ValueError(f"Give either {flag('count')} or {flag('standard_error')}, not both")
        if self.add and (self.add_to is None or self.count or self.standard_error):
            raise ValueError(f"Give {flag('add')} with {flag('add_to')}, and with no other size")
        return self
