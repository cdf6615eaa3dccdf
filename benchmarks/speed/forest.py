"""A forest's prediction beside scikit-learn's, for the same 100 trees and on the same threads."""

import time
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.speed.cases import OTHER_SCENES, SIX_SETS
from benchmarks.speed.measuring import heading, row, timed
from rsclass.base.threads import thread_count
from rsclass.training.trees import Forest, ForestPredictor

PIXELS = 2**18  # about one tile


def predict(_):
    """Ratios are of CPU time on one thread, and then of wall time on every core."""
    columns = "scikit-learn, Mpx/s", "rsclass", "ratio", "with confidence", "on every core", "agreement"
    heading("scene", "bands", "splits a tree", *columns)
    cases = {name: SIX_SETS[name] for name in ("Gewata", "North Carolina, noisy")} | OTHER_SCENES
    for name, case in cases.items():
        X, y, pixels = case()
        pixels = np.asfortranarray(pixels[:PIXELS], np.float32)  # band by band, as a tile is read
        theirs = RandomForestClassifier(random_state=0, n_jobs=thread_count(None)).fit(X, y)
        forest = Forest.of(theirs)
        ours = partial(ForestPredictor(forest, X.shape[1]).decide_all, pixels)
        agreement = (theirs.classes_[ours(1).labels] == theirs.predict(pixels)).mean()
        every_core = timed(partial(theirs.predict, pixels))[0] / timed(partial(ours, None))[0]
        theirs.set_params(n_jobs=1)
        peer, plain, margins = (
            timed(work, clock=time.process_time)[0]
            for work in (partial(theirs.predict, pixels), partial(ours, 1), partial(ours, 1, 0))
        )
        rates = len(pixels) / peer / 1e6, len(pixels) / plain / 1e6
        ratios = f"**{peer / plain:.1f}x**", f"{peer / margins:.1f}x", f"{every_core:.1f}x"
        row(name, X.shape[1], len(forest.features) // len(forest.roots), *rates, *ratios, f"{agreement:.2%}")
