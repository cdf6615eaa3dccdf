"""The manual's commands and code are run, on the simulated data that it names."""

import csv
import json
import re
import runpy
import shlex
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import rasterio

from rsclass.demo import simulate
from rsclass.maps.read import open_map

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Do as a page says, in an empty folder. ``before`` stands in for the reader ahead of some command."""
    monkeypatch.chdir(tmp_path)

    def follow(page, before=lambda words: None):
        for language, text in blocks(page):
            if language == "toml":
                Path("train.toml").write_text(text, encoding="utf-8")
            for program, *words in map(shlex.split, text.splitlines() if language == "sh" else ()):
                if program == "cd":
                    monkeypatch.chdir(words[0])
                    continue
                before(words)
                result = cli(*words)
                assert result.exit_code == 0, result.stderr

    return follow


def accuracy(folder):
    return json.loads(Path(folder, "accuracy.json").read_text(encoding="utf-8"))


def type_true_classes(path, field):
    features = gpd.read_file(path)
    with rasterio.open("demo/simulated_ikonos_truth.tif") as truth:
        names = {entry.code: entry.name for entry in open_map(truth).legend}
        features[field] = [
            names[code] for (code,) in truth.sample(features.centroid.get_coordinates().values)
        ]
    features.to_file(path, layer=gpd.list_layers(path).name[0])


def test_the_walkthrough_goes_round_the_loop_and_ends_with_areas_and_their_intervals(follow):
    def work_in_qgis(words):
        if words[0] == "inspect":
            type_true_classes("sites.gpkg", "class")
        elif "--against" in words:
            type_true_classes("more.gpkg", "class")
        elif "--corrections" in words:
            gpd.read_file("more.gpkg")[["class", "geometry"]].to_file("fixes.gpkg")
        elif words[0] == "assess" and "points.gpkg" in words:
            type_true_classes("points.gpkg", "reference")

    follow("walkthrough.md", work_in_qgis)
    exec("\n".join(text for language, text in blocks("walkthrough.md") if language == "python"), {})
    assert accuracy("second")["suggested_sites"]["count"] > 60
    assert Path("second/changes.tif").exists()
    assert accuracy("signed")["overall_accuracy"] > 0.8
    assert min(accuracy("signed")["estimates"]["area_ci95"]) > 0


def test_the_district_is_mapped_and_its_zones_add_up(follow):
    follow("district.md")
    assert accuracy("checked")["overall_accuracy"] > 0.8
    with open("hectares.csv", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    column = next(i for i, name in enumerate(header) if "mapped area" in name.lower())
    with rasterio.open("district.tif") as district:
        mapped = np.count_nonzero(district.read_masks(1)) * district.res[0] ** 2 / 10_000
    assert len({row[0] for row in rows}) > 1
    assert 0.5 * mapped < sum(float(row[column]) for row in rows) < 1.001 * mapped


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate("demo")
    # The block marked "py" needs a STAC catalogue.
    exec("\n".join(text for language, text in blocks("python.md") if language == "python"), {})
    assert len(open_map("forest.tif").legend) == len(open_map("map.tif").legend) == 7


def test_the_reference_lists_the_options_as_they_are():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    for path, make in (("PAGE", "page"), ("STUB", "stub")):
        assert script[path].read_text(encoding="utf-8") == script[make](), "run docs/make_reference.py"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere_and_options_exist(page):
    text, reference = (
        page.read_text(encoding="utf-8"),
        (ROOT / "docs/reference.md").read_text(encoding="utf-8"),
    )
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
    for command in re.findall(r"^rsclass .*", text, re.M):
        assert all(re.search(rf"{flag}\b(?!-)", reference) for flag in re.findall(r"--[\w-]+", command)), (
            command
        )
