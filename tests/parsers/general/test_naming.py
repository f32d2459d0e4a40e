import pytest

from support.logs import last_values, points, run_of
from support.reading import LOSSES, three


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("loss1: 0.5 loss2: 0.25", {"train/loss1": 0.5, "train/loss2": 0.25}),
        ("loss0: 0.5 loss1: 0.25", {"train/loss0": 0.5, "train/loss1": 0.25}),
        ("Acc@1 0.5 Acc@5 0.25", {"train/acc@1": 0.5, "train/acc@5": 0.25}),
        ("Val F1-score: 0.5", {"val/f1-score": 0.5}),
        ("total-loss: 0.5 aux-loss: 0.25", {"train/loss": 0.5, "train/aux-loss": 0.25}),
        (
            "Loss: 0.5, Train: 0.75, Val: 0.25",
            {"train/loss": 0.5, "train/score": 0.75, "val/score": 0.25},
        ),
        ("CrossEntropy=0.5, MeanAcc=0.25", {"train/crossentropy": 0.5, "train/mean_acc": 0.25}),
        ("Vaild loss: 0.5", {"val/loss": 0.5}),
        ("Accuracy of the network on the 10000 test images: 54 %", {"val/accuracy": 54}),
    ],
)
def test_series_keep_the_names_that_the_log_gives(line, values):
    assert last_values(run_of(three("step {step} " + line))) == values


def test_the_user_can_name_the_step_and_the_loss():
    text = three("tick {step} J {loss} loss 9.{step}")
    assert points(run_of(text, step="tick", loss="J")) == LOSSES


@pytest.mark.parametrize(
    ("printed", "seconds"), [("1.5 min", 90), ("2 minutes", 120), ("1.5 s", 1.5), ("250 ms", 0.25)]
)
def test_a_steps_time_is_in_seconds(printed, seconds):
    text = "".join(f"step {n} loss 1.{n} step_time: {printed}\n" for n in range(1, 7))
    assert last_values(run_of(text))["speed/step_time_s"] == seconds
