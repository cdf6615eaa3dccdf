"""What is said about a map: how it was made, and whether its scene has shifted."""

from typing import Any

import numpy as np

from rsclass.config.mapping import MapOptions
from rsclass.io.scene import Scene
from rsclass.learning.shift import shifted_bands
from rsclass.model import Model
from rsclass.model.text import method


def map_method(model: Any, options: MapOptions) -> str:
    """How the map was made, for the client's report."""
    sentences = [
        method(model)
        if isinstance(model, Model)
        else f"Each pixel was classified by a {type(model).__name__}."
    ]
    if options.min_confidence:
        sentences.append(
            f"Pixels with a confidence below {options.min_confidence:.0%} were left unclassified."
        )
    if options.max_novelty:
        sentences.append("Pixels unlike any training sample were left unclassified.")
    if options.majority:
        sentences.append(
            f"The map was smoothed by a {options.majority} x {options.majority} majority filter."
        )
    if options.mmu:
        sentences.append(f"Patches of fewer than {options.mmu} pixels were dissolved.")
    return " ".join(sentences)


def shift_warning(model: Model, scene: Scene, pixels: np.ndarray) -> str | None:
    """A warning, unless the scene is like one of the training scenes."""
    moved = min((shifted_bands(trained, pixels) for trained in model.signatures), key=len)
    if not moved:
        return None
    bands = [f"{model.scene.bands[band]} is {direction}" for band, direction in moved.items()]
    return (
        f"{scene.info.name} shows a shift from the scene that trained the model: {', '.join(bands[:6])}"
        f"{'...' if len(bands) > 6 else '.'} The map may be wrong. Add training polygons on this scene, "
        "or use --calibrate on both."
    )
