"""Each job's options. A class's docstring is its command's help.

This module imports nothing slow, so that ``--help`` and a mistyped option are answered at once.
"""

from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from rsclass.accuracy.options import (
    AssessOptions,
    MapLegendOptions,
    PageOptions,
    PrintOptions,
    ReferenceOptions,
    ReportOptions,
    SampleOptions,
    SaveOptions,
    Text,
)
from rsclass.base.wording import flag
from rsclass.classification.options import ClassifyOptions, MapOptions
from rsclass.labels.options import ExtractOptions, LabelledScenes
from rsclass.options import (
    Many,
    Options,
    OutputOptions,
    SeedOptions,
    Source,
    Sources,
    ThreadOptions,
    WriteOptions,
    option,
    output_option,
)
from rsclass.scenes.options import SceneOptions
from rsclass.suggestion.options import SuggestOptions
from rsclass.training.options import TrainOptions


class ExtractJob(LabelledScenes, ExtractOptions):
    pass


class InspectJob(ExtractJob):
    """Show what SCENE and its labels hold, before training.

    Lists the bands, grid and nodata and, with --labels, the pixels of each class, what would be dropped,
    and how well each pair of classes can be told apart.
    """

    as_json: bool = option(False, "Print JSON instead of text.", cli={"flags": ["--json"]})


class FitJob(TrainOptions):
    samples: Any = option(..., "What `rsclass.extract_samples` returned.", python="Samples")
    hold_out: bool = option(
        True, "Hold out polygons to calibrate the confidence and choose the vote's reach."
    )


class TrainJob(OutputOptions, ExtractJob, TrainOptions):
    """Train a model on a scene and its labels, and write it to a file.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """


class _RunReference(Options):
    heading = ReferenceOptions.heading

    reference: Source = option(None, "Reference data for the accuracy. Default: held-out training polygons.")
    reference_field: str | None = option(None, "The reference's class attribute, if not that of the labels.")
    reference_layer: str | None = option(None, "The reference's layer, in a file of several.")


class RunJob(TrainJob, MapOptions, _RunReference, ReferenceOptions, ReportOptions):
    """Train, classify and assess: write the map, the model, the accuracy and a report into a folder.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """

    against: Source = option(
        None,
        "An earlier result folder: say what changed since, and keep its codes and colours.",
        cli={"metavar": "RESULT"},
        python="str | PathLike[str] | Run",
    )


class SuggestJob(OutputOptions, ExtractJob, SuggestOptions):
    """Suggest small squares to label next, the best first.

    RESULT is a folder that run wrote. At the start of a job, give SCENE: one multiband raster, several band
    files in order, or a product folder. Fill in the field 'class' of the .gpkg, .shp or .geojson file that is
    written, then give it to `rsclass run` as one more --labels.
    """

    scene: Sources = option(
        (),
        "The result of run, or a scene that has no map yet.",
        cli={"metavar": "RESULT|SCENE..."},
        python="Run | Source | Sequence[Source] | Sequence[Mapping[str, Any]]",
    )


class _ModelJob(OutputOptions):
    model: Source = option(
        ..., "The model file that train or run wrote.", python="Model | str | PathLike[str] | BaseEstimator"
    )


class ClassifyJob(_ModelJob, ClassifyOptions):
    """Apply a model to a scene, and write the map as a Cloud Optimized GeoTIFF.

    SCENE is one multiband raster, several band files in order, or a product folder.
    """

    scene: Sources = option(..., "A raster, band files in order, or a product folder.")
    output: Source = output_option(None, "Where to write. Without it, an array's map is returned as one.")


class BatchJob(_ModelJob, ClassifyOptions):
    """Apply one model to many scenes, and write their maps and summary.csv into a folder.

    Each SCENE is a whole scene: a raster, URL, product folder or archive. One that fails does not stop the
    rest, and the exit status is then 1. A rerun makes only the maps that are missing, damaged or out of date;
    with --overwrite it makes them all.
    """

    scenes: Sources = option(
        ...,
        "The scenes: each a raster or a product folder.",
        python="Source | Sequence[Source | Sequence[Source]]",
    )


class _MapJob(Options):
    map: Source = option(..., "The map: any single-band class raster.")


class ReferenceJob(_MapJob, MapLegendOptions, AssessOptions):
    reference: Source = option(..., "Reference points, polygons or a class raster.")


class SaveJob(_MapJob, OutputOptions, SaveOptions):
    assessment: Any = option(..., "What `rsclass.assess` returned.", python="Assessment")


class AssessJob(ReferenceJob, OutputOptions, SaveOptions):
    """Compare MAP with reference points, polygons or a raster.

    Writes report.html, accuracy.json and CSV tables into a folder. Points from `rsclass sample` are
    known as a probability sample; for others, say how they were drawn with --design.
    """


class SampleJob(_MapJob, OutputOptions, SampleOptions):
    """Draw stratified random points on MAP, to be labelled as its reference.

    Writes a .gpkg, .shp, .geojson or .csv file. Fill in its field 'reference', then give it to
    `rsclass assess` for the map's accuracy and its class areas, with intervals.
    If that advises more points, --add-to draws them.
    """


class ExportJob(_MapJob, OutputOptions, MapLegendOptions, PrintOptions, ThreadOptions):
    """Write a map in another form. The output's extension picks it.

    \b
    .gpkg .shp .geojson  polygons with class names and areas
    .png .pdf            a map sheet with legend, coordinates, scale and accuracy
    .kmz                 an overlay for Google Earth
    .qml                 a QGIS style for the map
    .csv                 hectares per class, or per zone and class with --zones
    """

    zones: Source = option(None, "For a CSV: polygons, such as districts, to give the areas of.")
    zone_field: str | None = option(
        None, "The attribute that names the zones.", cli={"flags": ["--zone-field", "--field"]}
    )
    zone_layer: str | None = option(
        None, "The layer of zones, in a file of several.", cli={"flags": ["--zone-layer", "--layer"]}
    )


class MosaicJob(OutputOptions, MapLegendOptions, ThreadOptions):
    """Join maps into one, matching their classes by name.

    The result lies on the first map's grid, extended to hold the others, which may have any grid and CRS.
    """

    maps: Sources = option(..., "The maps to join.")
    overlap: Literal["first", "last", "majority"] = option(
        "first",
        "Which map gives the class where several have one. Nodata and Unclassified never cover a class.",
    )
    crs: str | None = option(None, "The CRS of the result, such as EPSG:32643. Default: the first map's.")
    resolution: float | None = option(None, "Pixel size, in the CRS's units. Default: the first map's.", gt=0)


class _MapPairJob(Options):
    before: Source = option(..., "The earlier map.")
    after: Source = option(..., "The later map, on any grid and in any CRS.")


class ChangeJob(_MapPairJob, OutputOptions, MapLegendOptions, PageOptions, ThreadOptions):
    """Map what changed between the maps BEFORE and AFTER, matching their classes by name.

    Writes map.tif, legend.csv, the from-to table, each class's gain and loss, and report.html into a folder.
    Errors in either map pose as change: `rsclass sample` and `rsclass assess` on map.tif correct them.
    """

    groups: Source = option(
        None,
        "A CSV file with columns from, to and group, which joins transitions. * is any other class.",
        python="str | PathLike[str] | Mapping[tuple[str, str], str]",
    )
    mmu: int | None = option(None, "Minimum mapping unit: dissolve patches of fewer pixels.", ge=1, le=400)
    before_date: Text = option(None, "The date of the earlier map. Default: what it states.")
    after_date: Text = option(None, "The date of the later map. Default: what it states.")
    date: ClassVar[None] = None  # type: ignore[misc]  # there are two


class CompositeJob(OutputOptions, SceneOptions, ThreadOptions):
    """Write the median of the clear pixels of several dates, as a scene.

    Each DATE is a whole scene: a multiband raster or a product. The result lies on the first one's grid.
    """

    dates: Sources = option(
        ...,
        "The dates: each a raster or a product, with the same bands.",
        python="Source | Sequence[Source | Sequence[Source]]",
    )
    stack: ClassVar[tuple] = ()  # type: ignore[misc]


class CompareJob(TrainJob):
    """Compare the reduction methods on SCENE and its labels, on the same polygon folds.

    Each reducer runs with and without repair, and beside a random sample of the same size. Prints a table
    and, with -o, writes comparison.csv and comparison.png.
    """

    output: Source = output_option(None, "A folder for the table and the plot. Default: only print.")
    reducers: Many[Literal["multiseed", "pca", "mahalanobis", "euclidean", "random"]] = option(
        (), "Compare only this reducer with the full SVM. Repeatable.", cli={"flags": ["--reducer"]}
    )
    # The comparison varies these itself, so they are no options here. Their values give the full SVM.
    reducer: ClassVar[str] = "none"  # type: ignore[misc,assignment]
    repair: ClassVar[bool] = True  # type: ignore[misc]
    classifier: ClassVar[str] = "svm"  # type: ignore[misc,assignment]
    smooth: ClassVar[int] = 0  # type: ignore[misc]


class SimulateOptions(SeedOptions, WriteOptions):
    sensor: Literal["ikonos", "irs-1d"] = option("ikonos", "The sensor to simulate.")
    district: bool = option(
        False, "Only write the inputs of a larger job: two overlapping LISS-III scenes in two seasons."
    )
    size: int = option(512, "Pixels along a scene's side.", ge=256, le=2048)

    @model_validator(mode="after")
    def _district_is_liss3(self) -> Self:
        if self.district and self.sensor == "ikonos" and "sensor" in self.model_fields_set:
            raise ValueError(f"The district is simulated for LISS-III only. Leave out {flag('sensor')}")
        return self


class SimulateJob(SimulateOptions):
    folder: Source = output_option(..., "Where to write. Other files there are left alone.")


class DemoJob(SimulateOptions, ThreadOptions):
    """Simulate a scene with its training polygons and true map, and run the whole job on it."""

    output: Source = output_option("demo", "The folder to write into.")


class PluginJob(WriteOptions):
    """Write the QGIS plugin, for Plugins > Manage and Install Plugins > Install from ZIP.

    The plugin starts this rsclass, so make it again after you move or upgrade rsclass.
    """

    output: Source = output_option("rsclass.zip", "The file to write.")
    serve: bool = option(False, "Answer the plugin on stdin and stdout. The plugin itself passes this.")
