"""Compressed TIFFs of one strip, or a few. GDAL holds a whole strip in memory to give any pixel of it."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from math import prod

import numpy as np
import rasterio
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader

from rsclass.grid.tiles import Tiling

CHUNK_BYTES = 2**20

Chunks = Iterator[bytes]


def strip_height(dataset: DatasetReader, reopen: Callable[[], DatasetReader]) -> int:
    """GDAL shows one strip of bytes as many, though it starts from the top again for each step back."""
    if dataset.block_shapes[0][0] > 1 or dataset.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", 1):
        return dataset.block_shapes[0][0]
    with rasterio.Env(GDAL_ENABLE_TIFF_SPLIT="NO"), reopen() as whole:
        return whole.block_shapes[0][0]


def decoded_rows(reopen: Callable[[], DatasetReader], height: int, tiling: Tiling) -> Iterator[np.ndarray]:
    """Each of the tiles, which span the file, as (band, row, col). Strips have ``height`` rows."""
    with closing(reopen()) as dataset:  # the dataset's own context must end on the thread that began it
        structure = dataset.tags(ns="IMAGE_STRUCTURE") | dataset.tags(1, ns="IMAGE_STRUCTURE")
        if not (decompress := _decompressor(dataset, structure)):
            yield from _through_gdal(dataset, tiling)
            return
        with open(dataset.name, "rb") as file:
            stored = np.dtype(dataset.dtypes[0]).newbyteorder("<" if file.read(2) == b"II" else ">")
        planes = dataset.indexes if structure["INTERLEAVE"] == "BAND" else [1]
        row_shape = dataset.width, dataset.count // len(planes)
        row_bytes, predictor = prod(row_shape) * stored.itemsize, structure.get("PREDICTOR")

        def plane_chunks(plane: int) -> Chunks:
            for number, strip in enumerate(Tiling(dataset.shape, (height, dataset.width))):
                chunks = _file_chunks(dataset, plane, number, CHUNK_BYTES // len(planes))
                yield from _first_bytes(decompress(chunks), strip.height * row_bytes)

        sizes = [tile.height * row_bytes for tile in tiling]
        for parts in zip(*(_cut(plane_chunks(plane), sizes) for plane in planes), strict=True):
            yield np.concatenate([_pixels(part, row_shape, stored, predictor) for part in parts])


def _decompressor(dataset: DatasetReader, structure: dict[str, str]) -> Callable[[Chunks], Chunks] | None:
    """For the two usual compressions, of plain numbers in a local file."""
    if structure.keys() & {"NBITS", "SOURCE_COLOR_SPACE"} or not os.path.isfile(dataset.name):
        return None
    if not all(_strip_place(dataset, band, y)[1] for band, y in _strips(dataset)):
        return None  # a sparse file
    start = next(_file_chunks(dataset, 1, 0, 1), b"\0")[0]  # tells old files, whose bits run backwards
    if structure["COMPRESSION"] == "DEFLATE" and start & 15 == 8:
        return _inflate
    if structure["COMPRESSION"] == "LZW" and start == 128:
        from rsclass.io.decoding.lzw import decompress_lzw  # numba is slow to load

        return decompress_lzw
    return None


def _strips(dataset: DatasetReader) -> list[tuple[int, int]]:
    rows = dataset.block_shapes[0][0]
    count = 1 if rows == 1 else -(-dataset.height // rows)
    return [(band, number) for band in dataset.indexes for number in range(count)]


def _strip_place(dataset: DatasetReader, band: int, number: int) -> list[int]:
    """Its offset and its size in the file."""
    names = f"BLOCK_OFFSET_0_{number}", f"BLOCK_SIZE_0_{number}"
    return [int(dataset.get_tag_item(name, "TIFF", band) or 0) for name in names]


def _file_chunks(dataset: DatasetReader, band: int, number: int, step: int) -> Chunks:
    offset, size = _strip_place(dataset, band, number)
    for start in range(0, size, step):
        with open(dataset.name, "rb") as file:  # hundreds of bands cannot each keep it open
            file.seek(offset + start)
            chunk = file.read(min(step, size - start))
        yield chunk


def _inflate(chunks: Chunks) -> Chunks:
    stream = zlib.decompressobj()
    try:
        for chunk in chunks:
            limit = 4 * len(chunk) + 2**12
            while part := stream.decompress(chunk, limit):
                yield part
                chunk = stream.unconsumed_tail
    except zlib.error as error:
        raise RasterioIOError(error) from None


def _first_bytes(chunks: Chunks, size: int) -> Chunks:
    """The last part comes only once the stream has ended, and so has passed its checksum."""
    last = b""
    for chunk in chunks:
        if size:
            yield last
            last, size = chunk[:size], max(size - len(chunk), 0)
    if size:
        raise RasterioIOError("A strip is cut short.")
    yield last


def _cut(chunks: Chunks, sizes: list[int]) -> Iterator[bytearray]:
    pending = bytearray()
    for size in sizes:
        while len(pending) < size:
            pending += next(chunks)
        yield pending[:size]
        del pending[:size]


def _pixels(
    data: bytearray, row_shape: tuple[int, int], stored: np.dtype, predictor: str | None
) -> np.ndarray:
    """Whole rows as (band, row, col). A predictor stores the steps from each pixel to the next."""
    size, bands = stored.itemsize, row_shape[1]
    if predictor == "3":  # each row has the first bytes of all its numbers, then the second, and so on
        steps = np.frombuffer(data, np.uint8).reshape(-1, row_shape[0] * size, bands)
        planes = steps.cumsum(axis=1, dtype=np.uint8).reshape(len(steps), size, *row_shape)
        values = np.ascontiguousarray(np.moveaxis(planes, 1, -1)).view(stored.newbyteorder(">"))[..., 0]
    else:
        values = np.frombuffer(data, stored).reshape(-1, *row_shape)
    values = np.moveaxis(values, -1, 0).astype(stored.newbyteorder("="), order="C")
    if predictor == "2":
        numbers = values.view(f"u{size}")
        numbers.cumsum(axis=2, dtype=numbers.dtype, out=numbers)
    return values


def _through_gdal(dataset: DatasetReader, tiling: Tiling) -> Iterator[np.ndarray]:
    """Any other compression takes the memory of a whole strip, but only once."""
    rows = tiling.tile_shape[0]
    for part in Tiling(dataset.shape, (-(-dataset.block_shapes[0][0] // rows) * rows, dataset.width)):
        yield from np.split(dataset.read(window=part.ranges), range(rows, part.height, rows), axis=1)
