"""Programs written against a release keep working, and what it stored still opens."""

import json
import shutil
from pathlib import Path

import pytest
from promises import record
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.logs import trainwatch

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def quick_calls(monkeypatch):
    monkeypatch.setattr(record, "call", lambda folder, *words: trainwatch(*words, cwd=folder))


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/surface.json")))
def release(request):
    return HERE / request.param


@pytest.fixture
def promised(release):
    return json.loads((release / "surface.json").read_text())


def test_commands_and_flags(promised):
    now = record.commands()
    for command, options in promised["commands"].items():
        for name, option in options.items():
            assert now[command][name]["flag"] == option["flag"]
            assert set(now[command][name]["choices"]) >= set(option["choices"])


def test_the_python_api(promised):
    now, then = record.api(), promised["api"]
    assert now["series"] == then["series"]
    for part, names in then.items():
        assert [name for name in now[part] if name in names] == names


def test_json_keys_and_the_names_of_runs_formats_and_series(promised, tmp_path):
    now = record.summaries(tmp_path)
    assert set(now["keys"]) >= set(promised["keys"])
    for log, then in promised["logs"].items():
        run = now["logs"][log]
        assert (run["name"], run["format"]) == (then["name"], then["format"])
        assert set(run["series"]) >= set(then["series"])


def test_exit_codes(promised, tmp_path):
    assert record.exit_codes(tmp_path) == promised["exit codes"]


def test_the_settings_file(release, promised, tmp_path):
    shutil.copy(release / "trainwatch.toml", tmp_path)
    assert record.with_settings(tmp_path) == promised["settings"]


def losses_in(export):
    """The losses in all of an export's folders, as TensorBoard reads them."""
    folders = {file.parent for file in export.rglob("events*")}
    readers = (EventAccumulator(str(folder), {"scalars": 0}).Reload() for folder in folders)
    return sorted((p.step, p.value) for reader in readers for p in reader.Scalars("train/loss"))


@pytest.mark.parametrize("name", record.EXPORTS)
def test_an_export_is_continued_with_no_point_lost_or_doubled(release, name, tmp_path):
    source, _, files = record.EXPORTS[name]
    export = Path(shutil.copytree(release / name, tmp_path / "tb"))
    index = export / "trainwatch-export.json"
    index.write_text(index.read_text().replace(record.ROOT, str(tmp_path)))
    assert len(losses_in(export)) == 30
    record.write_files(tmp_path, files)
    for _ in range(2):
        done = record.call(tmp_path, "export", source, "--to", "tensorboard", "-o", "tb")
        assert done.returncode == 0, done.stderr
        steps, values = zip(*losses_in(export), strict=True)
        assert steps == tuple(range(1, 61))
        assert values == pytest.approx([record.loss_at(step) for step in steps], abs=1e-4)
