"""Which total is trusted, and when reaching it finishes the run."""

import pytest

from support import logs
from support.logs import run_of
from support.progress import states, steps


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


def test_a_setting_in_mid_launch_is_the_next_launchs():
    text = "max_steps = 100_000\n" + steps(5) + "max_steps = 5\n"
    assert (run_of(text).total_steps, run_of(text + steps(2)).total_steps) == (100_000, 5)
