import os
import random
import re

import numpy as np
import pytest

from rsclass.errors import InputError
from tests.scenes.products import corner, fast_format, ikonos, landsat8, liss3, scene_of, sentinel2

ROUNDS = int(os.environ.get("RSCLASS_FUZZ_ROUNDS", 40))
ODD = [
    b"",
    b"nan",
    b"inf",
    b"-1",
    b"0",
    b"1e999",
    b"9" * 5000,
    b"-NA-",
    b"1,5",
    "²٣".encode(),
    b"\0",
    b"\xff",
]
HEADERS = {
    ikonos: "po_7_metadata.txt",
    liss3: "BAND_META.txt",
    landsat8: "*_MTL.txt",
    sentinel2: "MTD_*.xml",
    fast_format: "*.0fl",
}


def mutated(text, rng):
    """``text`` cut short, spliced, with stray bytes, or with an odd value for one of its numbers."""
    start, stop = sorted(rng.randrange(len(text)) for _ in range(2))
    number = rng.choice(list(re.finditer(rb"\d[\d.]*", text)))
    return rng.choice(
        [
            text[:start],
            text[:start] + text[stop:],
            text[:stop] + text[start:],
            text[:start] + rng.randbytes(3) + text[start + 3 :],
            *[text[: number.start()] + rng.choice(ODD) + text[number.end() :]] * 4,
        ]
    )


@pytest.mark.parametrize("product", HEADERS)
def test_a_damaged_header_gives_finite_values_or_a_short_error(tmp_path, product):
    (header,) = product(tmp_path).glob(HEADERS[product])
    original, rng = header.read_bytes(), random.Random(0)
    options = {"esun": [1000] * 4} if product is fast_format else {}
    errors = []
    for _ in range(ROUNDS):
        header.write_bytes(mutated(original, rng))
        try:
            assert np.isfinite(corner(scene_of(tmp_path, calibrate=True, **options))).all()
        except InputError as error:
            errors.append(str(error).replace(str(tmp_path), ""))
    assert errors
    assert all(len(message) < 400 and "\n" not in message for message in errors)


def test_a_header_saved_on_windows_reads_the_same(tmp_path):
    header = liss3(tmp_path) / "BAND_META.txt"
    expected = corner(scene_of(tmp_path, calibrate=True))
    header.write_text(header.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert corner(scene_of(tmp_path, calibrate=True)) == expected


def test_a_damaged_header_matters_only_to_calibration(tmp_path):
    assert corner(scene_of(liss3(tmp_path, "garbage"))) == [20, 30, 40, 50]
    with pytest.raises(InputError, match=r"BAND_META\.txt does not state"):
        scene_of(tmp_path, calibrate=True)


def test_a_huge_header_is_refused(tmp_path):
    with pytest.raises(InputError, match="too large"):
        scene_of(liss3(tmp_path, "x" * 2**21))
