import pytest

from support.logs import last_values, run_of
from support.reading import three


@pytest.mark.parametrize(
    ("lines", "values"),
    [
        ("Val result: mIoU/mAcc 0.{step}/0.75.", {"val/miou": 0.3, "val/macc": 0.75}),
        ("FID at iter {step}: 4.{step}", {"val/fid": 4.3}),
        ("Score: 0.{step}\nSave best score: 0.{step}", {"val/score": 0.3}),
        ("dice: 0.{step}\nval dice: 0.1{step}", {"train/dice": 0.3, "val/dice": 0.13}),
        ("Evaluation over 10 episodes: 9.{step}", {"val/reward": 9.3}),
        ("Iter(val) [7/7] acc/top1: 0.{step}", {"acc/top1": 0.3, "val/acc/top1": 0.3}),
        (
            "Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.{step}\n"
            "Average Precision  (AP) @[ IoU=0.50      | area=   all | maxDets=100 ] = 0.9",
            {"val/summary_map": 0.3},
        ),
    ],
)
def test_held_out_scores_in_other_words(lines, values):
    run = run_of(three("step {step} loss {loss}\n" + lines))
    assert last_values(run) == {"train/loss": 1.25, **values}
