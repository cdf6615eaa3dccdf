import numpy as np
import pytest
from affine import Affine

from rsclass.errors import InputError
from rsclass.grid.tiles import Tile
from rsclass.maps.read import open_map
from rsclass.maps.transitions import MapPair, Transitions
from tests import builders
from tests.map_builders import blotches, grid_of, legend_of, write_map

NAMES = ["forest", "pasture", "water"]


def moved(shape, cols, rows):
    return grid_of(shape, builders.TRANSFORM @ Affine.translation(cols, rows))


def test_table_and_map_match_numpy_on_shifted_maps_with_other_codes(tmp_path):
    before, after = blotches((600, 90), seed=1), blotches((600, 90), seed=2)
    write_map(tmp_path / "a.tif", before, legend_of(NAMES))
    reordered = np.where(after == 255, 255, 2 - after)
    write_map(
        tmp_path / "b.tif", reordered, legend_of(["Water", "pasture", "FOREST"]), moved((600, 90), 7, 3)
    )
    pair = MapPair(open_map(tmp_path / "a.tif"), open_map(tmp_path / "b.tif"))
    before, after, areas = before[3:, 7:], after[:-3, :-7], pair.areas()
    expected = [[np.sum((before == i) & (after == j)) for j in range(3)] for i in range(3)]
    assert areas.pixels.tolist() == expected
    assert areas.hectares == pytest.approx(areas.pixels * builders.TRANSFORM.a**2 / 10_000)
    assert pair.grid == moved((597, 83), 7, 3)
    transitions = Transitions.of(pair.legend, areas)
    index = transitions.positions[pair.read(Tile(0, 0, 597, 83))]
    cleared = transitions.legend.names.index("forest to pasture")
    assert np.array_equal(index == cleared, (before == 0) & (after == 1))
    assert np.array_equal(index == 255, (before == 255) | (after == 255))
    assert transitions.legend.codes[cleared] == 12
    assert len(set(transitions.legend.colors)) == 9


def test_maps_of_different_places_are_refused(tmp_path):
    write_map(tmp_path / "a.tif", blotches((9, 9)))
    write_map(tmp_path / "b.tif", blotches((9, 9)), grid=moved((9, 9), 50, 0))
    with pytest.raises(InputError, match="do not overlap"):
        MapPair(open_map(tmp_path / "a.tif"), open_map(tmp_path / "b.tif"))
