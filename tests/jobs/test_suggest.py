import geopandas as gpd
import numpy as np
import pytest
import shapely

import rsclass
from tests.builders import CLASSES, CRS, TRANSFORM, striped_labels, striped_scene, write_raster

QUICK = {"C": 1, "gamma": 0.5, "threads": 1}


def filled(path, rows=slice(None)):
    """Type the true class of some sites into their file."""
    sites = gpd.read_file(path)
    stripes = (sites.to_crs(CRS).centroid.x - TRANSFORM.c) // 300
    sites["class"] = None
    sites.loc[sites.index[rows], "class"] = np.array(CLASSES)[stripes.astype(int)][rows]
    path.unlink()
    sites.to_file(path)
    return path


@pytest.fixture(scope="module")
def result(striped, tmp_path_factory):
    return rsclass.run(striped.scene, striped.labels, tmp_path_factory.mktemp("run") / "first", **QUICK)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_a_job_starts_from_sites_alone_and_blank_rows_bring_no_warning(cli, striped, tmp_path, suffix):
    path = tmp_path / f"sites.{suffix}"
    assert "12 sites" in cli("suggest", striped.scene, "--count", 12, "-o", path).stdout
    samples = rsclass.extract_samples(striped.scene, filled(path, slice(10)))
    assert len(samples) == 250
    assert samples.suggested.all()
    assert not any("no class" in note for note in samples.notes)
    assert (samples.y == striped.truth[samples.row, samples.col]).all()


def test_a_result_is_named_by_its_folder_its_map_or_itself(cli, result, tmp_path):
    sites = rsclass.suggest(result, tmp_path / "a.gpkg", count=8).sites
    assert shapely.distance(sites.geometry.to_numpy(), striped_labels().union_all()).min() >= 20
    for number, source in enumerate([result.folder, result.maps[0]]):
        assert cli("suggest", source, "--count", 8, "-o", tmp_path / f"{number}.gpkg").exit_code == 0
        assert gpd.read_file(tmp_path / f"{number}.gpkg").geom_equals(sites).all()


def test_a_result_keeps_its_bands_and_area_of_interest(striped, tmp_path):
    aoi = gpd.GeoDataFrame(geometry=[shapely.box(500_000, 4_999_400, 500_600, 5_000_000)], crs=CRS)
    aoi.to_file(tmp_path / "aoi.gpkg")
    options = {"aoi": tmp_path / "aoi.gpkg", "bands": "red,nir", "context": 3, "indices": "ndvi", **QUICK}
    first = rsclass.run(striped.scene, striped.labels, tmp_path / "first", **options)
    assert (
        rsclass.suggest(first.folder, tmp_path / "a.gpkg", count=5).sites.within(aoi.geometry[0]).sum() == 5
    )


def test_sites_add_to_labels_that_were_drawn_by_row_on_an_image_without_georeferencing(tmp_path):
    scene = write_raster(tmp_path / "scene.tif", striped_scene()[0], crs=None, transform=None)
    drawn = gpd.GeoDataFrame({"class": CLASSES}, geometry=[shapely.box(x, 5, x + 5, 10) for x in (5, 35, 65)])
    sites = rsclass.suggest(scene, tmp_path / "sites.gpkg", labels=drawn, count=6).sites
    samples = rsclass.extract_samples(scene, [drawn, sites.assign(**{"class": "crop"})])
    assert np.bincount(samples.suggested).tolist() == [75, 150]


def test_filled_in_sites_are_not_replaced_by_the_next_ones(cli, striped, tmp_path):
    path = filled(rsclass.suggest(striped.scene, tmp_path / "sites.gpkg", count=9).path)
    first, before = rsclass.run(striped.scene, path, tmp_path / "first", **QUICK), path.read_bytes()
    assert "also an input" in cli("suggest", first.folder, "-o", path, "--overwrite").stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "sites.csv"}, "Use one of .gpkg"),
        ({"count": 0}, "'count' cannot be 0"),
        ({"side": 31, "aoi": striped_labels()}, "No square of 31 x 31"),
        ({"labels": striped_labels().assign(geometry=striped_labels().buffer(150))}, "No even, unlabelled"),
    ],
)
def test_what_cannot_be_done_is_said_and_nothing_is_written(striped, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rsclass.RsclassError, match=message):
        rsclass.suggest(striped.scene, **{"output": "sites.gpkg"} | options)
    assert not list(tmp_path.iterdir())


def test_a_scene_with_too_little_room_gives_fewer_sites(cli, result, tmp_path):
    said = cli("suggest", result.folder, "--count", 500, "-o", tmp_path / "sites.gpkg")
    assert f"room for only {len(gpd.read_file(tmp_path / 'sites.gpkg'))} sites" in said.stderr


def test_a_workbench_suggests_before_any_label_and_as_the_command_does(striped, result, tmp_path):
    with rsclass.Workbench(striped.scene, **QUICK) as bench:
        first = bench.suggest(count=6)
        bench.train(first.assign(**{"class": ["crop", *[None] * 5]}))
        assert not bench.suggest(count=6).intersects(first.geometry[0]).any()
        bench.train(striped.labels)
        assert bench.suggest(count=6).equals(rsclass.suggest(result, tmp_path / "a.gpkg", count=6).sites)


def test_a_result_of_labels_that_were_never_a_file_gives_the_same_sites(striped, result, tmp_path):
    labels = striped_labels().rename(columns={"class": "cover"})
    first = rsclass.run(striped.scene, labels, tmp_path / "first", field="cover", **QUICK)
    found = [
        rsclass.suggest(each.folder, tmp_path / "a.gpkg", count=6, overwrite=True) for each in (first, result)
    ]
    assert found[0].sites.equals(found[1].sites)
    assert "'crop', 'forest', 'water'" in str(found[0])


def test_a_result_of_an_array_says_how_to_get_its_sites(striped, tmp_path):
    scene = striped.values, TRANSFORM, CRS
    made = rsclass.run(scene, striped.labels, tmp_path / "run", **QUICK)
    with pytest.raises(rsclass.RsclassError, match=r"made from the ndarray .* Train a rsclass.Workbench"):
        rsclass.suggest(made, tmp_path / "sites.gpkg")
    with rsclass.Workbench(scene, striped.labels, **QUICK) as bench:
        bench.train()
        assert len(bench.suggest(count=2)) == 2
