import numpy as np
import pytest
from scipy import ndimage

from rsclass.training.smoothing.vote import Vote, vote_margin

SPACINGS = {1: [1], 2: [1, 1], 3: [1, 2], 5: [1, 2, 2], 15: [1, 2, 4, 8], 31: [1, 2, 4, 8, 16]}


def vote_of(reach):
    return Vote(reach, (0.0,) * 3, tuple(map(tuple, np.eye(3))))


def shifted(image, down, right, fill=0):
    return ndimage.shift(image, (0,) * (image.ndim - 2) + (-down, -right), order=0, cval=fill)


def plain_shares(index, guide, reach):
    """The rule of docs/training.md, in float64."""
    valid, shares = (index != 255) * 1.0, (index == np.arange(6)[:, None, None]) * 1.0
    for turn, spacing in enumerate(SPACINGS[reach]):
        if turn > 1:
            shares = shares**2 / ((shares**2).sum(axis=0) + 1e-300)
        taps = [(spacing * down, spacing * right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
        squares = [((guide - shifted(guide, *tap)) ** 2).sum(axis=0) * (spacing / 16) ** 2 for tap in taps]
        weights = [
            shifted(valid, *tap) / (1 + d.clip(max=99)) ** 2 for tap, d in zip(taps, squares, strict=True)
        ]
        sums = sum(weight * shifted(shares, *tap) for tap, weight in zip(taps, weights, strict=True))
        shares = sums / (sum(weights) + 1e-300)
    return shares


def plain_lines(index, guide):
    valid = (index != 255) * 1.0
    ridge = 1 - valid
    for spacing, contrast in (1, 3), (2, 6):
        for down, right in spacing * np.array([(0, 1), (1, 0), (1, 1), (1, -1)]):
            ahead, behind = (
                (guide - shifted(guide, *tap)) * shifted(valid, *tap)
                for tap in [(down, right), (-down, -right)]
            )
            ridge[(ahead * behind).sum(axis=0) > contrast**2] = 1
    up, down = (sum(shifted(ridge, side, col, 1) for col in (-1, 0, 1)) for side in (-1, 1))
    left, right = (sum(shifted(ridge, row, side, 1) for row in (-1, 0, 1)) for side in (-1, 1))
    return ridge * (up * down + left * right) > 0


def random_tile(seed, shape):
    rng = np.random.default_rng(seed)
    index = rng.choice([0, 1, 4, 5, 255], shape, p=[0.4, 0.3, 0.15, 0.1, 0.05]).astype(np.uint8)
    index[:130, :120], index[120:, 200:] = 4, 255
    return index, rng.normal(0, 1.1, (3, *shape)).astype(np.float32)


@pytest.mark.parametrize("reach", SPACINGS)
def test_the_vote_is_that_of_plain_numpy(reach):
    index, guide = random_tile(reach, (200, 301))
    winners, share = vote_of(reach)(index, guide, shares=True)
    shares, on_line = plain_shares(index, guide.astype(float), reach), plain_lines(index, guide)
    expected = np.where(on_line, index, shares.argmax(axis=0))
    valid = index != 255
    clear = valid & (np.diff(np.sort(shares, axis=0)[-2:], axis=0)[0] > 1e-5)
    assert np.array_equal(winners[clear], expected[clear])
    assert 0.1 < on_line.mean() < 0.9
    assert np.array_equal(winners == 255, ~valid)
    assert share[valid] == pytest.approx(shares[winners[valid], valid], abs=1e-5)


@pytest.mark.parametrize("reach", [1, 7, 15])
def test_any_window_with_its_margin_gives_the_same_bits(reach):
    (index, guide), vote, rng = random_tile(0, (210, 260)), vote_of(reach), np.random.default_rng(1)
    whole, margin = vote(index, guide, shares=True), vote_margin(reach)
    for top, left, height, width in rng.integers((15, 15, 1, 1), (70, 90, 120, 150), (10, 4)):
        outer = np.s_[top - margin : top + height + margin, left - margin : left + width + margin]
        inner = np.s_[margin:-margin, margin:-margin]
        valid = index[outer][inner] != 255
        for found, expected in zip(vote(index[outer], guide[:, *outer], shares=True), whole, strict=True):
            assert np.array_equal(found[inner][valid], expected[outer][inner][valid])


@pytest.mark.parametrize("slope", [0, 0.3, 1, -2])
@pytest.mark.parametrize("width", [1, 2])
def test_a_line_stays_only_where_the_guide_shows_it(slope, width):
    rows, cols = np.indices((60, 60)) - 30
    line = np.floor((rows - slope * cols) / max(abs(slope), 1) / width) == 0
    index, guide = line.astype(np.uint8), np.random.default_rng(0).normal(0, 0.45, (3, 60, 60)).astype("f")
    assert not vote_of(15)(index, guide)[0].any()
    guide[0] += 8 * line
    assert np.array_equal(vote_of(15)(index, guide)[0][3:-3], index[3:-3])


def test_what_nodata_and_fill_hold_does_not_matter():
    index, guide = random_tile(2, (140, 140))
    vote, X = vote_of(7), guide.reshape(3, -1).T.copy()
    expected = vote(index, vote.guide(X, index.shape))[0]
    for junk in np.nan, np.inf, -3e38:
        X[index.ravel() == 255] = junk
        assert np.array_equal(vote(index, vote.guide(X, index.shape))[0], expected)
