"""What a run's files add up to."""

import math
import time

import pytest

from support import jobs, logs
from support.jobs import ERROR, age, curve, events, files, log_text, summary, table_text, the_run
from support.logs import ingested, megatron_line, points, run_of


def test_the_fuller_and_more_precise_series_wins_and_leads_to_the_log():
    files({"train.log": log_text(5, every=5), "metrics.csv": table_text()})
    run = the_run()
    assert points(run) == list(curve().items())
    assert set(run.series) == {"train/loss", "train/lr", "train/acc"}
    assert run.series["train/loss"].place(20)[::2] == ("train.log", 4)
    assert run.series["train/acc"].place(39)[::2] == ("train.log", 8)


def test_a_file_that_is_behind_with_flushing_is_continued_by_the_log():
    files({"train.log": log_text(), "metrics.csv": table_text(last=30)})
    assert points(the_run())[29:31] == [(30, jobs.loss(30)), (31, round(jobs.loss(31), 4))]
    assert len(points(the_run())) == 40


def test_steps_counted_from_0_are_put_on_the_logs():
    files({"train.log": log_text(), "metrics.csv": table_text(shift=-1)})
    assert points(the_run()) == list(curve().items())


def test_a_log_of_epochs_is_put_on_the_steps_of_its_event_file():
    scores = curve(100, 500, every=100)
    lines = (
        f"Epoch {step // 100}/9 loss {9 - step / 99:.3f} val_loss {value:.4f} val_f1 0.{step}1\n"
        for step, value in scores.items()
    )
    files({"train.log": "".join(lines)})
    events("tb", {"train/loss": curve(10, 500, every=10, seed=1), "val/loss": scores})
    run = the_run()
    assert (run.record.axis, run.step, run.total_steps) == ("step", 500, 900)
    assert points(run, "val/f1")[1] == (200, 0.2001)


def test_steps_that_cannot_be_matched_are_a_doubt():
    files({"train.log": log_text(100, 4000, every=100, total=None)})
    events("tb", {"val/acc": {1: 0.5, 2: 0.6}})
    run = summary()
    assert (run["step"], "could not be matched" in run["doubts"][0]) == (4000, True)


def test_a_metrics_file_keeps_no_steps_that_a_restart_has_abandoned():
    files({"train.log": log_text() + log_text(21, 25), "metrics.csv": table_text()})
    run = the_run()
    assert (run.step, points(run)[-1][0]) == (25, 25)


@pytest.mark.parametrize("in_one_file", [True, False])
def test_one_ranks_nan_is_never_overwritten(in_one_file):
    def line(step, rank):
        value = math.nan if rank == 1 and step > 7 else jobs.loss(step, rank)
        return f"2026-01-01 00:00:{step:02d} [rank {rank}] step {step}/99 | loss {value:.4f}\n"

    steps, ranks = range(1, 11), range(3)
    if in_one_file:
        files({"train.log": "".join(line(step, rank) for step in steps for rank in ranks)})
    else:
        files({f"rank{rank}.log": "".join(line(step, rank) for step in steps) for rank in ranks})
    run = summary()
    assert [(e["kind"], e["step"], e["rank"]) for e in run["events"]] == [("nan", 8, 1)]
    assert (run["diverged"], run["series"]["train/loss"]["count"]) == (True, 10)
    own = the_run().record.by_rank()
    assert [len(own[rank]["train/loss"].non_finite()) for rank in ranks] == [0, 3, 0]


def test_a_rank_may_replace_its_own_nan():
    lines = (
        f"[rank0]:{megatron_line(step, loss)}" for step, loss in ((1, 5), (2, math.nan), (2, 4))
    )
    assert points(run_of("".join(lines))) == [(1, 5), (2, 4)]


def test_an_error_that_training_has_long_outlived_is_history():
    files({"a.out": log_text(), "a.err": ERROR})
    age("a.err", 30)
    assert summary()["state"] == "failed"
    age("a.err", 600)
    run = summary()
    assert (run["state"], [event["kind"] for event in run["events"]]) == ("running", ["error"])


def test_a_rank_that_the_others_have_left_far_behind_did_not_end_the_job():
    files({"rank0.log": log_text(), "rank1.log": log_text(last=10) + ERROR})
    assert summary()["state"] == "running"


def test_another_files_warnings_are_no_sign_of_life():
    files({"a.out": log_text(), "a.err": "warning: still here\n"})
    age("a.out", 3600)
    assert summary()["state"] == "stalled"


def test_a_scripts_last_echo_does_not_hide_the_error_beside_it():
    files({"a.out": log_text() + "Training complete\n", "a.err": logs.OUT_OF_MEMORY})
    assert summary()["cause"] == "out-of-memory"


def test_a_file_named_alone_keeps_its_own_series_and_steps():
    files({"train.log": log_text(10, every=10, total=None)})
    files({"checkpoint-100/trainer_state.json": jobs.state_text(100, train_batch_size=8)})
    run = summary("train.log")
    assert (run["step"], run["state"], run["config"]["train_batch_size"]) == (40, "running", "8")
    assert run["series"]["train/loss"]["last"] == [40, round(jobs.loss(40), 4)]


def test_a_final_test_is_no_training_loss():
    text = (logs.CAPTURED / "huggingface-buffered.log").read_bytes()
    run = run_of(
        text
        + b"{'test_loss': 9.5, 'test_runtime': 0.1, 'test_samples_per_second': 7.0, 'epoch': 1.0}\n"
    )
    assert (points(run), run.series["test/loss"].last) == (points(run_of(text)), 9.5)
    assert "speed/samples_per_s" not in run.series


@pytest.mark.parametrize("more", [[(100, 9.0)], [(50, 9.0)], [(n, 9.0) for n in range(101, 300)]])
def test_a_snapshot_never_changes(more):
    ingest = ingested([logs.megatron_log([5.0] * 100).encode()])
    run = logs.snapshot_of(ingest)
    for step, loss in more:
        ingest.feed(megatron_line(step, loss).encode(), time.time())
    assert logs.snapshot_of(ingest).series["train/loss"].last == 9
    assert points(run) == [(step, 5) for step in range(1, 101)]
    # This one is built only now, from memory that the later lines could have written to.
    assert [run.series["train/lr"].place(index).line for index in range(100)] == [*range(1, 101)]
    with pytest.raises(ValueError, match="read-only"):
        run.series["train/loss"].values[0] = 1


def test_nor_does_one_that_showed_half_a_line():
    ingest = ingested([logs.mlx_log(20).encode()])
    ingest.feed(b"Iter 30: Train loss 1.111, Learn", None)
    ingest.preview(None)
    run = logs.snapshot_of(ingest)
    ingest.feed(b"\r" + logs.mlx_line(30, 2.222).encode(), None)
    assert (points(run)[-1], points(logs.snapshot_of(ingest))[-1]) == ((30, 1.111), (30, 2.222))
