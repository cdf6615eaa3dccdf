import base64
import csv
import io
import json
import re

import numpy as np
import pytest
from affine import Affine
from PIL import Image

import rsclass
from tests.accuracy.maps import STRIPES, points, write_map
from tests.builders import TRANSFORM, striped_labels, striped_scene, write_raster

NAMES = ["<b>", "=1+1", "$x$", "forêt", "</script><img src=x>"]
TITLE = "<i>Tom & {{ 7 * 7 }}</i>"


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    """What `rsclass assess` writes for a map with awkward class names, and its scene."""
    home = tmp_path_factory.mktemp("private")
    write_map(home / "map.tif", np.tile(np.arange(90) // 18, (60, 1)), NAMES, sensor="IKONOS")
    write_raster(home / "scene.tif", striped_scene()[0])
    points([0] * 6, [0, 18, 36, 54, 72, 72], [*NAMES, NAMES[0]]).to_file(home / "survey.gpkg")
    inputs = (home / "map.tif", "--reference", home / "survey.gpkg", "--scene", home / "scene.tif")
    inputs += ("--client", "<C>", "--issued", "1 May", "--notes", "<i>Dry</i>\nyear")
    result = cli("assess", *inputs, "--title", TITLE, "--author", "A & B", "-o", home / "out")
    assert all(name in result.stdout for name in NAMES)
    return home / "out"


@pytest.fixture
def page(open_page, folder):
    return open_page(folder / "report.html")


def test_accuracy_json_and_confusion_csv_hold_the_same_matrix(folder):
    record = json.loads((folder / "accuracy.json").read_text("utf-8"))
    header, *rows = csv.reader((folder / "confusion.csv").read_text("utf-8-sig").splitlines())
    assert record["classes"] == NAMES
    assert record["matrix"][4] == [1, 0, 0, 0, 1]
    assert (record["overall_accuracy"], record["kappa"]) == pytest.approx((5 / 6, 23 / 29))
    assert (record["users_accuracy"], record["producers_accuracy"]) == ([1, 1, 1, 1, 0.5], [0.5, 1, 1, 1, 1])
    assert "not a probability sample" in record["method"]
    assert "estimates" not in record
    assert header[1:] == [row[0] for row in rows] == [name.replace("=1", "'=1") for name in NAMES]
    assert [[int(cell) for cell in row[1:]] for row in rows] == record["matrix"]


def test_no_table_holds_a_formula_and_no_file_a_path(folder):
    assert {path.name for path in folder.glob("*.csv")} == {"confusion.csv", "accuracy.csv", "areas.csv"}
    for path in folder.iterdir():
        assert folder.parent.name not in path.read_text("utf-8")
    for path in folder.glob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text("utf-8"), re.M)


def test_names_stay_text_in_the_browser(page):
    assert page.title() == page.inner_text("h1") == TITLE
    for place in (".legend li", "#classes tbody th", ".matrix th[scope=row]", "#areas tbody th"):
        assert [text.strip() for text in page.locator(place).all_inner_texts()] == NAMES
    facts = page.locator(".facts dd").all_inner_texts()
    assert facts == [
        "<C>",
        "A & B",
        "1 May",
        "IKONOS",
        "10 m",
        "WGS 84 / UTM zone 33N (EPSG:32633)",
        "survey.gpkg",
    ]
    assert page.inner_text("#notes p") == "<i>Dry</i>\nyear"
    assert "Accepted for <C>" in page.inner_text("#signatures")


def test_the_page_opens_in_plain_words_and_gives_hectares_before_the_matrix(page):
    opening = page.inner_text("#summary")
    for words in ("54.0 ha, from IKONOS imagery", "forêt 10.8 ha (20.0%)", "83.3%", "of the 6 points"):
        assert words in opening
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert " ".join(sections) == "summary headline map areas classes matrix method notes signatures"


def scene_share(page):
    """How much of the picture's width shows the scene."""
    return page.locator(".frame").evaluate(
        """frame => {
            const {left, top, width} = frame.getBoundingClientRect();
            const showsScene = x => document.elementsFromPoint(left + width * (x + 0.5) / 100, top + 60)
                .find(element => element.alt).alt == "The scene";
            return [...Array(100).keys()].filter(showsScene).length;
        }"""
    )


def test_the_swipe_follows_the_mouse_and_the_keyboard(page):
    page.locator(".frame").evaluate("frame => frame.scrollIntoView()")
    box = page.locator(".frame").bounding_box()
    assert scene_share(page) == 50
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 5, box["y"] + 100)
    page.mouse.up()
    assert scene_share(page) == pytest.approx(20, abs=2)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    assert scene_share(page) == 99


@pytest.mark.parametrize("media", ["screen", "print"])
def test_the_scale_bar_is_true_to_the_picture(page, media):
    page.emulate_media(media=media)
    bar, picture = (page.locator(name).first.bounding_box() for name in (".scale i", ".layer img"))
    assert page.inner_text(".scale") == "200 m"
    assert bar["width"] / picture["width"] == pytest.approx(200 / 900, rel=0.01)
    assert picture["width"] / picture["height"] == pytest.approx(90 / 60, rel=0.01)


def test_in_print_the_scene_lies_beside_the_map(page):
    page.emulate_media(media="print")
    land, scene = (image.bounding_box() for image in page.locator(".layer img").all())
    assert scene["x"] + scene["width"] <= land["x"]
    assert not page.locator(".handle").is_visible()
    assert page.pdf().startswith(b"%PDF")


def pictures(path):
    found = re.findall(r'src="data:image/\w+;base64,([^"]+)"', path.read_text("utf-8"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each))).convert("RGB")) for each in found]


def test_without_a_scene_the_page_shows_the_map_alone(tmp_path):
    path = write_map(tmp_path / "map.tif")
    result = rsclass.assess(path, striped_labels())
    (picture,) = pictures(rsclass.save_report(result, path, tmp_path / "out"))
    assert ["#" + bytes(picture[0, col]).hex() for col in (0, 30, 60)] == result.legend.colors
    with pytest.raises(rsclass.RsclassError, match="overwrite="):
        rsclass.save_report(result, path, tmp_path / "out")


def test_the_bands_that_show_the_scene_can_be_chosen(tmp_path):
    scene = write_raster(
        tmp_path / "scene.tif", np.array([(k == STRIPES) * 99 + 1 for k in range(3)], "uint16")
    )
    path = write_map(tmp_path / "map.tif")
    result = rsclass.assess(path, striped_labels())
    _, shown = pictures(
        rsclass.save_report(result, path, tmp_path / "a", scene=scene, display_bands="2,band3,1")
    )
    assert shown[30, [15, 45, 75]].argmax(axis=1).tolist() == [2, 0, 1]
    with pytest.raises(rsclass.RsclassError, match="display_bands= numbers from 1 to 3"):
        rsclass.save_report(result, path, tmp_path / "b", scene=scene, display_bands=4)


def test_a_scene_larger_than_the_map_is_cut_to_it(tmp_path):
    scene = write_raster(tmp_path / "scene.tif", (STRIPES * 100 + 1).astype("uint8"))
    path = write_map(tmp_path / "map.tif", STRIPES[:, :40], transform=TRANSFORM * Affine.translation(50, 0))
    result = rsclass.assess(path, striped_labels())
    _, shown = pictures(rsclass.save_report(result, path, tmp_path / "out", scene=scene))
    assert np.argmax(shown[30, :, 0] > 200) == 10
