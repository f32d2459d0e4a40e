"""A checkpoint that was cut short is incomplete, and one that is merely unknown is not."""

from pathlib import Path

import pytest

from support import jobs, weights
from support.checkpoints import FarFiles, folders_around
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.completeness import Inspector
from trainwatch.core.errors import DisconnectedError, TrainwatchError
from trainwatch.core.sources.files import LOCAL

ZIP, CUT = weights.zipped(), weights.zipped()[:-1]
MODEL = {"config.json": "{}", "model.safetensors": weights.safetensors()}
STATE = {"trainer_state.json": "{}"}
LATEST = "../latest_checkpointed_iteration.txt"
UNCONFIRMED = "its save began, and was never confirmed"


def shards(*numbers, of=2, name="model-{}.bin"):
    return {name.format(f"{number:05d}-of-{of:05d}"): "weights" for number in numbers}


def inspect(checkpoint, earlier=(), *, marker=None, files=LOCAL, cache=None):
    inspector = Inspector(folders_around(files=files), marker, {} if cache is None else cache)
    return inspector.inspect(checkpoint, earlier)


def fault_of(checkpoint, earlier=(), **options):
    found = inspect(checkpoint, earlier, **options)
    assert found.presence == ("incomplete" if found.caveat else "saved")
    return found.caveat


def file(content, name="step_30.pt", *, numbered=True, **fields):
    jobs.files({f"ckpt/{name}": content})
    return Checkpoint(30, f"ckpt/{name}", "saved", len(content), numbered=numbered, **fields)


def folder(contents, step=30, **fields):
    path = f"ckpt/step_{step}"
    Path(path).mkdir(parents=True)
    jobs.files({f"{path}/{name}": content for name, content in contents.items()})
    return Checkpoint(step, path, "saved", numbered=True, is_folder=True, **fields)


@pytest.mark.parametrize(
    ("content", "unconfirmed", "fault"),
    [
        (ZIP, False, None),
        (CUT, False, "the file ends early"),
        (ZIP, True, None),
        (b"unknown", False, None),
        (b"unknown", True, UNCONFIRMED),
    ],
    ids=range(5),
)
def test_a_files_content_outweighs_the_log(content, unconfirmed, fault):
    assert fault_of(file(content, unconfirmed=unconfirmed)) == fault


def test_an_unknown_file_is_cut_if_it_has_under_half_the_usual_size():
    sizes = [9000] * 6 + [10, 1000, 1000, 1000, 9000]
    earlier = [file(bytes(size), f"step_{n}.pt") for n, size in enumerate(sizes)]
    assert fault_of(file(bytes(499)), earlier) == "it is far smaller than those before it"
    assert fault_of(file(bytes(500)), earlier) is None
    assert fault_of(file(weights.zipped(80)), earlier) is None


def test_only_numbered_files_of_one_kind_are_compared_by_size():
    large = bytes(1000)
    assert fault_of(file(b"x"), [file(large, "step_20.ckpt")]) is None
    assert fault_of(file(b"x"), [file(large, "model.pt", numbered=False)]) is None
    assert fault_of(file(b"x", "best.pt", numbered=False), [file(large)]) is None


@pytest.mark.parametrize(
    ("contents", "fault"),
    [
        (MODEL, None),
        ({}, "the folder holds no weights"),
        ({"config.json": "{}", "sub/rng_state_0.pth": "x"}, "the folder holds no weights"),
        ({**MODEL, "optimizer.pt": CUT}, "optimizer.pt ends early"),
        ({"rank_0/model.pt": CUT}, "rank_0/model.pt ends early"),
        ({**MODEL, "notes.txt": ""}, None),
        ({**MODEL, "rank_0/extra.pt/data": "x"}, None),
        (shards(1, 2), None),
        ({**shards(1, 2), **shards(1, of=3, name="vae-{}.bin")}, "it lacks some of its 3 shards"),
        ({**shards(1), "other.bin": "x", "model-card.md": "x"}, "it lacks some of its 2 shards"),
        ({"__0_0.distcp": "weights", ".metadata": "index"}, None),
        ({"__0_0.distcp": "weights"}, "it lacks .metadata"),
        ({"__0_0.distcp": "weights", ".metadata": ""}, "it lacks .metadata"),
        ({"model/__0_0.distcp": "weights", "model/.metadata": "index"}, None),
        ({**MODEL, LATEST: "20\n"}, "latest_checkpointed_iteration.txt names an earlier one"),
        ({**MODEL, LATEST: "30"}, None),
        ({**MODEL, LATEST: "release"}, None),
        ({**MODEL, "../step_30-unfinished": ""}, "its trainer has marked it as unfinished"),
        ({**MODEL, "../step_40-unfinished": ""}, None),
    ],
)
def test_what_makes_a_folder_incomplete(contents, fault):
    assert fault_of(folder(contents)) == fault


@pytest.mark.parametrize(
    ("contents", "fault"),
    [(MODEL, "it lacks trainer_state.json"), ({**MODEL, **STATE}, None), ({"own.pt": ZIP}, None)],
)
def test_the_trainers_marker_is_expected_only_in_a_folder_of_its_kind(contents, fault):
    assert fault_of(folder(contents), marker="trainer_state.json") == fault


def test_a_marker_is_expected_if_the_folder_before_has_one():
    earlier = [folder(MODEL, 10), folder({**MODEL, "a/.metadata": "x"}, 20), file(ZIP, "25.pt")]
    assert fault_of(folder(MODEL), earlier) == "it lacks a/.metadata"


@pytest.mark.parametrize(
    ("contents", "fault"),
    [(MODEL, UNCONFIRMED), ({**MODEL, **STATE}, None), ({**MODEL, LATEST: "30"}, None)],
)
def test_a_marker_confirms_a_save_that_the_log_has_not(contents, fault):
    assert fault_of(folder(contents, unconfirmed=True)) == fault


@pytest.mark.parametrize(
    ("contents", "fault"),
    [
        ({"model.pt": bytes(499)}, "it is far smaller than the one before it"),
        ({"model.pt": bytes(500)}, None),
        ({"model.pt": bytes(99), **STATE}, None),
    ],
)
def test_a_folder_without_a_marker_is_cut_if_it_has_under_half_the_size(contents, fault):
    assert fault_of(folder(contents), [folder({"model.pt": bytes(1000)}, 20)]) == fault


@pytest.mark.parametrize(("size", "is_found"), [(9000, True), (750, False), (8, True)])
def test_of_many_files_the_largest_and_the_smallest_are_opened(size, is_found):
    whole = {f"rank_{n}.pt": weights.zipped(400 * n) for n in range(1, 12)}
    fault = fault_of(folder({**whole, "rank_5x.pt": weights.zipped(20_000)[:size]}))
    assert fault == ("rank_5x.pt ends early" if is_found else None)


def test_a_folders_size_is_that_of_its_files_down_to_one_level():
    contents = {"model.pt": bytes(100), "a/state.pt": bytes(20), "a/b/deep.pt": bytes(3)}
    assert inspect(folder(contents)).size == 120


@pytest.mark.parametrize(("count", "size"), [(8, 80), (9, None)])
def test_a_folder_with_too_many_sub_folders_has_no_size(count, size):
    found = inspect(folder({f"rank_{n}/model.pt": bytes(10) for n in range(count)}))
    assert (found.presence, found.size) == ("saved", size)


def test_a_whole_file_is_read_once_until_it_changes():
    files, cache = FarFiles(), {}
    faults = [fault_of(file(content), files=files, cache=cache) for content in (ZIP, ZIP, CUT)]
    assert (faults, len(files.opened)) == ([None, None, "the file ends early"], 2)


def test_an_incomplete_file_may_be_finished_without_growing():
    cache, reserved = {}, ZIP[:100].ljust(len(ZIP), b"\0")
    faults = [fault_of(file(content), cache=cache) for content in (reserved, ZIP)]
    assert faults == ["the file ends early", None]


def test_files_that_may_not_be_read_are_no_evidence():
    closed = FarFiles(TrainwatchError("permission denied"))
    assert fault_of(file(CUT), files=closed) is None
    assert fault_of(folder({**MODEL, LATEST: "20"}), files=closed) is None


def test_a_lost_connection_does_not_let_a_file_pass():
    with pytest.raises(DisconnectedError):
        inspect(file(CUT), files=FarFiles(DisconnectedError("gpu1 does not answer")))
