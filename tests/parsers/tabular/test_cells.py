import json

import pytest

from support.logs import last_values, points, run_of
from support.tables import LOSSES, json_lines, table


def test_a_column_of_dates_gives_the_time():
    run = run_of(
        table(["step", "loss", "at"], lambda n, x: (n, x, f"2031-04-09T10:{n - 90}:00")[:3])
    )
    assert run.timeline.stamps[-1] - run.timeline.stamps[-2] == 60


def test_a_column_names_the_split_or_the_metric():
    by_split = "epoch,phase,loss\n" + "".join(f"{n},train,{x}\n{n},val,9.{n}\n" for n, x in LOSSES)
    long_form = by_split.replace("phase,loss", "metric,value").replace("n,", "n_loss,")
    for text in (by_split, long_form.replace("val,", "val_loss,")):
        run = run_of(text)
        assert (points(run), last_values(run)["val/loss"]) == (LOSSES, 9.101)


@pytest.mark.parametrize("is_done", [True, False])
def test_ray_marks_its_last_record(is_done):
    def record(step, loss):
        return {"loss": loss, "done": is_done and step == 101, "training_iteration": step}

    for text in (table(record(0, 0), lambda *pair: record(*pair).values()), json_lines(record)):
        assert (run_of(text).record.outcome == "finished") == is_done


def test_a_truth_value_tells_the_split():
    records = [{"step": n, "eval": e, "loss": x + e} for n, x in LOSSES for e in (False, True)]
    rows = "".join("{step},{eval},{loss}\n".format(**record) for record in records)
    for text in ("step,eval,loss\n" + rows, "".join(json.dumps(r) + "\n" for r in records)):
        assert last_values(run_of(text)) == {"train/loss": 1.25, "val/loss": 2.25}
