import tracemalloc

import numpy as np
import pytest

from rsclass import extract_samples
from rsclass.labels.cap import Candidates, Draw, random_keys
from tests.builders import pixel_box
from tests.label_builders import assert_same, frame, ruler_scene

LABELS = frame(
    ("big", pixel_box(0, 0, 500, 600)),
    ("big", pixel_box(520, 0, 30, 30)),
    ("big", pixel_box(560, 0, 4, 5)),
    ("other", pixel_box(0, 610, 600, 80)),
    ("rare", pixel_box(580, 100, 10, 10)),
)


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif", (600, 700))


def test_the_draw_is_even_over_polygons_and_keeps_small_classes_whole(scene):
    samples = extract_samples(scene, LABELS, max_samples=1100)
    assert np.bincount(samples.polygon).tolist() == [240, 240, 20, 500, 100]
    assert samples.counts["big"].pixels == 300_920
    assert "Drew 1,100 of 349,020" in samples.notes[0]
    assert "Kept whole: rare" in samples.notes[0]
    quarters, *_ = np.histogram2d(*samples.X[samples.polygon == 0].T, 2, [(0, 500), (0, 600)])
    assert quarters.min() > 40


def test_the_draw_depends_on_the_seed_alone(tmp_path, scene):
    expected = extract_samples(scene, LABELS, max_samples=999, threads=1)
    tiled = ruler_scene(tmp_path / "tiled.tif", (600, 700), tiled=True, blockxsize=64, blockysize=64)
    assert_same(extract_samples(tiled, LABELS[::-1], max_samples=999, threads=3), expected)
    assert (extract_samples(scene, LABELS, max_samples=999, seed=1).row != expected.row).any()


def offer(draw, place, unit):
    key = random_keys(place, 0, 0)
    pixels = Candidates(place * 0, place, place, unit, key, np.zeros((len(place), 1), "float32"))
    draw.add(pixels[draw.contenders(unit, key)])


@pytest.mark.parametrize("seed", range(20))
def test_forgetting_on_the_way_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    classes, cap = rng.integers(4, size=60), int(rng.integers(10, 400))
    unit = rng.choice(60, 5000, p=rng.dirichlet(np.full(60, 0.3)))
    unit = np.sort(unit) if seed % 2 else unit
    key = random_keys(np.arange(5000), 0, 0)
    turn = np.array([np.count_nonzero((unit == u) & (key < k)) for u, k in zip(unit, key, strict=True)])
    queues = [sorted(np.flatnonzero(classes[unit] == c), key=lambda i: (turn[i], key[i])) for c in range(4)]
    expected = [queue[step] for step in range(cap) for queue in queues if step < len(queue)][:cap]
    draw = Draw(classes, cap, 1)
    for place in np.array_split(np.arange(5000), 50):
        offer(draw, place, unit[place])
    assert draw.drawn().row.tolist() == sorted(expected)


def test_memory_does_not_grow_with_the_pixels():
    draw = Draw(np.arange(100) % 2, 1000, 1)
    tracemalloc.start()
    for step in range(100):
        offer(draw, np.arange(20_000) + 20_000 * step, np.full(20_000, step))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8e6  # all 2 million pixels would take 88 MB
    assert np.bincount(draw.drawn().unit).tolist() == [10] * 100


def test_many_bands_lower_the_default_cap_but_not_a_given_one(tmp_path, monkeypatch):
    monkeypatch.setattr("rsclass.labels.cap.MOST_VALUES", 6000)
    scene = ruler_scene(tmp_path / "scene.tif", (600, 700))
    samples = extract_samples(scene, LABELS)
    assert samples.X.size == 6000
    assert len(extract_samples(scene, LABELS, max_samples=7000)) == 7000
