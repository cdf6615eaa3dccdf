import math

import numpy as np
import pytest

from rsclass.errors import InputError
from tests.scenes.products import (
    LISS3_HEADER,
    SENTINEL2_HEADER,
    band_files,
    corner,
    fast_format,
    ikonos,
    landsat8,
    liss3,
    scene_of,
    sentinel2,
)

PERIHELION, APHELION = 0.9833, 1.0167


def reflectance(radiance, esun, distance=PERIHELION, elevation=30):
    value = math.pi * radiance * distance**2 / (esun * math.sin(math.radians(elevation)))
    return pytest.approx(value, rel=3e-4)


def test_ikonos_uses_its_own_components_date_and_sun(tmp_path):
    early = scene_of(ikonos(tmp_path / "a"), calibrate=True)
    late = scene_of(ikonos(tmp_path / "b", "0010000"), calibrate=True)
    assert corner(early)[0] == reflectance(1e4 * 100 / (633 * 71.3), 1930.9)
    assert corner(late)[3] == reflectance(1e4 * 130 / (843 * 95.4), 1156.9, APHELION, 90)


def test_liss3(tmp_path):
    scene = scene_of(liss3(tmp_path), calibrate=True)
    assert corner(scene)[2] == reflectance(31.5 * 40 / 1023, 108.96)
    assert (scene.info.units, scene.info.bits) == ("top-of-atmosphere reflectance", None)


def test_an_irradiance_without_a_source_is_asked_for(tmp_path):
    folder = fast_format(tmp_path)
    with pytest.raises(InputError, match=r"esun= with 4 values.*green,red,nir,swir"):
        scene_of(folder, calibrate=True)
    assert corner(scene_of(folder, calibrate=True, esun="1800,1500,1000,240"))[1] == reflectance(2, 1500)


def test_a_given_irradiance_leaves_another_sensors_alone(tmp_path):
    old = liss3(tmp_path / "old", LISS3_HEADER.replace("IRS-R2", "IRS-1D"))
    both = scene_of(ikonos(tmp_path / "ikonos"), stack=old, calibrate=True, esun=[1000] * 4)
    assert corner(both)[:4] == corner(scene_of(tmp_path / "ikonos", calibrate=True))


def test_a_missing_sun_angle_is_asked_for(tmp_path):
    folder = liss3(tmp_path, LISS3_HEADER.replace("30.0", "-NA-"))
    with pytest.raises(InputError, match="sun_elevation="):
        scene_of(folder, calibrate=True)
    scene = scene_of(folder, calibrate=True, sun_elevation=90)
    assert corner(scene)[2] == reflectance(31.5 * 40 / 1023, 108.96, elevation=90)


def test_landsat_level1_gives_reflectance_and_thermal_radiance(tmp_path):
    assert corner(scene_of(landsat8(tmp_path), calibrate=True, bands="1-4")) == pytest.approx(
        [0.08, 0.12, 0.16, 6.1], rel=1e-5
    )


def test_landsat_level2_uses_its_own_factors_not_those_of_level1(tmp_path):
    name = "LC09_L2SP_190028_20220705_20220707_02_T1"
    band_files(
        tmp_path, {f"{name}_{band}.TIF": 10000 for band in ("SR_B4", "ST_B10", "ST_TRAD", "SR_QA_AEROSOL")}
    )
    (tmp_path / f"{name}_MTL.txt").write_text(
        'PROCESSING_LEVEL = "L2SP"\nREFLECTANCE_MULT_BAND_4 = 2.75e-05\nREFLECTANCE_ADD_BAND_4 = -0.2\n'
        "TEMPERATURE_MULT_BAND_ST_B10 = 0.003\nTEMPERATURE_ADD_BAND_ST_B10 = 149\n"
        'PROCESSING_LEVEL = "L1TP"\nREFLECTANCE_MULT_BAND_4 = 2e-05\nREFLECTANCE_ADD_BAND_4 = -0.1\n'
    )
    scene = scene_of(tmp_path, calibrate=True, bands="red,thermal")
    assert (corner(scene), scene.info.units) == (pytest.approx([0.075, 179], rel=1e-5), "surface reflectance")


def test_real_landsat5(data):
    folder, esun = data / "para-landsat5", [2000, 1800, 1500, 1000, 220, 80]
    with pytest.raises(InputError, match="esun= with 6 values"):
        scene_of(folder, calibrate=True)
    radiance = 0.876 * corner(scene_of(folder))[3] - 2.38602
    assert corner(scene_of(folder, calibrate=True, esun=esun))[3] == reflectance(
        radiance, 1000, 1.0128, 49.756
    )


def test_sentinel2_baselines_agree_once_the_offset_is_off(tmp_path):
    old = sentinel2(tmp_path / "old", SENTINEL2_HEADER.replace("BOA_ADD_OFFSET", "OTHER"))
    assert corner(scene_of(old, calibrate=True))[0] == pytest.approx(0.12)
    assert corner(scene_of(sentinel2(tmp_path / "new"), calibrate=True))[0] == pytest.approx(0.02, rel=1e-5)


def test_stacked_products_are_calibrated_and_heights_are_not(tmp_path):
    later = liss3(tmp_path / "later", LISS3_HEADER.replace("30.0", "90.0"))
    heights = band_files(tmp_path, {"dem.tif": 812})
    values = np.array(corner(scene_of(liss3(tmp_path / "first"), stack=[later, *heights], calibrate=True)))
    assert values[4:].tolist() == pytest.approx([*values[:4] / 2, 812])


def test_a_calibrated_model_calibrates_the_scene_or_refuses_it(tmp_path):
    trained = scene_of(liss3(tmp_path / "product"), calibrate=True)
    raw = scene_of(tmp_path / "product")
    assert corner(raw.matched(trained.info)) == corner(trained)
    with pytest.raises(InputError, match="units"):
        trained.matched(raw.info)
    with pytest.raises(InputError, match="cannot be calibrated"):
        scene_of(band_files(tmp_path, {f"B{n}.tif": n for n in (2, 3, 4, 5)})).matched(trained.info)


def test_files_rescaled_since_delivery_are_not_calibrated(tmp_path):
    with pytest.raises(InputError, match="bit depth"):
        scene_of(liss3(tmp_path, dtype="uint8"), calibrate=True)


def test_a_model_keeps_a_given_irradiance_for_the_same_satellite_only(tmp_path):
    ours, other = (liss3(tmp_path / n, LISS3_HEADER.replace("IRS-R2", n)) for n in ("IRS-1D", "IRS-1C"))
    info = scene_of(ours, calibrate=True, esun=[1000] * 4).info
    assert corner(scene_of(ours).matched(info))[2] == reflectance(315 * 40 / 1023, 1000)
    assert corner(scene_of(ours, esun=[500] * 4).matched(info))[2] == reflectance(315 * 40 / 1023, 500)
    with pytest.raises(InputError, match="esun= with 4 values"):
        scene_of(other).matched(info)
