"""The polygons that held-out models contradict. They are often mislabelled, or span two classes."""

from dataclasses import dataclass

import numpy as np

from rsclass.accuracy.matrix import Tally

LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Doubtful:
    """Of a polygon's scored ``pixels``, ``contradicted`` got another class, most often ``rival``."""

    polygon: int
    pixels: int
    contradicted: float
    rival: int

    @property
    def share(self) -> float:
        return min(self.contradicted / self.pixels, 1)


def doubtful_polygons(tally: Tally) -> list[Doubtful]:
    """From a tally by polygon, those with at least ``LEAST_SHARE`` contradicted, the worst first."""
    wrong, pixels = tally.where(tally.mapped != tally.reference), np.bincount(tally.unit, tally.count)
    contradicted = np.bincount(wrong.unit, wrong.count, len(pixels))
    order = np.argsort(wrong.count, kind="stable")
    # The commonest rival comes last, and stays.
    rivals = dict(zip(wrong.unit[order].tolist(), wrong.mapped[order].tolist(), strict=True))
    listed = [
        Doubtful(i, round(float(pixels[i])), float(contradicted[i]), rival) for i, rival in rivals.items()
    ]
    # A whole field that is contradicted is stronger evidence than a lone pixel.
    listed.sort(key=lambda each: (-each.contradicted / (each.pixels + 5), each.polygon))
    return [each for each in listed if each.share >= LEAST_SHARE]
