import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rsclass.errors import OutputError
from rsclass.io.earlier_results import RECORD
from rsclass.io.staging import check_output, staged, staged_folder
from tests.map_builders import blotches, write_map

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links or resource limits")

# Writes a map of 1 Gpx, which no test waits for, and says when it is under way.
WRITER = """
import signal, sys
from rsclass.maps.write import map_writer
from rsclass.grid.tiles import Tiling
from tests.map_builders import blotches, grid_of, legend_of
signal.signal(signal.SIGINT, signal.default_int_handler)
block, shape = blotches((512, 512)), (2**15, 2**15)
with map_writer(sys.argv[1], grid_of(shape), legend_of("abc"), overwrite=True, threads=1) as out:
    for tile in Tiling(shape, block.shape):
        out.write(tile, block)
        if (tile.row, tile.col) == (0, 2**14):
            print("writing", flush=True)
"""


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def earlier(tmp_path):
    return write_map(tmp_path / "map.tif", blotches((20, 20)))


@pytest.fixture
def writer(earlier):
    """Another process, in the middle of replacing the earlier map; and what the folder held before."""
    before = contents(earlier.parent)
    command, root = [sys.executable, "-c", WRITER, earlier], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline().strip() == b"writing"
        yield process, before
        process.kill()


@posix
def test_ctrl_c_cleans_up_and_keeps_the_earlier_map(earlier, writer):
    process, before = writer
    process.send_signal(signal.SIGINT)
    assert process.wait() != 0
    assert contents(earlier.parent) == before


def test_a_second_run_is_refused_and_after_a_kill_a_rerun_leaves_no_litter(earlier, writer):
    process, before = writer
    with pytest.raises(OutputError, match="Another run is writing"):
        write_map(earlier, [[0]], overwrite=True)
    with (
        pytest.raises(OutputError, match="Another run is writing"),
        staged_folder(earlier.parent, ["map.tif"], True) as temporary,
    ):
        write_map(temporary / "map.tif", [[0]])
    process.kill()
    process.wait()
    assert {name: data for name, data in contents(earlier.parent).items() if name[0] != "."} == before
    write_map(earlier, [[0]], overwrite=True)
    assert contents(earlier.parent).keys() == before.keys()


@posix
@pytest.mark.parametrize("suffix", [".tif", ".gpkg", ".shp", ".geojson", ".pdf", ".kmz"])
def test_a_full_disk_is_one_line_and_the_earlier_result_survives(tmp_path, cli, suffix):
    source, output = write_map(tmp_path / "in.tif", blotches((150, 150))), tmp_path / "out" / f"x{suffix}"
    words = ["mosaic" if suffix == ".tif" else "export", str(source), "-o", str(output), "--overwrite"]
    assert cli(*words).exit_code == 0
    before = contents(output.parent)
    limit = max(map(len, before.values())) - 100  # so that only the very last write fails
    code = (
        f"import resource as r, rsclass.cli as c; r.setrlimit(r.RLIMIT_FSIZE, ({limit}, {limit})); c.main()"
    )
    result = subprocess.run([sys.executable, "-B", "-c", code, *words], capture_output=True, text=True)
    assert result.returncode == 1
    # libtiff prints the system's reason itself.
    (message,) = (line for line in result.stderr.splitlines() if not line.startswith("_tiff"))
    assert message.startswith(f"Error: {output} cannot be written")
    assert contents(output.parent) == before


def test_an_existing_file_needs_overwrite_and_its_old_sidecars_go(earlier):
    Path(f"{earlier}.ovr").write_text("stale")
    with pytest.raises(OutputError, match="overwrite="):
        check_output(earlier, False)
    with staged(earlier, True) as temporary:
        temporary.write_text("new")
    assert contents(earlier.parent) == {"map.tif": b"new"}


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_the_output_even_through_a_link(earlier, link):
    link(earlier, alias := earlier.with_name("alias.tif"))
    for output, source in ((earlier, alias), (alias, earlier)):
        with pytest.raises(OutputError, match="also an input"):
            check_output(output, True, [None, (str(source),), object()])
    with (
        pytest.raises(OutputError, match="also an input"),
        staged_folder(alias.parent, ["map.tif"], True, [alias]),
    ):
        pass


def test_places_that_cannot_hold_a_file_are_refused(earlier, monkeypatch):
    for path, cause in ((earlier.parent, "is a folder"), (earlier / "a" / "b.tif", "is a file")):
        with pytest.raises(OutputError, match=cause):
            check_output(path, True)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root, who may run the tests
    with pytest.raises(OutputError, match="not writable"):
        check_output(earlier.with_name("new.tif"), True)


def test_missing_folders_are_made_but_not_left_by_a_failure(tmp_path):
    with pytest.raises(FileNotFoundError), staged(tmp_path / "a" / "b" / "c.txt", False):
        (tmp_path / "an input").read_text()
    assert not contents(tmp_path)
    with staged(path := tmp_path / "a" / "b" / ("c" * 250), False) as temporary:
        temporary.write_text("x")
    assert contents(path.parent) == {path.name: b"x"}


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    def write():
        with staged(tmp_path / "a", False) as temporary:
            temporary.write_text("ours")
            (tmp_path / "a").write_text("theirs")

    with pytest.raises(OutputError, match="already exists"):
        write()
    assert contents(tmp_path) == {"a": b"theirs"}


def test_a_folder_loses_stale_results_and_keeps_other_files(earlier):
    folder = earlier.parent
    with staged_folder(folder, ["map*.tif"], True) as temporary:
        write_map(temporary / "map_2.tif", [[0]])
    (folder / "notes.txt").write_text("mine")
    with staged_folder(folder, ["map*.tif", "a.csv"], True) as temporary:
        write_map(temporary / "map_1.tif", [[0]])
        with staged(temporary / "a.csv", False) as table:
            table.write_text("x")
    assert contents(folder).keys() == {"notes.txt", "a.csv", RECORD} | {
        name + end for name in ("map", "map_1") for end in (".tif", ".tif.aux.xml", ".qml")
    }


@pytest.mark.parametrize("failing", range(7))
def test_a_failed_rename_restores_the_whole_earlier_set(earlier, monkeypatch, failing):
    (earlier.parent / "a.csv").write_text("old")
    before, replace, calls = contents(earlier.parent), os.replace, iter(range(99))

    def unreliable(source, destination):
        if next(calls) == failing:
            raise OSError(errno.EACCES, "Permission denied", source, None, destination)
        replace(source, destination)

    def write():
        with staged_folder(earlier.parent, ["map.tif", "a.csv"], True) as temporary:
            write_map(temporary / "map.tif", [[0]])
            (temporary / "a.csv").write_text("new")
            monkeypatch.setattr(os, "replace", unreliable)

    with pytest.raises(OutputError, match="Permission denied"):
        write()
    assert contents(earlier.parent) == before
