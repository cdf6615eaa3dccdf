from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

from rsclass.classification.finishing import finish, margin
from rsclass.grid.tiles import Tile, Tiling


def speckled(seed, shape, nodata=0.0):
    """Blocks of a random size under a random amount of noise."""
    rng = np.random.default_rng(seed)
    classes, side = rng.integers(2, 9), rng.integers(1, 12)
    index = np.kron(rng.integers(0, classes, shape), np.ones((side, side), int))[: shape[0], : shape[1]]
    index = np.where(rng.random(shape) < rng.random(), rng.integers(0, classes, shape), index)
    return np.where(rng.random(shape) < nodata, 255, index).astype(np.uint8)


def patch_sizes(index):
    """The size of the patch that each pixel is in."""
    sizes = np.zeros(index.shape, int)
    for position in np.unique(index[index != 255]):
        patches, _ = ndimage.label(index == position)
        sizes += np.bincount(patches.ravel())[patches] * (patches > 0)
    return sizes


@pytest.mark.parametrize("size", [3, 5, 13])
def test_majority_equals_a_count_of_each_window(size):
    index, half = speckled(size, (30, 34), nodata=0.2), size // 2
    expected = index.copy()
    for row, col in np.argwhere(index != 255):
        window = index[max(row - half, 0) : row + half + 1, max(col - half, 0) : col + half + 1]
        votes = Counter(window[window != 255].tolist())
        expected[row, col] = max(votes, key=lambda k: (votes[k], k == index[row, col], -k))
    np.testing.assert_array_equal(finish(index, size, None), expected)


@pytest.mark.parametrize("seed", range(40))
def test_tiles_with_their_margin_equal_the_whole(seed):
    rng = np.random.default_rng(seed)
    majority, unit = [None, None, 3, 7][seed % 4], [2, 3, 5, 9, 20, 40, None][seed % 7]
    index = speckled(seed, (260, 300), nodata=rng.choice([0, 0.1, 0.4]))
    whole = finish(index, majority, unit)
    for tile in Tiling(index.shape, tuple(rng.integers(50, 120, 2))):
        outer = tile.grown(margin(majority, unit), index.shape)
        part = finish(index[outer.within(Tile(0, 0, *index.shape))], majority, unit)
        np.testing.assert_array_equal(part[tile.within(outer)], whole[tile.within(Tile(0, 0, *index.shape))])


@pytest.mark.parametrize("unit", [2, 4, 30])
def test_the_margin_holds_along_a_corridor_of_single_pixels(unit):
    line = np.r_[np.full(unit, 7), np.arange(400) % 2].astype(np.uint8)[None]
    whole, around = finish(line, None, unit), margin(None, unit)
    for col in range(line.size):
        start = max(col - around, 0)
        assert finish(line[:, start : col + around + 1], None, unit)[0, col - start] == whole[0, col]


@pytest.mark.parametrize("seed", range(30))
def test_no_patch_under_the_unit_remains_and_full_patches_stay(seed):
    index, unit = speckled(seed, (150, 170)), [2, 4, 11, 50, 200][seed % 5]
    result = finish(index, None, unit)
    assert patch_sizes(result).min() >= unit
    kept = patch_sizes(index) >= unit
    np.testing.assert_array_equal(result[kept], index[kept])


def test_a_patch_of_the_unit_stays_and_one_pixel_less_goes():
    index = np.zeros((20, 40), np.uint8)
    index[3, 2:14], index[10, 2:13] = 1, 2
    np.testing.assert_array_equal(finish(index, None, 12), index * (index == 1))


def test_nodata_neither_changes_nor_spreads_and_an_island_keeps_its_class():
    index = speckled(1, (60, 60), nodata=0.1)
    index[20:30, 20:30] = 255
    index[25, 25] = 9
    before = index.copy()
    result = finish(index, 3, 10)
    np.testing.assert_array_equal(result == 255, index == 255)
    np.testing.assert_array_equal(index, before)
    assert result[25, 25] == 9
    assert (finish(np.full((4, 4), 255, np.uint8), 3, 5) == 255).all()
