"""Connected patches of a mask, held as runs of pixels along its rows."""

from dataclasses import dataclass

import numpy as np

from rsclass.base.grouping import components


@dataclass(frozen=True, eq=False)
class Runs:
    """For each run: its row, its first column, the column after its last, and the number of its patch."""

    row: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    patch: np.ndarray

    def patch_totals(self, amounts: np.ndarray) -> np.ndarray:
        """For each run, the sum of ``amounts`` over all the runs of its patch."""
        return np.bincount(self.patch, amounts)[self.patch]

    def mask(self, chosen: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The pixels of the runs ``chosen``."""
        ends = np.column_stack([self.start, self.stop])[chosen] + shape[1] * self.row[chosen, None]
        lengths = np.diff(ends.ravel(), prepend=0, append=shape[0] * shape[1])
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(shape)


def find_runs(mask: np.ndarray) -> Runs:
    """Pixels that share a side are in one patch.

    ``scipy.ndimage.label`` finds the same, but is slow to import and works on each pixel, not on each run.
    """
    width = mask.shape[1] + 1
    padded = np.zeros(len(mask) * width + 1, bool)
    padded[1:].reshape(-1, width)[:, :-1] = mask
    start, stop = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).T
    first_below = np.searchsorted(stop, start + width, "right")
    counts = np.searchsorted(start, stop + width) - first_below
    upper = np.repeat(np.arange(len(start)), counts)
    lower = np.arange(len(upper)) + np.repeat(first_below - (np.cumsum(counts) - counts), counts)
    row = start // width
    return Runs(
        row, start - row * width, stop - row * width, components(len(start), np.stack([upper, lower]))
    )
