"""Options for assessing a map, reporting on it and drawing a sample from it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from rsclass.base.wording import flag
from rsclass.labels.options import LabelFileOptions
from rsclass.options import (
    Options,
    SeedOptions,
    Source,
    Sources,
    ThreadOptions,
    WriteOptions,
    option,
)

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


class ReportOptions(Options):
    heading = "The report"

    title: Text = option(None, "The title of the report.")
    author: Text = option(None, "The author, for the report.")
    sensor: Text = option(None, "The sensor, for the report. Default: what the map or scene states.")
    date: Text = option(None, "The scene's date, for the report. Default: what the map or scene states.")
    reference_source: Text = option(None, "Where the reference comes from, for the report.")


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

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.count is not None and self.standard_error is not None:
            raise ValueError(f"Give either {flag('count')} or {flag('standard_error')}, not both")
        return self
