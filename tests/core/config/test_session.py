"""Saving what was chosen on the screen."""

import errno
import os
from pathlib import Path

import pytest

from support.logs import write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.session import ChosenObjective, Session, WatchedLog
from trainwatch.core.config.settings_file import options_for_log
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.sources import atomic


def options_of(log):
    return options_for_log(ReadOptions(), os.path.abspath(log))


def test_an_objective_is_saved_only_for_the_runs_that_have_it(tmp_path):
    logs = [WatchedLog(str(tmp_path / n / "train.log"), False, n == "a[1]") for n in ("a[1]", "b")]
    said = Session(ChosenObjective("val/f1", "max")).save({}, logs)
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
