import numpy as np
from matplotlib.figure import Figure

import rsclass
from rsclass.maps.legend_tags import rgb
from tests.builders import striped_labels

AWKWARD = "_<script>$\\oops$ & co"


def test_every_result_is_a_table_in_which_names_stay_text(striped, tmp_path):
    labels = striped_labels().replace({"class": {"crop": AWKWARD}})
    first = rsclass.run(striped.scene, striped.labels, tmp_path / "a", C=1, gamma=0.5)
    result = rsclass.run(striped.scene, labels, tmp_path / "b", C=1, gamma=0.5, against=first)
    samples = rsclass.extract_samples(striped.scene, labels)
    made = rsclass.classify(striped.scene, result.model, tmp_path / "m.tif")
    pages = [
        each._repr_html_()
        for each in (result, result.model, result.assessment, result.changes, samples, made)
    ]
    for page in (*pages, (tmp_path / "b/diagnostics.html").read_text(encoding="utf-8")):
        assert "<script>$" not in page
        assert "&lt;script&gt;$" in page.partition("<table")[2]
    assert "not map accuracy" in pages[0]
    assert "<td" in rsclass.batch([striped.scene], result.model, tmp_path / "all")._repr_html_()

    for shown in (result, made):
        ax = shown.plot(Figure().subplots())
        ax.figure.savefig(tmp_path / "plot.png")
        assert (ax.get_xlim(), ax.get_ylim()) == ((500_000, 500_900), (4_999_400, 5_000_000))
        assert [text.get_text() for text in ax.get_legend().get_texts()] == made.legend.names
        water = rgb(made.legend.colors[made.legend.names.index("water")])
        assert np.mean(ax.images[0].get_array()[:, 60:, :3] == water) > 0.95
