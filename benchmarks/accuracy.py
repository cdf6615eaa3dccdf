"""Error on unseen polygons: rsclass's defaults beside three usual choices, on the same folds and pixels."""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold

from benchmarks.data import FURTHER_SCENES, SCENES, standardised
from rsclass import MultiseedSVC
from rsclass.training.options import TrainOptions
from rsclass.training.train import train_and_validate

DEALS = range(10, 18)  # the tuning rule was chosen on other deals
SLOW_DEALS = 3  # of those, for a scene of over 100 bands
METHODS = ("rsclass", "random forest", "linear SVM", "pixel-tuned RBF")


def peers(X, y, seed):
    """The SVMs use our solver, which gives LIBSVM's labels sooner."""
    rows = np.random.default_rng(seed).permutation(len(y))[:2500]
    grid = {"C": [1, 10, 100, 1000], "gamma": [width / X.shape[1] for width in (0.1, 0.3, 1, 3, 10)]}
    search = GridSearchCV(MultiseedSVC(reducer="none", n_jobs=1), grid, cv=KFold(3), refit=False).fit(
        X[rows], y[rows]
    )
    yield RandomForestClassifier(random_state=seed)
    yield MultiseedSVC(kernel="linear", n_jobs=1)
    yield MultiseedSVC(**search.best_params_, n_jobs=1)


def held_out_labels(samples, context, seed):
    """The samples, and each method's labels for them."""
    training = train_and_validate(samples, TrainOptions(context=context, seed=seed, threads=1))
    data = training.data
    labels = np.tile(training.held_out, (len(METHODS), 1))
    for fold in data.folds:
        held = data.fold == fold
        X, X_held = standardised(data.X[~held], data.X[held])
        for row, peer in zip(labels[1:], peers(X, data.y[~held], seed), strict=True):
            row[held] = peer.fit(X, data.y[~held]).predict(X_held)
    return data, labels


def errors(data, labels):
    """Overall and class-averaged error in percent, for each row of labels."""
    wrong, y = (labels != data.y)[:, data.scored], data.y[data.scored]
    return 100 * np.array(
        [wrong.mean(axis=1), np.mean([wrong[:, y == c].mean(axis=1) for c in set(y)], axis=0)]
    )


def one_deal(samples, seed):
    plain, plain_labels = held_out_labels(samples, None, seed)
    wide, wide_labels = held_out_labels(samples, 5, seed)
    # Context scores fewer pixels, so the plain peers are scored again on just those.
    return errors(plain, plain_labels), errors(wide, wide_labels), errors(wide, plain_labels)


def one_scene(scene):
    logging.disable(logging.WARNING)
    samples = scene.samples()
    deals = DEALS[:SLOW_DEALS] if samples.X.shape[1] > 100 else DEALS
    return np.mean([one_deal(samples, seed) for seed in deals], axis=0)


def print_table(title, results):
    """``results`` holds (features, kind of error, method) for each scene."""
    print(
        f"\n{title}\n\n| error, % | {' | '.join(METHODS + tuple(f'{name}, context' for name in METHODS))} |"
    )
    print("|---" + "|--:" * 8 + "|")
    mean = np.mean(list(results.values()), axis=0)
    rows = {name: each[:2, 0] for name, each in results.items()}
    for name, row in (rows | {"**mean**": mean[:2, 0], "mean, class-averaged": mean[:2, 1]}).items():
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in row.ravel())} |")
    print_ratios("All scenes", mean)
    if len(rest := [each for name, each in results.items() if name != "Indian Pines"]) < len(results):
        print_ratios("Without Indian Pines", np.mean(rest, axis=0))


def print_ratios(title, mean):
    plain, wide, plain_on_wide = mean[:, 0]
    print(f"\n{title}, against the best peer: {plain[0] / plain[1:].min():.2f} by default.")
    print(f"With context: {wide[0] / plain_on_wide[1:].min():.2f} on the same pixels,", end=" ")
    print(f"and {wide[0] / wide[1:].min():.2f} if the peers have context too.", flush=True)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    scenes = dict(reversed(SCENES.items())) | FURTHER_SCENES  # the slowest first
    with ProcessPoolExecutor() as pool:
        results = dict(zip(scenes, pool.map(one_scene, scenes.values()), strict=True))
    print_table("The nine scenes", {name: results[name] for name in SCENES})
    print_table("Further dates and labels", {name: results[name] for name in FURTHER_SCENES})


if __name__ == "__main__":
    main()
