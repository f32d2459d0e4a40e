from support.logs import points, run_of
from support.reading import three


def test_a_validations_summary_wins_over_its_running_values():
    running = "".join(f"Sample: {n}, Validation mIoU: 0.0{n}\n" for n in range(1, 30))
    run = run_of(
        three("step {step} loss {loss}\n" + running + "Validation acc: 1.5, mIoU: 4.{step}")
    )
    assert points(run, "val/miou") == [(10, 4.1), (20, 4.2), (30, 4.3)]


def test_test_results_are_validation_only_where_there_is_none():
    text = three("step {step} loss {loss}") + "test loss 0.9\n"
    assert points(run_of(text), "val/loss") == [(30, 0.9)]
    run = run_of(text + "valid loss 0.8\n")
    assert (points(run, "val/loss"), points(run, "test/loss")) == ([(30, 0.8)], [(30, 0.9)])
