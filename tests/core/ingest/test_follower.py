"""What becomes of a file's run while the file grows, changes or cannot be read."""

import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from support import jobs, logs
from support.following import Follower, SpiedFiles
from support.logs import append, eventually, write
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.targets import Target, named_file
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.ingest import follower as follower_module
from trainwatch.core.ingest import side_scores, tail_preview
from trainwatch.core.ingest.follower import ReadMode, follower_for
from trainwatch.core.ingest.log_text import GONE
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.location import Location
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.formats import GENERIC
from trainwatch.parsers.reader import LogReader
from trainwatch.parsers.user_patterns import PatternError

#: A file that is large by the sizes that `small_chunks` sets. Its last step is 3,000.
LARGE_LOG = logs.mlx_log(3000, total=10**6)
PROSE = "The quick brown fox jumps over the lazy dog.\n" * 1000
MLX = ReadOptions(format="mlx")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """Shrinks every size, so that a file of 40 kB is a large one."""
    sizes = {
        "_FIRST_CHUNK_BYTES": 4096,
        "_FIRST_ONE_SHOT_CHUNK_BYTES": 5000,
        "_CHUNK_BYTES": 6000,
        "_ONE_SHOT_CHUNK_BYTES": 7000,
        "_LARGE_BYTES": 16_000,
    }
    for name, size in sizes.items():
        monkeypatch.setattr(follower_module, name, size)
    monkeypatch.setattr(tail_preview, "_TAIL_BYTES", 1000)


def lines(*steps):
    return "".join(logs.mlx_line(step, 1.5) for step in steps)


@pytest.fixture
def follower(log):
    with closing(Follower(log)) as follower:
        yield follower


def reading_of(follower):
    return follower.file.runs()[0].reading


def ends_of_chunks(follower):
    return [reading_of(follower).end for _ in iter(follower.file.advance, False)]


def has_news(follower, after=0):
    """Polls, and returns whether the monitor would be told to build a new snapshot."""
    follower.clock.now += after
    while follower.file.advance():
        pass
    changed = follower.file.changed
    follower.file.runs()
    return changed


def test_a_missing_file_or_folder_is_waited_for(tmp_path):
    path = tmp_path / "later" / "train.log"
    follower = Follower(path)
    assert (follower.poll(), follower.run.reading.is_unreadable) == ([], False)
    write(path, lines(1))
    assert follower.poll() == [1]
    shutil.rmtree(path.parent)
    assert (follower.settle(), "no such file" in str(follower.run.reading.problem)) == ([1], True)
    write(path, lines(2))
    assert (follower.settle(), follower.run.reading.problem) == ([1, 2], None)


def test_each_truncation_is_a_new_launch_that_keeps_history_but_no_partial_line(log, follower):
    write(log, lines(1, 2) + "Iter 3: Train loss 1.")
    follower.poll()
    write(log, "999, junk\n" + lines(4))
    assert (follower.poll(), follower.run.record.launches) == ([1, 2, 4], 2)
    write(log, lines(5))
    assert (follower.poll(), follower.run.record.launches) == ([1, 2, 4, 5], 3)
    texts = [line.text for line in follower.run.reading.text.lines_from(0)]
    assert texts == [GONE, GONE, lines(5).strip()]


def test_a_csv_that_its_trainer_rewrites_is_read_again(log, follower):
    write(log, "step,loss\n1,2.5\n2,1.5\n")
    follower.poll()
    write(log, "loss,step,val_loss\n2.5,1,\n1.5,2,\n,2,1.9\n")
    assert (follower.settle(), follower.run.record.launches, follower.run.best.value) == (
        [1, 2],
        1,
        1.9,
    )


def test_an_unfinished_last_line_is_provisional_live_and_counts_when_read_once(log, follower):
    write(log, lines(1) + "Iter 2: Train loss 1.25")
    assert follower.poll() == [1]
    assert logs.points(logs.runs_in(log)[0])[-1] == (2, 1.25)
    append(log, ", It/sec 3")
    assert follower.poll() == [1, 2]
    assert follower.snapshot(settled_only=True).step == 1


def test_a_failed_read_keeps_the_place(log):
    files = SpiedFiles()
    follower = Follower(write(log, lines(1)), files)
    follower.poll()
    files.error = TrainwatchError("Stale file handle")
    append(log, lines(2))
    assert (follower.poll(), str(follower.run.reading.problem)) == ([1], "Stale file handle")
    files.error = None
    assert (follower.poll(), follower.run.record.launches) == ([1, 2], 1)
    follower.close()
    assert files.open_handles == []


def test_only_a_change_is_news(log, follower):
    assert follower.file.changed
    assert [has_news(follower), has_news(follower)] == [True, False]
    for change in (
        lambda: write(log, ""),
        lambda: append(log, lines(1)),
        lambda: jobs.age(log, 100),
        log.unlink,
    ):
        change()
        assert [has_news(follower), has_news(follower)] == [True, False]


def test_news_is_kept_until_the_runs_are_taken(log, follower):
    write(log, lines(1))
    for _ in range(5):
        follower.file.advance()
    assert follower.file.changed


def test_reaching_the_end_is_news_as_it_adds_the_unfinished_line(log):
    follower = Follower(write(log, lines(1)), options=MLX)
    follower.poll()
    append(log, "Iter 2: Train loss 1.25, It")
    assert (follower.file.advance(), follower.snapshot().step) == (True, 1)
    assert (follower.file.advance(), follower.file.changed) == (False, True)
    assert follower.snapshot().step == 2


def test_an_export_is_told_when_a_file_has_come_to_rest(log, follower):
    write(log, lines(1))
    follower.poll()
    follower.clock.now += 60
    append(log, lines(2))
    jobs.age(log, 3600)  # The writer's clock is wrong, which must not look like a rest.
    follower.poll()
    assert not follower.snapshot(settled_only=True).reading.is_at_rest
    assert [has_news(follower, after=4), has_news(follower, after=1)] == [False, True]
    assert follower.snapshot(settled_only=True).reading.is_at_rest


def test_only_lines_that_come_under_watch_get_their_time_of_arrival(log, follower, monkeypatch):
    write(log, "step 1 loss 2.5\nstep 2 loss 2.4\nstep 3 loss 2.3\n")
    follower.poll()
    for now, text in ((5000.0, "step 4 loss 2.2\n"), (5007.0, "step 5 loss 2.1, lr")):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        append(log, text)
        follower.poll()
    assert np.nan_to_num(follower.run.record.clock.values).tolist() == [0, 0, 0, 5000, 5007]


def test_an_ending_has_the_files_name_and_time(log, follower):
    jobs.age(write(log, jobs.log_text() + jobs.ERROR), 100)
    follower.poll()
    end = follower.run.record.launch.end
    assert (end.place.file, end.written) == (str(log), log.stat().st_mtime)
    assert follower.run.reading.diagnostics.decisions


def test_scores_beside_a_marian_log_are_news(log, follower, monkeypatch):
    monkeypatch.setattr(side_scores, "_READ_EVERY_SECONDS", 0)
    line = "Ep. 1 : Up. {} : Sen. 12,345 : Cost 3.10000000 : Time 60.00s : 6666.67 words/s\n"
    write(log, line.format(1000) + line.format(2000))
    follower.poll()
    write(Path("avg-3.log"), "model-avg-2000 25.5\n")
    assert [has_news(follower), has_news(follower)] == [True, False]
    assert logs.points(follower.snapshot(), "valid-avg/avg-3_bleu") == [(2000, 25.5)]


def test_a_pipe_wakes_its_reader_and_its_end_is_final():
    reader, writer = os.pipe()
    woken = threading.Event()
    with closing(Follower("-", stdin=reader, on_data=woken.set)) as follower:
        assert (follower.poll(), follower.run.reading.input_ended) == ([], False)
        os.write(writer, (lines(1) + "Iter 2: Train loss 1.25").encode())
        assert woken.wait(30)
        assert (follower.poll(), follower.run.reading.input_ended) == ([1], False)
        os.close(writer)
        eventually(lambda: has_news(follower) and reading_of(follower).input_ended)
        assert (follower.poll(), has_news(follower)) == ([1, 2], False)
    os.close(reader)


def test_reading_once_ends_at_the_end_and_waits_for_no_hole(log):
    text = lines(*range(1, 11)) + "\0" * 50 + "Iter 11: Train loss 1.25"
    follower = Follower(write(log, text), live=False)
    assert follower.poll()[-1] == 11
    append(log, "\n" + lines(12))
    assert follower.poll()[-1] == 11


@pytest.mark.parametrize(("live", "ends"), [(True, [4096, 10096]), (False, [5000, 12000])])
def test_the_first_chunk_is_small_and_reading_once_takes_larger_ones(log, live, ends):
    follower = Follower(write(log, LARGE_LOG), options=MLX, live=live)
    assert ends_of_chunks(follower)[:2] == ends


@pytest.mark.parametrize(
    ("series", "cells", "chunk"), [(3, 1, 6000), (4, 1, 4096), (4, 640, 5120), (4, 6400, 6000)]
)
def test_a_file_of_many_series_is_read_in_smaller_chunks(log, monkeypatch, series, cells, chunk):
    """A line has 32 bytes, so with four series a cell stands for 8 bytes."""
    monkeypatch.setattr(follower_module, "_MANY_SERIES", 4)
    monkeypatch.setattr(follower_module, "_CELLS_PER_CHUNK", cells)
    header = ",".join(["step", "loss", "a", "b", "c"][: series + 1])
    rows = (f"{step}" + ",1.5" * series for step in range(1, 400))
    write(log, "".join(f"{line:31}\n" for line in (header, *rows)))
    first, second, *_ = ends_of_chunks(Follower(log, options=ReadOptions(format="csv")))
    assert second - first == pytest.approx(chunk, rel=0.02)


def test_a_large_log_shows_its_end_and_its_share_while_it_loads(log, follower):
    write(log, LARGE_LOG)
    for _ in range(4):
        follower.file.advance()
    run = follower.snapshot()
    assert (run.reading.loaded_share, run.reading.catching_up) == (
        run.reading.end / len(LARGE_LOG),
        True,
    )
    assert (run.step < 3000, run.newest.step) == (True, 3000)
    assert (run.newest.record.series.names, run.reading.format.name) == (
        run.record.series.names,
        "mlx",
    )
    assert follower.snapshot(settled_only=True).newest.step == 3000
    assert (len(follower.poll()), follower.run.tail_preview) == (300, None)
    assert (follower.run.reading.loaded_share, follower.run.reading.catching_up) == (None, False)
    assert follower.run.reading.modified == log.stat().st_mtime


@pytest.mark.parametrize(
    ("content", "live", "shows_share"),
    [
        (LARGE_LOG[:10_000], True, False),
        (LARGE_LOG[:19_000], True, True),
        (LARGE_LOG.encode("utf-16"), True, True),
        (LARGE_LOG, False, False),
    ],
    ids=["small", "medium", "encoded", "once"],
)
def test_the_end_of_other_logs_is_not_read_first(log, content, live, shows_share):
    follower = Follower(write(log, content), options=MLX, live=live)
    follower.file.advance()
    assert (reading_of(follower).loaded_share is not None) == shows_share
    follower.file.advance()
    assert follower.file.runs()[0].tail_preview is None


def test_a_large_log_that_is_truncated_while_it_loads_drops_its_preview(log):
    follower = Follower(write(log, LARGE_LOG), options=MLX)
    for _ in range(2):
        follower.file.advance()
    write(log, logs.mlx_log(9000, total=10**6, first=6000))
    for _ in range(2):
        follower.file.advance()
    assert follower.snapshot().newest.step == 9000


def test_a_large_log_that_is_truncated_just_after_its_first_chunk(log, follower):
    write(log, logs.mlx_log(600_000, total=10**6))
    follower.file.advance()
    write(log, lines(1, 2))
    assert follower.settle()[:2] == [1, 2]


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(
    ("name", "origin", "text", "is_read"),
    [
        ("notes.txt", "found", PROSE, False),
        ("notes.txt", "named", PROSE, True),
        ("notes.txt", "found", PROSE[:19_000], True),
        ("job.err", "found", PROSE, True),
        ("rank0.log", "found", PROSE, True),
        ("train.log", "found", PROSE + lines(1, 2, 3), True),
        ("train.log", "found", lines(1, 2, 3) + PROSE, True),
        ("train.log", "found", PROSE[:5500] + lines(1, 2, 3) + PROSE, True),
    ],
    ids=["data", "named", "small", "errors", "rank", "at end", "at start", "near start"],
)
def test_a_large_found_file_without_metrics_at_its_ends_is_not_read(
    name, origin, text, is_read, live
):
    follower = Follower(write(Path(name), text), origin=origin, live=live)
    ends_of_chunks(follower)
    reading = reading_of(follower)
    assert (reading.end == len(text), reading.loaded_share, reading.catching_up) == (
        is_read,
        None,
        False,
    )


def test_a_file_that_was_taken_for_data_is_checked_every_ten_seconds(log):
    follower = Follower(write(log, PROSE), origin="found")
    assert [has_news(follower), has_news(follower, after=10)] == [True, False]
    append(log, lines(1, 2, 3))
    assert [has_news(follower, after=9), has_news(follower, after=1)] == [False, True]
    assert (follower.poll(), follower.run.reading.end) == ([1, 2, 3], log.stat().st_size)


@pytest.mark.parametrize("in_the_settings_file", [False, True])
def test_a_mistaken_option_stops_the_reading_and_is_not_blamed_on_the_file(
    log, in_the_settings_file
):
    write(Path("logs/trainwatch.toml"), 'format = "nonesuch"\n' * in_the_settings_file)
    options = ReadOptions(format=None if in_the_settings_file else "nonesuch")
    follower = Follower(write(Path("logs/train.log"), lines(1)), options=options)
    assert follower.poll() == []
    reading = follower.run.reading
    assert ("nonesuch" in str(reading.problem), reading.is_users_mistake) == (True, True)
    assert (reading.address, reading.format.name) == ("logs/train.log", GENERIC.name)


@pytest.mark.parametrize(
    ("error", "message", "is_users_mistake"),
    [
        (FormatError("it is too deep."), "it is too deep.", False),
        (PatternError("the pattern is slow."), "the pattern is slow.", True),
        (KeyError("x"), "the mlx reader failed (KeyError('x')). Try another --format.", False),
    ],
)
def test_an_error_of_the_reader_is_final_and_keeps_what_was_read(
    log, follower, monkeypatch, error, message, is_users_mistake
):
    write(log, lines(1))
    follower.poll()
    with monkeypatch.context() as broken:
        broken.setattr(LogReader, "feed", Mock(side_effect=error))
        append(log, lines(2))
        follower.poll()
    append(log, lines(3))
    assert follower.poll() == [1]
    reading = follower.run.reading
    assert str(reading.problem) == f"{log}: {message}"
    assert reading.is_users_mistake is is_users_mistake


def test_a_source_without_a_file_reports_why():
    target = Target("*.log", None, problem=MissingError("no file matches"))
    follower = follower_for(target, ReadOptions(), ReadMode(live=True))
    assert not follower.advance()
    (run,) = follower.runs()
    assert (run.reading.address, run.reading.problem) == ("*.log", target.problem)


@pytest.mark.parametrize("holds_settings", [True, False])
def test_a_settings_file_gives_settings_and_a_log_points(holds_settings):
    path = write(Path("config.yaml"), "lr: 0.5\n") if holds_settings else write(Path("a"), lines(1))
    target = replace(named_file(Location(LOCAL, str(path))), holds_settings=holds_settings)
    follower = follower_for(target, ReadOptions(), ReadMode(live=False))
    while follower.advance():
        pass
    (run,) = follower.runs()
    assert (run.target, run.record.has_metrics) == (target, not holds_settings)
    assert (run.reading.text is None) is holds_settings


@pytest.mark.parametrize(
    ("name", "origin", "is_forced"),
    [
        ("train.log", "found", True),
        ("checkpoint-*/trainer_state.json", "named", True),
        ("checkpoint-*/trainer_state.json", "found", False),
        ("events.out.tfevents.1", "found", False),
        ("run.wandb", "found", False),
    ],
)
def test_a_forced_format_is_not_for_the_records_that_are_found_beside_a_log(
    name, origin, is_forced
):
    follower = Follower(write(Path(name), logs.megatron_line(1)), origin=origin, options=MLX)
    follower.poll()
    assert follower.run.reading.format.name == ("mlx" if is_forced else "megatron")


@pytest.mark.parametrize(
    ("name", "origin", "is_opened"),
    [("a.db", "found", True), ("a.log", "named", True), ("a.log", "found", False)],
)
def test_a_found_file_is_a_database_only_under_a_databases_name(name, origin, is_opened):
    with closing(sqlite3.connect(name)) as database:
        database.execute("create table shopping (item)")
    with closing(Follower(name, origin=origin, live=False)) as follower:
        ends_of_chunks(follower)
    assert ("a binary file" not in str(reading_of(follower).problem)) is is_opened


def test_separate_makes_a_run_of_each_training_and_batches_are_kept_on_request(log):
    write(log, logs.mlx_log(100, total=100) * 2)
    follower = Follower(log, options=ReadOptions(separate=True), live=False, keep_batches=True)
    ends_of_chunks(follower)
    assert [run.label for run in follower.file.runs()] == ["1", "2"]
    assert follower.file.ingest.batches
