import json
import tomllib

import geopandas as gpd
import numpy as np
import pytest
from shapely import Point

import rsclass
from benchmarks.data import SCENES
from rsclass.training.options import TrainOptions
from rsclass.training.train import train_and_validate
from tests.builders import CLASSES, CRS, pixel_box, read_band, striped_labels, write_raster


def accuracy(folder):
    return json.loads((folder / "accuracy.json").read_text(encoding="utf-8"))


def test_run_writes_every_result_and_its_settings_repeat_it(cli, striped, tmp_path):
    first = cli("run", striped.scene, "--labels", striped.labels, "-o", tmp_path / "a")
    assert first.exit_code == 0
    assert "not map accuracy" in first.stdout
    assert "repair" not in first.stdout
    assert "the repair needed" in (tmp_path / "a/diagnostics.html").read_text(encoding="utf-8")
    names = {path.name for path in (tmp_path / "a").iterdir()}
    assert names >= {
        "map.tif",
        "legend.csv",
        "model.npz",
        "accuracy.json",
        "confusion.csv",
        "report.html",
        "run.toml",
    }
    assert (read_band(tmp_path / "a/map.tif") == striped.truth).mean() > 0.95
    assert "C" not in tomllib.loads((tmp_path / "a/run.toml").read_text(encoding="utf-8"))

    assert "--overwrite" in cli("run", "--config", tmp_path / "a/run.toml").stderr
    assert (
        cli("run", "--config", tmp_path / "a/run.toml", "-o", tmp_path / "b", "--threads", 1).exit_code == 0
    )
    assert np.array_equal(read_band(tmp_path / "a/map.tif"), read_band(tmp_path / "b/map.tif"))
    assert accuracy(tmp_path / "a") == accuracy(tmp_path / "b")


def test_the_parts_make_the_same_map_as_the_whole(cli, striped, tmp_path):
    options = ["-C", 2, "--gamma", 0.3, "--class-weight", "--context", 3]
    assert cli("run", striped.scene, "--labels", striped.labels, "-o", tmp_path, *options).exit_code == 0
    assert cli("train", "--config", tmp_path / "run.toml", "-o", tmp_path / "m.npz").exit_code == 0
    assert (
        cli("classify", striped.scene, "--model", tmp_path / "m.npz", "-o", tmp_path / "m.tif").exit_code == 0
    )
    assert rsclass.load_model(tmp_path / "m.npz").parameters.class_weight == "balanced"
    assert np.array_equal(read_band(tmp_path / "map.tif"), read_band(tmp_path / "m.tif"))


def test_polygons_that_share_nothing_with_their_class_score_about_chance(tmp_path):
    """Each polygon has its own colour, so shuffled pixels would score 100%."""
    rng = np.random.default_rng(0)
    values = np.kron(rng.uniform(100, 900, (4, 8, 10)), np.ones((7, 7))) + rng.normal(0, 3, (4, 56, 70))
    boxes = [pixel_box(7 * row + 1, 7 * col + 1, 5, 5) for row in range(8) for col in range(10)]
    labels = gpd.GeoDataFrame({"class": rng.permutation(80) % 4}, geometry=boxes, crs=CRS)
    result = rsclass.run(write_raster(tmp_path / "s.tif", values), labels, tmp_path / "out")
    assert result.assessment.overall_accuracy < 0.42


def test_a_folds_own_labels_choose_nothing_about_its_model(striped):
    from dataclasses import replace

    from rsclass.training.tuning import tune

    data = train_and_validate(striped.samples, TrainOptions(C=1, gamma=1)).data
    spoilt = replace(data, y=np.where(data.fold == 2, (data.y + 1) % 3, data.y))
    honest, other = (tune(each, TrainOptions(threads=2), None) for each in (data, spoilt))
    assert np.array_equal(honest.inner_scores[2], other.inner_scores[2])
    assert not np.array_equal(honest.scores, other.scores)


def test_a_class_of_one_polygon_trains_but_is_not_scored(cli, striped, tmp_path):
    striped_labels().iloc[:11].to_file(tmp_path / "labels.gpkg")
    result = cli("run", striped.scene, "--labels", tmp_path / "labels.gpkg", "-o", tmp_path / "out")
    assert "water" in result.stderr
    assert accuracy(tmp_path / "out")["producers_accuracy"][2] is None
    assert (read_band(tmp_path / "out/map.tif")[:, 60:] == 3).mean() > 0.9


def test_one_polygon_a_class_gives_a_map_and_no_figure(striped, tmp_path, caplog):
    rsclass.run(striped.scene, striped_labels().iloc[::5], tmp_path)
    assert "not tuned" in caplog.text
    assert accuracy(tmp_path)["overall_accuracy"] is None
    assert (read_band(tmp_path / "map.tif") == striped.truth).mean() > 0.9


def test_the_figure_is_that_of_the_map_as_delivered(tmp_path):
    from tests.builders import striped_scene

    values, truth = striped_scene(noise=300)
    scene = write_raster(tmp_path / "s.tif", values)
    for name, options in {"plain": {}, "smooth": {"majority": 5}, "shy": {"min_confidence": 0.8}}.items():
        result = rsclass.run(scene, striped_labels(), tmp_path / name, C=1, gamma=0.1, **options)
        true = (read_band(result.maps[0]) == truth).mean()
        assert result.assessment.overall_accuracy == pytest.approx(true, abs=0.05)


def test_a_reference_gives_the_figure(striped, tmp_path):
    cols = np.arange(1, 90, 2)
    points = [Point(500_005 + 10 * col, 4_999_995) for col in cols]
    reference = gpd.GeoDataFrame({"truth": np.array(CLASSES)[cols // 30]}, geometry=points, crs=CRS)
    result = rsclass.run(
        striped.scene,
        striped.labels,
        tmp_path,
        field="class",
        reference=reference,
        reference_field="truth",
        C=1,
        gamma=0.5,
    )
    assert np.sum(accuracy(tmp_path)["matrix"]) == 45
    assert result.assessment.overall_accuracy == (read_band(result.maps[0]) == striped.truth)[0, cols].mean()


def test_a_reference_need_not_share_the_training_field(striped, tmp_path):
    reference = striped_labels().rename(columns={"class": "landcover"})
    reference.geometry = reference.translate(-100)
    result = rsclass.run(
        striped.scene, striped.labels, tmp_path, field="class", reference=reference, C=1, gamma=0.5
    )
    assert result.assessment.matrix.sum(axis=0).tolist() == [300] * 3


def test_a_scene_given_from_python_replaces_the_configs(striped, tmp_path):
    (tmp_path / "job.toml").write_text('C = 1\ngamma = 1\n[[scenes]]\nscene = "absent.tif"')
    result = rsclass.run(striped.scene, striped.labels, tmp_path / "out", config=tmp_path / "job.toml")
    assert (result.model.provenance.scenes, result.model.provenance.polygons) == (("scene",), 15)


def test_several_scenes_get_a_map_and_a_figure_each(cli, striped, tmp_path):
    other = write_raster(tmp_path / "later.tif", striped.values + 40, ["blue", "green", "red", "nir"])
    result = cli(
        "run",
        "--scene",
        striped.scene,
        "--scene",
        other,
        "--labels",
        striped.labels,
        "-o",
        tmp_path / "out",
        "-C",
        1,
    )
    assert "later" in result.stdout
    assert (read_band(tmp_path / "out/map_scene2.tif") == striped.truth).mean() > 0.9
    assert cli("run", "--config", tmp_path / "out/run.toml", "--overwrite").stdout.count(
        "later"
    ) == result.stdout.count("later")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--kernel", "poly"], "'rbf' or 'linear'"),
        (["-C", "0"], "greater than 0"),
        (["--class-weight", "lake=2"], "crop, forest, water"),
        (["--index", "evi"], "ndvi"),
        (["--design", "random"], "--reference"),
        (["--reference", "absent.gpkg"], "absent.gpkg"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(cli, striped, tmp_path, words, message):
    result = cli("run", striped.scene, "--labels", striped.labels, "-o", tmp_path / "out", *words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [name for name in SCENES if name != "Indian Pines"])
def test_real_scenes_run_with_no_option_but_the_field(data, tmp_path, name):
    scene = SCENES[name]
    figure = rsclass.run(scene.files, scene.labels, tmp_path, **scene.options).assessment.overall_accuracy
    assert 0.65 < figure <= (0.965 if name == "Gewata" else 1)


def test_gewata_with_classes_dealt_at_random_reports_about_chance(data):
    labels = gpd.read_file(SCENES["Gewata"].labels)
    figures = []
    for seed in range(4):  # sixteen polygons make one deal a noisy figure
        labels["Class"] = np.random.default_rng(seed).permutation(labels["Class"])
        samples = rsclass.extract_samples(SCENES["Gewata"].files, labels, field="Class", max_samples=1500)
        training = train_and_validate(samples, TrainOptions())
        figures.append((training.held_out == samples.class_index).mean())
    assert np.mean(figures) < 0.5


def test_a_class_cannot_share_its_name_with_the_doubtful_pixels(striped, tmp_path):
    labels = striped_labels().replace("crop", "Unclassified")
    with pytest.raises(rsclass.RsclassError, match="Rename it"):
        rsclass.run(striped.scene, labels, tmp_path / "out", min_confidence=0.9)


def test_compare_takes_several_scenes_as_run_does(striped):
    result = rsclass.compare([{"scene": striped.scene}] * 2, striped_labels(), reducers="pca", C=1, gamma=1)
    assert result.scene.count(",") == 1
    assert result.rows[0].accuracy > 0.95


def test_a_classifier_of_several_outputs_is_refused(striped, tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier().fit(np.eye(4), [[1, 1], [1, 2], [2, 3], [2, 3]])
    with pytest.raises(rsclass.RsclassError, match="several outputs"):
        rsclass.classify(striped.scene, tree, tmp_path / "map.tif")
