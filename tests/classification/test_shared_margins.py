import numpy as np
import pytest

from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import MapOptions
from rsclass.classification.shared_margins import map_tiles
from rsclass.classification.tile import TileMapper
from rsclass.errors import InputError
from rsclass.grid.tiles import Tile, Tiling
from rsclass.scenes.scene import open_scene
from tests.builders import write_raster

WHOLE = Tile(0, 0, 60, 90)


def mapper_of(striped, tmp_path, **options):
    rng = np.random.default_rng(0)
    values = striped.values.reshape(4, -1)[:, rng.permutation(60 * 90)].reshape(4, 60, 90)
    path = write_raster(tmp_path / "s.tif", values * (rng.random((60, 90)) > 0.1), striped.model.scene.bands)
    return LabellerFactory(striped.model, MapOptions.parse(options)).mapper(open_scene(path))


@pytest.mark.parametrize(
    "options", [{"smooth": 3, "novelty": True}, {"smooth": 0, "majority": 5}, {"mmu": 3}]
)
def test_any_tiling_gives_the_map_and_the_probes_of_the_whole_scene(striped, tmp_path, options):
    mapper, rng = mapper_of(striped, tmp_path, **options), np.random.default_rng(1)
    expected, least = mapper(WHOLE), 2 * mapper.margin
    for shape in [
        (least, least),
        (59, 89),
        (60, 7),
        (1, 90),
        *map(tuple, rng.integers(2, 95, (8, 2)).tolist()),
    ]:
        covered, probed = np.zeros(WHOLE.shape, int), []
        for made in map_tiles(mapper, Tiling(WHOLE.shape, shape), 3):
            place = made.tile.within(WHOLE)
            covered[place] += 1
            probed += made.probe.places.tolist()
            assert np.array_equal(made.index, expected.index[place])
            for name, layer in expected.layers.items():
                assert np.array_equal(made.layers[name], layer[place], equal_nan=True)
        assert (covered == 1).all()
        assert sorted(probed) == expected.probe.places.tolist()


def test_each_pixel_is_read_once(striped, tmp_path, monkeypatch):
    mapper, counts, read = mapper_of(striped, tmp_path, smooth=3), [], TileMapper._read
    monkeypatch.setattr(TileMapper, "_read", lambda self, tile: counts.append(tile) or read(self, tile))
    list(map_tiles(mapper, Tiling(WHOLE.shape, (16, 16)), 3))
    assert sum(tile.height * tile.width for tile in counts) == 60 * 90


def test_a_tile_that_cannot_be_read_leaves_no_thread_waiting(striped, tmp_path, monkeypatch):
    def read(self, tile, usual=TileMapper._read):
        if tile.row == tile.col == 16:
            raise InputError("damaged")
        return usual(self, tile)

    mapper = mapper_of(striped, tmp_path, smooth=3)
    monkeypatch.setattr(TileMapper, "_read", read)
    with pytest.raises(InputError, match="damaged"):
        list(map_tiles(mapper, Tiling(WHOLE.shape, (16, 16)), 4))
