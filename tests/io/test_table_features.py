import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

from rsclass.errors import InputError
from rsclass.io.csv import write_csv
from rsclass.io.gdal import open_raster
from rsclass.io.vectors import read_vectors


def point(tmp_path, lon, lat):
    write_csv(tmp_path / "p.csv", [("lon", "lat"), (lon, lat)])
    return shapely.get_coordinates(read_vectors(tmp_path / "p.csv").geometry)[0].tolist()


@pytest.mark.parametrize(
    "form", ["{}°{}'{}\"{}", "{3} {0} {1} {2}", "{}:{}:{} {}", "{}º {}\u2032 {}\u2033 {}"]
)
def test_angles_equal_their_decimal_degrees(tmp_path, form):
    rng = np.random.default_rng(0)
    for d, m, s in [(0, 30, 0), *rng.integers(0, 60, (5, 3))]:
        value = d + m / 60 + (s + 0.5) / 3600
        found = point(tmp_path, form.format(d, m, s + 0.5, "W"), form.format(d, m, f"{s},5", "N"))
        assert found == pytest.approx([-value, value])


@pytest.mark.parametrize("lon", ["12°30'N", "12°75'E", "1,234.5", "12 m", "12d30m15s", "12°30'O"])
def test_what_is_no_longitude_is_refused(tmp_path, lon):
    with pytest.raises(InputError, match="Line 2"):
        point(tmp_path, lon, "1")


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_workbook_gives_the_sheet_with_coordinates(tmp_path, suffix):
    path, table = tmp_path / f"w{suffix}", pd.DataFrame({"Lon": [15.25], "Lat": [45.0], "class": [3.0]})
    pyogrio.write_dataframe(pd.DataFrame({"note": ["a"], "by": ["b"]}), path, layer="notes")
    pyogrio.write_dataframe(table, path, layer="may", append=True)
    frame = read_vectors(path)
    assert (frame["class"].tolist(), frame.geometry[1]) == (["3"], shapely.Point(15.25, 45))
    pyogrio.write_dataframe(table + 1, path, layer="june", append=True)
    with pytest.raises(InputError, match="layer="):
        read_vectors(path)
    assert read_vectors(path, "june")["class"].tolist() == ["4"]


def test_earth_engines_geometry_may_be_long_or_empty(tmp_path):
    shape = shapely.Point(15, 45).buffer(0.1, quad_segs=2000)
    write_csv(tmp_path / "t.csv", [("class", "lon", "lat", ".geo"), (1, 15, 45, shapely.to_geojson(shape))])
    assert read_vectors(tmp_path / "t.csv").geometry[1].equals_exact(shape, 1e-9)
    write_csv(tmp_path / "t.csv", [("class", ".geo"), (1, '{"type":"MultiPoint","coordinates":[]}')])
    with pytest.raises(InputError, match="geometries set to true"):
        read_vectors(tmp_path / "t.csv")


@pytest.mark.parametrize("read", [read_vectors, open_raster])
@pytest.mark.parametrize(
    ("name", "text", "word"),
    [
        ("a.scpx", "PK", "SCP"),
        ("a.xml", "<RegionsOfInterest/>", "ENVI"),
        ("a.dim", "<Dimap_Document/>", "SNAP"),
        ("a.rar", "Rar!", "Unpack"),
        ("a.unknown", "text", "Export"),
    ],
)
def test_an_unread_format_is_named_and_not_called_damaged(tmp_path, read, name, text, word):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=word) as caught:
        read(tmp_path / name)
    assert "damaged" not in str(caught.value).replace(str(tmp_path), "")
