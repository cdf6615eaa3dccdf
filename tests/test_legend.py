import re

import pytest

from rsclass.legend import default_colors


@pytest.mark.parametrize(
    ("name", "channel"),
    [
        ("water", 2),
        ("Deep_Water", 2),
        ("forest", 1),
        ("dark vegetation", 1),
        ("Built-up", 0),
        ("NonForest", 0),
    ],
)
def test_common_names_get_their_customary_hue(name, channel):
    parts = bytes.fromhex(default_colors([name])[0][1:])
    assert max(parts) == parts[channel]


@pytest.mark.parametrize("stem", ["class", "forest"])
def test_255_classes_get_255_colours(stem):
    colors = default_colors([f"{stem} {number}" for number in range(255)])
    assert len(set(colors)) == 255
    assert all(re.fullmatch("#[0-9a-f]{6}", color) for color in colors)


def test_colours_that_a_legend_gave_are_not_reused():
    taken = default_colors(["water"])
    assert default_colors(["water"], taken) != taken
