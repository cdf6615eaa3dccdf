import pytest
from rasterio.crs import CRS

from rsclass.grid.grid import crs_title


@pytest.mark.parametrize(
    ("crs", "title"),
    [
        ("EPSG:4326", "WGS 84 (EPSG:4326)"),
        ("+proj=utm +zone=36 +south +ellps=WGS84", "UTM zone 36S, WGS 84 ellipsoid"),
        ("+proj=laea +ellps=GRS80 +towgs84=1,2,3", "Lambert Azimuthal Equal Area, GRS 1980 ellipsoid"),
    ],
)
def test_a_crs_is_named_for_a_reader(crs, title):
    assert crs_title(CRS.from_user_input(crs)) == title
