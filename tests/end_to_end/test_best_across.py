"""`best --across`, from the files of a sweep to the printed path."""

import pytest

from support.logs import write
from support.sweeps import call, rising, trial, two_rates
from trainwatch.core import TrainwatchError


@pytest.fixture
def sweep():
    two_rates()


def test_best_across(sweep):
    assert call("best", ".", "--across").stdout == "lr0.003_seed2/step_40.pt\n"
    with pytest.raises(TrainwatchError, match="--across"):
        call("best", ".")


def test_best_across_ranks_every_run_s_checkpoints_by_the_common_metric():
    trial("a", rising(0.6), saves=True)
    log = trial("b", [0.1, 0.9, 0.5, 0.5], saves=True)
    write(log, log.read_text().replace("| val_acc", "| val_loss 1.0 | val_acc"))
    assert call("best", "--across").stdout == "b/step_20.pt\n"


def test_best_across_without_checkpoints_exits_with_1():
    trial("a", rising(0.6))
    trial("b", rising(0.7))
    assert call("best", "--across").return_value == 1
