import time

import pytest

from support.formats import captured
from support.logs import last_values, points, run_of


def test_a_captured_run_is_ranked_by_its_first_validator():
    run = captured("marian")
    assert (run.total_steps, run.size("world_size"), run.record.settings["valid-metrics"]) == (
        300,
        1,
        "ce-mean-words perplexity bleu",
    )
    assert points(run, "val/bleu_stalled")[-2:] == [(240, 0), (300, 1)]
    assert (run.best.metric, run.best.step) == ("val/ce-mean-words", 240)
    assert run.status(time.time()).state == "finished"


def marian_line(update, minute):
    stamp = f"[2024-01-02 {minute // 60:02d}:{minute % 60:02d}:00 mpi:0]"
    cost = "Cost 3.10000000 * 400,000 @ 4,100 after 9,000,000"
    return (
        f"{stamp} Ep. 2.5 : Up. {update} : Sen. 12,345 : {cost} : Time 60.00s : 6666.67 words/s : "
        "L.r. 3.0000e-04\n"
    )


def test_marian_long_cost_devices_and_active_time():
    start = "[2024-01-02 00:00:00] [marian] /bin/marian --devices 0 1 2 --model m.npz\n"
    run = run_of(
        start + "".join(marian_line(100 * n, m) for n, m in enumerate((1, 2, 3, 300, 301), 1))
    )
    values = last_values(run)
    assert (values["train/tokens"], values["train/epoch"], values["train/sentences"]) == (
        9e6,
        2.5,
        12345,
    )
    assert (values["speed/step_time_s"], run.size("world_size")) == (0.6, 3)
    assert (run.timeline.wall[-1], run.timeline.active[-1]) == (300 * 60, 4 * 60)


@pytest.mark.parametrize(
    ("metric", "best"), [("chrf", 2), ("valid-script", 2), ("perplexity", 1), ("ce-sum", 1)]
)
def test_marian_validators_have_their_direction(metric, best):
    lines = (f"[valid] Ep. 1 : Up. {n} : {metric} : {n}.5 : new best\n" for n in (1, 2))
    assert run_of("".join(lines)).best.step == best
