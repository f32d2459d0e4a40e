"""Writing choices into trainwatch.toml, and turning a picked number into options."""

import errno
import os
from pathlib import Path

import pytest

from support.logs import points, run_of, write
from trainwatch.core.config.corrections import correct, numbers_in
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.saving import Change, save
from trainwatch.core.config.session import Objective, Session, WatchedLog
from trainwatch.core.config.settings_file import options_for_log
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources import atomic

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


def test_an_objective_is_saved_only_for_the_runs_that_have_it(tmp_path):
    logs = [WatchedLog(str(tmp_path / n / "train.log"), False, n == "a[1]") for n in ("a[1]", "b")]
    said = Session(Objective("val/f1", "max")).save({}, logs)
    assert said == f"Saved metric, direction to {tmp_path / 'trainwatch.toml'}."
    assert [options_of(log.path).metric for log in logs] == ["val/f1", None]


def test_a_folder_that_cannot_be_written_gets_a_way_out(tmp_path, monkeypatch):
    """Permissions do not bind root, so the refusal is made here."""
    folder = write(tmp_path / "theirs" / "train.log", "").parent

    def refuse(path, *arguments, **options):
        if Path(path).parent == folder:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return open(path, *arguments, **options)

    monkeypatch.setattr(atomic, "open", refuse, raising=False)
    monkeypatch.chdir(write(tmp_path / "mine" / "notes", "").parent)
    logs = [WatchedLog(str(folder / "train.log"), True, False)]
    with pytest.raises(TrainwatchError, match=r"theirs/trainwatch.toml: permission denied.*empty"):
        Session().save({"x": "tokens"}, logs)
    write(Path("trainwatch.toml"), "")
    Session().save({"x": "tokens"}, logs)
    assert options_of(logs[0].path).x == "tokens"


@pytest.mark.parametrize(
    ("template", "picked", "purpose", "series", "last"),
    [
        ("{n}0 {v} 0.25", 1, "loss", "train/loss", (9, 9.5)),
        ("step {n} loss 0.5 err {v}", 2, "loss", "train/loss", (9, 9.5)),
        ("step {n} tick {n}00 loss {v}", 1, "step", "train/loss", (900, 9.5)),
        ("step {n} loss 0.5 <<{v}>>", 2, "chart", None, (9, 9.5)),
    ],
)
def test_a_picked_number_is_read_as_what_it_is(template, picked, purpose, series, last):
    lines = [template.format(n=n, v=f"{n}.5") for n in range(1, 10)]
    text = "\n".join(lines) + "\n"
    format = run_of(text).reading.format
    number = numbers_in(lines[2], format)[picked]
    correction, name = correct(lines[2], number, purpose, format, ReadOptions())
    assert points(run_of(text, **correction._asdict()), series or name)[-1] == last
