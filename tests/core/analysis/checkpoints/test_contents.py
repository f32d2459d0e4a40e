"""What the first and last bytes of a file of weights show."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import weights
from support.logs import append, write
from trainwatch.core.analysis.checkpoints import contents
from trainwatch.core.sources.files import LOCAL

MIB = 1 << 20


def is_whole(content):
    return contents.is_whole(LOCAL, str(write(Path("model"), content)))


def with_header(header):
    return len(header).to_bytes(8, "little") + header


@pytest.mark.parametrize(
    "content",
    [
        weights.zipped(),
        weights.zipped(comment=b"saved by a test" * 20),
        weights.zipped(100_000, comment=b"x" * 65_535),
        weights.safetensors(),
        with_header(b'{"__metadata__": {}}'),
    ],
    ids=["zip", "zip with comment", "zip with longest comment", "safetensors", "no tensors"],
)
def test_a_file_is_whole_only_with_its_last_byte(content):
    assert is_whole(content) is True
    for size in (0, 20, len(content) * 6 // 10, len(content) - 1):
        assert is_whole(content[:size]) is False


def test_a_zip_is_not_whole_where_its_weights_resemble_an_end_record():
    content = weights.zipped()
    assert {is_whole(content[:size]) for size in range(4, 120)} == {False}


@pytest.mark.parametrize("version", [0, 1, 2, 3])
def test_hdf5_shows_that_it_is_cut_but_never_that_it_is_whole(version):
    content = weights.hdf5(version=version)
    assert (is_whole(content), is_whole(content[:-1])) == (None, False)


@pytest.mark.parametrize(
    "content",
    [
        b"\x80\x04 a pickle",
        weights.hdf5(version=4)[:-1],
        weights.hdf5(address_bytes=4)[:-1],
        weights.hdf5()[:9],
        with_header(b'{"broken'),
        with_header(b'{"weight": {"shape": [1]}}'),
        (100_000_000).to_bytes(8, "little") + b'{"longer than safetensors allows',
    ],
    ids=range(7),
)
def test_content_that_is_not_understood_shows_nothing(content):
    assert is_whole(content) is None


def test_a_very_long_header_is_not_read(monkeypatch):
    header = b'{"__metadata__": {}}'
    monkeypatch.setattr(contents, "_MAX_HEADER_BYTES_READ", len(header))
    assert (is_whole(with_header(header)), is_whole(with_header(header + b" "))) == (True, None)


@pytest.mark.parametrize(
    ("size", "age", "added", "expected"),
    [(MIB, 2, b"more", False), (MIB, 2, b"", None), (MIB, 3, b"more", None), (999, 0, b"x", None)],
)
def test_a_large_fresh_file_is_watched_for_growth(monkeypatch, size, age, added, expected):
    os.utime(write(Path("model.pkl"), bytes(size)), (1000, 1000))

    def sleep(seconds):
        assert 0 < seconds < 1
        append("model.pkl", added)

    monkeypatch.setattr(contents, "time", SimpleNamespace(time=lambda: 1000 + age, sleep=sleep))
    assert contents.is_whole(LOCAL, "model.pkl") is expected
