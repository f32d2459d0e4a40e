"""The text of faults, warnings and good news. An incident's text comes from `analysis/`."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.alerts import kinds
from trainwatch.core.analysis.health.events import Event
from trainwatch.core.analysis.snapshot import Snapshot

_TROUBLE_NAMES = {
    "error": "the failure",
    "stop": "the stop",
    "stall": "the stall",
    kinds.CRASH_LOOP: "the crash loop",
    "nan": "the NaN",
    "divergence": "the divergence",
    "not-learning": "not learning",
}


def fault(run: Snapshot, event: Event) -> str:
    what = "Not learning" if event.kind == "not-learning" else "Diverged"
    text = (
        f"{what} at {_position(run, event.step)}: {event.text.replace('since here', 'since then')}."
    )
    checkpoint = run.verdict.resume
    if checkpoint is None or checkpoint.guessed or run.findings.went_wrong_at is None:
        return text
    return f"{text} The last checkpoint from before that is {checkpoint.path}."


def warning(run: Snapshot, event: Event) -> str:
    if event.kind == kinds.SLOWDOWN:
        return event.text.replace("since here", f"since {_position(run, event.step)}") + "."
    return f"{event.text[:1].upper()}{event.text[1:]}. The run is at {_progress(run)}."


def all_clear(run: Snapshot, cleared: Sequence[str], *, has_finished: bool) -> str:
    """Returns, for example, `Recovered from the failure: training at step 120 of 1,000.`"""
    names = " and ".join(_TROUBLE_NAMES.get(kind, kind) for kind in cleared)
    return (
        f"Recovered from {names}: {'finished' if has_finished else 'training'} at {_progress(run)}."
    )


def finish(run: Snapshot) -> str:
    text, best = f"Finished at {_progress(run)}.", run.best
    if run.findings.went_wrong_at is not None:
        text += f" It had gone wrong at {_position(run, run.findings.went_wrong_at)}."
    if best is None:
        return text
    value = wording.value_of(best.metric, best.value)
    text += f" The best {best.metric} was {value}, at {_position(run, best.step)}"
    return f"{text}: {best.checkpoint.path}." if best.checkpoint else f"{text}."


def _position(run: Snapshot, step: float | None) -> str:
    return "the start" if step is None else f"{run.record.axis} {wording.step(step)}"


def _progress(run: Snapshot) -> str:
    total = f" of {run.total_steps:,}" if run.total_steps and run.step is not None else ""
    return _position(run, run.step) + total
