import csv

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from affine import Affine
from scipy import ndimage

import rsclass
from rsclass.errors import InputError
from rsclass.maps.read import open_map
from tests.accuracy.maps import pixels_of, points, write_map
from tests.builders import CRS, pixel_box

NAMES = ["forest", "pasture", "water"]
# Simulated: 60 x 90 pixels of 0.01 ha. 6 ha of forest are cleared, and 1 ha of pasture grows back.
BEFORE = np.tile(np.repeat([0, 1, 2], [50, 30, 10]), (60, 1))
AFTER = BEFORE.copy()
AFTER[:30, 30:50], AFTER[50:, 50:60] = 1, 0


@pytest.fixture
def change(tmp_path):
    def change(before=BEFORE, after=AFTER, names=(NAMES, NAMES), **options):
        first = write_map(
            tmp_path / "a.tif", before, names[0], date="1986", corrected_pixels=9, clouds="Cloud: 3%"
        )
        second = write_map(tmp_path / "b.tif", after, names[1], date="2001")
        return rsclass.change(first, second, tmp_path / "out", **options)

    return change


def names_on(path):
    with rasterio.open(path) as dataset:
        codes = dataset.read(1)
    return np.vectorize({entry.code: entry.name for entry in open_map(path).legend}.get)(codes)


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1:]


def test_the_tables_the_map_and_the_report_tell_the_same_change(change):
    result = change(client="A & B", notes="<b>Dry</b> year")
    assert result.table.areas == pytest.approx(np.array([[24, 6, 0], [1, 17, 0], [0, 0, 6]]))
    assert rows_of(result.folder / "from_to.csv")[0] == ["forest", "24.0", "6.0", "0.0"]
    assert rows_of(result.folder / "gain_loss.csv")[0] == ["forest", "30.0", "25.0", "1.0", "6.0", "-5.0"]
    assert np.array_equal(names_on(result.map) == "forest to pasture", (BEFORE == 0) & (AFTER == 1))
    page = (result.folder / "report.html").read_text("utf-8")
    for words in (
        "between 1986 and 2001",
        "forest to pasture (6.0 ha)",
        "poses as change",
        "corrected by hand",
    ):
        assert words in page
    assert "Cloud: 3%" in page
    assert "-5.0</td>" in result._repr_html_()
    assert "A &amp; B" in page
    assert "&lt;b&gt;Dry" in page


def test_the_command_takes_two_maps_and_its_result_has_zones(change, cli, tmp_path):
    change()
    said = cli("change", tmp_path / "a.tif", tmp_path / "b.tif", "-o", tmp_path / "again").stdout
    assert "probability sample" in said
    zones = gpd.GeoSeries([pixel_box(0, 0, 60, 60)], crs=CRS)
    table = rows_of(rsclass.export(tmp_path / "again/map.tif", tmp_path / "zones.csv", zones=zones))
    assert {row[2]: row[4] for row in table}["forest to pasture"] == "6.0"


def test_a_reference_may_name_a_transition_or_its_group(change, tmp_path):
    (tmp_path / "groups.csv").write_text("From;To;Group\nForest;*;forest loss\n*;unchanged;no change\n")
    result = change(groups=tmp_path / "groups.csv")
    assert result.legend.names == ["no change", "forest loss", "pasture to forest"]
    typed = ["forest to pasture", "Forest loss", "forest to water", "forest to forest", "water unchanged"]
    reference = points([0] * 5, [35, 36, 37, 0, 85], typed)
    assert rsclass.assess(result.map, reference).matrix.tolist() == [[2, 0, 0], [0, 3, 0], [0, 0, 0]]


def test_maps_in_other_crss_or_in_none_are_compared(tmp_path):
    plain = [
        write_map(tmp_path / f"{k}.tif", each, NAMES, crs=None, transform=Affine.identity())
        for k, each in enumerate((BEFORE, AFTER))
    ]
    table = rsclass.change(*plain, tmp_path / "plain").table
    assert (table.unit, table.areas[0, 1]) == ("pixels", 600)
    first, second = write_map(tmp_path / "a.tif", BEFORE, NAMES), write_map(tmp_path / "b.tif", AFTER, NAMES)
    degrees = rsclass.mosaic([second], tmp_path / "degrees.tif", crs="EPSG:4326", resolution=2e-5).path
    assert rsclass.change(first, degrees, tmp_path / "out").table.areas[0] == pytest.approx([24, 6, 0])


def test_over_255_transitions_must_be_grouped(change, tmp_path):
    before, after = np.indices((17, 17))
    names = [[f"class {k}" for k in range(17)]] * 2
    with pytest.raises(InputError, match=r"289 transitions.*groups="):
        change(before, after, names)
    groups = {("*", "*"): "change"}
    result = rsclass.change(tmp_path / "a.tif", tmp_path / "b.tif", tmp_path / "out", groups=groups)
    assert len(result.legend) == 18
    assert result.table.areas == pytest.approx(np.full((17, 17), 0.01))


def test_specks_are_dropped_from_the_map_and_the_table_across_tiles(change):
    before, after = BEFORE.repeat(10, axis=0), AFTER.repeat(10, axis=0)
    noisy = after.copy()
    noisy[510:514, 5], noisy[5, 5] = 2, 1
    after[509:514, 9] = noisy[509:514, 9] = 1
    result = change(before, noisy, mmu=5)
    expected = [[np.sum((before == i) & (after == j)) / 100 for j in range(3)] for i in range(3)]
    assert result.table.areas == pytest.approx(np.array(expected))
    assert (
        "the areas of each date therefore differ"
        in (result.folder / "report.html").read_text("utf-8").lower()
    )
    assert ndimage.label(names_on(result.map) == "forest to pasture")[1] == 2


def test_nodata_and_doubt_are_no_change_and_their_area_is_stated(change, caplog):
    after = BEFORE.copy()
    after[:6], after[6:12] = -1, 3
    result = change(after=after, names=(NAMES, [*NAMES, "Unclassified"]))
    assert not result.table.changed.any()
    assert set(result.legend.names) == {"Unclassified", *(f"{name} unchanged" for name in NAMES)}
    assert "10.8 ha (20%) are left out" in caplog.text


def test_maps_that_name_their_classes_differently_need_a_legend(change, tmp_path):
    with pytest.raises(InputError, match=r"share no class name.*legend="):
        change(names=(NAMES, ["1", "2", "3"]))
    legend = [{"code": k + 1, "name": name} for k, name in enumerate(NAMES)]
    legend.append({"name": "forest to pasture", "color": "red"})
    result = rsclass.change(tmp_path / "a.tif", tmp_path / "b.tif", tmp_path / "out", legend=legend)
    assert result.table.areas[0, 1] == pytest.approx(6)
    assert result.legend.colors[result.legend.names.index("forest to pasture")] == "#ff0000"


def test_a_sample_corrects_the_false_change_and_its_intervals_cover_the_truth(change, tmp_path):
    """The simulated maps are each wrong at a tenth of their pixels. The known change labels the points."""
    rng = np.random.default_rng(0)
    true = [np.minimum(each, 1).repeat(3, axis=0) for each in (BEFORE, AFTER)]
    result = change(*(each ^ (rng.random(each.shape) < 0.1) for each in true), names=[NAMES[:2]] * 2)
    truth = np.bincount((2 * true[0] + true[1]).ravel()) / 100
    assert result.table.areas[1, 0] > 4 * truth[2]
    covered = []
    for seed in range(25):
        frame = gpd.read_file(
            rsclass.sample(result.map, tmp_path / f"{seed}.gpkg", count=600, seed=seed).path
        )
        first, second = (np.take(NAMES, each[pixels_of(frame)]) for each in true)
        frame["reference"] = [f"{a} to {b}" for a, b in zip(first, second, strict=True)]
        intervals = rsclass.assess(result.map, frame).estimates.area_intervals
        covered += [each.low <= area <= each.high for each, area in zip(intervals, truth, strict=True)]
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize("second", [{}, {"smooth": 3}, {"majority": 3}, {"mmu": 4}])
def test_maps_that_were_smoothed_differently_are_named(tmp_path, striped, caplog, second):
    for name, options in (("a.tif", {}), ("b.tif", second)):
        rsclass.classify(striped.scene, striped.model_file, tmp_path / name, **{"smooth": 0} | options)
    rsclass.change(tmp_path / "a.tif", tmp_path / "b.tif", tmp_path / "out")
    for text in (caplog.text, (tmp_path / "out/report.html").read_text("utf-8")):
        assert ("smoothed differently" in text) == bool(second)


def test_a_change_map_never_lies_beside_the_accuracy_of_a_run(striped, tmp_path):
    result = rsclass.run(striped.scene, striped.labels, tmp_path / "run", C=1, gamma=0.5)
    other, before = (
        rsclass.classify(striped.scene, striped.model, tmp_path / "b.tif"),
        result.maps[0].read_bytes(),
    )
    with pytest.raises(rsclass.RsclassError, match="accuracy of another map"):
        rsclass.change(other, other, result.folder, overwrite=True)
    assert result.maps[0].read_bytes() == before
