from support import logs
from trainwatch.tui.charts.throttle import RedrawThrottle


def test_a_long_runs_chart_waits_for_a_change_that_can_be_seen():
    ingest = logs.ingested([logs.megatron_log(logs.noisy_losses(8000)).encode()])
    throttle, first = RedrawThrottle(), logs.snapshot_of(ingest)

    def after(step, loss):
        ingest.feed(logs.megatron_line(step, loss, total=10**6).encode(), None)
        return logs.snapshot_of(ingest)

    usual = first.series["train/loss"].last
    assert throttle.snapshot_to_draw(first, now=0) is first
    assert throttle.snapshot_to_draw(slight := after(8001, usual), now=1) is first
    assert throttle.snapshot_to_draw(slight, now=6) is slight
    assert throttle.snapshot_to_draw(spiked := after(8002, 9.0), now=7) is spiked
