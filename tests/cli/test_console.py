import codecs
import os
import subprocess
import sys

import pytest

from rsclass.cli import main
from rsclass.jobs.commands import COMMANDS
from tests.map_builders import blotches, legend_of, write_map


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_of_one_value_can_be_given_twice(cli, name):
    for param in main.get_command(None, name).params:
        if param.param_type_name == "option" and not param.multiple:
            if param.secondary_opts:
                words = [param.opts[0], param.secondary_opts[0]]
            elif not param.is_flag:
                words = [param.opts[0], "1", param.opts[-1], "2"]
            else:
                continue
            result = cli(name, *words)
            assert (result.exit_code, "more than once" in result.stderr) == (2, True), words


def test_a_hindi_class_name_survives_a_western_console_and_excel(tmp_path, cli):
    source = write_map(tmp_path / "map.tif", blotches((30, 30)), legend_of(["वन", "côte", "c"]))
    command = [sys.executable, "-m", "rsclass", "sample", source, "-o", tmp_path / "points.csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "côte" in printed.decode("cp1252")
    assert "वन".encode("unicode_escape") in printed
    cli("export", source, "-o", tmp_path / "areas.csv")
    table = (tmp_path / "areas.csv").read_bytes()
    assert table.startswith(codecs.BOM_UTF8)
    assert "वन".encode() in table
