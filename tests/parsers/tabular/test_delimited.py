import csv
import io
import json
import random
import time

import pytest

from support import logs
from support.logs import points, run_of
from support.tables import LOSSES, json_lines, table
from trainwatch.core.reports.summary import summarize


@pytest.mark.parametrize("first", ["#step", "# step", "Step"])
def test_marks_in_a_header(first):
    run = run_of(table([first, "mAP_0.5:0.95", "# of boxes", "loss"], lambda n, x: (n, 0.5, 7, x)))
    assert (run.reading.format.name, points(run), len(run.series)) == ("csv", LOSSES, 3)


@pytest.mark.parametrize("form", ["csv", "jsonl", "text"])
def test_very_wide_records_are_read_whole(form):
    names = [
        f"m_{chr(97 + n // 676)}{chr(97 + n // 26 % 26)}{chr(97 + n % 26)}x" for n in range(1998)
    ]
    names = names[: 500 if form == "text" else None]

    def record(step, loss):
        return {"step": step, "loss": loss, **{name: step + n / 8 for n, name in enumerate(names)}}

    text = {
        "csv": table(record(0, 0), lambda *pair: record(*pair).values()),
        "jsonl": json_lines(record),
        "text": json_lines(record).replace('"', "").replace("{", "").replace("}", ""),
    }[form]
    run = run_of(text)
    assert (points(run), len(run.series), run.record.skipped) == (LOSSES, len(names) + 1, {})
    assert points(run, f"train/{names[-1]}")[-1] == (101, 101 + (len(names) - 1) / 8)


def test_what_cannot_be_read_is_reported():
    run = run_of('step,loss,x\n1,2.5\n2,2.4,7,8,9\n3,2.3\nTotal,7,8\n4,2,"2.2\n')
    assert points(run) == [(1, 2.5), (3, 2.3)]
    assert sorted(run.record.skipped.values()) == [1, 1, 1]


def test_lightnings_rows_for_validation_batches_are_no_steps():
    rows = (f"0,{n},{x},,\n0,{n - 99},,7.5,\n0,{n},,,9.{n}\n" for n, x in LOSSES)
    run = run_of("epoch,step,train_loss_step,val_loss_step,val_loss_epoch\n" + "".join(rows))
    assert (points(run), len(run.series["val/loss"]), run.record.restarts) == (LOSSES, 3, ())


def test_a_value_loss_is_not_a_validation_batch():
    run = run_of("step,loss,value_loss_step\n" + "".join(f"{n},{x},2.5\n" for n, x in LOSSES))
    assert points(run) == LOSSES


@pytest.mark.parametrize("seed", range(4))
def test_ragged_files_read_the_same_in_any_pieces(seed):
    rng = random.Random(seed)
    cells = ["", "0,5", "1.234", "text", 'a "b"\nc', 3, 0.25, None, True, {"deep": 1.5}]
    records = [
        {"step": n, "loss": 1 / n, "a": rng.choice(cells), "b": rng.choice(cells)}
        for n in range(1, 25)
    ]
    text = io.StringIO()
    csv.writer(text).writerows([records[0], *(record.values() for record in records)])
    for data in (text.getvalue(), "".join(json.dumps(record) + "\n" for record in records)):
        data, now = data.encode(), time.time()
        pieces = [data[at : at + 37] for at in range(0, len(data), 37)]
        whole, in_pieces = run_of(data), logs.snapshot_of(logs.ingested(pieces, previews=True))
        assert len(whole.series["train/loss"]) == 24
        assert summarize(in_pieces, now)["series"] == summarize(whole, now)["series"]


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_quote_that_a_script_did_not_escape_costs_no_row(delimiter):
    rows = [("step", "loss", "sample"), *((n, x, '"Hi' if n != 100 else "ok") for n, x in LOSSES)]
    text = "".join(delimiter.join(map(str, row)) + "\n" for row in [*rows, (102, 1.0, "ok")])
    assert points(run_of(text)) == [*LOSSES, (102, 1.0)]


def test_the_index_that_pandas_has_read_back():
    run = run_of(table(["Unnamed: 0", "step", "loss"], lambda step, loss: (step - 99, step, loss)))
    assert (points(run), list(run.series)) == (LOSSES, ["train/loss"])


def test_the_loss_is_never_the_series_too_many():
    header = ["step", *(f"m{n}x" for n in range(2005)), "loss"]
    assert points(run_of(table(header, lambda step, loss: (step, *[0.5] * 2005, loss)))) == LOSSES
