"""TIFF's LZW compression, decoded a piece at a time."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from rasterio.errors import RasterioIOError

from rsclass.base.jit import compiled

CLEAR, END, FIRST = 256, 257, 258
CODES = 5120  # the table has 4,096, and libtiff forgives a writer that clears it this late
MOST_BYTES = CODES**2 // 2  # what the codes between two CLEARs can stand for
ENDED, DAMAGED = -1, -2


def decompress_lzw(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The decoded bytes of a strip. Nothing before a CLEAR matters after it, so each piece ends at one."""
    pending, bit, out = b"", 0, np.empty(MOST_BYTES, np.uint8)
    for chunk in chain(chunks, [b""]):
        pending, bit, size = pending[bit // 8 :] + chunk, bit % 8, 1
        while size:
            bit, size = _decode(np.frombuffer(pending, np.uint8), bit, not chunk, out, 4 * len(pending))
            if bit == DAMAGED:
                raise RasterioIOError("A strip has a code that its table lacks.")
            yield out[:size].tobytes()
            if bit == ENDED:
                return


@compiled
def _decode(data: np.ndarray, bit: int, last: bool, out: np.ndarray, enough: int) -> tuple[int, int]:
    """Decode from ``bit`` up to a CLEAR, and give the bit after it and the number of bytes in ``out``.

    Each code adds a string to the table: its own and the next byte. So the table need only say where the
    string of each code began in ``out``.
    """
    starts = np.empty(CODES, np.uint32)
    done, size, count, width = (bit, 0), 0, 0, 9
    while bit + width <= 8 * len(data):
        at = bit >> 3
        three = np.int64(data[at]) << 16 | np.int64(data[at + 1]) << 8 | data[min(at + 2, len(data) - 1)]
        code = three >> (24 - width - (bit & 7)) & ((1 << width) - 1)
        bit += width
        if code == END:
            return ENDED, size
        if code == CLEAR:
            done, count, width = (bit, size), 0, 9
            if size >= enough:
                return done
            continue
        if code >= FIRST + count or count == CODES - FIRST:
            return DAMAGED, 0
        if size + CODES > len(out):
            return done
        starts[count] = size
        if code < CLEAR:
            out[size] = code
            size += 1
        else:
            for source in range(starts[code - FIRST], starts[code - FIRST + 1] + 1):
                out[size] = out[source]
                size += 1
        count += 1
        if FIRST + count == 1 << width and width < 12:
            width += 1
    return (ENDED, size) if last else done
