"""Lost speed, growing memory, and validation that no longer improves."""

import pytest

from support import logs
from support.health import event_steps
from support.jobs import files, the_run
from support.logs import megatron_line


def test_a_lasting_slowdown_but_not_a_hiccup():
    def log(slow_steps):
        return "".join(
            megatron_line(n, ms=2000.0 if n in slow_steps else 1000.0) for n in range(1, 400)
        )

    assert event_steps(log(range(199, 206))) == []
    assert event_steps(log(range(199, 400))) == [("slowdown", 199)]


def test_memory_that_keeps_growing_but_not_memory_that_levels_off():
    def log(size):
        return "".join(
            logs.mlx_line(n).replace("8.100", f"{size(n):.3f}") for n in range(10, 900, 10)
        )

    assert [kind for kind, _ in event_steps(log(lambda n: 8 + n / 100))] == ["memory-growth"]
    assert event_steps(log(lambda n: 8 + min(n, 200) / 100)) == []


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
    assert event_steps(logs.mlx_log(10 * len(scores), scores=by_step)) == expected


def test_of_very_many_slowdowns_the_latest_are_kept():
    seconds = ([30] * 27 + [10] * 54) * 510 + [30] * 27
    rows = "".join(f"{step},2.0,{time}\n" for step, time in enumerate([10] * 54 + seconds, 1))
    files({"metrics.csv": "step,train_loss,step_time\n" + rows})
    events = [event for event in the_run().findings.events if event.kind == "slowdown"]
    assert (len(events), events[-1].ongoing) == (500, True)
