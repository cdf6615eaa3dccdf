import geopandas as gpd
import numpy as np
import pytest
import rasterio
from rasterio.features import rasterize
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from rsclass.demo import simulate
from rsclass.errors import InputError, OutputError
from rsclass.maps.read import open_map

IKONOS = ["water", "building", "road", "concrete", "bare land", "dark vegetation", "vegetation"]
IRS = ["concrete", "water", "sand", "forest", "soil", "rock"]


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read()


def drawn_and_true(files):
    """The codes that the polygons give to pixels (0 for none), and the true codes."""
    with open_map(files.truth) as truth:
        codes, grid = dict(zip(truth.legend.names, truth.legend.codes, strict=True)), truth.grid
    polygons = gpd.read_file(files.labels)
    shapes = zip(polygons.geometry, polygons["class"].map(codes), strict=True)
    return rasterize(shapes, grid.shape, transform=grid.transform), read(files.truth)[0]


@pytest.mark.parametrize(
    ("sensor", "bands", "bits", "pixel", "classes"),
    [("ikonos", "blue green red nir", 11, 4, IKONOS), ("irs-1d", "green red nir swir", 7, 23.5, IRS)],
)
def test_the_scene_is_the_sensors_and_its_classes_overlap(tmp_path, sensor, bands, bits, pixel, classes):
    files = simulate(tmp_path, sensor=sensor)
    assert sorted(tmp_path.iterdir()) == sorted(
        [
            *files.paths,
            *map(files.truth.with_suffix, (".tif.aux.xml", ".qml")),
            tmp_path / "rsclass-files.json",
        ]
    )
    with rasterio.open(files.scene) as scene, open_map(files.truth) as truth:
        assert (scene.descriptions, scene.res) == (tuple(bands.split()), (pixel, pixel))
        assert (truth.legend.names, truth.grid.transform) == (classes, scene.transform)
        assert "Simulated" in scene.tags()["TIFFTAG_IMAGEDESCRIPTION"]
        values = scene.read()
    assert 0 < values.min() < 2 ** (bits - 1) < values.max() < 2**bits
    drawn, true = drawn_and_true(files)
    model = QuadraticDiscriminantAnalysis().fit(values[:, drawn > 0].T, drawn[drawn > 0])
    assert 0.78 < model.score(values.reshape(4, -1).T, true.ravel()) < 0.95


@pytest.mark.parametrize("options", [{"sensor": "ikonos"}, {"sensor": "irs-1d"}, {"district": True}])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_class_has_several_polygons_that_hold_only_that_class(tmp_path, options, seed):
    files = simulate(tmp_path, size=256, seed=seed, **options)
    drawn, true = drawn_and_true(files)
    assert np.array_equal(drawn[drawn > 0], true[drawn > 0])
    assert np.array_equal(np.unique(drawn)[1:], np.unique(true))
    assert gpd.read_file(files.labels)["class"].value_counts().min() >= 3


def test_the_seed_decides_the_scene_and_nothing_is_replaced_unasked(tmp_path):
    files = simulate(tmp_path, size=256)
    first = read(files.scene)
    with pytest.raises(OutputError, match="already exists"):
        simulate(tmp_path, size=256, seed=1)
    assert not np.array_equal(first, read(simulate(tmp_path, size=256, seed=1, overwrite=True).scene))
    assert np.array_equal(first, read(simulate(tmp_path, size=256, overwrite=True).scene))


def test_an_ikonos_district_is_refused(tmp_path):
    with pytest.raises(InputError, match="LISS-III only"):
        simulate(tmp_path, sensor="ikonos", district=True)
