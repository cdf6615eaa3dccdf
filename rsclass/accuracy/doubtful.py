"""The polygons that held-out models contradict. They are often mislabelled, or span two classes."""

from dataclasses import dataclass

import numpy as np

LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Doubtful:
    """Of a polygon's scored ``pixels``, ``contradicted`` got another class, most often ``rival``."""

    polygon: int
    pixels: int
    contradicted: int
    rival: int

    @property
    def share(self) -> float:
        return self.contradicted / self.pixels


def doubtful_polygons(polygon: np.ndarray, labelled: np.ndarray, found: np.ndarray) -> list[Doubtful]:
    """From scored samples, the polygons with at least ``LEAST_SHARE`` contradicted, the worst first."""
    wrong, pixels = labelled != found, np.bincount(polygon)
    contradicted = np.bincount(polygon[wrong], minlength=len(pixels))
    keys, counts = np.unique(polygon[wrong] * 256 + found[wrong], return_counts=True)
    rivals = dict(
        divmod(key, 256) for key in keys[np.argsort(counts, kind="stable")].tolist()
    )  # the last stays
    listed = [Doubtful(i, int(pixels[i]), int(contradicted[i]), rival) for i, rival in rivals.items()]
    # A whole field that is contradicted is stronger evidence than a lone pixel.
    listed.sort(key=lambda each: (-each.contradicted / (each.pixels + 5), each.polygon))
    return [each for each in listed if each.share >= LEAST_SHARE]
