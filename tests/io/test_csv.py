import pytest

from rsclass.errors import InputError
from rsclass.io.csv import read_table
from rsclass.io.vectors import read_vectors


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    "text",
    [
        'code,name\n1,forêt\n2,"a, b"\n',
        '\ufeffcode,name\r\n1,forêt\r\n2,"a, b"',
        "sep=;\ncode;name\n1;forêt\n2;a, b\n",
        "code\tname\t\n1\tforêt\t\n\t\t\n2\ta, b\t\n",
        'Legend, of 2024\n\n code , name\n1, forêt \n# a comment\n2, "a, b" \n\n',
        'code,name\n1,forêt\ncode,name\n2,"a, b"\n',
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, text):
    table = read_table(saved(tmp_path, text), ["code", "name"])
    assert table.header == ("code", "name")
    assert table.rows == [["1", "forêt"], ["2", "a, b"]]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("code,name\n1,forêt\n", "cp1252", "not UTF-8"),
        ("code,name\n1,a, b\n", "utf-8", "Line 2 .* 3 cells"),
        ('code,name\n1,"a\n2,b\n', "utf-8", "quotation marks"),
        ("code,Code\n1,2\n", "utf-8", "two columns"),
        ("\n", "utf-8", "empty"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, text, encoding, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, text, encoding))


def test_points_take_decimal_commas_and_columns_in_any_order(tmp_path):
    points = read_vectors(saved(tmp_path, "Latitude;Class;Longitude\n45,5;a;-15,25\n;b;\n"))
    assert points.crs == "EPSG:4326"
    assert points.geometry[1].coords[0] == (-15.25, 45.5)
    assert points.geometry[2] is None


@pytest.mark.parametrize(
    ("text", "message"),
    [("x;y;class\n1.500,5;2;a\n", "Line 2 .* '1.500,5'"), ("a,b,class\n1,2,a\n", "lon and lat, or x and y")],
)
def test_unusable_coordinates_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_vectors(saved(tmp_path, text))
