"""Which total is believed, when a run has finished, and when its reading is doubted."""

import time

import pytest

from support import logs
from support.logs import points, run_of
from trainwatch.core.ingest.ingest import Ingest

DAY = 86400


def steps(last, line="step {n} loss {x}"):
    return "".join(line.format(n=n, x=f"{1 / n:.3f}") + "\n" for n in range(1, last + 1))


def states(text):
    """Just after its last line, and a day later."""
    run, now = run_of(text), time.time()
    return run.status(now).state, run.status(now + DAY).state


@pytest.mark.parametrize(
    ("opening", "total"),
    [
        ("max_steps: 900\nTotal training steps: 400", 400),
        ("Total training steps: 400\nmax_steps: 900", 400),
        ("max_steps: 3\nmax_iters = 900", 900),
        ("max_iters = 40\ntrain_steps = 900", 900),
        ("max_steps: 900\nTraining for 5 steps", 900),
        ("warmup_steps: 100\nsave_steps: 50", None),
    ],
)
def test_which_total_counts(opening, total):
    run = run_of(f"{opening}\n{steps(20)}")
    assert (run.total_steps, run.doubts) == (total, ())


def test_a_total_that_is_far_behind_is_doubted_and_finishes_nothing():
    text = "max_steps: 10\n" + steps(30)
    assert (run_of(text).total_steps, states(text)) == (None, ("running", "stalled"))
    assert "the step, 30, is far past the stated total, 10" in run_of(text).doubts[0]


def epochs(last, total=3):
    line = "epoch {}/{} global_step {} loss {:.3f}\n".format
    return "".join(line(1 + (n - 1) // 4, total, 5 * n, 1 / n) for n in range(1, last + 1))


def test_an_inferred_total_finishes_a_run_only_in_silence():
    assert [run_of(epochs(last)).total_steps for last in (4, 6, 12)] == [None, 60, 60]
    assert states(epochs(8)) == ("running", "stalled")
    assert states(epochs(12)) == ("running", "finished")
    assert states(epochs(12) + logs.OUT_OF_MEMORY) == ("failed", "failed")


@pytest.mark.parametrize("shown_total", [4, 5])
def test_epochs_from_zero_end_at_their_total_or_one_short_of_it(shown_total):
    lines = [f"Epoch {n}/{shown_total} loss 0.{9 - n}\n" for n in range(5)]
    assert states("".join(lines[:4]))[0] == "running"
    assert states("".join(lines))[1] == "finished"


def test_a_bar_without_values_gives_the_total_if_it_keeps_up():
    bar = " 1%|▏ | {n}/{total} [00:01<00:09, 1.0it/s]"
    assert run_of(steps(9, bar.replace("{total}", "50") + "step {n} loss {x}")).total_steps == 50
    loading = "".join(bar.format(n=n, total=3) + "\n" for n in (1, 2, 3))
    assert run_of(loading + steps(9)).total_steps is None


def test_last_words_count_only_in_silence_and_only_if_they_are_new():
    assert states(steps(5) + "All done!\n") == ("running", "finished")
    assert states(steps(5, "step {n} loss {x}\nSaving... done")) == ("running", "stalled")
    assert states("max_steps: 900\n" + steps(5) + "Done\n") == ("running", "stalled")
    assert states(steps(5) + "Could not finish\n") == ("running", "stalled")


def test_a_job_can_fail_after_it_has_stopped_early():
    assert states(steps(5) + "Early stopping\n")[0] == "finished"
    assert states(steps(5) + "Early stopping\n" + logs.OUT_OF_MEMORY)[0] == "failed"


def test_epochs_of_unequal_length_need_no_rereading(monkeypatch):
    lines = [
        f"epoch {epoch} iter {n} loss {1 / (n + epoch):.3f}\n".encode()
        for epoch, length in enumerate((20, 600, 20), start=1)
        for n in range(1, length + 1)
    ]
    openings, open_reader = [], Ingest._open
    monkeypatch.setattr(Ingest, "_open", lambda *given: openings.append(1) or open_reader(*given))
    run = logs.snapshot_of(logs.ingested(lines))
    assert len(openings) < 6
    assert [step for step, _ in points(run)] == list(range(1, 641))


def test_a_validation_that_opens_a_relaunch_is_not_superseded():
    launch = "step 0 val loss {}\n" + steps(4, "step {n} train loss {x}") + "step 4 val loss {}\n"
    launch = launch.replace("step 1 train", "step 0 train")
    run = run_of(launch.format(9.5, 8.5) + launch.format(7.5, 6.5))
    assert points(run, "val/loss") == [(0, 7.5), (4, 6.5)]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (steps(15, "step 7 loss {x}") + steps(15, "step 8 loss {x}"), "30 records fall on 2 steps"),
        (7 * steps(3), "the step starts over 6 times"),
        (steps(30, "{x}"), "30 lines like line 1 hold changing numbers, but none was recognised"),
        (steps(9, "train loss {x}\nloss 1{x}"), "lines like line 2 give a second loss"),
        (steps(9, "iter {n} gen {x} disc 1{x}"), "no series is a known loss or score"),
    ],
    ids=range(5),
)
def test_doubts(text, doubt):
    assert [doubt in one for one in run_of(text).doubts] == [True]


def test_announced_relaunches_are_not_doubted():
    assert run_of(7 * ("lr: 0.1\nseed: 1\n" + steps(3))).doubts == ()


def test_a_file_of_unread_numbers_is_not_blamed_on_buffering():
    later = time.time() + DAY
    assert not run_of(steps(30, "{x}")).may_be_buffering(later)
    assert run_of("loading the da").may_be_buffering(later)


def test_a_setting_in_mid_launch_is_the_next_launchs():
    text = "max_steps = 100_000\n" + steps(5) + "max_steps = 5\n"
    assert (run_of(text).total_steps, run_of(text + steps(2)).total_steps) == (100_000, 5)


@pytest.mark.parametrize(
    "line",
    ["Stage 1 training complete", "Training finished: False", "Will mail when training is done"],
)
def test_words_that_are_no_finish(line):
    assert states(f"max_steps: 900\n{steps(5)}{line}\n") == ("running", "stalled")


def test_a_finish_far_from_the_total_waits_for_silence_and_a_resume_undoes_it():
    text = f"max_steps: 900\n{steps(5)}Training complete\n"
    assert states(text) == ("running", "finished")
    assert states(text + "Resuming from step 5\n") == ("waiting", "stalled")


def test_validations_ahead_of_their_epoch_are_doubted_until_the_last_one():
    lines = [f"val loss 0.{n}\nEpoch {n}/3 loss 0.{9 - n}\n" for n in (1, 2, 3)]
    assert "before any training" in run_of("".join(lines[:2])).doubts[0]
    assert run_of("".join(lines)).doubts == ()
