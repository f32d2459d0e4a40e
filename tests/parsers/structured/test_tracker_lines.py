from support.tracker_stores import run_of_points


def test_points_without_steps_are_counted():
    run = run_of_points(*((label, 0, n) for n in range(3) for label in ("loss", "acc")))
    assert run.series["train/loss"] == run.series["train/acc"] == [(0, 0), (1, 1), (2, 2)]
    assert run.ticks == [0, 1, 2]


def test_a_closing_value_without_a_step_is_no_restart():
    run = run_of_points(("loss", 1, 3), ("loss", 2, 2), ("loss", 0, 9))
    assert run.series == {"train/loss": [(1, 3), (2, 2)], "train/loss_final": [(2, 9)]}
    assert run_of_points(*(("loss", step, 1) for step in (0, 1, 2, 0, 1))).ticks == [0, 1, 2, 0, 1]
