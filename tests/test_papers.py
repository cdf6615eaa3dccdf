"""What the papers print, and the command that sets our figures beside it."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

import rsclass
from benchmarks.papers import benchmark_sets, common, second_paper
from rsclass.accuracy.matrix import Figures, Tally
from rsclass.training.learner import Method
from tests.builders import read_band

# Sharif and Chaudhuri's Table 2, without its zeros: (reference, map): multiseed, SVM, MSB-SVM.
WATER, BUILDING, ROAD, CONCRETE, BARE, DARK, VEGETATION = range(7)
TABLE_2 = {
    (WATER, WATER): (120, 120, 120),
    (BUILDING, BUILDING): (88, 94, 95),
    (BUILDING, ROAD): (2, 0, 0),
    (BUILDING, CONCRETE): (10, 6, 5),
    (ROAD, BUILDING): (1, 1, 0),
    (ROAD, ROAD): (62, 63, 67),
    (ROAD, CONCRETE): (5, 4, 1),
    (CONCRETE, BUILDING): (8, 4, 4),
    (CONCRETE, ROAD): (35, 21, 9),
    (CONCRETE, CONCRETE): (225, 245, 258),
    (CONCRETE, BARE): (6, 4, 3),
    (BARE, BUILDING): (4, 3, 2),
    (BARE, CONCRETE): (4, 1, 3),
    (BARE, BARE): (34, 38, 37),
    (DARK, DARK): (65, 62, 61),
    (DARK, VEGETATION): (4, 7, 8),
    (VEGETATION, DARK): (7, 12, 4),
    (VEGETATION, VEGETATION): (206, 201, 209),
}


@pytest.mark.parametrize(("column", "right"), [(0, 800), (1, 823), (2, 847)])
def test_the_first_papers_table_2_gives_its_overall_accuracies(column, right):
    reference, mapped = np.transpose(list(TABLE_2))
    counts = [cell[column] for cell in TABLE_2.values()]
    matrix = Tally.of(np.zeros(len(counts)), mapped, reference, counts).matrix(7)

    assert matrix.sum(axis=0).tolist() == [120, 100, 68, 274, 42, 69, 213]  # the class sizes in its text
    assert Figures.of(matrix).overall == pytest.approx(right / 886)


def test_the_config_runs_the_first_papers_method_on_the_demos_files(cli, tmp_path):
    configs = shutil.copytree(Path(__file__).parents[1] / "configs", tmp_path / "configs")
    files = rsclass.demo.simulate(tmp_path / "demo", size=256)
    result = cli("run", "--config", configs / "sharif-chaudhuri.toml")
    assert result.exit_code == 0, result.stderr

    folder = tmp_path / "demo" / "sharif-chaudhuri"
    model = rsclass.load_model(folder / "model.npz")
    chosen, made = model.parameters, model.provenance
    assert (chosen.kernel, chosen.reducer, chosen.repair) == ("linear", "multiseed", False)
    assert (chosen.classifier, len(model.classifier.pairs)) == ("mst-planes", len(model.legend) - 1)
    assert made.support <= made.needed == made.kept < sum(made.samples.values()) / 2
    assert (read_band(folder / "map.tif") == read_band(files.truth)).mean() > 2 / len(model.legend)


@pytest.fixture(scope="module")
def wine():
    return common.SPLITS["Wine"]()[0]


def test_the_reproduction_tunes_without_the_test_samples(wine):
    blind = replace(wine.scaled(), X_test=None, y_test=None)
    assert common.tuned(blind, Method(1, 1)) == common.tuned(wine.scaled(), Method(1, 1))


def test_the_reproductions_full_svm_is_libsvms(wine):
    split = wine.scaled()
    found = benchmark_sets.measure(split)
    accuracy, _, _, _, C, gamma = found[benchmark_sets.FULL]
    oracle = SVC(C=C, gamma=gamma).fit(split.X, split.y)

    assert accuracy == pytest.approx(100 * oracle.score(split.X_test, split.y_test))
    assert found[benchmark_sets.RANDOM][2] == found[benchmark_sets.PUBLISHED][2] < 100


def test_the_reproduction_counts_shares_as_the_second_paper_does(wine):
    shares = [second_paper.measure(wine, reducer, 1)[1] for reducer in ("none", "euclidean")]
    assert np.round(shares, 4).tolist() == [1, 0.2278]
