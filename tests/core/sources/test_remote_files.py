"""A far machine's files read as they do here, whichever shell and tools it has."""

import os
import random
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from support.logs import write
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.remote_files import RemoteFiles

TOOLS = ("sh", "cat", "date", "dd", "gzip", "head", "ls", "stat", "tail", "xargs")
ODD_NAMES = (
    *(
        "plain.log",
        "größe.log",
        "实验.log",
        "训练.log",
        "\ntwo\nlines",
        "re\rturn",
        " lead",
        "trail ",
    ),
    *("a -> b", "-n", "*", 'it\'s "so"', "back\\slash", "%s", ".hidden", "..dots", "==> x <=="),
    os.fsdecode(b"latin\xe9"),
)


@pytest.fixture(params=["usual", "busybox", "bare"])
def tools(request, tmp_path_factory):
    """A folder with all that the far side has. A bare one lacks stat and gzip."""
    folder, busybox = tmp_path_factory.mktemp("tools"), shutil.which("busybox")
    if request.param == "busybox" and not busybox:
        pytest.skip("needs BusyBox (Debian: busybox)")
    for name in set(TOOLS) - ({"stat", "gzip"} if request.param == "bare" else set()):
        (folder / name).symlink_to(busybox if request.param == "busybox" else shutil.which(name))
    return folder


@pytest.fixture
def far(tools, tmp_path, monkeypatch):
    """The shell runs here. The tests of the connection have a real ssh before it."""
    connect = write(tools / "connect", f"#!/bin/sh\nPATH={tools} HOME={tmp_path} exec sh\n")
    connect.chmod(0o755)
    monkeypatch.setenv("TRAINWATCH_SSH", str(connect))
    files = RemoteFiles("gpu1")
    with closing(files.shell):
        yield files


def listed(files, folder, most=100):
    listing = files.listing(folder, most, lambda name: True)
    return [entry[:3] for entry in listing.entries], listing.complete


def test_no_name_is_lost_or_changed(far):
    for name in ODD_NAMES:
        write(Path("é", name), os.fsencode(f"{name}\n==> other <==\n\0 end"))
        Path("é", f"{name} folder").mkdir()
    Path("é/broken").symlink_to("nowhere")
    os.mkfifo("é/pipe")
    assert listed(far, "é") == listed(LOCAL, "é")
    assert len(listed(far, "é")[0]) == 2 * len(ODD_NAMES)
    paths = ["é/missing", *(f"é/{name}" for name in ODD_NAMES), "é/gone"]
    assert far.heads(paths, 100) == LOCAL.heads(paths, 100)
    assert far.heads(["é/gone", "~/é/-n"], 2) == {"~/é/-n": b"-n"}
    assert far.glob("é/*.log") == LOCAL.glob("é/*.log")
    assert all(far.open(path).read(0, 100) == Path(path).read_bytes() for path in paths[1:-1])


def test_a_listing_tells_links_and_whether_it_is_whole(far):
    Path("runs").mkdir()
    assert listed(far, "runs") == ([], True)
    write(Path("runs/a"), "x"), write(Path("runs/b"), "x")
    Path("runs/latest").symlink_to("a")
    a, b, latest = (entry.identity for entry in far.entries("runs"))
    assert latest == a != b
    assert listed(far, "runs", 3)[1]
    assert listed(far, "runs", 2) == ([("a", False, 1), ("b", False, 1)], False)


def test_any_part_of_a_file_is_read_even_beyond_4_gib(far, log):
    start, data = 5 << 30, random.Random(0).randbytes(200_000)
    with log.open("wb") as file:
        file.seek(start)
        file.write(data)
    handle = far.open(str(log))
    for offset, size in ((0, 10), (65_535, 2), (7, 150_000), (100_000, 1 << 20), (300_000, 5)):
        assert handle.read(start + offset, size) == data[offset : offset + size]


def test_a_missing_tool_is_named(far, tools):
    (tools / "xargs").unlink()
    with pytest.raises(TrainwatchError, match="without xargs"):
        listed(far, ".")
    (tools / "dd").unlink()
    with pytest.raises(TrainwatchError, match="without dd"):
        far.open(str(write(Path("a.log"), "text"))).read(0, 4)
