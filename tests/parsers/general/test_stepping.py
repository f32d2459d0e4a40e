import pytest

from support.logs import points, run_of
from support.reading import LOSSES, three


@pytest.mark.parametrize(
    "line",
    [
        "Epoch/Iter: {e}/{n} loss {loss}",
        "epoch {e} idx {n} loss {loss}",
        "Epoch [{e}/3], Step [{n}/20], Loss: {loss}",
        "[{e}/3][{n}/20] Loss: {loss}",
        "Train: [ {e}/3] Step {n}/20 Loss {loss}",
        "Train: {e} [ {n}/20 ( 4%)]  Loss: {loss} (9.9)",
        "Epoch {e}/3: 50%|██  | {n}/20 [00:01<00:01, 9.0it/s, loss={loss}]",
    ],
)
def test_a_counter_that_begins_anew_each_epoch_counts_on(line):
    text = "".join(line.format(e=e, n=n, loss=e + n / 100) + "\n" for e in (1, 2) for n in (10, 20))
    run = run_of(text)
    assert (points(run), run.record.restarts) == ([(10, 1.1), (20, 1.2), (30, 2.1), (40, 2.2)], ())


def test_the_end_of_the_first_epoch_is_not_the_end_of_the_run():
    run = run_of("Epoch 1/5\nBatch 10/20, Loss: 2.0\nBatch 20/20, Loss: 1.0\n")
    assert (run.step, run.total_steps) == (20, 100)


def test_a_launch_with_shorter_epochs_is_still_training():
    line = "Train Epoch: 1 [{step}/%d] Loss: {loss}"
    assert points(run_of(three(line % 900).replace(".", ".9") + three(line % 90))) == LOSSES
