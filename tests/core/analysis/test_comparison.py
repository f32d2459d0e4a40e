from pathlib import Path

import pytest

from support.logs import runs_in, write
from support.sweeps import rising, trial
from trainwatch.core.analysis.comparison import axis_map, differing_settings, gap_to


def run_with(name, losses, *, tokens_per_step=100):
    rows = (f"{n},{loss},{n * tokens_per_step}\n" for n, loss in enumerate(losses, start=1))
    (run,) = runs_in(write(Path(f"{name}.csv"), "step,loss,tokens\n" + "".join(rows)))
    return run


def test_runs_are_compared_at_the_last_step_that_both_have_reached():
    baseline, run = run_with("a", [9, 8, 7, 6, 5]), run_with("b", [9, 7, 4])
    assert gap_to(baseline, run, "train/loss", "step") == (3, -3, 7)


def test_on_the_token_axis_they_are_compared_after_equal_data():
    baseline, run = run_with("a", [9, 8, 7, 6, 5]), run_with("b", [9, 7], tokens_per_step=200)
    assert gap_to(baseline, run, "train/loss", "tokens") == (400, 1, 6)


def test_a_noisy_last_loss_is_averaged_unless_a_position_is_asked_for():
    baseline, run = run_with("a", [2.0] * 300), run_with("b", [2.0] * 199 + [11.0])
    assert gap_to(baseline, run, "train/loss", "step").difference == pytest.approx(1)
    assert gap_to(baseline, run, "train/loss", "step", position=200).difference == 9


def test_a_series_that_falls_is_no_axis():
    assert axis_map(run_with("a", [7, 9, 8]), "train/loss") is None


def test_a_setting_differs_only_if_two_runs_state_it_and_paths_come_last():
    trial("a", rising(0.5), data="/x/a", lr=0.1, epochs=3, warmup=5)
    trial("b", rising(0.6), data="/x/b", lr=0.2, epochs=3)
    assert list(differing_settings(runs_in(".")).items()) == [
        ("lr", ["0.1", "0.2"]),
        ("data", ["/x/a", "/x/b"]),
    ]
