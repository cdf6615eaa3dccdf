"""Classifies a few made-up pixels, only to leave the compiled code in the cache. See `second_core`."""

import gc

import numpy as np

from rsclass.cli.flags import import_numba_without_scipy
from rsclass.svm.machine import Machine
from rsclass.svm.predict.landmarks import Landmarks
from rsclass.svm.predict.predictor import LEAST_SAMPLE, Predictor
from rsclass.training.smoothing.vote import AXES, Vote

VECTORS, BANDS = 1000, 2  # a model for which cells pay


def rehearse() -> None:
    """Call what a default run calls after its first fit, with the same types."""
    rng = np.random.default_rng(0)
    vectors, rows = rng.normal(size=(VECTORS, BANDS)), np.arange(VECTORS)
    weights, samples = np.sign(vectors[:, 0]), rng.normal(size=(LEAST_SAMPLE, BANDS))
    predictor = Predictor(Machine(np.array([[0, 1]]), np.zeros(1), vectors, rows, 0 * rows, weights, 0.1))
    pixels = samples.astype(np.float32)
    for X in samples, pixels:
        predictor.decide(X, slack=np.inf, values=True)  # in float32
        predictor.decide(X, values=True)  # and in float64
    vote, shape = Vote(1, (0.0,) * BANDS, ((1.0,) * BANDS,) * AXES), (1, len(pixels))
    guide = vote.guide(pixels, shape)
    predictor.compact(lambda: pixels, 10**7, threads=1)
    predictor.decide(pixels)
    Landmarks.of(pixels).distances(pixels, np.arange(len(pixels)), predictor.scaler)
    # A run needs the vote before the cells. It comes last so that a quick run compiles it, and does not wait.
    vote(np.zeros(shape, np.uint8), guide)


if __name__ == "__main__":
    gc.disable()  # the process ends in a few seconds
    import_numba_without_scipy()
    rehearse()
    gc.freeze()  # or Python would collect at exit
