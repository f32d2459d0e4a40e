"""However a job's bytes arrive, a followed export ends with the points of a one-shot export."""

import io
import json
from contextlib import closing
from pathlib import Path

import pytest

from support import jobs, logs, replay
from support.logs import runs_in, write
from trainwatch.core.exports.following import FollowedExport
from trainwatch.core.exports.stream import JsonStream
from trainwatch.core.exports.tables import TableFile
from trainwatch.core.exports.tensorboard import TensorBoardFolder

TESTS = Path(__file__).parent.parent
CASES = (path for path in TESTS.glob("cases/*/*") if not path.name.endswith(".expected.json"))
FIXTURES = sorted(
    [
        *CASES,
        *TESTS.glob("logs/*.log"),
        *TESTS.glob("trackers/*.wandb"),
        TESTS / "trackers" / "mlflow-run",
    ]
)
JOBS = {
    "a log, a table and a state": {
        "train.log": jobs.log_text(),
        "metrics.csv": jobs.table_text(),
        "checkpoint-40/trainer_state.json": jobs.state_text(40),
    },
    "resumed in another log": {
        "slurm-8.out": jobs.log_text(1, 30) + jobs.ERROR,
        "slurm-9.out": "Resuming from checkpoint step_20.pt\n" + jobs.log_text(21, 60),
    },
    "ranks": {f"rank{rank}.log": jobs.log_text(seed=rank) for rank in range(3)},
    "a sweep": {
        **{f"seed{seed}/train.log": jobs.log_text(seed=seed) for seed in range(2)},
        **{f"seed{seed}/metrics.csv": jobs.table_text(seed=seed) for seed in range(2)},
    },
}


def exported(folder, polls, *, several, follow):
    """Gives each poll's runs to each kind of export, and returns the points that they end with."""
    table, stream = Path(folder, "out.csv"), io.StringIO()
    with closing(TensorBoardFolder(f"{folder}/tb", several=several)) as board:
        exports = [
            TableFile(str(table), "csv", several=several, typed=[]),
            JsonStream(stream, several=several),
            board,
        ]
        exports = [FollowedExport(export) if follow else export for export in exports]
        for runs in polls:
            for export in exports:
                export.update(runs)
    for row in map(json.loads, stream.getvalue().splitlines()):
        # What a program that was written for the first release relies on.
        assert "step" in row
        assert all(float(value) is not None for key, value in row.items() if key != "run")
    return {
        "csv": replay.points_in_csv(table.read_text()) if table.exists() else {},
        "stream": replay.points_in_stream(stream.getvalue()),
        "tensorboard": replay.curves_in_events(Path(folder, "tb"), heeds_restarts=True),
        "its fast loader": replay.curves_in_events(Path(folder, "tb"), heeds_restarts=False),
    }


def assert_live_equals_once(original, seed, cuts):
    copy, several = Path("copy", original.name), original.is_dir()
    polls = replay.replayed(original, copy, seed, cuts)
    live = exported("live", polls, several=several, follow=True)
    assert live == exported("once", [runs_in(copy)], several=several, follow=False)
    return live


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_each_sample_log(path):
    assert_live_equals_once(path, seed=path.name, cuts=2)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", JOBS)
def test_a_job_of_several_files(name, seed):
    for path, text in JOBS[name].items():
        write(Path("job", path), text)
    if name.startswith("a log"):
        jobs.events("job", {"train/loss": jobs.curve(), "eval/f1": {20: 0.5, 40: 0.75}})
    assert all(assert_live_equals_once(Path("job"), seed, cuts=9).values())


def test_a_record_that_is_cut_anywhere_does_not_change_how_the_log_is_counted():
    records = [
        f"{{'loss': 1.{n}, 'learning_rate': 2e-05, 'epoch': 0.{n}5}}\n".encode() for n in (1, 2, 3)
    ]
    for cut in range(1, len(records[2])):
        chunks = [records[0] + records[1] + records[2][:cut], records[2][cut:]]
        run = logs.snapshot_of(logs.ingested(chunks, previews=True))
        assert (run.record.axis, run.step) == ("epoch", 0.35), cut


@pytest.mark.parametrize("add", [logs.append, write])
def test_a_large_file_that_was_taken_for_data_is_read_once_it_has_metrics(log, add):
    write(log, "copying the data set, which takes a while\n" * 150_000)
    with closing(replay.Watcher(log.parent)) as watcher:
        assert not any(run.series for run in watcher.poll())
        add(log, jobs.log_text())
        watcher.clock.now += 60
        assert [run.step for run in watcher.poll()] == [40]
