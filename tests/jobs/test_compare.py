import csv
import time

import numba
import pytest
from PIL import Image

import rsclass
from rsclass.errors import InputError
from rsclass.jobs.compare.trials import timed
from tests.builders import striped_labels, striped_scene, write_raster

REDUCERS = ["multiseed", "pca", "mahalanobis", "euclidean"]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("noisy") / "scene.tif", striped_scene(noise=250)[0])


@pytest.fixture(scope="module")
def rows(noisy):
    return {(row.method, row.variant): row for row in rsclass.compare(noisy, striped_labels()).rows}


@pytest.mark.parametrize("reducer", [*REDUCERS, "random"])
def test_a_repaired_reducer_gives_the_full_svm(rows, reducer):
    row = rows[reducer, "repaired"]
    assert min(row.agreement, row.map_agreement) >= 0.998
    assert row.kept <= row.needed <= rows["full SVM", ""].kept == 4 * 3 * 60


@pytest.mark.parametrize("reducer", REDUCERS)
def test_a_reducer_stands_beside_a_random_sample_of_its_size(rows, reducer):
    alone, random = rows[reducer, "no repair"], rows[reducer, "random, same size"]
    assert alone.needed == alone.kept == random.kept < rows["full SVM", ""].kept
    assert alone.support_vectors != random.support_vectors


@pytest.mark.parametrize(
    ("line", "options"),
    [
        (("full SVM", ""), {}),
        (("euclidean", "no repair"), {"reducer": "euclidean", "repair": False}),
        (("mst-planes", "no repair"), {"classifier": "mst-planes", "repair": False}),
        (("nearest-seed", ""), {"classifier": "nearest-seed"}),
        (("random-forest", ""), {"classifier": "random-forest"}),
    ],
)
def test_accuracy_is_that_of_runs_first_deal_for_that_method(noisy, rows, tmp_path, line, options):
    first = rsclass.run(noisy, striped_labels(), tmp_path, smooth=0, **options).assessment.deals[0]
    assert rows[line].accuracy == pytest.approx(first, abs=0.002)
    assert rows[line].class_averaged == pytest.approx(first, abs=0.002)  # the classes are equally large


def test_merged_classes_count_as_one(noisy, tmp_path):
    legend = tmp_path / "legend.csv"
    legend.write_text("code,name,map_class\n1,crop,land\n2,forest,land\n3,water,water\n")
    options = {"legend": legend, "C": 1, "gamma": 0.2}
    full = rsclass.compare(noisy, striped_labels(), reducers="pca", **options).rows[0]
    run = rsclass.run(noisy, striped_labels(), tmp_path / "run", smooth=0, **options)
    assert full.accuracy == pytest.approx(run.assessment.overall_accuracy, abs=0.002)


def test_the_command_prints_a_table_and_writes_it_with_a_plot(cli, striped, tmp_path):
    scene = write_raster(tmp_path / "$a^^b$ 森.tif", striped.values)  # not valid as mathtext
    words = ["compare", scene, "--labels", striped.labels, "--kernel", "linear", "--reducer", "pca"]
    result = cli(*words, "-o", tmp_path / "out")
    assert result.exit_code == 0, result.stderr
    assert "agreement on held-out polygons" in result.stdout
    assert "$a^^b$" in result.stdout

    with open(tmp_path / "out" / "comparison.csv", encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert [row["method"] for row in table] == ["full SVM", "pca", "pca", "pca"]
    printed = next(line for line in result.stdout.splitlines() if "pca, no repair" in line)
    assert printed.split()[3:5] == [table[2]["kept"], table[2]["support_vectors"]]
    with Image.open(tmp_path / "out" / "comparison.png") as picture:
        assert picture.convert("L").getextrema() == (0, 255)
    assert "--overwrite" in cli(*words, "-o", tmp_path / "out").stderr


def test_a_class_of_one_polygon_is_named_as_not_scored(noisy):
    result = rsclass.compare(noisy, striped_labels().iloc[:11], C=1, gamma=0.2, reducers="random")
    assert "no polygon could be held out: 'water'" in str(result)


def test_labels_that_cannot_be_held_out_are_refused(noisy, tmp_path):
    with pytest.raises(InputError, match="several separate polygons"):
        rsclass.compare(noisy, striped_labels().iloc[::5], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_option_that_the_comparison_varies_is_refused(noisy):
    with pytest.raises(InputError, match="Unknown option 'classifier'"):
        rsclass.compare(noisy, striped_labels(), classifier="mst-planes")


def test_a_call_that_compiled_is_not_the_one_that_is_timed(monkeypatch):
    fresh, calls = numba.njit(lambda x: x + 1), []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(calls))

    def work():
        calls.append(1 if fresh.signatures else 100)
        return fresh(1)

    assert timed(work) == timed(work) == (2, 1)
    assert calls == [100, 1, 1]
