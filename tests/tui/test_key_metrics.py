from support.demo import epochs_log
from support.logs import run_of
from trainwatch.tui.key_metrics import key_metrics


def test_constants_and_counters_are_not_key_metrics():
    run = run_of(epochs_log())
    assert {"val/instances", "train/kimg"} <= set(run.series.names)
    assert key_metrics(run) == ["val/loss", "train/loss", "val/acc"]
