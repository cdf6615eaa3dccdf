# Written by docs/make_reference.py from the classes of options. Do not edit.
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

from distributed import Client
from geopandas import GeoDataFrame
from rasterio.io import DatasetReader
from sklearn.base import BaseEstimator

from rsclass.legend import Legend
from . import demo as demo
from . import inspection as inspection
from . import progress as progress
from . import reduction as reduction
from rsclass.accuracy.assessment import Assessment as Assessment
from rsclass.errors import Cancelled as Cancelled
from rsclass.errors import RsclassError as RsclassError
from rsclass.jobs.batch.summary import Batch
from rsclass.jobs.change import Change
from rsclass.jobs.compare.job import Comparison
from rsclass.jobs.inspect import Inspection
from rsclass.jobs.mosaic import Mosaic
from rsclass.jobs.run import Run
from rsclass.jobs.sample import DrawnSample
from rsclass.labels.samples import Samples as Samples
from rsclass.training.estimator import MultiseedSVC as MultiseedSVC
from rsclass.training.model import Model as Model
from rsclass.training.model import load_model as load_model
from typing import Any

__version__: str
Source: TypeAlias = str | PathLike[str] | DatasetReader | GeoDataFrame

def assess(
    map: Source,
    reference: Source,
    *,
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    design: Literal['stratified', 'random'] | None = None,
    recode: str | PathLike[str] | Mapping[Any, Any] | None = None,
    field: str | None = None,
    layer: str | None = None,
    labels_crs: str | None = None,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Assessment:
    """Compare a map with reference data in any CRS. Nothing is written; `rsclass.save_report` does that."""

def batch(
    scenes: Source | Sequence[Source | Sequence[Source]],
    model: Model | str | PathLike[str] | BaseEstimator,
    output: str | PathLike[str],
    *,
    overwrite: bool = False,
    bands: int | str | Sequence[int | str] = (),
    band_names: str | Sequence[str] = (),
    nodata: float | None = None,
    keep_zeros: bool = False,
    alpha: Literal['auto', 'band', 'mask'] = 'auto',
    scene_crs: str | None = None,
    aoi: Source | None = None,
    mask: Source | Sequence[Source] = (),
    date_mask: Source | Sequence[Source] = (),
    keep_clouds: bool = False,
    stack: Source | Sequence[Source] = (),
    calibrate: bool = False,
    esun: float | Sequence[float] = (),
    sun_elevation: float | Sequence[float] = (),
    confidence: bool = False,
    novelty: bool = False,
    min_confidence: float | None = None,
    max_novelty: float | None = None,
    majority: int | None = None,
    mmu: int | None = None,
    corrections: Source | None = None,
    corrections_field: str | None = None,
    corrections_layer: str | None = None,
    tile_size: int | None = None,
    threads: int | None = None,
    scheduler: str | Client | None = None,
    worker_timeout: float = 30,
    config: str | PathLike[str] | None = None,
) -> Batch:
    """Apply one model to many scenes, and write their maps and ``summary.csv`` into a folder."""

def change(
    before: Source,
    after: Source,
    output: str | PathLike[str],
    *,
    groups: str | PathLike[str] | Mapping[tuple[str, str], str] | None = None,
    mmu: int | None = None,
    before_date: str | None = None,
    after_date: str | None = None,
    overwrite: bool = False,
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    notes: str | None = None,
    title: str | None = None,
    author: str | None = None,
    client: str | None = None,
    issued: str | None = None,
    sensor: str | None = None,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Change:
    """Compare two maps of one place, and write the map of transitions, its tables and a report into a folder."""

def classify(
    scene: Source | Sequence[Source],
    model: Model | str | PathLike[str] | BaseEstimator,
    output: str | PathLike[str],
    *,
    overwrite: bool = False,
    bands: int | str | Sequence[int | str] = (),
    band_names: str | Sequence[str] = (),
    nodata: float | None = None,
    keep_zeros: bool = False,
    alpha: Literal['auto', 'band', 'mask'] = 'auto',
    scene_crs: str | None = None,
    aoi: Source | None = None,
    mask: Source | Sequence[Source] = (),
    date_mask: Source | Sequence[Source] = (),
    keep_clouds: bool = False,
    stack: Source | Sequence[Source] = (),
    calibrate: bool = False,
    esun: float | Sequence[float] = (),
    sun_elevation: float | Sequence[float] = (),
    confidence: bool = False,
    novelty: bool = False,
    min_confidence: float | None = None,
    max_novelty: float | None = None,
    majority: int | None = None,
    mmu: int | None = None,
    corrections: Source | None = None,
    corrections_field: str | None = None,
    corrections_layer: str | None = None,
    tile_size: int | None = None,
    threads: int | None = None,
    scheduler: str | Client | None = None,
    worker_timeout: float = 30,
    config: str | PathLike[str] | None = None,
) -> Any:
    """Classify a scene tile by tile, and write the map as a Cloud Optimized GeoTIFF."""

def compare(
    scene: Source | Sequence[Source] | Sequence[Mapping[str, Any]] | None = None,
    labels: Source | Sequence[Source] | None = None,
    output: str | PathLike[str] | None = None,
    *,
    reducers: Literal['multiseed', 'pca', 'mahalanobis', 'euclidean', 'random'] | Sequence[Literal['multiseed', 'pca', 'mahalanobis', 'euclidean', 'random']] = (),
    overwrite: bool = False,
    scenes: Sequence[Source | Mapping[str, Any]] = (),
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    all_touched: bool = False,
    buffer: float = 0,
    max_samples: int = 200000,
    field: str | None = None,
    layer: str | None = None,
    labels_crs: str | None = None,
    bands: int | str | Sequence[int | str] = (),
    band_names: str | Sequence[str] = (),
    nodata: float | None = None,
    keep_zeros: bool = False,
    alpha: Literal['auto', 'band', 'mask'] = 'auto',
    scene_crs: str | None = None,
    aoi: Source | None = None,
    mask: Source | Sequence[Source] = (),
    date_mask: Source | Sequence[Source] = (),
    keep_clouds: bool = False,
    stack: Source | Sequence[Source] = (),
    calibrate: bool = False,
    esun: float | Sequence[float] = (),
    sun_elevation: float | Sequence[float] = (),
    C: float | None = None,
    gamma: float | None = None,
    kernel: Literal['rbf', 'linear'] = 'rbf',
    class_weight: str | Mapping[Any, float] | None = None,
    context: int | None = None,
    indices: str | Sequence[str] = (),
    folds: int = 5,
    seed: int = 0,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Comparison:
    """Run the full SVM, each reducer, the first paper's classifiers and a random forest on the same folds."""

def export(
    map: Source,
    output: str | PathLike[str],
    *,
    zones: Source | None = None,
    zone_field: str | None = None,
    zone_layer: str | None = None,
    overwrite: bool = False,
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    assessment: str | PathLike[str] | Assessment | None = None,
    page: Literal['a4', 'a3', 'a2', 'letter', 'tabloid'] = 'a4',
    dpi: int = 200,
    title: str | None = None,
    author: str | None = None,
    client: str | None = None,
    issued: str | None = None,
    sensor: str | None = None,
    date: str | None = None,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Path:
    """Write a map in the format that the extension of ``output`` names, and return that path."""

def extract_samples(
    scene: Source | Sequence[Source] | Sequence[Mapping[str, Any]] | None = None,
    labels: Source | Sequence[Source] | None = None,
    *,
    scenes: Sequence[Source | Mapping[str, Any]] = (),
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    all_touched: bool = False,
    buffer: float = 0,
    max_samples: int = 200000,
    field: str | None = None,
    layer: str | None = None,
    labels_crs: str | None = None,
    bands: int | str | Sequence[int | str] = (),
    band_names: str | Sequence[str] = (),
    nodata: float | None = None,
    keep_zeros: bool = False,
    alpha: Literal['auto', 'band', 'mask'] = 'auto',
    scene_crs: str | None = None,
    aoi: Source | None = None,
    mask: Source | Sequence[Source] = (),
    date_mask: Source | Sequence[Source] = (),
    keep_clouds: bool = False,
    stack: Source | Sequence[Source] = (),
    calibrate: bool = False,
    esun: float | Sequence[float] = (),
    sun_elevation: float | Sequence[float] = (),
    seed: int = 0,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Samples:
    """Read the pixels of a scene that lie under its labels."""

def inspect(
    scene: Source | Sequence[Source] | Sequence[Mapping[str, Any]] | None = None,
    labels: Source | Sequence[Source] | None = None,
    *,
    scenes: Sequence[Source | Mapping[str, Any]] = (),
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    all_touched: bool = False,
    buffer: float = 0,
    max_samples: int = 200000,
    field: str | None = None,
    layer: str | None = None,
    labels_crs: str | None = None,
    bands: int | str | Sequence[int | str] = (),
    band_names: str | Sequence[str] = (),
    nodata: float | None = None,
    keep_zeros: bool = False,
    alpha: Literal['auto', 'band', 'mask'] = 'auto',
    scene_crs: str | None = None,
    aoi: Source | None = None,
    mask: Source | Sequence[Source] = (),
    date_mask: Source | Sequence[Source] = (),
    keep_clouds: bool = False,
    stack: Source | Sequence[Source] = (),
    calibrate: bool = False,
    esun: float | Sequence[float] = (),
    sun_elevation: float | Sequence[float] = (),
    seed: int = 0,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Inspection:
    """Describe a scene and its labels, if any: the classes, what is dropped, and their separability."""

def mosaic(
    maps: Source | Sequence[Source],
    output: str | PathLike[str],
    *,
    overlap: Literal['first', 'last', 'majority'] = 'first',
    crs: str | None = None,
    resolution: float | None = None,
    overwrite: bool = False,
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Mosaic:
    """Join maps on any grids into one, matching classes by name and resampling by nearest neighbour."""

def run(
    scene: Source | Sequence[Source] | Sequence[Mapping[str, Any]] | None = None,
    labels: Source | Sequence[Source] | None = None,
    output: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    scenes: Sequence[Source | Mapping[str, Any]] = (),
    legend: str | PathLike[str] | Sequence[Mapping[str, Any]] | Legend | None = None,
    all_touched: bool = False,
    buffer: float = 0,
    max_samples: int = 200000,
    field: str | None = None,
    layer: str | None = None,
    labels_crs: str | None = None,
    bands: int | str | Sequence[int | str] = (),
    band_names: str | Sequence[str] = (),
    nodata: float | None = None,
    keep_zeros: bool = False,
    alpha: Literal['auto', 'band', 'mask'] = 'auto',
    scene_crs: str | None = None,
    aoi: Source | None = None,
    mask: Source | Sequence[Source] = (),
    date_mask: Source | Sequence[Source] = (),
    keep_clouds: bool = False,
    stack: Source | Sequence[Source] = (),
    calibrate: bool = False,
    esun: float | Sequence[float] = (),
    sun_elevation: float | Sequence[float] = (),
    C: float | None = None,
    gamma: float | None = None,
    kernel: Literal['rbf', 'linear'] = 'rbf',
    reducer: Literal['multiseed', 'pca', 'mahalanobis', 'euclidean', 'random', 'none'] = 'multiseed',
    repair: bool = True,
    classifier: Literal['svm', 'random-forest', 'mst-planes', 'nearest-seed'] | BaseEstimator = 'svm',
    class_weight: str | Mapping[Any, float] | None = None,
    context: int | None = None,
    indices: str | Sequence[str] = (),
    folds: int = 5,
    seed: int = 0,
    threads: int | None = None,
    confidence: bool = False,
    novelty: bool = False,
    min_confidence: float | None = None,
    max_novelty: float | None = None,
    majority: int | None = None,
    mmu: int | None = None,
    corrections: Source | None = None,
    corrections_field: str | None = None,
    corrections_layer: str | None = None,
    tile_size: int | None = None,
    reference: Source | None = None,
    reference_field: str | None = None,
    reference_layer: str | None = None,
    design: Literal['stratified', 'random'] | None = None,
    recode: str | PathLike[str] | Mapping[Any, Any] | None = None,
    reference_source: str | None = None,
    display_bands: int | str | Sequence[int | str] = (),
    notes: str | None = None,
    title: str | None = None,
    author: str | None = None,
    client: str | None = None,
    issued: str | None = None,
    sensor: str | None = None,
    date: str | None = None,
    config: str | PathLike[str] | None = None,
) -> Run:
    """Train, classify and assess, and write the results into a folder. They appear when all are complete."""

def sample(
    map: Source,
    output: str | PathLike[str],
    *,
    overwrite: bool = False,
    count: int | None = None,
    standard_error: float | None = None,
    expected_accuracy: float = 0.75,
    min_per_class: int = 50,
    add_to: Source | None = None,
    add: str | Sequence[str] = (),
    seed: int = 0,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> DrawnSample:
    """Draw random points in each class of a map, and write them to a .gpkg, .shp, .geojson or .csv file."""

def save_report(
    assessment: Assessment,
    map: Source,
    output: str | PathLike[str],
    *,
    scene: Source | Sequence[Source] = (),
    overwrite: bool = False,
    reference_source: str | None = None,
    display_bands: int | str | Sequence[int | str] = (),
    notes: str | None = None,
    title: str | None = None,
    author: str | None = None,
    client: str | None = None,
    issued: str | None = None,
    sensor: str | None = None,
    date: str | None = None,
    config: str | PathLike[str] | None = None,
) -> Path:
    """Write report.html, accuracy.json and the CSV tables into a folder, and return the page's path."""

def train(
    samples: Samples,
    *,
    hold_out: bool = True,
    C: float | None = None,
    gamma: float | None = None,
    kernel: Literal['rbf', 'linear'] = 'rbf',
    reducer: Literal['multiseed', 'pca', 'mahalanobis', 'euclidean', 'random', 'none'] = 'multiseed',
    repair: bool = True,
    classifier: Literal['svm', 'random-forest', 'mst-planes', 'nearest-seed'] | BaseEstimator = 'svm',
    class_weight: str | Mapping[Any, float] | None = None,
    context: int | None = None,
    indices: str | Sequence[str] = (),
    folds: int = 5,
    seed: int = 0,
    threads: int | None = None,
    config: str | PathLike[str] | None = None,
) -> Model:
    """Train a model on all of ``samples``. C and gamma are tuned on whole-polygon folds if left out."""
