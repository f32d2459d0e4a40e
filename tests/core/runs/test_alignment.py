"""How the steps of a job's other files are put on those of its log."""

from support.grouped import the_job
from support.jobs import curve, event_file, events, files, log_text, table_text, the_run
from support.logs import points


def test_steps_counted_from_0_are_put_on_the_logs():
    files({"train.log": log_text(), "metrics.csv": table_text(shift=-1)})
    assert points(the_run()) == list(curve().items())


def test_a_log_of_epochs_is_put_on_the_steps_of_its_event_file():
    scores = curve(100, 500, every=100)
    lines = (
        f"Epoch {step // 100}/9 loss {9 - step / 99:.3f} val_loss {value:.4f} val_f1 0.{step}1\n"
        for step, value in scores.items()
    )
    files({"train.log": "".join(lines)})
    events("tb", {"train/loss": curve(10, 500, every=10, seed=1), "val/loss": scores})
    run = the_run()
    assert (run.record.axis, run.step, run.total_steps) == ("step", 500, 900)
    assert points(run, "val/f1")[1] == (200, 0.2001)


def test_a_table_of_epochs_is_put_on_the_last_step_of_each_epoch():
    lines = (f"epoch {1 + (n - 1) // 10} step {n} loss {x:.4f}\n" for n, x in curve().items())
    table = "epoch,val_acc\n1,0.51\n2,0.62\n3,0.73\n4,0.84\n"
    record = the_job({"a.log": "".join(lines), "metrics.csv": table}).record
    assert record.series["val/acc"].steps.tolist() == [10, 20, 30, 40]


def test_a_file_that_counts_something_else_is_put_on_the_steps_by_its_times():
    board = event_file("tb", {"val/acc": {1: 0.5, 2: 0.6, 3: 0.7}}, opened=1_700_000_020)
    record = the_job({"a.log": log_text(at=0)} | board).record
    assert (record.series["val/acc"].steps.tolist(), record.doubts) == ([21, 22, 23], ())
