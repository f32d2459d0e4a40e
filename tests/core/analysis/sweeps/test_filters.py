import pytest

from support.sweeps import board, grid, members, rising, trial
from trainwatch.core.errors import TrainwatchError


@pytest.mark.parametrize(
    ("where", "count"),
    [
        (["lr<0.1"], 4),
        (["lr <= 1e-1"], 8),
        (["lr=1e-2", "optim=ADAM"], 2),
        (["optim!=adam"], 4),
        (["sgd0.1"], 2),
        (["acc>0.85"], 2),
        (["state=failed"], 0),
    ],
)
def test_filters(where, count):
    grid()
    assert sum(map(len, members(where=where))) == count


@pytest.mark.parametrize("condition", ["lr<small", "<3", "lr=", "depth>2"])
def test_a_mistaken_filter_is_an_error(condition):
    trial("a", rising(0.5), lr=0.1)
    with pytest.raises(TrainwatchError):
        board(where=[condition])
