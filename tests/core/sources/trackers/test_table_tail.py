import json
from pathlib import Path

from support.logs import write
from support.tracker_stores import age, log_points, read, record, sql, store


def test_a_damaged_row_loses_only_itself():
    sql(path := store("trackio"), record(31, "{cut"), record("'x'"), record(32, "[]"), record(33))
    observed = read(path)
    assert observed.by_name["steady"].ticks[-2:] == [30, 33]
    assert observed.skipped == {"damaged records": 3}
    log_points(path := store("mlflow"), [("a", 1, "text"), ("a", b"\xff", 1), ("a", 3, 1)])
    observed = read(path)
    assert observed.by_name["steady"].series["train/a"] == [(3, 1)]
    assert observed.skipped == {"damaged records": 2}


def test_a_damaged_page_loses_only_its_rows():
    path = store("trackio")
    sql(path, *(record(n, json.dumps({"train/loss": n, "x": "." * 300})) for n in range(31, 131)))
    data = bytearray(Path(path).read_bytes())
    page = data.index(b'"train/loss": 80,') // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    write(Path(path), bytes(data))
    age()
    observed = read(path)
    ticks = observed.by_name["steady"].ticks
    assert ticks[-1] == 130
    assert 0 < 130 - len(ticks) == observed.skipped["damaged records"] < 13
