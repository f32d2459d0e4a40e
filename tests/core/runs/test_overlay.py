"""What the files that a job wrote side by side add up to."""

import math

import numpy as np
import pytest

from support import jobs
from support.grouped import the_job
from support.jobs import (
    ERROR,
    curve,
    files,
    log_text,
    loss,
    state_text,
    summary,
    table_text,
    the_run,
)
from support.logs import (
    mlx_log,
    points,
)
from trainwatch.core.runs.overlay import Part, merge_side_by_side
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SeriesSet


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


def test_a_file_named_alone_keeps_its_own_series_and_steps():
    files({"train.log": log_text(10, every=10, total=None)})
    files({"checkpoint-100/trainer_state.json": jobs.state_text(100, train_batch_size=8)})
    run = summary("train.log")
    assert (run["step"], run["state"], run["config"]["train_batch_size"]) == (40, "running", "8")
    assert run["series"]["train/loss"]["last"] == [40, round(jobs.loss(40), 4)]


def losses_of(contents):
    series = the_job(contents).record.series["train/loss"]
    return dict(zip(series.steps.tolist(), series.values.tolist(), strict=True))


def test_a_fuller_log_wins_over_a_more_precise_table():
    rows = "".join(f"{step},{value}\n" for step, value in curve(10, every=10).items())
    losses = losses_of({"a.log": log_text(), "a.csv": "step,loss\n" + rows})
    assert losses == {step: round(value, 4) for step, value in curve().items()}


def test_of_equally_full_series_the_more_precise_wins():
    assert losses_of({"a.log": log_text(), "a.csv": table_text()}) == curve()


def test_a_series_is_not_continued_by_one_with_other_values():
    later = "".join(f"{step},{value}\n" for step, value in curve(10, 50, every=10, seed=1).items())
    assert max(losses_of({"a.log": log_text(), "metrics.csv": "step,loss\n" + later})) == 40


def test_the_lowest_rank_gives_the_values_even_if_another_is_more_precise():
    precise = "".join(f"step {n}/100 | loss {x:.7f} | lr 3e-04\n" for n, x in curve(seed=1).items())
    assert losses_of({"rank0.log": log_text(), "rank1.log": precise})[40] == round(loss(40), 4)


def test_a_rank_that_is_ahead_gives_the_last_points_and_the_step():
    contents = {"rank0.log": log_text(last=39), "rank1.log": log_text(seed=1)}
    assert list(losses_of(contents).values())[-2:] == [round(loss(39), 4), round(loss(40, 1), 4)]
    assert the_job(contents).record.step == 40


def test_the_logs_settings_win_over_those_of_a_settings_file():
    contents = {"a.log": "seed: 1\n" + log_text(), "config.yaml": "seed: 2\nlayers: 8\n"}
    assert the_job(contents).record.settings == {"seed": "1", "layers": "8"}


@pytest.mark.parametrize(("stated", "total"), [(90, 90), (30, None)])
def test_another_files_total_counts_unless_the_run_is_past_it(stated, total):
    state = state_text(30, total=stated)
    record = the_job({"a.log": log_text(total=None), "trainer_state.json": state}).record
    assert record.total == total


def test_a_save_that_several_ranks_report_counts_once():
    saved = "Saved checkpoint to ckpt/{}.pt\n".format
    contents = {
        "rank0.log": log_text() + saved("step_40"),
        "rank1.log": log_text() + saved("step_40") + saved("best"),
        "rank2.log": log_text() + saved("last"),
    }
    paths = [saved.save.path for saved in the_job(contents).record.saves]
    assert paths == ["ckpt/step_40.pt", "ckpt/best.pt", "ckpt/last.pt"]


def test_a_table_with_a_few_points_less_does_not_win_by_its_digits():
    rows = "".join(f"{step},{value}\n" for step, value in curve().items() if step % 5 != 3)
    assert len(losses_of({"a.log": log_text(), "a.csv": "step,loss\n" + rows})) == 40


def test_a_last_validation_that_one_rank_puts_a_step_later_counts_once():
    def log(last):
        return log_text() + f"step 20 | val_loss 2.9012\nstep {last} | val_loss 2.4034\n"

    record = the_job({"rank0.log": log(39), "rank1.log": log(40)}).record
    assert record.series["val/loss"].values.tolist() == [2.9012, 2.4034]


def test_a_printed_series_wins_over_one_that_was_computed():
    def record(value, *, derived):
        series = Series("speed/step_time", np.arange(3.0), np.full(3, value), derived)
        return Record(SeriesSet([series.name], lambda _: series))

    parts = [Part(record(1.2345, derived=True)), Part(record(1.5, derived=False))]
    assert merge_side_by_side(parts).series["speed/step_time"].last == 1.5


def test_a_metrics_file_that_has_recorded_the_restart_too_may_be_ahead_of_the_log():
    table = table_text() + table_text(21, 28).partition("\n")[2]
    assert max(losses_of({"a.log": log_text() + log_text(21, 25), "a.csv": table})) == 28


def test_a_new_launch_is_at_no_step_although_a_metrics_file_has_the_old_ones():
    log = mlx_log(100) + "Starting training..., iters: 1000\n"
    rows = "".join(f"{step},{1 + 20 / (step + 10)}\n" for step in range(10, 121, 10))
    record = the_job({"a.log": log, "a.csv": "step,loss\n" + rows}).record
    assert (record.step, record.launch.step) == (100, None)


@pytest.mark.parametrize(("last", "outcome"), [(50, "failed"), (51, None)])
def test_a_named_log_does_not_take_the_ending_of_a_file_that_went_far_past_it(last, outcome):
    contents = {"a.out": log_text(), "a.err": log_text(last=last) + ERROR}
    assert the_job(contents, "a.out").record.outcome == outcome
