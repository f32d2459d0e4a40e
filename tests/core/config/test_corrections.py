"""A number that the user picks becomes options that read it."""

import pytest

from support.logs import points, run_of
from trainwatch.core.config.corrections import correct, numbers_in
from trainwatch.core.config.options import ReadOptions


@pytest.mark.parametrize(
    ("template", "picked", "purpose", "series", "last"),
    [
        ("{n}0 {v} 0.25", 1, "loss", "train/loss", (9, 9.5)),
        ("step {n} loss 0.5 err {v}", 2, "loss", "train/loss", (9, 9.5)),
        ("step {n} tick {n}00 loss {v}", 1, "step", "train/loss", (900, 9.5)),
        ("step {n} loss 0.5 <<{v}>>", 2, "chart", None, (9, 9.5)),
    ],
)
def test_a_picked_number_is_read_as_what_it_is(template, picked, purpose, series, last):
    lines = [template.format(n=n, v=f"{n}.5") for n in range(1, 10)]
    text = "\n".join(lines) + "\n"
    format = run_of(text).reading.format
    number = numbers_in(lines[2], format)[picked]
    correction, name = correct(lines[2], number, purpose, format, ReadOptions())
    assert points(run_of(text, **correction._asdict()), series or name)[-1] == last
