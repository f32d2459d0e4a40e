"""Writing choices into trainwatch.toml."""

import os

import pytest

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.saving import Change, save
from trainwatch.core.config.settings_file import options_for_log

OLD_FILE = """# Ours.
metric = "val/acc"  # not the loss

[[log]]  # the GANs
match = "gan-*.log"
loss = "G"
"""


def options_of(log):
    return options_for_log(ReadOptions(), os.path.abspath(log))


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_an_old_file_keeps_its_comments_sections_and_encoding(tmp_path, encoding, line_end):
    path = tmp_path / "trainwatch.toml"
    path.write_bytes(OLD_FILE.replace("\n", line_end).encode(encoding))
    save(path, [Change({"metric": "val/f1", "pinned": ["train/kl"]}, None, None)])
    lines = path.read_bytes().decode(encoding).split(line_end)
    assert set(OLD_FILE.replace("val/acc", "val/f1").split("\n")) <= set(lines)
    assert options_of("gan-1.log") == ReadOptions(metric="val/f1", loss="G", pinned=("train/kl",))
    assert options_of("other.log") == ReadOptions(metric="val/f1", pinned=("train/kl",))
