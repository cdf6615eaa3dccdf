import numpy as np
import pytest

from rsclass.labels.classes import ClassDescription, build_legend, read_legend
from rsclass.labels.earlier_legend import kept_legend

NAMES = ["bare", "crop", "forest", "old forest", "sea", "urban", "water", "zone"]


def legends(found, earlier, listed=()):
    kept = kept_legend(build_legend(found, listed)[0], earlier.classes, listed)
    return build_legend(found, read_legend([vars(entry) for entry in kept]))[0]


@pytest.mark.parametrize("seed", range(20))
def test_classes_that_stay_keep_code_and_colour_and_new_ones_share_neither(seed):
    random = np.random.default_rng(seed)
    before, now = ([ClassDescription(name=str(n)) for n in random.permutation(NAMES)[:5]] for _ in range(2))
    earlier = build_legend(before)[0]
    for entry in legends(now, earlier):
        if entry.name in earlier.names:
            assert entry in earlier.classes
        else:
            assert entry.code > max(earlier.codes)
            assert entry.color not in earlier.colors


def test_numbers_and_the_users_legend_come_first():
    earlier = build_legend([ClassDescription(name=name) for name in ("crop", "water")])[0]
    found = [ClassDescription(name="crop"), ClassDescription(name="water"), ClassDescription(code=1)]
    legend = legends(found, earlier, [ClassDescription(name="water", color="#000001")])
    assert list(zip(legend.codes, legend.names, strict=True)) == [(1, "1"), (2, "water"), (3, "crop")]
    assert legend.colors[1:] == ["#000001", earlier.colors[0]]
