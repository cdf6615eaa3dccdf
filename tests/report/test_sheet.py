import geopandas as gpd
import numpy as np
import pytest
from affine import Affine
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import rsclass
from rsclass.accuracy.text import amount, span
from rsclass.errors import InputError
from tests.accuracy.maps import STRIPES, pixels_of, write_map
from tests.builders import CLASSES


@pytest.fixture
def sheet(monkeypatch, tmp_path):
    """The words on a sheet, all of which must lie on the page."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: figures.append(self) or save(self, *a, **k))

    def sheet(path, **options):
        rsclass.export(path, tmp_path / "sheet.png", dpi=50, overwrite=True, **options)
        texts = [each for each in figures[-1].findobj(Text) if each.get_text() and each.get_visible()]
        for each in texts:
            assert figures[-1].bbox.count_contains(each.get_window_extent().corners()) == 4, each
        return " | ".join(each.get_text().replace("\n", " ") for each in texts)

    return sheet


@pytest.mark.parametrize(
    ("index", "page", "mm"), [(STRIPES, "a4", (297, 210)), (STRIPES.T, "a3", (297, 420))]
)
def test_the_page_is_of_a_standard_size_and_says_what_it_shows(sheet, tmp_path, index, page, mm):
    path = write_map(tmp_path / "map.tif", index, sensor="IKONOS", date="2003-05-01")
    words = sheet(path, page=page, author="A & $B$", issued="1 May")
    assert Image.open(tmp_path / "sheet.png").size == pytest.approx(np.multiply(mm, 50 / 25.4), abs=1)
    for expected in (
        "IKONOS, 2003-05-01",
        "EPSG:32633",
        "A & $B$",
        "1 May",
        "500,200 E",
        "Grid north",
        "18.0 ha",
    ):
        assert expected in words
    assert "Not assessed" in words


def test_the_sheet_has_the_hectares_of_the_signed_report(sheet, tmp_path):
    path = write_map(tmp_path / "map.tif")
    frame = gpd.read_file(rsclass.sample(path, tmp_path / "points.gpkg", count=150).path)
    frame["reference"] = np.take(CLASSES, np.roll(STRIPES, 9, axis=1)[pixels_of(frame)])
    frame.loc[:4, "reference"] = "ice"
    result = rsclass.assess(path, frame)
    rsclass.save_report(result, path, tmp_path / "signed")
    words = sheet(path, assessment=tmp_path / "signed")
    for area, interval in zip(result.estimates.areas, result.estimates.area_intervals, strict=True):
        assert f"{amount(area)} ha ({span(interval, area=True)})" in words
    assert f"probability sample (area-adjusted): {result.overall_accuracy:.1%}" in words
    rsclass.save_report(result, path, tmp_path)
    assert sheet(path) == sheet(path, assessment=result) == words
    other = write_map(tmp_path / "other.tif", STRIPES[:, 1:])
    assert "Not assessed" in sheet(other)
    for source, fault in [(tmp_path / "signed", "is not of"), (other, "holds no assessment")]:
        with pytest.raises(InputError, match=fault):
            sheet(other, assessment=source)


def test_many_classes_and_long_words_stay_on_a_sheet_in_degrees(sheet, tmp_path):
    names = [f"a class with a rather long name, number {k}" for k in range(60)]
    index, transform = np.arange(600).reshape(60, 10) % 60, Affine(0.01, 0, -70, 0, -0.01, -10)
    path = write_map(tmp_path / "map.tif", index, names, crs=4326, transform=transform)
    words = sheet(path, title="Land cover " * 25, client="The ministry " * 20)
    assert "10.2° S" in words
    assert "number 59" in words.replace(" | ", " ")
