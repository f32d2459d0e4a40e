from support.tracker_stores import run_of_points
from support.wandb_files import run_of_rows


def test_only_the_loss_going_back_is_a_restart():
    rows = [{"loss": 1, "global_step": n} for n in (10, 20)]
    assert run_of_rows(*rows, {"test/f1": 1, "global_step": 0}).ticks == [10, 20]
    assert run_of_rows(*rows, *rows).ticks == [10, 20, 10, 20]


def test_the_closing_average_is_never_the_loss():
    closing = {"train/train_loss": 9, "train/train_runtime": 1, "train/global_step": 5}
    run = run_of_rows(closing, {"train/loss": 1, "train/global_step": 10})
    assert run.series["train/loss"] == [(10, 1)]
    assert run_of_rows({"train/train_loss": 2}).series == {"train/loss": [(0, 2)]}


def test_the_labels_of_hugging_face():
    labels = ["loss", "learning_rate", "eval_loss", "test_f1", "train_runtime", "train_loss"]
    run = run_of_points(*((label, 10, n) for n, label in enumerate(labels)))
    assert list(run.series)[:4] == ["train/loss", "train/lr", "val/loss", "test/f1"]
    assert run.series["train/loss"] == [(10, 0)]


def test_metrics_with_steps_of_their_own_are_no_restarts():
    run = run_of_points(("reward", 100, 1), ("eval", 1, 1), ("reward", 200, 1), ("eval", 2, 1))
    assert run.ticks == [100, 200]
    run = run_of_points(("loss", 1, 1), ("by_tokens", 4096, 1), ("loss", 2, 1))
    assert run.ticks == [1, 2]
