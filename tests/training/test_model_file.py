import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import rsclass
from rsclass.errors import InputError, OutputError
from rsclass.training.model_file import FORMAT_VERSION, MIGRATIONS


@pytest.fixture
def arrays(striped):
    with np.load(striped.model_file, allow_pickle=False) as file:
        return dict(file)


@pytest.mark.parametrize(
    "options",
    [
        {"C": 1, "gamma": 0.5, "context": 3, "indices": "ndvi", "class_weight": "water=2"},
        {"C": 1, "kernel": "linear"},
        {"C": 1, "kernel": "linear", "classifier": "mst-planes", "repair": False},
        {"C": 1, "gamma": 0.5, "classifier": "mst-planes"},
        {"classifier": "nearest-seed"},
    ],
)
def test_every_kind_of_model_comes_back_whole(striped, tmp_path, options):
    model = rsclass.train(striped.samples, **options)
    model.save(tmp_path / "model")
    again = rsclass.load_model(tmp_path / "model")
    for name in "scene", "recipe", "legend", "parameters", "provenance", "confidence":
        assert getattr(again, name) == getattr(model, name)
    pixels = (
        np.random.default_rng(0).normal(size=(500, len(model.feature_set.names))) / model.scaler.scale
        + model.scaler.origin
    )
    assert len(set(model.predict(pixels))) == 3
    assert (again.predict(pixels) == model.predict(pixels)).all()


def test_the_documented_format_is_enough_to_classify(striped, arrays):
    gamma = json.loads(str(arrays["header"]))["parameters"]["gamma"]
    X = (striped.samples.X - arrays["mean"]) * arrays["scale"]
    kernel = np.exp(-gamma * ((X[:, None] - arrays["vectors"]) ** 2).sum(axis=2))
    votes = np.zeros((len(X), 3))
    for p, (first, second) in enumerate(arrays["pairs"]):
        own = arrays["columns"] == p
        value = kernel[:, arrays["rows"][own]] @ arrays["weights"][own] + arrays["intercepts"][p]
        votes[np.arange(len(X)), np.where(value > 0, first, second)] += 1
    assert (votes.argmax(axis=1) + 1 == striped.model.predict(striped.samples.X)).all()


def test_saving_never_replaces_a_file_unasked(striped):
    with pytest.raises(OutputError, match="already exists"):
        striped.model.save(striped.model_file)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_refused_and_runs_nothing(tmp_path, arrays):
    (tmp_path / "plain.npz").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    np.savez(tmp_path / "inside.npz", **arrays | {"vectors": np.array([Trap(tmp_path / "ran")])})
    for name in "plain.npz", "inside.npz":
        with pytest.raises(InputError, match=name):
            rsclass.load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "model.npz", header=json.dumps({"format_version": 99, "anything": []}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        rsclass.load_model(tmp_path / "model.npz")


def test_every_earlier_version_has_a_migration():
    assert list(MIGRATIONS) == list(range(1, FORMAT_VERSION))


def test_a_version_1_model_is_saved_as_the_latest_and_keeps_its_labels(tmp_path):
    old = rsclass.load_model(Path(__file__).parents[1] / "released/v1/model.npz")
    old.save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as file:
        assert json.loads(str(file["header"]))["format_version"] == FORMAT_VERSION
    new = rsclass.load_model(tmp_path / "model.npz")
    for name in "scene", "recipe", "legend", "parameters", "provenance", "confidence":
        assert getattr(new, name) == getattr(old, name)
    pixels = old.novelty.landmarks / old.scaler.scale + old.scaler.origin
    assert (new.predict(pixels) == old.predict(pixels)).all()


@pytest.mark.parametrize("version", [0, True, 1.0, "1", None])
def test_a_version_that_never_was_is_refused(tmp_path, arrays, version):
    header = json.loads(str(arrays["header"])) | {"format_version": version}
    np.savez(tmp_path / "model.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(InputError, match="format version"):
        rsclass.load_model(tmp_path / "model.npz")


def test_sizes_are_checked_before_anything_is_unpacked(tmp_path, arrays, monkeypatch):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "<f8", "fortran_order": False, "shape": (10**11, 4)}
    )
    np.savez(tmp_path / "model.npz", **{name: array for name, array in arrays.items() if name != "vectors"})
    with zipfile.ZipFile(tmp_path / "model.npz", "a") as archive:
        archive.writestr("vectors.npy", claim.getvalue())
    with pytest.raises(InputError, match="vectors"):
        rsclass.load_model(tmp_path / "model.npz")
    monkeypatch.setattr("rsclass.training.model_file.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        rsclass.load_model(tmp_path / "model.npz")


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_model_past_the_limit_is_refused_under_a_memory_cap(striped, tmp_path):
    import resource

    with (
        zipfile.ZipFile(tmp_path / "model.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("vectors.npy", "w") as member,
    ):
        for _ in range(65):
            member.write(bytes(2**24))
    words = ["classify", striped.scene, "--model", tmp_path / "model.npz", "-o", tmp_path / "map.tif"]
    result = subprocess.run(
        [sys.executable, "-m", "rsclass", *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "limit of 1 GiB" in result.stderr


def test_damaged_bytes_give_a_clear_error_or_the_same_model(striped, tmp_path):
    rng, whole = np.random.default_rng(0), striped.model_file.read_bytes()
    expected, refused = striped.model.predict(striped.samples.X), 0
    for trial in range(300):
        damaged = bytearray(whole[: rng.integers(len(whole))] if trial % 10 == 0 else whole)
        for at in rng.integers(0, min(len(damaged), 700 if trial % 2 else len(whole)), 2):
            damaged[-1 - at] = rng.integers(256)
        (tmp_path / "model.npz").write_bytes(damaged)
        try:
            assert (rsclass.load_model(tmp_path / "model.npz").predict(striped.samples.X) == expected).all()
        except InputError:
            refused += 1
    assert refused > 200


def mutated(value, rng):
    """JSON with one part replaced by something else."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key = keys[rng.integers(len(keys))]
        value[key] = mutated(value[key], rng)
        return value
    return [None, -1, 0, 2**70, 1e308, float("nan"), "", "x", [], {}, [[1]], True][rng.integers(12)]


def test_wrong_content_gives_a_clear_error_or_a_model_that_works(striped, arrays, tmp_path):
    rng, refused = np.random.default_rng(1), 0
    changes = [
        lambda a: a[1:],
        lambda a: -a,
        lambda a: a + 10**6,
        lambda a: a * np.nan,
        np.ravel,
        lambda a: a[:0],
    ]
    for trial in range(250):
        name = "header" if trial % 2 else rng.choice(sorted(set(arrays) - {"header"}))
        if name == "header":
            change = json.dumps(mutated(json.loads(str(arrays[name])), rng))
        else:
            change = changes[rng.integers(len(changes))](arrays[name])
        np.savez(tmp_path / "model.npz", **arrays | {name: change})
        try:
            assert str(rsclass.load_model(tmp_path / "model.npz"))
            rsclass.classify(
                striped.scene, tmp_path / "model.npz", tmp_path / "map.tif", overwrite=True, novelty=True
            )
        except InputError:
            refused += 1
    assert refused > 150
