import math
import time

import pytest

from support import logs
from support.logs import megatron_line, megatron_log, noisy_losses, run_of


def found(text):
    return [(event.kind, event.step) for event in run_of(text).findings.events]


def with_spike(losses, at, height=1.0):
    return [
        loss + height * 0.5 ** (n - at) * (n >= at) if n >= at else loss
        for n, loss in enumerate(losses)
    ]


@pytest.mark.parametrize("noise", [0.0, 0.01, 0.4])
def test_a_healthy_run_has_no_events_however_steep_or_noisy(noise):
    assert found(megatron_log(noisy_losses(1500, noise=noise))) == []


def test_a_spike_is_one_event_with_its_recovery():
    (event,) = run_of(megatron_log(with_spike(noisy_losses(400), 300))).findings.events
    assert (event.kind, event.step, event.place.line) == ("spike", 301, 301)
    assert "recovered in 5 steps" in event.text


def test_a_gradient_spike_beside_a_loss_spike_is_the_same_event():
    lines = megatron_log(with_spike(noisy_losses(400), 300)).splitlines(keepends=True)
    for at in (100, 300):
        lines[at] = lines[at].replace("grad norm: 1.200", "grad norm: 90.000")
    assert found("".join(lines)) == [("spike", 101), ("spike", 301)]


def test_events_found_line_by_line_equal_those_found_at_once():
    text = megatron_log(with_spike(with_spike(noisy_losses(400), 120), 290)).encode()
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


def test_nan_printed_or_hidden():
    printed = run_of(logs.mlx_log(50) + logs.mlx_line(60, math.nan))
    hidden = run_of(megatron_log([5, 4, None, None]))
    assert [(run.diverged, run.findings.divergence.step) for run in (printed, hidden)] == [
        (True, 60),
        (True, 3),
    ]
    assert not run_of(megatron_log([5, None, 4])).diverged


def test_fp16_warm_up_is_normal_and_a_collapsing_scale_is_not():
    warm_up = "".join(
        megatron_line(n, None, skipped=1, scale=2.0 ** (32 - n)) for n in range(1, 17)
    )
    assert found(warm_up + megatron_line(17, scale=32768.0)) == []
    collapse = "".join(megatron_line(n, scale=2.0 ** (32 - n)) for n in range(17, 33))
    assert found(warm_up + collapse) == [("loss-scale", 29)]


def test_a_loss_that_stays_far_above_its_level_has_diverged():
    healthy = noisy_losses(300)
    run = run_of(megatron_log(healthy + [7 + loss / 100 for loss in healthy[:60]]))
    assert (run.diverged, run.findings.divergence.step) == (True, 301)
    assert not run_of(megatron_log(with_spike(healthy, 295, height=5))).diverged


def test_a_lasting_slowdown_but_not_a_hiccup():
    def log(slow_steps):
        return "".join(
            megatron_line(n, ms=2000.0 if n in slow_steps else 1000.0) for n in range(1, 400)
        )

    assert found(log(range(199, 206))) == []
    assert found(log(range(199, 400))) == [("slowdown", 199)]


def test_memory_that_keeps_growing_but_not_memory_that_levels_off():
    def log(size):
        return "".join(
            logs.mlx_line(n).replace("8.100", f"{size(n):.3f}") for n in range(10, 900, 10)
        )

    assert [kind for kind, _ in found(log(lambda n: 8 + n / 100))] == ["memory-growth"]
    assert found(log(lambda n: 8 + min(n, 200) / 100)) == []


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([2.0, 1.5, 1.4, 1.3, 1.31], []),
        ([2.0, 1.5, 1.6, 1.7, 1.8], [("overfitting", 20)]),
        ([2.0, 1.5, 1.51, 1.5, 1.51, 1.5, 1.51], [("plateau", 20)]),
    ],
)
def test_validation_trends(scores, expected):
    by_step = {10 * (n + 1): score for n, score in enumerate(scores)}
    assert found(logs.mlx_log(10 * len(scores), scores=by_step)) == expected


def test_eta_follows_the_pace():
    assert run_of(logs.mlx_log(100, total=1000)).eta(time.time()) == pytest.approx(900 / 2)
