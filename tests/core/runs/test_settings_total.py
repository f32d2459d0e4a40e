"""When a settings file gives the total number of steps."""

import pytest

from support.jobs import files, log_text, summary


@pytest.mark.parametrize(
    ("settings", "total"),
    [
        ("max_steps: 90", 90),
        ("max_steps: 20", None),
        ("trainer: {max_steps: 90}", 90),
        ("max_steps: -1", None),
        ("max_steps: 90\ntotal_steps: 80", None),
        ("epochs: 90", None),
        ("env: {max_steps: 90}", None),
    ],
)
def test_a_total_must_be_in_the_steps_unit(settings, total):
    files({"train.log": log_text(total=None), ".hydra/config.yaml": settings})
    assert summary()["total_steps"] == total
