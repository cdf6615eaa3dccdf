"""The header of a Cloud Optimized GeoTIFF: its directories, laid out ahead of the blocks."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BLOCK = 512
CLASSIC_LIMIT = 2**32  # bytes; a larger file needs BigTIFF's offsets
LEADER = 4  # bytes before each block (its size) and after it (its last bytes again), as _LAYOUT promises

_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
_SHORT, _LONG, _LONG8 = 3, 4, 16
_TYPE_SIZES = {1: 1, 2: 1, _SHORT: 2, _LONG: 4, 5: 8, 7: 1, 12: 8, _LONG8: 8}
_SUBFILE, _WIDTH, _HEIGHT, _TILE_WIDTH, _TILE_HEIGHT, _OFFSETS, _SIZES = 254, 256, 257, 322, 323, 324, 325
# Bits, compression, colour model, samples, planes, predictor, palette, sample format and nodata.
_PIXEL_TAGS = (258, 259, 262, 277, 284, 317, 320, 339, 42113)

Tags = dict[int, tuple[int, bytes]]  # the type and the little-endian values of each tag


@dataclass(frozen=True)
class Level:
    """The full image or an overview: its shape, and the size of each of its blocks, row by row."""

    shape: tuple[int, int]
    sizes: Sequence[int]


def read_tags(tiff: bytes) -> Tags:
    """The first directory of a little-endian classic TIFF."""
    (start,) = struct.unpack_from("<I", tiff, 4)
    tags = {}
    for entry in range(start + 2, start + 2 + 12 * struct.unpack_from("<H", tiff, start)[0], 12):
        tag, kind, count, offset = struct.unpack_from("<HHII", tiff, entry)
        size = count * _TYPE_SIZES[kind]
        position = offset if size > 4 else entry + 8
        tags[tag] = kind, tiff[position : position + size]
    return tags


def cog_header(tags: Tags, levels: Sequence[Level]) -> bytes:
    """All that precedes the blocks, which follow from the smallest level to the full image.

    ``tags`` are those of a tiled file with the same pixel type, georeferencing and metadata.
    """
    blocks = sum(size + 2 * LEADER for level in levels for size in level.sizes)
    # The header's length does not depend on the offsets in it, so a first pass finds where the blocks start.
    big = len(_header(tags, levels, 0, big=True)) + blocks >= CLASSIC_LIMIT
    return _header(tags, levels, len(_header(tags, levels, 0, big)), big)


def _numbers(kind: int, values: object) -> tuple[int, bytes]:
    return kind, np.asarray(values).astype(f"<u{_TYPE_SIZES[kind]}").tobytes()


def _directories(tags: Tags, levels: Sequence[Level], start: int, big: bool) -> list[Tags]:
    overview = {tag: tags[tag] for tag in _PIXEL_TAGS if tag in tags} | {_SUBFILE: _numbers(_LONG, 1)}
    directories = []
    for level in reversed(levels):
        spans = np.asarray(level.sizes, np.int64) + 2 * LEADER
        own = {
            _HEIGHT: _numbers(_LONG, level.shape[0]),
            _WIDTH: _numbers(_LONG, level.shape[1]),
            _TILE_HEIGHT: _numbers(_SHORT, BLOCK),
            _TILE_WIDTH: _numbers(_SHORT, BLOCK),
            _OFFSETS: _numbers(_LONG8 if big else _LONG, start + spans.cumsum() - spans + LEADER),
            _SIZES: _numbers(_LONG, level.sizes),
        }
        directories.append((tags if level is levels[0] else overview) | own)
        start += int(spans.sum())
    return directories[::-1]


def _header(tags: Tags, levels: Sequence[Level], start: int, big: bool) -> bytes:
    magic, counter, pointer = (b"II+\0\x08\0\0\0", "Q", "Q") if big else (b"II*\0", "H", "I")
    count, link, entry = (struct.Struct(f"<{code}") for code in (counter, pointer, f"HH{pointer}"))
    note = _even(b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s" % (len(_LAYOUT), _LAYOUT))
    directories = _directories(tags, levels, start, big)
    head = bytearray(magic + link.pack(len(magic) + link.size + len(note)) + note)
    end = len(head) + sum(count.size + len(d) * (entry.size + link.size) + link.size for d in directories)
    long_values = bytearray()
    places: dict[bytes, int] = {}  # the levels share one palette, which for 16 bits is 393 kB
    for directory in directories:
        head += count.pack(len(directory))
        for tag, (kind, data) in sorted(directory.items()):
            head += entry.pack(tag, kind, len(data) // _TYPE_SIZES[kind])
            if len(data) <= link.size:
                head += data.ljust(link.size, b"\0")
                continue
            if data not in places or tag not in _PIXEL_TAGS:
                places[data] = end + len(long_values)
                long_values += _even(data)
            head += link.pack(places[data])
        head += link.pack(0 if directory is directories[-1] else len(head) + link.size)
    return bytes(head + long_values)


def _even(data: bytes) -> bytes:
    return data + b"\0" * (len(data) % 2)
