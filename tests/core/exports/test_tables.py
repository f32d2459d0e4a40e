import csv
import io
import json
from pathlib import Path

from support.logs import mlx_line, trainwatch, write


def test_csv_keeps_a_validation_without_a_training_line(log):
    write(
        log,
        "Iter 1: Val loss 2.500, Val took 1.0s\n" + mlx_line(10, 1.25) + mlx_line(20, float("nan")),
    )
    rows = list(csv.DictReader(io.StringIO(trainwatch("export", log, "--to", "csv").stdout)))
    assert [(row["step"], row["train/loss"], row["val/loss"]) for row in rows] == [
        ("1", "", "2.5"),
        ("10", "1.25", ""),
        ("20", "nan", ""),
    ]
    assert "run" not in rows[0]


def test_several_runs_get_a_column_and_text_stays_text():
    write(Path("=cmd|calc.log"), mlx_line(10))
    write(Path("b.log"), "".join(f'{{"step": {n}, "loss": 1.{n}, "=a/b": 2.5}}\n' for n in (1, 2)))
    header, first, *_ = csv.reader(
        io.StringIO(trainwatch("export", "=cmd|calc.log", "b.log", "--to", "csv").stdout)
    )
    assert (header[:2], first[0], "'=a/b" in header) == (["run", "step"], "'=cmd|calc", True)
    record = json.loads(
        trainwatch("export", "=cmd|calc.log", "b.log", "--to", "jsonl").stdout.splitlines()[-1]
    )
    assert record == {"run": "b", "step": 2, "train/loss": 1.2, "=a/b": 2.5}
