import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine

from rsclass.errors import InputError, OutputError
from rsclass.grid import align as alignment
from rsclass.jobs.mosaic import mosaic
from tests.builders import TRANSFORM
from tests.map_builders import blotches, grid_of, legend_of, write_map


def codes(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def test_the_parts_of_a_map_join_to_the_whole(tmp_path, cli):
    index = blotches((700, 1300))
    corners = [(300, 600), (0, 0), (0, 600), (300, 0)]
    for number, (row, col) in enumerate(corners):
        part = index[row : row + 400, col : col + 700]
        write_map(
            tmp_path / f"{number}.tif",
            part,
            grid=grid_of(part.shape, TRANSFORM * Affine.translation(col, row)),
        )
    result = cli("mosaic", *(tmp_path / f"{number}.tif" for number in range(4)), "-o", tmp_path / "all.tif")
    assert "1,300 x 700" in result.stdout
    assert (tmp_path / "all.tif").read_bytes() == write_map(tmp_path / "whole.tif", index).read_bytes()


def test_classes_are_joined_by_name_not_code(tmp_path):
    first = write_map(tmp_path / "a.tif", [[0, 1, 255, 255, 255]], legend_of(["forest", "water"]))
    second = write_map(
        tmp_path / "b.tif", [[0, 0, 0, 1, 2]], legend_of(["town", "Forest ", "sand"], [1, 2, 7])
    )
    legend = mosaic([first, second], tmp_path / "m.tif").legend
    assert (legend.codes, legend.names) == ([1, 2, 7, 8], ["forest", "water", "sand", "town"])
    assert len(set(legend.colors)) == 4
    assert codes(tmp_path / "m.tif").tolist() == [[1, 2, 8, 1, 7]]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("first", [1, 1, 2, 2, 3, 0]), ("last", [2, 2, 2, 2, 3, 0]), ("majority", [2, 1, 2, 2, 3, 0])],
)
def test_overlaps_follow_the_rule_and_neither_nodata_nor_unclassified_covers_a_class(
    tmp_path, rule, expected
):
    rows = [[0, 0, 255, 2, 255, 255], [1, 255, 1, 1, 2, 255], [1, 1, 255, 2, 255, 255]]
    legend = legend_of(["a", "b"]).with_unclassified()
    maps = [write_map(tmp_path / f"{number}.tif", [row], legend) for number, row in enumerate(rows)]
    assert codes(mosaic(maps, tmp_path / "m.tif", overlap=rule).path).tolist() == [expected]


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ((730_000, 5e6, 32633), (262_000, 5e6, 32634), {}),
        ((730_000, 5e6, 32633), (735_007, 5e6 + 11, 32633), {"resolution": 70}),
        ((812_000, 8.1e6, 32760), (182_000, 8.1e6, 32701), {"crs": "EPSG:4326"}),  # across the antimeridian
    ],
)
def test_each_pixel_takes_the_class_under_its_centre(tmp_path, monkeypatch, first, second, options):
    monkeypatch.setattr(alignment, "WINDOW_VALUES", 20_000)
    indexes = [blotches((200, 300), seed=seed) for seed in (0, 1)]
    grids = [grid_of((200, 300), Affine(30, 0, x, 0, -30, y), crs) for x, y, crs in (first, second)]
    maps = [write_map(tmp_path / f"{n}.tif", indexes[n], grid=grids[n]) for n in (0, 1)]
    result = mosaic(maps, tmp_path / "m.tif", **options)
    assert max(result.grid.shape) < 1000
    rows, cols = np.indices(np.add(result.grid.shape, 6)) - 2.5  # with a rim, in which nothing may lie
    expected = np.zeros(rows.shape, np.uint8)
    for index, grid in zip(indexes, grids, strict=True):
        project = pyproj.Transformer.from_crs(result.grid.crs, grid.crs, always_xy=True).transform
        col, row = np.floor(np.add(~grid.transform * project(*(result.grid.transform * (cols, rows))), 1e-6))
        found = np.pad(index + 1, 1)[row.astype(int).clip(-1, 200) + 1, col.astype(int).clip(-1, 300) + 1]
        expected = np.where(expected == 0, found, expected)
    assert np.mean(np.pad(codes(result.path), 3) != expected) < 1e-3


def test_mistakes_are_named(tmp_path):
    here = write_map(tmp_path / "here.tif", [[0]])
    far = write_map(tmp_path / "far.tif", [[0]], grid=grid_of((1, 1), Affine(10, 0, 1e6, 0, -10, 0)))
    nowhere = write_map(tmp_path / "nowhere.tif", [[0]], grid=grid_of((1, 1), crs=None))
    for maps, options, cause in (
        ([here, far], {}, "lie near each other"),
        ([here, nowhere], {}, "nowhere.tif has no CRS"),
        ([here], {"crs": "UTM"}, "not a known CRS"),
        ([], {}, "no maps"),
    ):
        with pytest.raises(InputError, match=cause):
            mosaic(maps, tmp_path / "m.tif", **options)
    with pytest.raises(OutputError, match="also an input"):
        mosaic([here], here, overwrite=True)
