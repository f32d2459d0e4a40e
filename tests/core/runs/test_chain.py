"""What the launches of a run add up to, when each has its own file."""

from support.grouped import the_job
from support.jobs import ERROR, log_text, loss


def merged(*texts):
    contents = {f"slurm-{number}.out": text for number, text in enumerate(texts)}
    return the_job(contents, join=True).record


def steps_of(parts):
    return [part.steps.tolist() for part in parts]


def test_a_resume_supersedes_the_points_from_its_first_step_on():
    record = merged(log_text() + ERROR, log_text(31, 60, seed=1))
    series = record.series["train/loss"]
    assert series.steps.tolist() == [*range(1, 61)]
    assert series.values.tolist() == [round(loss(n, int(n > 30)), 4) for n in range(1, 61)]
    assert (series.place(29).file, series.place(30).file) == ("slurm-0.out", "slurm-1.out")
    assert steps_of(record.series.superseded("train/loss")) == [[*range(31, 41)]]


def test_the_run_has_the_ending_of_its_last_launch_and_remembers_the_earlier_one():
    record = merged(log_text() + ERROR, log_text(31, 60, seed=1))
    ((restart,), (end,)) = record.restarts, record.past_ends
    assert (record.outcome, record.launches, record.first.step, end.step) == (None, 2, 1, 40)
    assert (restart.reached, restart.kept, restart.after) == (40, 30, "failed")


def test_a_resume_from_before_the_previous_file_supersedes_all_of_that_file():
    record = merged(log_text(), log_text(31, 50, seed=1), log_text(21, 25, seed=2))
    assert (record.step, record.series["train/loss"].steps.tolist()) == (25, [*range(1, 26)])
    superseded = steps_of(record.series.superseded("train/loss"))
    assert superseded == [[*range(21, 41)], [*range(31, 51)]]
    assert [restart.kept for restart in record.restarts] == [30, 20]


def test_a_launch_that_died_before_its_first_step_supersedes_nothing():
    record = merged(log_text(), ERROR)
    assert (record.step, len(record.series["train/loss"]), record.restarts) == (40, 40, ())
    assert (record.outcome, record.launch.step, record.total) == ("failed", None, 100)


def test_step_0_that_a_resumed_launch_reports_does_not_supersede_the_run():
    record = merged(log_text(), log_text(0, 0, seed=1) + log_text(31, 60, seed=1))
    assert record.series["train/loss"].steps.tolist() == [*range(1, 61)]


def test_a_save_of_an_abandoned_step_is_superseded():
    saved = "Saved checkpoint to ckpt/step_{}.pt\n".format
    first = log_text(last=30) + saved(30) + log_text(31, 31) + saved(31) + log_text(32)
    record = merged(first, log_text(31, 60, seed=1))
    assert [(save.step, save.superseded) for save in record.saves] == [(30, False), (31, True)]


def test_the_later_launchs_total_and_settings_win():
    record = merged("seed: 1\nlr: 0.1\n" + log_text(), "lr: 0.2\n" + log_text(41, 60, total=200))
    assert (record.total, record.settings) == (200, {"seed": "1", "lr": "0.2"})
