import random

from support import logs
from support.reading import lines_described


def test_widths_make_no_new_shapes():
    rng = random.Random(0)
    values = (rng.gauss(0, 10.0 ** rng.randint(-8, 8)) for _ in range(500))
    text = "".join(f"step {n} a {x} b {x:24.3f}\n" for n, x in enumerate(values))
    assert lines_described(text) == ["step 0 a 0.000 b  0.000"]


def test_digits_in_names_tell_series_apart():
    run = logs.run_of(
        "".join(f"step {s} loss 2.{s} top{k}: {k}.5\n" for s in range(10, 30) for k in (1, 5))
    )
    assert set(run.series["train/top1"].values) == {1.5}
    assert set(run.series["train/top5"].values) == {5.5}
