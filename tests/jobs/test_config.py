import json
import os

import pytest

import rsclass
from rsclass.cli import main
from rsclass.errors import InputError
from rsclass.jobs.commands import COMMANDS
from rsclass.jobs.config import read_config
from rsclass.jobs.options import ClassifyJob, RunJob
from tests.builders import striped_labels, striped_scene, write_raster


def config(folder, text, job=RunJob, encoding="utf-8"):
    (folder / "job.toml").write_bytes(text.encode(encoding))
    return read_config(folder / "job.toml", job)


def test_paths_are_taken_from_the_configs_folder_and_urls_are_left(tmp_path):
    text = (
        'labels = "a.shp"\nfield = "b"\nmask = ["https://example.org/m.tif"]\n[[scenes]]\nscene = ["b1.tif"]'
    )
    assert config(tmp_path, text) == {
        "labels": os.path.join(tmp_path, "a.shp"),
        "field": "b",
        "mask": ["https://example.org/m.tif"],
        "scenes": [{"scene": [os.path.join(tmp_path, "b1.tif")]}],
    }


def test_a_file_from_notepad_with_hyphens_reads_like_a_clean_one(tmp_path):
    assert config(tmp_path, 'class-weight = "balanced"\r\n', encoding="utf-8-sig") == {
        "class_weight": "balanced"
    }


def test_each_command_takes_its_own_keys_from_a_shared_file(tmp_path):
    assert config(tmp_path, "C = 3\nmajority = 5", ClassifyJob) == {"majority": 5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gama = 1", "job.toml.*'gama'.*'gamma'"),
        ("c = 1", "'C'"),
        ("field = class", "line 1"),
        ('labels = "C:\\temp\\new.shp"', "backslashes"),
        ('scene = "a"\nlabels = "b"\noutput = "c"\ncontext = 4', "'context' cannot be 4.*odd"),
        ('scene = "a"\nlabels = "b"\noutput = "c"\nC = true', "'C' cannot be True"),
        ('labels = "b"\noutput = "c"\n[[scenes]]\nscene = "a"\nlables = "b"', "'lables'.*'labels'"),
        ('scene = "a"\nlabels = "b"', "'output' is required"),
    ],
)
def test_a_slip_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        RunJob.parse(config(tmp_path, text))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_for_every_option(cli, name):
    assert cli(name, "--help").exit_code == 0
    command = main.get_command(None, name)
    assert all(param.help for param in command.params if param.param_type_name == "option")


@pytest.mark.parametrize("stored", ['scene = "old.tif"', '[[scenes]]\nscene = "old.tif"'])
@pytest.mark.parametrize("flag", [[], ["--scene"]])
def test_a_scene_on_the_command_line_replaces_those_of_the_config(cli, tmp_path, stored, flag):
    write_raster(tmp_path / "old.tif", striped_scene()[0])
    new = write_raster(tmp_path / "new.tif", striped_scene()[0])
    (tmp_path / "job.toml").write_text(stored)
    result = cli("inspect", *flag, new, "--config", tmp_path / "job.toml", "--json")
    assert [scene["name"] for scene in json.loads(result.stdout)["scenes"]] == ["new"]


def test_a_scene_given_in_python_replaces_those_of_the_config(tmp_path):
    (tmp_path / "job.toml").write_text('C = 1\ngamma = 1\n[[scenes]]\nscene = "gone.tif"')
    new = write_raster(tmp_path / "new.tif", striped_scene()[0])
    result = rsclass.run(new, striped_labels(), tmp_path / "out", config=tmp_path / "job.toml")
    assert [path.name for path in result.maps] == ["map.tif"]
