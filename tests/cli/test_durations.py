import click
import pytest

from trainwatch.cli.durations import Duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("90s", 90), ("20 min", 1200), ("1h30m", 5400), ("1.5H", 5400), ("2d", 172_800)],
)
def test_a_length_of_time_becomes_seconds(text, seconds):
    assert Duration()(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5m", "1h30", "soon"])
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(click.BadParameter, match="90s, 20m or 1h30m"):
        Duration()(text)
