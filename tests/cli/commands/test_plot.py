from pathlib import Path

import pytest

from support.sweeps import Page, call, two_rates
from trainwatch.core import TrainwatchError


@pytest.fixture
def sweep():
    two_rates()


def test_plot_draws_each_metric(sweep):
    call("plot", "--metric", "acc", "--metric", "train/loss", "-o", "f.svg")
    text = Page(Path("f.svg").read_text()).text
    assert all(words in text for words in ("val/acc", "train/loss", "lr=0.003 (n=2)"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "f.jpg"], "must end in"),
        (["-o", "f.svg", "--metric", "bleu"], "no run has a series 'bleu'"),
        (["-o", "f.svg", "--x", "tokens"], "no run has a value of val/acc by tokens"),
        (["-o", "f.svg", "--x", "depth"], "no run has a setting 'depth'"),
    ],
)
def test_plot_names_a_mistake_and_writes_nothing(sweep, arguments, message):
    with pytest.raises(TrainwatchError, match=message):
        call("plot", *arguments)
    assert not list(Path().glob("f.*"))
