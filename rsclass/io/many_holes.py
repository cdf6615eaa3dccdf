"""Adding the holes to the polygon that was last written to a GeoPackage or a shapefile.

The patch that surrounds a speckled map has a million holes. GDAL would hold five copies of them to write it.
"""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsclass.io.workspaces import unwritable

_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


@dataclass(frozen=True)
class Holes:
    """The counts of rings and of points, and ``parts``: the (x, y) of some rings, and the size of each."""

    rings: int
    points: int
    parts: Iterator[tuple[np.ndarray, np.ndarray]]

    def turned(self, clockwise: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """``parts``, running that way round. All the holes run the same way to begin with."""
        for xy, sizes in self.parts:
            x, y = (xy[: sizes[0]] - xy[0]).T
            step = 1 if (x[:-1] @ y[1:] < x[1:] @ y[:-1]) == clockwise else -1
            yield xy[::step], sizes[::step]


def add_holes(path: Path, layer: str, holes: Holes) -> None:
    """The polygon must have none yet. Its bounding box, and so the spatial index, stay as they are."""
    try:
        if path.suffix.lower() == ".gpkg":
            _add_to_geopackage(path, layer, holes)
        else:
            _add_to_shapefile(path, holes)
    except (sqlite3.Error, struct.error, OverflowError):
        raise unwritable(path, "a polygon could not be finished") from None


def _add_to_geopackage(path: Path, layer: str, holes: Holes) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        row, shell = database.execute(f'SELECT fid, geom FROM "{layer}" ORDER BY fid DESC').fetchone()
        # The triggers that keep the index call functions which only GDAL has.
        triggers = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for name, _ in triggers:
            database.execute(f'DROP TRIGGER "{name}"')
        size = len(shell) + 4 * holes.rings + 16 * holes.points
        database.execute(f'UPDATE "{layer}" SET geom = zeroblob(?) WHERE fid = ?', [size, row])
        with database.blobopen(layer, "geom", row) as blob:
            count = 8 + _ENVELOPE_BYTES[shell[3] >> 1 & 7] + 5
            blob.write(shell[:count] + struct.pack("=I", holes.rings + 1) + shell[count + 4 :])
            for xy, sizes in holes.parts:
                words = np.ascontiguousarray(xy).view(np.uint32).ravel()
                blob.write(np.insert(words, 4 * (sizes.cumsum() - sizes), sizes).tobytes())
        for _, sql in triggers:
            database.execute(sql)


def _add_to_shapefile(path: Path, holes: Holes) -> None:
    """A record is a header, a box, two counts, the rings' starts and the points. Lengths are in words."""
    with open(path, "r+b") as shapes, open(path.with_suffix(".shx"), "r+b") as index:
        index.seek(-8, 2)
        record = 2 * struct.unpack(">i", index.read(4))[0]
        shapes.seek(record + 56)
        shell = shapes.read()
        starts, points = [np.zeros(1, "<i4")], len(shell) // 16
        shapes.seek(record + 56 + 4 * holes.rings)
        shapes.write(shell)
        for xy, sizes in holes.turned(clockwise=False):
            starts.append((points + sizes.cumsum() - sizes).astype("<i4"))
            points += len(xy)
            shapes.write(xy.astype("<f8").tobytes())
        end = shapes.tell()
        length = struct.pack(">i", (end - record - 8) // 2)
        counts = struct.pack("<ii", holes.rings + 1, points) + np.concatenate(starts, dtype="<i4").tobytes()
        for file, place, data in (
            (shapes, 24, struct.pack(">i", end // 2)),
            (shapes, record + 4, length),
            (shapes, record + 44, counts),
            (index, index.tell(), length),
        ):
            file.seek(place)
            file.write(data)
