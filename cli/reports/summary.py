"""The summary for people: each run's figures, then how the runs compare."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from trainwatch.cli.output import table
from trainwatch.cli.reports.state import state_line, state_words
from trainwatch.core import wording
from trainwatch.core.analysis import timings
from trainwatch.core.analysis.advice import advise, last_before_divergence, status_words
from trainwatch.core.analysis.checkpoints.best import latest
from trainwatch.core.analysis.comparison import STEP_AXIS, differing_settings, gap_to
from trainwatch.core.analysis.health.events import Level
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import improvement, mean_speed, peak_memory, tokens_trained
from trainwatch.core.runs.series import Series
from trainwatch.parsers import names

_MAX_EVENTS = 12
_MAX_SETTINGS = 15
#: With more runs than this, only the comparison is printed.
_MAX_DETAILED = 8


def report(runs: Sequence[Snapshot], now: float) -> Iterator[str]:
    trained = [run for run in runs if not timings.is_timing(run)]
    parts = [list(_one_run(run, now)) for run in trained if len(trained) <= _MAX_DETAILED]
    if len(trained) > 1:
        parts += [_comparison(trained, now), _differences(trained)]
    if groups := timings.timing_groups(runs):
        parts.append(table([timings.HEADINGS, *(group.cells() for group in groups)], left=(0, 1)))
    elif len(trained) < len(runs):
        parts.append(["no generation has two tokens yet"])
    for number, part in enumerate(filter(None, parts)):
        yield from ([""] if number else []) + part


def _one_run(run: Snapshot, now: float) -> Iterator[str]:
    yield f"{run.name} ({run.reading.format.name}): {state_line(run, now)}"
    rows = [*_learning(run), *_effort(run), *_checkpoints(run), *_events(run, now)]
    rows += [("skipped", f"{count:,} {what}") for what, count in run.record.skipped.items()]
    rows += [("doubt", doubt) for doubt in run.record.doubts]
    if len(own := [file for file in run.files if not file.consulted]) > 1:
        rows.append(("files", f"{len(own)}; `trainwatch explain` lists them"))
    if not run.series and run.reading.end:
        rows.append(("hint", f"`trainwatch explain {run.reading.address}` shows what went unread"))
    yield from (f"  {line}" for line in table(rows, left=(0, 1)))


def _change(series: Series, index: int, label: str) -> str:
    first, value = float(series.honest_values[0]), float(series.honest_values[index])
    text = f"{wording.value_of(series.name, first)} → {wording.value_of(series.name, value)}{label}"
    percent = improvement(first, value, lowest=names.lower_is_better(series.name))
    if percent is None or len(series) < 2:
        return text
    return f"{text}, {abs(percent):.1f}% {'better' if percent >= 0 else 'worse'}"


def _learning(run: Snapshot) -> Iterator[tuple[str, str]]:
    headline = run.series.headline()
    if headline and headline is not run.scores and names.lower_is_better(headline.name):
        yield headline.name, _change(headline, -1, "")
    if run.scores and run.best:
        index = len(run.scores) - 1 - run.best.validations_since
        yield (
            run.scores.name,
            _change(run.scores, index, f" (best, at {wording.step(run.best.step)})"),
        )
    for name in run.series:
        if name.startswith("valid-avg/"):
            yield name, _change(run.series[name], -1, "")


def _effort(run: Snapshot) -> Iterator[tuple[str, str]]:
    if (tokens := tokens_trained(run)) is not None:
        yield "tokens", f"{wording.compact(tokens)} ({wording.step(tokens)})"
    if speed := mean_speed(run):
        yield "throughput", f"{wording.number(speed[1])} {wording.unit_of(speed[0])} on average"
    if peak := peak_memory(run):
        ranks = f", the most of {len(run.memory)} ranks" if len(run.memory) > 1 else ""
        yield "peak memory", wording.memory(peak) + ranks
    if len(run.timeline.wall) and (wall := float(run.timeline.wall[-1])):
        active = float(run.timeline.active[-1])
        text = wording.duration(wall)
        text += f", {wording.duration(active)} of it active" if active < wall - 1 else ""
        share = run.productive_share
        yield "time", text + (f"; {share:.0%} spent making progress" if share is not None else "")
    sizes = {
        "batch": run.size("global_batch_size"),
        "sequence": run.size("seq_length"),
        "devices": run.size("world_size"),
    }
    if known := [f"{label} {size:,}" for label, size in sizes.items() if size]:
        yield "size", ", ".join(known)


def _checkpoints(run: Snapshot) -> Iterator[tuple[str, str]]:
    chosen, caveats = advise(run)
    if run.best and chosen:
        yield "best checkpoint", chosen.path
        yield from (("", caveat) for caveat in caveats if run.best.status != "saved")
    elif run.best:
        yield (
            "best checkpoint",
            f"step {wording.step(run.best.step)}: {status_words(run, run.best)}",
        )
    others = (
        ("latest checkpoint", latest(run.checkpoints)),
        ("before divergence", last_before_divergence(run)),
    )
    for label, checkpoint in others:
        if checkpoint and (checkpoint != chosen or not run.best or run.diverged):
            yield label, checkpoint.path


def _events(run: Snapshot, now: float) -> Iterator[tuple[str, str]]:
    events = [event for event in run.notable_events(now) if event.level > Level.ROUTINE]
    if len(events) > _MAX_EVENTS:
        yield "events", f"{len(events) - _MAX_EVENTS:,} earlier ones are in --json"
    for event in events[-_MAX_EVENTS:]:
        where = "" if event.step is None else f"at {wording.step(event.step)}: "
        yield event.kind, where + event.text


def _comparison(runs: Sequence[Snapshot], now: float) -> list[str]:
    baseline = runs[0]
    rows = [
        ["run", "state", "step", "loss", f"gap to {baseline.name}", "best validation", "throughput"]
    ]
    for run in runs:
        losses, best, speed = run.series.headline(), run.best, mean_speed(run)
        losses = losses if losses and names.lower_is_better(losses.name) else None
        gap = (
            gap_to(baseline, run, losses.name, STEP_AXIS)
            if losses and run is not baseline
            else None
        )
        rows.append(
            [
                run.name,
                state_words(run, now),
                "-" if run.step is None else wording.step(run.step),
                wording.number(float(losses.honest_values[-1])) if losses else "-",
                f"{wording.signed(gap.difference)} at {wording.step(gap.position)}"
                if gap and math.isfinite(gap.difference)
                else "-",
                f"{wording.number(best.value)} at {wording.step(best.step)}" if best else "-",
                f"{wording.number(speed[1])} {wording.unit_of(speed[0])}" if speed else "-",
            ]
        )
    return table(rows, left=(0, 1))


def _differences(runs: Sequence[Snapshot]) -> list[str]:
    differing = list(differing_settings(runs).items())
    if not differing or len(runs) > _MAX_DETAILED:
        return []
    rows = [["setting", *(run.name for run in runs)]]
    for name, values in differing[:_MAX_SETTINGS]:
        rows.append(
            [name, *("-" if v is None else v if len(v) <= 24 else f"…{v[-23:]}" for v in values)]
        )
    more = len(differing) - _MAX_SETTINGS
    return table(rows, left=range(len(runs) + 1)) + ([f"and {more} more"] if more > 0 else [])
