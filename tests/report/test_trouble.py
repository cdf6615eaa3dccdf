from base64 import b64decode
from io import BytesIO

import numpy as np
from PIL import Image

import rsclass
from rsclass.maps.read import NO_CLASS, open_map
from rsclass.report.trouble import trouble
from tests.builders import read_band, write_raster


def test_the_pictures_are_the_layers_on_a_lattice(striped, tmp_path):
    values = np.tile(striped.values, (1, 7, 5))[:, :419, :448]
    values[:, :100, :100], values[:, 300:, 300:] = 0, 3000
    scene = write_raster(tmp_path / "s.tif", values, ["blue", "green", "red", "nir"], nodata=0)
    made = rsclass.classify(scene, striped.model, tmp_path / "m.tif", novelty=True, tile_size=75)
    found = trouble(open_map(made.path), made.probes, striped.model, striped.samples.outlines, [3], 1)
    shown = np.array(Image.open(BytesIO(b64decode(found.layers[1][1].map.partition(",")[2]))))
    novelty = read_band(made.layers["novelty"])[1::2, 1::2]
    assert np.array_equal(shown, np.where(np.isnan(novelty), NO_CLASS, np.digitize(novelty, (1, 2))))
    assert (shown[150:, 150:] == 2).all()
    assert [outline.doubtful for outline in found.outlines] == [False] * 14 + [True]
    assert "10.0 38.0" in found.outlines[-1].path
