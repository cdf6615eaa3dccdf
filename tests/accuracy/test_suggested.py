import numpy as np
import pandas as pd
import pytest

import rsclass
from rsclass.accuracy.held_out import held_out_assessment
from tests.accuracy.maps import write_map
from tests.builders import striped_labels


def labels_with_sites(rows):
    labels = striped_labels()
    return labels.drop(rows), labels.loc[rows].assign(reason="Typical of 2% of the scene")


@pytest.mark.parametrize(
    ("rows", "overall", "in_figure", "said"),
    [
        ([0, 1, 5], 1, 0, "is 0.0%. They are not in the overall figure"),
        ([0, 1, 2, 3, 5], 10 / 14, 4, "only the 4 of classes with too few drawn polygons"),
        (list(range(15)), 0, 15, "includes 15 suggested sites"),
    ],
)
def test_sites_count_only_for_classes_that_lack_drawn_polygons(
    striped, tmp_path, rows, overall, in_figure, said
):
    samples = rsclass.extract_samples(striped.scene, list(labels_with_sites(rows)))
    mapped = (samples.class_index + samples.suggested) % 3
    result = held_out_assessment(
        samples, mapped, np.ones(len(samples), bool), [write_map(tmp_path / "map.tif")]
    )
    assert result.overall_accuracy == pytest.approx(overall)
    assert result.as_dict()["suggested_sites"] == {"count": len(rows), "in_figure": in_figure, "agreement": 0}
    assert said in str(result)


def test_a_run_and_a_workbench_say_the_same_of_sites_in_a_file_with_drawn_polygons(striped, tmp_path):
    drawn, sites = labels_with_sites([0, 5])
    labels, options = pd.concat([drawn, sites.assign(**{"class": "water"})]), {"C": 1, "gamma": 0.5}
    result = rsclass.run(striped.scene, labels, tmp_path / "result", **options).assessment
    assert result.suggested.agreement < 0.2 < 0.8 < result.overall_accuracy
    assert "2 suggested sites" in (tmp_path / "result/report.html").read_text(encoding="utf-8")
    with rsclass.Workbench(striped.scene, **options) as bench:
        bench.train(labels)
        found = bench.validate()
    assert (found.overall, found.suggested) == (result.overall_accuracy, result.suggested)
    assert "2 suggested sites" in str(found)
