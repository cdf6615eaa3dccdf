import os
import signal
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

import rsclass
from rsclass.classification import cluster as connection
from rsclass.classification.cluster import Cluster
from rsclass.errors import InputError
from rsclass.progress import listening
from tests.builders import read_band, write_raster
from tests.processes import PATIENCE, DaskCluster, contents, ended, started, wait_until, writing

distributed = pytest.importorskip("distributed")

NAMES = ["blue", "green", "red", "nir"]
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with (
        DaskCluster(tmp_path_factory.mktemp("elsewhere")) as cluster,
        distributed.Client(cluster.address, set_as_default=False) as cluster.client,
    ):
        yield cluster


@pytest.fixture
def cluster(running, tmp_path, monkeypatch):
    """Two workers, whose working directory is not the test's."""
    monkeypatch.chdir(tmp_path)
    for _ in range(2 - len(running.client.nthreads())):
        running.add_worker()
    wait_until(lambda: len(running.client.nthreads()) == 2)
    return running


@pytest.fixture(scope="module")
def wide(striped, tmp_path_factory):
    """A simulated scene that takes a while in small tiles, and its map as made on this machine."""
    folder = tmp_path_factory.mktemp("wide")
    scene = write_raster(folder / "wide.tif", np.tile(striped.values, (1, 10, 10)), NAMES)
    return scene, read_band(rsclass.classify(scene, striped.model, folder / "map.tif"))


def held(cluster, name):
    """The workers that hold a result of the task function ``name``."""
    return [at for at, keys in cluster.client.has_what().items() if any(name in key for key in keys)]


def test_the_files_are_the_local_ones_and_the_workers_keep_nothing(cluster, striped):
    write_raster("s.tif", striped.values, NAMES)
    write_raster("mask.tif", (striped.values[0] > 600).astype("uint8"))
    options = {"mask": "mask.tif", "confidence": True, "majority": 3, "tile_size": 16}
    rsclass.classify("s.tif", striped.model, "here/map.tif", **options)
    rsclass.classify("s.tif", striped.model, "there/map.tif", scheduler=cluster.client, **options)
    assert contents(Path("there")) == contents(Path("here"))
    wait_until(lambda: not held(cluster, "rsclass"))
    handles = cluster.client.run(lambda: [file.path for file in __import__("psutil").Process().open_files()])
    assert ".tif" not in str(handles)


def test_work_is_bounded_and_its_shared_part_unpacked_once_a_worker(cluster):
    drawn, seen = [], []

    def count(shared, item):
        shared.append(item)
        return item, os.getpid(), len(shared)

    items = (drawn.append(number) or number for number in range(40))
    for item, worker, calls in Cluster(cluster.client, "it", 1).map(count, [], items):
        assert len(drawn) <= len(seen) + 5
        seen.append((item, worker, calls))
    assert [item for item, _, _ in seen] == list(range(40))
    assert len({(worker, calls) for _, worker, calls in seen}) == 40


def test_workers_write_a_batch_and_their_warnings_reach_the_user(cluster, cli, striped):
    write_raster("plain.tif", striped.values, NAMES)
    write_raster("bright.tif", striped.values * 2, NAMES)
    write_raster("mask.tif", (striped.values[0] > 600).astype("uint8"))
    words = [
        "batch",
        "plain.tif",
        "absent.tif",
        "bright.tif",
        "--model",
        striped.model_file,
        "--mask",
        "mask.tif",
    ]
    address = cluster.address.replace("//", "//ana:hunter2@")
    here, there = cli(*words, "-o", "here"), cli(*words, "-o", "there", "--scheduler", address, "-v")
    assert (here.exit_code, there.exit_code) == (1, 1)
    assert there.stderr.count("Warning: bright shows a shift") == 1
    assert "Classifying" not in there.stderr
    assert contents(Path("there")) == contents(Path("here"))
    assert "hunter2" not in there.stderr + cluster.log()
    assert "2 skipped" in cli(*words, "-o", "here", "--scheduler", address).stdout


def test_an_unreadable_tile_on_a_worker_is_one_line(cluster, cli, striped):
    Path("cut.tif").write_bytes(
        Path(write_raster("s.tif", np.tile(striped.values, (1, 9, 1)))).read_bytes()[:-9999]
    )
    words = ["--band-names", ",".join(NAMES), "--model", striped.model_file, "--scheduler", cluster.address]
    result = cli("classify", "cut.tif", *words, "-o", "out/map.tif")
    assert result.stderr.startswith("Error: On a Dask worker: Part of cut.tif cannot be read")
    assert not Path("out").exists()
    assert "Traceback" not in cluster.log()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_the_workers_of_a_batch_too(cluster, striped, wide):
    words = ["--model", striped.model_file, "--tile-size", 16, "--mmu", 50, "--scheduler", cluster.address]
    with started("batch", wide[0], *words, "-o", "out") as process:
        wait_until(lambda: writing("out"))
        process.send_signal(signal.SIGINT)
        assert ended(process) == (-signal.SIGINT, "Stopped.\n")
    wait_until(lambda: not held(cluster, "rsclass"))
    wait_until(lambda: not Path("out").exists() or not os.listdir("out"))


def test_killing_the_only_workers_that_hold_the_model_changes_no_pixel(cluster, striped, wide):
    doomed = cluster.client.run(os.getpid).values()

    def sabotage(step, done, total):
        if done == total // 4:
            for pid in doomed:
                os.kill(pid, KILL)
            cluster.add_worker()

    with listening(sabotage):
        options = {"scheduler": cluster.address, "worker_timeout": PATIENCE, "tile_size": 32}
        assert np.array_equal(
            read_band(rsclass.classify(wide[0], striped.model, "m.tif", **options)), wide[1]
        )
    assert not set(doomed) & set(cluster.client.run(os.getpid).values())


def test_a_worker_killed_while_writing_leaves_a_whole_batch_and_no_litter(cluster, striped, wide):
    pids = cluster.client.run(os.getpid)
    words = ["--model", striped.model_file, "--tile-size", 16, "--scheduler", cluster.address]
    with started("batch", wide[0], *words, "-o", "out") as process:
        wait_until(lambda: writing("out"))
        (busy,) = [worker for worker, tasks in cluster.client.processing().items() if tasks]
        os.kill(pids[busy], KILL)
        assert ended(process)[0] == 0
    assert np.array_equal(read_band(next(Path("out").glob("*.tif"))), wide[1])
    assert len(os.listdir("out")) == 5


def test_a_scheduler_without_workers_or_one_that_dies_is_said_in_a_line(cli, striped, tmp_path):
    words = ["classify", striped.scene, "--model", striped.model_file, "-o", tmp_path / "out" / "map.tif"]
    with DaskCluster(tmp_path) as idle:
        result = cli(*words, "--scheduler", idle.address, "--worker-timeout", 0)
        assert result.exit_code == 1
        assert f"Error: The scheduler at {idle.address} has no worker" in result.stderr
        with started(*words, "--scheduler", idle.address, "--worker-timeout", PATIENCE) as process:
            assert "has no worker. Waiting" in process.stderr.readline()
            idle.scheduler.kill()
            status, stderr = ended(process)
    assert (status, stderr.count("\n")) == (1, 1)
    assert "stopped or dropped the job" in stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("scheme", "silent"), [("tcp://", False), ("", True), ("tpc://", False)])
def test_an_unreachable_scheduler_is_one_line_without_credentials(
    cli, striped, tmp_path, monkeypatch, scheme, silent
):
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if silent:
            closed.listen()
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        words = ["--model", striped.model_file, "--scheduler", f"{scheme}ana:hunter2@{place}"]
        result = cli("batch", striped.scene, *words, "-o", tmp_path / "out")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert f"No Dask scheduler answers at {scheme}{place}." in result.stderr
    assert not contents(tmp_path)


def test_without_dask_the_message_says_how_to_install_it(striped, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install 'rsclass\[dask\]'"):
        rsclass.classify(striped.scene, striped.model, tmp_path / "map.tif", scheduler="127.0.0.1:0")
