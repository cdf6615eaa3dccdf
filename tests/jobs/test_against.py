import json
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from affine import Affine

import rsclass
from rsclass.maps.read import open_map
from tests.builders import (
    CLASSES,
    CRS,
    TRANSFORM,
    pixel_box,
    read_band,
    striped_labels,
    striped_scene,
    write_raster,
)

OPTIONS = {"C": 1, "gamma": 0.5}


def polygons(name, boxes):
    return gpd.GeoDataFrame({"class": name, "geometry": [pixel_box(*box) for box in boxes]}, crs=CRS)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A scene whose last 8 columns are bare, a result that lacks that class, and labels that have it."""
    folder = tmp_path_factory.mktemp("against")
    values, truth = striped_scene(noise=110)
    values[:, :, 82:] += 900
    write_raster(folder / "scene.tif", values)
    truth[:, 82:] = 4
    write_raster(folder / "truth.tif", truth.astype("uint8"))
    striped_labels().to_file(folder / "labels.gpkg")
    bare = polygons("bare", [(1 + 8 * k, 84, 4, 5) for k in range(7)])
    pd.concat([striped_labels(), bare], ignore_index=True).to_file(folder / "more.gpkg")
    rsclass.run(folder / "scene.tif", folder / "labels.gpkg", folder / "first", **OPTIONS)
    return folder


def run(home, labels, output, against=None, **options):
    against = against or home / "first"
    return rsclass.run(home / "scene.tif", labels, output, against=against, **OPTIONS | options)


def test_a_new_class_keeps_the_old_codes_and_its_gain_is_measured(home, tmp_path, cli):
    shutil.copytree(home / "first", tmp_path / "out")
    result = run(home, home / "more.gpkg", tmp_path / "out", tmp_path / "out", overwrite=True)
    legend = open_map(result.maps[0]).legend
    assert legend.classes[:3] == open_map(home / "first/map.tif").legend.classes
    assert (legend.codes[3], legend.names[3]) == (4, "bare")

    before, after = read_band(home / "first/map.tif"), read_band(result.maps[0])
    assert np.array_equal(read_band(tmp_path / "out/changes.tif") != 1, before != after)
    for old, new, hectares in result.changes.moves:
        moved = (before == legend.names.index(old) + 1) & (after == legend.names.index(new) + 1)
        assert hectares == pytest.approx(moved.sum() / 100, rel=0.002)

    figures = result.changes.figures
    assert [figures[part].units for part in ("all", "shared", "new")] == [22, 15, 7]
    assert figures["all"].after == pytest.approx(result.assessment.overall_accuracy, abs=0.001)
    earlier = json.loads((home / "first/accuracy.json").read_text())["overall_accuracy"]
    assert figures["shared"].before == pytest.approx(earlier, abs=0.001)
    assert figures["new"].before == 0
    assert "better by more than noise" in (tmp_path / "out/diagnostics.html").read_text(encoding="utf-8")

    assert cli("run", "--config", tmp_path / "out/run.toml", "--overwrite").exit_code == 0
    assert np.array_equal(read_band(result.maps[0]), after)
    assert open_map(result.maps[0]).legend == legend
    assert not list((tmp_path / "out").glob("changes*"))


def test_the_same_run_changes_nothing(home, tmp_path):
    changes = run(home, home / "labels.gpkg", tmp_path).changes
    assert (changes.moves, changes.verdict) == ((), "No polygon is mapped better or worse.")
    assert (read_band(tmp_path / "changes.tif") == 1).all()


def test_neither_training_ground_nor_a_correction_scores_for_the_earlier_map(home, tmp_path):
    run(home, home / "labels.gpkg", tmp_path / "a", corrections=polygons("bare", [(0, 82, 30, 8)]))
    labels = gpd.read_file(home / "more.gpkg")
    labels.loc[0, "geometry"] = pixel_box(2, 10, 6, 18)  # its new part lies beside what trained the model
    result = run(home, labels, tmp_path / "b", tmp_path / "a")
    figures = result.changes.figures
    assert (figures["new"].units, figures["new"].before) == (3, 0)
    assert (
        figures["shared"].before
        == run(home, home / "labels.gpkg", tmp_path / "c").changes.figures["all"].before
    )
    assert "4 polygons" in str(result.changes)


def test_a_new_name_is_no_change_and_no_gain(home, tmp_path):
    changes = run(home, striped_labels().replace({"class": {"water": "wet"}}), tmp_path).changes
    assert (changes.moves, changes.verdict) == ((), "No polygon is mapped better or worse.")
    assert "'water' is taken as 'wet'" in str(changes)


def test_a_class_that_goes_leaves_its_code_free(home, tmp_path):
    labels = gpd.read_file(home / "more.gpkg").query("`class` != 'forest'")
    assert run(home, labels, tmp_path).model.legend.codes == [1, 3, 4]


def test_a_reference_scores_both_maps_away_from_the_labels_of_either(home, tmp_path):
    labels = gpd.read_file(home / "more.gpkg").drop(index=0)
    result = run(home, labels, tmp_path, reference=home / "truth.tif")
    clear, truth = np.ones((60, 90), bool), read_band(home / "truth.tif")
    for shape in gpd.read_file(home / "more.gpkg").geometry:
        left, bottom, right, top = shape.bounds
        (col, row), (end, last) = ~TRANSFORM @ (left, top), ~TRANSFORM @ (right, bottom)
        clear[round(row) : round(last), round(col) : round(end)] = False
    found = result.changes.figures["all"]
    assert found.before == pytest.approx((read_band(home / "first/map.tif") == truth)[clear].mean())
    assert found.after == pytest.approx((read_band(result.maps[0]) == truth)[clear].mean())


def test_a_stratified_sample_keeps_its_weights(home, tmp_path):
    rsclass.sample(home / "first/map.tif", tmp_path / "points.gpkg")
    points, truth = gpd.read_file(tmp_path / "points.gpkg"), read_band(home / "truth.tif")
    col, row = ~TRANSFORM @ (points.geometry.x.to_numpy(), points.geometry.y.to_numpy())
    points["reference"] = np.array([*CLASSES, "bare"])[truth[row.astype(int), col.astype(int)] - 1]
    points = points[~points.intersects(gpd.read_file(home / "more.gpkg").union_all())]
    result = run(home, home / "more.gpkg", tmp_path / "out", reference=points)
    found = result.changes.figures["all"]
    assert found.after == pytest.approx(result.assessment.overall_accuracy)
    assert found.before == pytest.approx(rsclass.assess(home / "first/map.tif", points).overall_accuracy)


def test_a_result_without_a_record_is_scored_only_where_it_cannot_have_trained(home, tmp_path):
    labels = shutil.copy(home / "labels.gpkg", tmp_path)
    rsclass.run(home / "scene.tif", labels, tmp_path / "old", **OPTIONS)
    (tmp_path / "old/held_out.npz").unlink()
    assert list(run(home, home / "more.gpkg", tmp_path / "a", tmp_path / "old").changes.figures) == ["new"]
    striped_labels()[1:].to_file(labels)
    changes = run(home, home / "more.gpkg", tmp_path / "b", tmp_path / "old").changes
    assert changes.moves
    assert not changes.figures
    assert "no held_out.npz" in str(changes)


def test_what_is_no_result_of_this_ground_is_refused(home, tmp_path):
    with pytest.raises(rsclass.RsclassError, match="not a result"):
        run(home, home / "labels.gpkg", tmp_path / "a", tmp_path)
    away = write_raster(
        tmp_path / "s.tif", striped_scene()[0], transform=TRANSFORM @ Affine.translation(500, 0)
    )
    labels = striped_labels().assign(geometry=lambda frame: frame.translate(5000))
    with pytest.raises(rsclass.RsclassError, match="other ground"):
        rsclass.run(away, labels, tmp_path / "a", against=home / "first")
    shutil.copytree(home / "first", tmp_path / "cut")
    (tmp_path / "cut/held_out.npz").write_bytes((home / "first/held_out.npz").read_bytes()[:300])
    with pytest.raises(rsclass.RsclassError, match="damaged"):
        run(home, home / "labels.gpkg", tmp_path / "a", tmp_path / "cut")
