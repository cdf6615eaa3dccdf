"""Suggested sites in the held-out figure.

They are chosen for being unlike the other labels, so adding them would lower the figure while the map gets
better. They are held out like any polygon, but scored apart wherever drawn polygons can carry the figure.
"""

import numpy as np

from rsclass.accuracy.measurements import SuggestedSites
from rsclass.labels.samples import Samples


def set_sites_apart(
    samples: Samples, mapped: np.ndarray, scored: np.ndarray, reference: np.ndarray
) -> tuple[np.ndarray, SuggestedSites | None]:
    """``scored`` without the sites that do not count in the figure, and how all sites fared.

    ``reference`` is each sample's class. ``mapped`` and ``scored`` are (deal, sample).
    """
    ever = scored.any(axis=0)
    sites = samples.suggested & ever
    if not sites.any():
        return scored, None
    classes, _ = np.unique([reference[ever & ~sites], samples.group[ever & ~sites]], axis=1)
    apart = sites & (np.bincount(classes, minlength=reference.max() + 1) >= 2)[reference]
    return scored & ~apart, SuggestedSites(
        count=len(np.unique(samples.polygon[sites])),
        in_figure=len(np.unique(samples.polygon[sites & ~apart])),
        agreement=float(np.average(mapped == reference, weights=(scored & sites) * samples.weight)),
    )
