"""``MultiseedSVC`` beside scikit-learn (LIBSVM) and scikit-learn-intelex, with C=10 and gamma=2/bands."""

import copy
from functools import partial

import numba
import numpy as np
from sklearn.svm import SVC

from benchmarks.speed.cases import OTHER_SCENES, SIX_SETS
from benchmarks.speed.measuring import heading, row, timed
from rsclass import MultiseedSVC
from rsclass.base.threads import thread_count, thread_map
from rsclass.svm.simd import lane_count, largest, load

PEER_PIXELS = 200_000  # the peers' time is linear in pixels, so they get no more than this
LIBSVM_PIXELS = 10_000


def intelex():
    try:
        from sklearnex.svm import SVC
    except ImportError:
        raise SystemExit("Install the fastest peer first: pip install scikit-learn-intelex") from None
    return SVC


def made(kind, X, **settings):
    return kind(C=10, gamma=2 / X.shape[1], **settings)


def some(pixels, count):
    return pixels[np.random.default_rng(0).permutation(len(pixels))[:count]]


def rate(model, pixels):
    model.predict(pixels)  # rsclass may compile, or build its cells
    return len(pixels) / timed(lambda: model.predict(pixels))[0] / 1e6


def predict(_):
    heading(
        "scene",
        "bands",
        "classes",
        "vectors",
        "pixels",
        "LIBSVM",
        "intelex",
        "rsclass",
        "ratio",
        "first call",
        "agreement",
    )
    cases = {
        "Gewata": SIX_SETS["Gewata"],
        **OTHER_SCENES,
        "North Carolina, noisy": SIX_SETS["North Carolina, noisy"],
    }
    for name, case in cases.items():
        X, y, pixels = case()
        X, y = (X[:15_000], y[:15_000]) if "noisy" in name else (X, y)
        pixels = pixels.astype(np.float32)
        libsvm, peer, ours = (
            made(SVC, X).fit(X, y),
            made(intelex(), X).fit(X.astype(np.float32), y),
            made(MultiseedSVC, X).fit(X, y),
        )
        few = some(pixels, LIBSVM_PIXELS)
        slow, labels = timed(lambda: libsvm.predict(few), 1)  # noqa: B023
        peer_rate = rate(peer, some(pixels, PEER_PIXELS))
        fresh = [copy.deepcopy(ours) for _ in range(3)]  # these have built no cells yet
        our_rate = rate(ours, pixels)
        first_rate = len(pixels) / timed(lambda: fresh.pop().predict(pixels), 3)[0] / 1e6  # noqa: B023
        sizes = X.shape[1], len(ours.classes_), len(ours.support_), len(pixels)
        ratios = f"**{our_rate / peer_rate:.0f}x**", f"{first_rate / peer_rate:.0f}x"
        row(
            name,
            *sizes,
            len(few) / slow / 1e6,
            peer_rate,
            our_rate,
            *ratios,
            f"{(ours.predict(few) == labels).mean():.2%}",
        )


def fit_seconds(kind, X, y, **settings):
    return timed(lambda: made(kind, X, **settings).fit(X, y))


def fit(_):
    heading("set", "samples", "bands", "classes", "LIBSVM", "intelex", "rsclass", "ratio", "agreement")
    for title, cases in ("the six sets", SIX_SETS), ("the other scenes", OTHER_SCENES):
        ratios = []
        for name, case in cases.items():
            X, y, pixels = case()
            made(MultiseedSVC, X).fit(X[:3000], y[:3000])  # loads the compiled code
            (slow, libsvm), (peer, _) = (
                fit_seconds(SVC, X, y),
                fit_seconds(intelex(), X.astype(np.float32), y),
            )
            (seconds, ours), few = fit_seconds(MultiseedSVC, X, y), some(pixels, LIBSVM_PIXELS)
            ratios.append(min(slow, peer) / seconds)
            agreement = f"{(ours.predict(few) == libsvm.predict(few)).mean():.2%}"
            row(name, *X.shape, len(ours.classes_), slow, peer, seconds, f"**{ratios[-1]:.1f}x**", agreement)
        row(f"geometric mean of {title}", *[""] * 6, f"**{np.exp(np.mean(np.log(ratios))):.1f}x**", "")


@numba.njit(nogil=True)
def _multiply_adds(like, count):
    a, b, c, d = load(like, 0), load(like, 1), load(like, 2), load(like, 3)
    for _ in range(count):
        a, b, c, d = a * 0.7 + 1, b * 0.7 + 1, c * 0.7 + 1, d * 0.7 + 1
    return largest(a + b + c + d)


def peak(threads):
    """Float32 multiply-adds a second, with no memory traffic."""
    like, count = np.arange(99, dtype=np.float32), 30_000_000
    seconds = timed(lambda: list(thread_map(lambda _: _multiply_adds(like, count), range(threads), threads)))[
        0
    ]
    return threads * count * 4 * lane_count(np.float32) / seconds


def threads(_):
    heading("2 threads against 1", "fit", "predict")
    for name in "Gewata", "North Carolina, noisy", "usps", "ijcnn1", "covtype, two classes":
        X, y, pixels = SIX_SETS[name]()
        (one, alone), (two, paired) = (fit_seconds(MultiseedSVC, X, y, n_jobs=count) for count in (1, 2))
        row(name, f"{one / two:.2f}x", f"{rate(paired, pixels) / rate(alone, pixels):.2f}x")
    row("bare multiply-adds, as the ceiling", *[f"{peak(2) / peak(1):.2f}x"] * 2)


def limits(_):
    limit = peak(thread_count(None))
    print(f"All cores do {limit / 1e9:.0f} billion float32 multiply-adds a second.\n")
    heading("set", "limit with every vector, Mpx/s", "every vector", "share of the limit", "as delivered")
    for name in "Gewata", "ijcnn1", "usps":
        X, y, pixels = SIX_SETS[name]()
        model = made(MultiseedSVC, X).fit(X, y)
        # A kernel value takes one for each band, five for the exponential and one for its weight.
        best = limit / (len(model.support_) * (X.shape[1] + 6)) / 1e6
        few = some(pixels, 20_000)  # ``decide`` prepares no shortcut
        plain = len(few) / timed(partial(model._predictor.decide, few, threads=None))[0] / 1e6
        row(name, best, plain, f"{plain / best:.0%}", rate(model, pixels))
