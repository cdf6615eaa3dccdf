"""``rsclass classify``."""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from rsclass.base.tables import Swatch, html_table
from rsclass.classification.arrays import check_returnable, map_as_array
from rsclass.classification.cluster import connect_cluster
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.scene import Classified, as_model, map_scene, warn_if_uncorrected
from rsclass.io.gdal import gdal_settings, small_cache
from rsclass.io.staging import check_output
from rsclass.io.xarrays import is_xarray
from rsclass.jobs.functions import job_function, parsed
from rsclass.jobs.options import ClassifyJob
from rsclass.scenes.scene import open_scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Map(Classified):
    """What `classify` wrote. It can stand wherever the map's path can."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the map with matplotlib, in its own coordinates."""
        from rsclass.report.plot import plot_map  # matplotlib is slow to load

        return plot_map(self.path, ax)

    def _repr_html_(self) -> str:
        rows = [("class", "code"), *((Swatch(c.name, c.color), str(c.code)) for c in self.legend)]
        notes = (str(note) for note in (self.corrected, self.shift, self.unlike) if note)
        return html_table(f"The map {self.path}", rows, notes)


@job_function(ClassifyJob, "scene", "model", "output")
def classify(job: ClassifyJob) -> Any:
    """Classify a scene tile by tile, and write the map as a Cloud Optimized GeoTIFF.

    ``model`` is a `Model`, the path of one, or any fitted scikit-learn classifier of the scene's bands. The
    map appears only when it is complete. The result has its ``path``, ``layers`` and ``legend``.

    Without ``output``, the map of an xarray scene is returned as a DataArray, and that of a NumPy
    ``(array, transform)`` as ``(codes, transform)``.
    """
    if job.output is not None:
        return _write(job)
    check_returnable(job.scene, job)
    with TemporaryDirectory() as folder:
        return map_as_array(_write(job.model_copy(update={"output": Path(folder, "map.tif")})), job.scene)


def _write(job: ClassifyJob) -> Map:
    check_output(job.output, job.overwrite, [job.scene, job.model])
    labellers = LabellerFactory(as_model(job.model), job)
    with (
        gdal_settings(),
        small_cache if any(map(is_xarray, job.scene)) else nullcontext(),  # each chunk is computed once
        open_scene(job.scene, labellers.scene_options(job)) as opened,
        labellers.matched(opened) as matched,
        connect_cluster(job) as cluster,
    ):
        made = map_scene(matched, labellers, Path(job.output), job.overwrite, [job.model], cluster)
    warn_if_uncorrected([made])
    return Map(**vars(made))


def classify_command(job: ClassifyJob) -> str:
    result = parsed(classify)(job)
    lines = [f"Wrote {path}" for path in (result.path, *result.layers.values())]
    return "\n".join([str(result.corrected), *lines] if result.corrected else lines)
