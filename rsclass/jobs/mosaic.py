"""``rsclass mosaic``: several maps joined into one."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid
from rsclass.grid.tiles import Tile, Tiling
from rsclass.io.gdal import gdal_settings
from rsclass.io.staging import check_output
from rsclass.jobs.functions import job_function
from rsclass.jobs.options import MosaicJob
from rsclass.labels.renaming import apply_legend
from rsclass.legend import UNCLASSIFIED, Legend, class_key
from rsclass.maps.corrected import CorrectedArea
from rsclass.maps.covering import covering_grid
from rsclass.maps.joining import joined_legend
from rsclass.maps.read import NO_CLASS, MapFile, look_up, open_map
from rsclass.maps.write import map_writer

TILE_SHAPE = (512, 1024)
# A result past the first size is refused; so is one past the second whose maps fill under a hundredth of it.
MAX_PIXELS, MAX_SPARSE_PIXELS = 10**11, 2 * 10**9


@dataclass(frozen=True)
class Mosaic:
    """A mosaic that has been written. ``str()`` describes it."""

    path: Path
    grid: Grid
    legend: Legend

    def __str__(self) -> str:
        classes = ", ".join(f"{entry.code} {entry.name}" for entry in self.legend)
        return f"Wrote {self.path}: {self.grid.width:,} x {self.grid.height:,} pixels\nClasses: {classes}"


@dataclass(frozen=True)
class _Piece:
    """A map, where it lies in the mosaic, and the mosaic's position for each of its own."""

    file: MapFile
    alignment: Alignment
    extent: Tile
    positions: np.ndarray


@job_function(MosaicJob, "maps", "output")
def mosaic(job: MosaicJob) -> Mosaic:
    """Join maps on any grids into one, matching classes by name and resampling by nearest neighbour."""
    output = job.output
    if not job.maps:
        raise InputError("There are no maps to join. Give at least one.")
    check_output(output, job.overwrite, job.maps)
    with gdal_settings(), ExitStack() as stack:
        files = []
        for source in job.maps:
            files.append(stack.enter_context(open_map(source, job.threads)))
            files[-1].close()  # handles are held only while a map is being read, for there may be thousands
        apply_legend(job.legend, files)
        grid = covering_grid(files, job.crs, job.resolution)
        legend, tables = joined_legend(files)
        pieces = []
        for file, table in zip(files, tables, strict=True):
            alignment = Alignment.of(grid, file.grid, file.name)
            if extent := alignment.footprint():
                pieces.append(_Piece(file, alignment, extent, table))
        _check_size(grid, pieces)
        if job.overlap == "last":
            pieces.reverse()
        join = partial(_join, pieces=pieces, legend=legend, rule=job.overlap)
        inputs = [file.files for file in files]
        with map_writer(output, grid, legend, job.overwrite, inputs, _joined_tags(files), job.threads) as out:
            for tile, index in Tiling(grid.shape, TILE_SHAPE).map(join, "Joining", job.threads):
                out.write(tile, index)
                for piece in pieces if tile.col == 0 else ():
                    if piece.extent.row + piece.extent.height <= tile.row:
                        piece.file.close()
    return Mosaic(Path(output), grid, legend)


def _joined_tags(files: Sequence[MapFile]) -> dict[str, str]:
    tags = {}
    for key, separator in (("sensor", ", "), ("date", ", "), ("method", " ")):
        if values := dict.fromkeys(file.tags[key] for file in files if key in file.tags):
            tags[key] = separator.join(values)
    corrected = CorrectedArea.of_maps(file.tags for file in files)
    return tags | corrected.tags() if corrected else tags


def _check_size(grid: Grid, pieces: Sequence[_Piece]) -> None:
    pixels, covered = grid.height * grid.width, sum(p.extent.height * p.extent.width for p in pieces)
    if pixels > min(MAX_PIXELS, max(MAX_SPARSE_PIXELS, 100 * covered)):
        raise InputError(
            f"The mosaic would be {grid.width:,} x {grid.height:,} pixels. Check that the maps lie near "
            f"each other, or give a coarser {flag('resolution')}."
        )


def _join(tile: Tile, pieces: Iterable[_Piece], legend: Legend, rule: str) -> np.ndarray:
    """The classes of one tile. Between equals, the earlier piece wins."""
    names = [class_key(name) for name in legend.names]
    doubtful = names.index(class_key(UNCLASSIFIED)) if class_key(UNCLASSIFIED) in names else NO_CLASS
    layers = []
    for piece in pieces:
        if part := tile.overlap(piece.extent):
            layers.append(np.full(tile.shape, NO_CLASS, np.uint8))
            own = piece.alignment.classes(piece.file.read, part, NO_CLASS)
            layers[-1][part.within(tile)] = look_up(piece.positions, own)
    if len(layers) == 1:
        return layers[0]
    index, best = np.full(tile.shape, NO_CLASS, np.uint8), np.zeros(tile.shape, np.uint16)
    for layer in layers:
        # Nodata scores 0, Unclassified 1, and a class 2 or, by majority, 1 more than its votes.
        votes = sum(layer == other for other in layers) if rule == "majority" else 1
        score = (layer != NO_CLASS) * (np.uint16(1) + (layer != doubtful) * np.uint16(votes))
        np.copyto(index, layer, where=score > best)
        np.maximum(best, score, out=best)
    return index
