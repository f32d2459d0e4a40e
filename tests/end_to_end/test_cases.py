"""Each log under tests/cases gives the values in the file beside it. See the README there."""

import json
import math
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from support import logs
from trainwatch.core.reports.summary import summarize

CASES = Path(__file__).parent.parent / "cases"
LOGS = sorted(path for path in CASES.glob("*/*") if not path.name.endswith(".expected.json"))
KEYS = {"about", "series", "any_series", "absent", "total_steps", "ending", "objective", "doubt"}


def matches(series, wanted):
    for key in wanted.keys() & {"first", "last", "min", "max"}:
        (step, value), (got_step, got) = wanted[key], series[key] or (None, math.nan)
        is_close = math.isclose(float(got), value, rel_tol=wanted.get("tolerance", 1e-9))
        if step not in (None, got_step) or not is_close:
            return False
    return wanted.get("count") in (None, series["count"])


@pytest.fixture(scope="module", params=LOGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def path(request):
    """With this scope, a log's tests run one after the other, and share the cache of its shapes."""
    return request.param


def test_a_case_gives_the_expected_values(path, tmp_path):
    expected = json.loads(path.with_suffix(".expected.json").read_text(encoding="utf-8"))
    assert expected.keys() <= KEYS
    copy = shutil.copy(path, tmp_path / f"train{path.suffix}")
    os.utime(copy, (time.time() - 3600,) * 2)
    run = summarize(logs.runs_in(copy)[0], time.time())
    series = run["series"]

    for name, wanted in expected.get("series", {}).items():
        assert matches(series[name], wanted), (name, series[name])
    for wanted in expected.get("any_series", []):
        assert any(matches(one, wanted) for one in series.values()), wanted
    assert not series.keys() & expected.get("absent", [])
    assert expected.get("total_steps", run["total_steps"]) == run["total_steps"]
    for key, allowed in expected.get("ending", {}).items():
        assert run[key] in allowed
    if patterns := expected.get("objective"):
        assert re.search(patterns[run["objective"]["direction"]], run["objective"]["metric"])
    assert [doubt for doubt in run["doubts"] if expected.get("doubt", "\0") not in doubt] == []
    assert bool(run["doubts"]) == ("doubt" in expected)


def test_a_case_reads_the_same_in_pieces(path):
    data, now = path.read_bytes(), time.time()
    size = len(data) // 4 + 1
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    in_pieces = logs.snapshot_of(logs.ingested(pieces, previews=True))
    assert summarize(in_pieces, now) == summarize(logs.run_of(data), now)
