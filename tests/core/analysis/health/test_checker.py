"""The events of a whole run, from all checks together."""

import pytest

from support import logs
from support.health import event_steps
from support.logs import megatron_line, megatron_log, noisy_losses, run_of


def with_spike(losses, at, height=1.0):
    return [loss + height * 0.5 ** (n - at) if n >= at else loss for n, loss in enumerate(losses)]


@pytest.mark.parametrize("noise", [0.0, 0.01, 0.4])
def test_a_healthy_run_has_no_events_however_steep_or_noisy(noise):
    assert event_steps(megatron_log(noisy_losses(1500, noise=noise))) == []


def test_a_spike_is_one_event_with_its_recovery():
    (event,) = run_of(megatron_log(with_spike(noisy_losses(400), 300))).findings.events
    assert (event.kind, event.step, event.place.line) == ("spike", 301, 301)
    assert "recovered in 5 steps" in event.text


def test_a_gradient_spike_beside_a_loss_spike_is_the_same_event():
    lines = megatron_log(with_spike(noisy_losses(400), 300)).splitlines(keepends=True)
    for at in (100, 300):
        lines[at] = lines[at].replace("grad norm: 1.200", "grad norm: 90.000")
    assert event_steps("".join(lines)) == [("spike", 101), ("spike", 301)]


def test_events_found_line_by_line_equal_those_found_at_once():
    text = megatron_log(with_spike(with_spike(noisy_losses(170), 60), 150)).encode()
    lines = text.splitlines(keepends=True)
    ingest = logs.ingested(lines[:1])
    for line in lines[1:]:
        ingest.feed(line, None)
        run = logs.snapshot_of(ingest)
    assert len(run.findings.events) == 2
    assert run.findings.events == run_of(text).findings.events


def test_a_spike_goes_when_its_point_is_replaced():
    ingest = logs.ingested([megatron_log(noisy_losses(200)).encode()])
    kinds = []
    for loss in (9.0, noisy_losses(201)[-1]):
        ingest.feed(megatron_line(201, loss).encode(), None)
        run = logs.snapshot_of(ingest)
        kinds.append([event.kind for event in run.findings.events])
    assert kinds == [["spike"], []]


def test_eta_follows_the_pace():
    run = run_of(logs.mlx_log(100, total=1000))
    assert run.eta(run.reading.modified) == pytest.approx(900 / 2)
