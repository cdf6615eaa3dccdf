import numpy as np
import pytest

from rsclass.maps.areas import mapped_areas
from rsclass.maps.read import open_map
from tests.builders import write_raster


@pytest.mark.parametrize(
    ("dtype", "fill", "nodata"),
    [
        ("int16", -999, -32768),
        ("int16", -32768, None),
        ("int8", -128, None),
        ("uint16", 65535, 0),
        ("int32", -(2**31), None),
        ("float32", -9999, None),
        ("float32", np.finfo("float32").min, None),
    ],
)
def test_another_programs_fill_is_no_class(tmp_path, dtype, fill, nodata):
    path = write_raster(tmp_path / "map.tif", np.array([[1, 2, 2, fill]], dtype), nodata=nodata)
    with open_map(path) as found:
        assert (list(found.legend.codes), mapped_areas(found).pixels.tolist()) == ([1, 2], [1, 2])


@pytest.mark.parametrize(("dtype", "code"), [("uint8", 255), ("int16", -1)])
def test_a_code_that_may_be_fill_stays_a_class_with_a_warning(tmp_path, dtype, code, caplog):
    with open_map(write_raster(tmp_path / "map.tif", np.array([[1, 2, code]], dtype))) as found:
        assert code in found.legend.codes
    assert f"-a_nodata {code}" in caplog.text
