import csv
import os
import shutil
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from sklearn.naive_bayes import GaussianNB

import rsclass
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import MapOptions
from rsclass.errors import InputError, OutputError
from rsclass.jobs.batch import fingerprints as versions
from rsclass.jobs.batch import maker
from rsclass.jobs.batch.scenes import entries_of
from rsclass.scenes.scene import open_scene
from tests.builders import CLASSES, CRS, pixel_box, read_band, striped_scene, write_raster
from tests.io.range_server import LOGIN, serving
from tests.processes import contents

NAMES = ["blue", "green", "red", "nir"]


def scene_at(path, values, **profile):
    Path(path).parent.mkdir(exist_ok=True)
    return write_raster(path, values, NAMES, **profile)


def rows_of(folder):
    with open(Path(folder) / "summary.csv", newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def statuses(result):
    return [outcome.status for outcome in result.outcomes]


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def again(striped):
    """Run a batch of one scene that has been run before, and give its status."""
    scene_at("s.tif", striped.values)

    def run(model=striped.model_file, **options):
        return statuses(rsclass.batch(["s.tif"], model, "out", **options))[0]

    assert run() == "made"
    run.map = next(Path("out").glob("*.tif"))
    return run


def test_bad_scenes_stop_no_other_and_the_summary_tells(cli, striped):
    scene_at("a/s.tif", striped.values)
    scene_at("b/s.tif", striped.values[:, :, :50] * 2)
    scene_at("=nowhere.tif", striped.values, crs=None)
    Path("junk.tif").write_text("no raster")
    scenes = ["junk.tif", "a/s.tif", "absent.tif", "b/s.tif", "=nowhere.tif"]
    for status in "made", "skipped":
        result = cli("batch", *scenes, "--model", striped.model_file, "-o", "out")
        rows = rows_of("out")
        assert result.exit_code == 1
        assert "2 of 5 scenes failed" in result.stderr
        assert "shows a shift" in result.stderr
        assert [row["status"] for row in rows] == ["failed", status, "failed", status, status]
        assert [bool(row["shift_warning"]) for row in rows] == [False, False, False, True, False]
        assert "does not exist" in rows[2]["error"]
        assert rows[4]["scene"] == "'=nowhere.tif"
        for number, hectares in (1, 0.01), (3, 0.01), (4, None):
            alone = read_band(rsclass.classify(scenes[number], striped.model, "alone.tif", overwrite=True))
            assert np.array_equal(read_band(Path("out", rows[number]["map"])), alone)
            for code, name in enumerate(CLASSES, 1):
                heading, pixels = f"{name}: mapped area, not corrected for error", (alone == code).sum()
                assert int(rows[number][f"{heading} (pixels)"]) == pixels
                assert rows[number][f"{heading} (ha)"] == (
                    f"{round(pixels * hectares, 4)}" if hectares else ""
                )
    assert cli("batch", "a/s.tif", "--model", striped.model_file, "-o", "out").exit_code == 0


def test_an_unforeseen_exception_costs_one_scene(striped, monkeypatch):
    def opening(source, options):
        return open_scene(source, options) if source.endswith("b.tif") else 1 / 0

    monkeypatch.setattr(maker, "open_scene", opening)
    result = rsclass.batch([scene_at(f"{name}.tif", striped.values) for name in "ab"], striped.model, "out")
    assert statuses(result) == ["failed", "made"]
    assert result.failed[0].error == "ZeroDivisionError: division by zero"


def test_a_maps_name_depends_on_its_own_scene_alone(tmp_path):
    scenes = ["a/s.tif", "b/s.tif", "a/s.jp2", "a/s", ["a/s_1.tif", "a/s_2.tif"], "é" * 120 + ".tif"]
    scenes += [f"http://ana:pw@127.0.0.1/get?id={n}&X-Amz-Signature=1&se=1" for n in (1, 2)]
    names = [entry.map_name for entry in entries_of(scenes)]
    assert len({name.casefold() for name in names}) == len(scenes)
    assert max(len(name.encode()) for name in names) < 200
    assert [entries_of([scene])[0].map_name for scene in scenes] == names
    renewed = "http://127.0.0.1/get?id=2&X-Amz-Signature=2&se=2"
    respelt = ["./a/s.tif", tmp_path / "a" / "s.tif", "b/../a/s/", renewed]
    assert [entry.map_name for entry in entries_of(respelt)] == [names[0], names[3], names[-1]]


def test_a_pattern_is_many_scenes_for_any_classifier(striped):
    for name in "ab":
        scene_at(f"in/{name}.tif", striped.values)
    bayes = GaussianNB().fit(striped.samples.X, striped.samples.class_index)
    result = rsclass.batch("in/*.tif", bayes, "out")
    assert statuses(result) == ["made", "made"]
    assert np.array_equal(read_band(result.maps[1]).ravel(), bayes.predict(striped.values.reshape(4, -1).T))
    with pytest.raises(InputError, match="No scene"):
        rsclass.batch([], bayes, "out")


def test_what_cannot_change_a_map_does_not_remake_it(again, striped):
    before = again.map.stat().st_mtime_ns
    os.utime("s.tif")
    assert again(threads=1, tile_size=16, keep_zeros=False) == "skipped"
    assert again(striped.model) == again(shutil.copy(striped.model_file, "copy.npz")) == "skipped"
    assert again.map.stat().st_mtime_ns == before
    assert again(overwrite=True) == "made"


def test_another_model_or_option_remakes_the_map(again, striped):
    other = rsclass.train(striped.samples, C=2, gamma=0.5)
    assert [again(other), again(other), again()] == ["made", "skipped", "made"]
    assert [again(majority=3), again(majority=3), again(majority=5)] == ["made", "skipped", "made"]
    assert [again(nodata=float("nan")), again(nodata=float("nan"))] == ["made", "skipped"]


@pytest.mark.parametrize("hashed", [0, 2**24])
def test_a_changed_band_under_nested_vrts_is_noticed_though_its_size_and_time_stay(
    striped, monkeypatch, hashed
):
    from rasterio.shutil import copy

    monkeypatch.setattr(versions, "HASHED_BYTES", hashed)
    stat = os.stat(scene_at("s.tif", striped.values))
    copy("s.tif", "inner.vrt", driver="VRT")
    Path("outer.vrt").write_text(Path("inner.vrt").read_text().replace("s.tif", "inner.vrt"))
    runs = [rsclass.batch("outer.vrt", striped.model, "out") for _ in range(2)]
    os.utime(scene_at("s.tif", striped.values[:, :, ::-1]), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    runs.append(rsclass.batch("outer.vrt", striped.model, "out"))
    assert [statuses(run)[0] for run in runs] == ["made", "skipped", "made"]


def test_a_changed_header_remakes_the_map(striped):
    scene_at("s.img", striped.values, driver="ENVI")
    runs = [rsclass.batch("s.img", striped.model, "out") for _ in range(2)]
    with open("s.hdr", "a") as header:
        header.write("data ignore value = 500\n")
    runs.append(rsclass.batch("s.img", striped.model, "out"))
    assert [statuses(run)[0] for run in runs] == ["made", "skipped", "made"]


def test_a_changed_mask_or_role_remakes_the_map(again):
    def square(size):
        return gpd.GeoDataFrame(geometry=[pixel_box(0, 0, size, size)], crs=CRS)

    square(9).to_file("m.shp")
    assert [again(mask="m.shp"), again(mask="m.shp"), again(aoi="m.shp")] == ["made", "skipped", "made"]
    Path("m.prj").write_text(rasterio.CRS.from_epsg(25833).to_wkt())
    assert again(aoi="m.shp") == "made"
    assert [again(mask=square(size)) for size in (9, 9, 8)] == ["made", "skipped", "made"]


def test_a_url_is_skipped_only_while_its_etag_is_the_same(striped, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    scene_at("s.tif", striped.values)
    with serving(tmp_path, LOGIN) as host:

        def run(token):
            return rsclass.batch(f"http://ana:hunter2@{host}/s.tif?sig=hunter{token}", striped.model, "out")

        assert statuses(run(1)) == statuses(run(2)) == ["made"]
        Path("etag").write_text("one")
        assert statuses(run(3)) + statuses(run(4)) == ["made", "skipped"]
        scene_at("s.tif", striped.values[:, :, ::-1])
        Path("etag").write_text("two")
        mirrored = read_band(run(5).maps[0])
    assert np.array_equal(
        mirrored[:, ::-1], read_band(rsclass.classify(striped.scene, striped.model, "m.tif"))
    )
    assert b"hunter" not in repr(contents(tmp_path / "out")).encode()


@pytest.mark.parametrize("harm", [0, 100, 600, -1, ".tif", ".tif.aux.xml", ".json", "_novelty.tif"])
def test_a_map_that_is_cut_short_or_lacks_a_part_is_made_again(again, harm):
    again(novelty=True)
    before = contents(Path("out"))
    if isinstance(harm, int):
        again.map.write_bytes(again.map.read_bytes()[:harm])
    else:
        again.map.with_name(again.map.stem + harm).unlink()
    assert again(novelty=True) == "made"
    assert contents(Path("out")) == before


def test_layers_that_are_no_longer_asked_for_go(again):
    before = contents(Path("out"))
    assert [again(confidence=True), again()] == ["made", "made"]
    assert contents(Path("out")) == before


def test_an_edited_map_is_made_again_and_the_edits_are_kept(again, caplog):
    original = again.map.read_bytes()
    with rasterio.open(again.map, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as dataset:
        dataset.write(np.full((9, 9), 3, "uint8"), 1, window=((0, 9), (0, 9)))
    edited = again.map.read_bytes()
    assert again() == "made"
    assert (again.map.read_bytes(), Path(f"{again.map}.edited").read_bytes()) == (original, edited)
    assert ".edited" in caplog.text


@pytest.mark.parametrize("recorded", [True, False])
def test_a_strangers_file_is_replaced_only_when_asked(again, striped, recorded):
    theirs = Path(rsclass.classify("s.tif", striped.model, again.map, overwrite=True)).read_bytes()
    if not recorded:
        again.map.with_suffix(".json").unlink()
    assert again() == "failed"
    assert "overwrite=True" in rows_of("out")[0]["error"]
    assert again.map.read_bytes() == theirs
    assert again(overwrite=True) == "made"


def test_a_summary_with_someones_notes_is_not_replaced(again):
    summary = Path("out/summary.csv")
    summary.write_text(summary.read_text().replace("\n", ",notes\n"))
    with pytest.raises(OutputError, match="overwrite="):
        again()


def test_small_scenes_share_cells_that_change_no_label(tmp_path):
    values, truth = striped_scene(noise=400)
    samples = rsclass.extract_samples(scene_at("s.tif", values), write_raster("t.tif", truth.astype("uint8")))
    model = rsclass.train(samples, C=1, gamma=0.1)
    labellers = LabellerFactory(model, MapOptions.parse({}))
    with open_scene("s.tif") as scene:
        assert labellers(scene).predictor.cascade.cells is None
        labeller = [labellers(scene) for _ in range(1000)][-1]
    X = values.reshape(4, -1).T.astype(np.float32)
    assert labeller.predictor.cascade.cells is not None
    assert np.array_equal(labeller(X, np.arange(len(X)))[0] + 1, model.predict(X))
