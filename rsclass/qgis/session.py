"""The dock's requests to a workbench. Shapes travel as hexadecimal WKB, and a CRS as WKT."""

from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.transform import array_bounds

from rsclass.errors import InputError
from rsclass.jobs.workbench.bench import Workbench
from rsclass.labels.sites import CLASS, REASON

RETUNE = 1.25  # the parameters are chosen again when the polygons have grown or shrunk by this factor


class layer(gpd.GeoDataFrame):
    """Messages call labels that have no file by their type: "the layer"."""


class Session:
    """One open scene. `train` comes before the other requests, and never beside another `train`."""

    _bench: Workbench

    def __init__(self) -> None:
        self._opened: dict[str, Any] | None = None
        self._tuned: tuple[list[str], int] = ([], 0)  # the classes and the polygons of the last tuning

    def train(self, options: dict[str, Any], crs: str, polygons: list[list]) -> dict[str, Any]:
        """``options`` are those of `run`. A polygon is its id, shape, class and reason."""
        if options != self._opened:
            self._open(options)
        ids, shapes, classes, reasons = np.array(polygons, object).reshape(-1, 4).T
        shapes = shapely.from_wkb(shapes, on_invalid="ignore")
        labels = layer({CLASS: classes, REASON: reasons}, ids.astype(int), geometry=shapes, crs=crs or None)
        status, grid = self._bench.train(labels), self._bench.grid
        return {
            "message": status.message,
            "notes": status.notes,
            "has_model": status.model is not None,
            "crs": grid.crs.to_wkt() if grid.crs else "",
            "bounds": array_bounds(*grid.shape, self._as_shown() @ grid.transform),
        }

    def view(self, bounds: list[float], max_pixels: int, path: str) -> list[dict] | None:
        """Write the map of ``bounds`` to ``path``, and return its classes. None if there is no map."""
        shown = self._as_shown()
        view = self._bench.preview([*(shown @ bounds[:2]), *(shown @ bounds[2:])], max_pixels=max_pixels)
        if view.message:
            return None
        height, width = view.codes.shape
        place = {"crs": view.crs, "transform": shown @ view.transform, "nodata": view.nodata}
        with rasterio.open(path, "w", "GTiff", width, height, 1, dtype=view.codes.dtype, **place) as file:
            file.write(view.codes, 1)
        return [vars(entry) for entry in view.legend]

    def check(self) -> dict[str, Any]:
        """The slow work, for when the user pauses: tuning if it is due, and the held-out agreement."""
        model, (names, polygons) = self._bench.model, self._tuned
        assert model is not None
        now = model.provenance.polygons
        if due := names != model.legend.names or not polygons / RETUNE < now < polygons * RETUNE:
            self._bench.tune()
            self._tuned = model.legend.names, now
        found = self._bench.validate()
        doubts = [
            (int(row.id), f"{row.contradicted:.0%} of it was taken for {row.taken_for}")
            for row in found.doubtful.itertuples()
        ]
        return {"tuned": due, "overall": found.overall, "by_class": found.by_class, "doubtful": doubts}

    def suggest(self) -> dict[str, Any]:
        sites = self._bench.suggest()
        shapes = sites.geometry.to_wkb(hex=True)
        return {
            "crs": sites.crs.to_wkt() if sites.crs else "",
            "sites": list(zip(shapes, sites[REASON], strict=True)),
        }

    def _open(self, options: dict[str, Any]) -> None:
        # A config's own labels, and its further scenes, give way to those of the dock.
        bench = Workbench(**options, labels=(), field=CLASS, layer=None, labels_crs=None)
        if not bench.grid.crs and (bench.grid.gcps or bench.grid.rpcs):
            bench.close()
            raise InputError(
                "The live map needs a scene on a map grid, and this one has only control points. "
                "Warp it first, with Raster > Projections > Warp."
            )
        if self._opened is not None:
            self._bench.close()
        self._bench, self._opened, self._tuned = bench, options, ([], 0)

    def _as_shown(self) -> Affine:
        """QGIS hangs an image without georeferencing below the x axis."""
        grid = self._bench.grid
        return Affine.scale(1, -1) if grid.transform.is_identity and not grid.crs else Affine.identity()


SESSION = Session()
