"""The real commands, in processes of their own, when things go wrong."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio

import rsclass
from tests.builders import read_band, write_raster
from tests.io.range_server import LOGIN, ranges_sent, serving
from tests.processes import PATIENCE, contents, ended, read_until, started, visible, wait_until, writing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, limits and capabilities")

COMMANDS = ["classify", "batch", "run", "train"]
SLOWLY = ["--tile-size", 16, "--threads", 2]

# Begins a result, and then enters a native call that would outlast the tests and cannot be interrupted.
STUCK = """
import hashlib, signal, sys
from rsclass.cli.stopping import stoppable
from rsclass.io.staging import staged
signal.signal(signal.SIGINT, signal.default_int_handler)
with stoppable(), staged(sys.argv[1], False) as temporary:
    temporary.write_text("half")
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 6400)
"""


@pytest.fixture(scope="module")
def scenes(striped, tmp_path_factory):
    """A simulated scene in small blocks, the same with a damaged block, and labels that are noise."""
    folder = tmp_path_factory.mktemp("scenes")
    layout = {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "deflate"}
    values, names = np.tile(striped.values, (1, 12, 12)), striped.model.scene.bands
    good = write_raster(folder / "scene.tif", values, names, **layout)
    with rasterio.open(good) as dataset:
        offset = int(dataset.get_tag_item("BLOCK_OFFSET_12_9", "TIFF", bidx=1))
    damaged = bytearray(good.read_bytes())
    damaged[offset : offset + 64] = bytes(64)
    (folder / "damaged.tif").write_bytes(damaged)
    noise = np.random.default_rng(0).integers(1, 4, (300, 300), dtype="uint8")
    expected = read_band(rsclass.classify(good, striped.model, folder / "map.tif", smooth=0))
    return SimpleNamespace(
        good=good,
        damaged=folder / "damaged.tif",
        noise=write_raster(folder / "noise.tif", noise),
        map=expected,
    )


@pytest.fixture
def job(striped, scenes, tmp_path):
    """The words of a command that writes into ``job.folder``, replacing what is there."""

    def words(command, scene=scenes.good):
        trains = command in ("run", "train")
        given = (
            ["--labels", striped.labels, "-C", 1, "--gamma", 0.5]
            if trains
            else ["--model", striped.model_file]
        )
        name = {"classify": "map.tif", "train": "model.npz"}.get(command, "")
        given += ["--smooth", 0]  # a run would choose another reach than the model has
        return [command, scene, *given, "-o", words.folder / name, "--overwrite"]

    words.folder = tmp_path / "out"
    return words


def earlier_results(cli, job, command):
    """Run ``command`` with other options than the test will, and give what it wrote."""
    assert cli(*job(command), *(["--seed", 1] if command == "train" else ["--majority", 3])).exit_code == 0
    return contents(job.folder)


def let_it_work(process, seconds):
    """Wait for ``seconds`` of its processor time, which is the same progress whatever the machine's load."""

    def spent():
        assert process.poll() is None
        return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) / os.sysconf("SC_CLK_TCK")

    start = spent()
    wait_until(lambda: spent() > start + seconds)


def assert_stops(process, number):
    process.send_signal(number)
    status, stderr = ended(process)
    assert status == -number
    assert stderr.endswith("Stopped.\n")
    assert "Traceback" not in stderr


def assert_one_line(process, *phrases):
    status, stderr = ended(process)
    assert status == 1
    assert all(phrase in stderr for phrase in phrases)
    assert stderr.splitlines()[-1].startswith("Error: ")
    assert "Traceback" not in stderr


def test_a_call_that_cannot_be_interrupted_is_not_waited_for(tmp_path):
    command = [sys.executable, "-c", STUCK, tmp_path / "new" / "result"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            let_it_work(process, 0.05)
            assert_stops(process, signal.SIGINT)
        finally:
            process.kill()
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("command", "number"),
    [("classify", "SIGINT"), ("classify", "SIGTERM"), ("batch", "SIGTERM"), ("run", "SIGINT")],
)
def test_a_stop_among_the_tiles_leaves_the_earlier_results_and_nothing_else(cli, job, command, number):
    before = earlier_results(cli, job, command)
    with started(*job(command), *SLOWLY, "--novelty") as process:
        wait_until(lambda: writing(job.folder))
        assert_stops(process, getattr(signal, number))
    assert contents(job.folder) == before


def test_ctrl_c_during_the_first_compilation(job, tmp_path):
    with started(*job("classify"), NUMBA_CACHE_DIR=str(tmp_path / "empty")) as process:
        read_until(process, "Compiling")
        assert_stops(process, signal.SIGINT)
    assert not job.folder.exists()


@pytest.mark.parametrize(("command", "options"), [("run", []), ("train", ["-C", 1e4, "--gamma", 5])])
def test_ctrl_c_while_tuning_and_in_a_long_fit(scenes, job, command, options):
    words = [command, scenes.good, "--labels", scenes.noise, *options, "-o", job.folder / "result", "-v"]
    with started(*words, "--threads", 2) as process:
        read_until(process, "Opened")
        let_it_work(process, 1.5)
        assert_stops(process, signal.SIGINT)
    assert not job.folder.exists()


def test_a_signal_that_nohup_ignores_stays_ignored(job):
    with started(
        *job("classify"), *SLOWLY, before=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    ) as process:
        wait_until(lambda: writing(job.folder))
        process.send_signal(signal.SIGHUP)
        assert ended(process)[0] == 0


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_second_run_is_refused_and_after_a_kill_a_rerun_leaves_no_litter(cli, job, scenes, command):
    before = earlier_results(cli, job, command)
    with started(*job(command), *SLOWLY) as process:
        wait_until(lambda: writing(job.folder))
        process.send_signal(signal.SIGSTOP)
        second = cli(*job(command))
        assert (second.exit_code, second.stderr[:29]) == (1, "Error: Another run is writing")
    assert visible(job.folder) == before != contents(job.folder)
    assert cli(*job(command)).exit_code == 0
    assert contents(job.folder).keys() == before.keys()
    assert np.array_equal(read_band(next(job.folder.glob("*.tif"))), scenes.map)


def test_a_batch_clears_a_killed_runs_litter_though_its_scene_has_left_the_list(cli, job, striped):
    with started(*job("batch"), *SLOWLY):
        wait_until(lambda: writing(job.folder))
    assert contents(job.folder)
    assert cli(*job("batch", striped.scene)).exit_code == 0
    assert contents(job.folder) == visible(job.folder)


@pytest.mark.parametrize(("command", "compiled"), [*((name, True) for name in COMMANDS), ("train", False)])
def test_a_full_disk_spares_the_earlier_results(cli, job, tmp_path, command, compiled):
    import resource

    before = earlier_results(cli, job, command)
    limit = 100 if command != "run" else len(before["model.npz"]) + 1000

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    cache = {} if compiled else {"NUMBA_CACHE_DIR": str(tmp_path / "empty")}
    with started(*job(command), before=fill, PYTHONDONTWRITEBYTECODE="1", **cache) as process:
        assert_one_line(process, "File too large", "cannot be written")
    assert contents(job.folder) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unwritable_folder_is_refused(job, command):
    libc = ctypes.CDLL(None)

    def heed_permissions():
        if os.geteuid() == 0:
            assert libc.prctl(24, 1, 0, 0, 0) == 0  # PR_CAPBSET_DROP of CAP_DAC_OVERRIDE

    job.folder.mkdir(mode=0o555)
    with started(*job(command), before=heed_permissions) as process:
        assert_one_line(process, f"The folder {job.folder} is not writable")
    assert not contents(job.folder)


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_an_unreadable_tile_spares_the_earlier_map(cli, job, scenes, command):
    before = earlier_results(cli, job, command)
    with started(*job(command, scenes.damaged)) as process:
        assert_one_line(process, "damaged.tif cannot be read")
    assert contents(job.folder) | {"summary.csv": None} == before | {"summary.csv": None}


def test_a_whole_run_on_a_url_keeps_its_credentials_to_itself(job, scenes):
    folder = scenes.good.parent
    with serving(folder, LOGIN) as host:
        url, said = f"http://{LOGIN}@{host}/scene.tif?sig=hunter2", ""
        for command in "train", "run":
            with started(*job(command, url), "-v", no_proxy="127.0.0.1") as process:
                said += "".join(process.communicate(timeout=PATIENCE))
            assert process.returncode == 0, said
            if command == "train":  # the labels lie in 2 of 204 blocks, and the vote reaches their neighbours
                fetched = sum(stop - start for start, stop in ranges_sent(folder))
                assert fetched < scenes.good.stat().st_size * 20 / 204
    assert np.array_equal(read_band(job.folder / "map.tif"), scenes.map)
    with np.load(job.folder / "model.npz") as model:
        said += str(model["header"])
    assert f"http://{host}/scene.tif" in (job.folder / "run.toml").read_text()
    assert "hunter2" not in said + repr(contents(job.folder))
