"""The summary for people: each run's figures, then how the runs compare."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from trainwatch.cli.output import table
from trainwatch.cli.reports.state import describe_place, state_words
from trainwatch.cli.reports.state import headline as state_headline
from trainwatch.core import wording
from trainwatch.core.analysis import timings
from trainwatch.core.analysis.advice import STATUS_WORDS, advise, steps_lost
from trainwatch.core.analysis.comparison import (
    STEP_AXIS,
    compared_metric,
    differing_settings,
    gap_to,
)
from trainwatch.core.analysis.health.events import Level
from trainwatch.core.analysis.incident_text import describe_incident
from trainwatch.core.analysis.objective.choice import second_opinion
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.times import format_log_time
from trainwatch.core.analysis.trouble import in_trouble
from trainwatch.core.reports.summary import improvement, mean_speed, peak_memory, tokens_trained
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.standard_names import has_only_tests
from trainwatch.parsers import metrics, names

# The summary should fit a terminal, so its lists and quotations are cut. `--json` has them whole.
_MAX_EVENTS = 12
_MAX_TESTS = 4
_MAX_SETTINGS = 15
_MAX_INCOMPLETE_CHECKPOINTS = 2
_MAX_QUOTED_CHARACTERS = 300
_MAX_SETTING_WIDTH = 24
#: An accuracy that began near 0 would be "30,000% better", so no percentage this large is shown.
_MAX_PERCENT_BETTER = 1000
#: With more runs than this, only those in trouble are described above the comparison.
_MAX_DETAILED = 8


def report(runs: Sequence[Snapshot], now: float) -> Iterator[str]:
    trained = [run for run in runs if not timings.is_timing(run)]
    detailed = trained
    if len(trained) > _MAX_DETAILED:
        detailed = [run for run in trained if in_trouble(run, now)]
        detailed.sort(key=lambda run: run.status(now).state == "stalled")
    parts = [list(_one_run(run, now)) for run in detailed[:_MAX_DETAILED]]
    if len(detailed) > _MAX_DETAILED:
        more = len(detailed) - _MAX_DETAILED
        parts.append([f"`trainwatch check` tells of {more:,} more in trouble."])
    if len(trained) > 1:
        parts += [_comparison(trained, now), _differences(trained)]
    if groups := timings.timing_groups(runs):
        parts.append(table([timings.HEADINGS, *(group.cells() for group in groups)], left=(0, 1)))
    elif len(trained) < len(runs):
        parts.append(["no generation has two tokens yet"])
    for number, part in enumerate(filter(None, parts)):
        yield from ([""] if number else []) + part


def _one_run(run: Snapshot, now: float) -> Iterator[str]:
    yield f"{run.name} ({run.reading.format.name}): {state_headline(run, now)}"
    rows = [
        *_incident(run, now),
        *_learning(run),
        *_resources(run),
        *_checkpoints(run, now),
        *_events(run, now),
    ]
    rows += [("skipped", f"{count:,} {what}") for what, count in run.record.skipped.items()]
    rows += [("doubt", doubt) for doubt in run.doubts]
    if len(own := [file for file in run.files if not file.consulted]) > 1:
        rows.append(("files", f"{len(own)}; `trainwatch explain` lists them"))
    if not run.series and run.reading.end:
        rows.append(("hint", f"`trainwatch explain {run.reading.address}` shows what went unread"))
    yield from (f"  {line}" for line in table(rows, left=(0, 1)))


def _incident(run: Snapshot, now: float) -> Iterator[tuple[str, str]]:
    incident, description = run.incident(now), describe_incident(run, now)
    if incident is None or description is None:
        return
    for number, part in enumerate(filter(None, description)):
        yield "" if number else "what happened", part
    if incident.is_explained and incident.place:
        yield "in the log", f"{describe_place(run, incident.place)}: {incident.text}"
    elif not incident.has_lost_a_peer:
        for number, line in enumerate(incident.last_lines):
            text = line.text[:_MAX_QUOTED_CHARACTERS]
            yield "" if number else "last lines", f"{describe_place(run, line.place)}: {text}"


def _change(run: Snapshot, series: Series, last: float, label: str = "") -> str:
    """Such as `2.000 → 1.500, 25.0% better`."""
    first = float(series.true_values[0])
    text = f"{wording.value_of(series.name, first)} → {wording.value_of(series.name, last)}{label}"
    direction = run.direction_of(series.name)
    # A percentage means nothing for a reward, whose zero is arbitrary, or across a change of sign.
    if len(series) < 2 or direction is None or series.crosses_zero or run.series.rewards:
        return text
    percent = improvement(first, last, lowest=direction == "min")
    if percent is None or percent >= _MAX_PERCENT_BETTER:
        return text
    return f"{text}, {abs(percent):.1f}% {'better' if percent >= 0 else 'worse'}"


def _learning(run: Snapshot) -> Iterator[tuple[str, str]]:
    """The rows for the objective, then for the training loss or reward, then for a final test."""
    objective, series = run.objective, run.series
    tests = {name: one for name, one in run.record.stored.items() if _is_final_test(one)}
    shown = [objective.series.name] if objective else []
    if objective and not (len(objective.series) == 1 and has_only_tests(run.record.stored)):
        own, best = objective.series, run.best
        at = f" (best, at {wording.step(best.step)})" if best else ""
        yield own.name, _change(run, own, best.value if best else float(own.true_values[-1]), at)
        better = "lower" if objective.lower_is_better else "higher"
        yield "objective", f"{objective.why}; {better} is better"
        if opinion := second_opinion(run.record, objective):
            yield "", opinion
    headline = series.headline()
    others = [headline.name] if headline and run.direction_of(headline.name) else []
    others += series.rewards.diagnostics if series.rewards else []
    for name in (*others, *series.starting_with(("valid-avg/",))):
        if name not in shown and name in series:
            yield name, _change(run, series[name], float(series[name].true_values[-1]))
    if tests:
        ranked = sorted(tests, key=metrics.rank_of)[:_MAX_TESTS]
        scores = (f"{n.removeprefix('test/')} {wording.number(tests[n].last)}" for n in ranked)
        yield "final test", ", ".join(scores)


def _is_final_test(series: Series) -> bool:
    return series.name.startswith("test/") and len(series) == 1 and metrics.is_result(series.name)


def _resources(run: Snapshot) -> Iterator[tuple[str, str]]:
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


def _checkpoints(run: Snapshot, now: float) -> Iterator[tuple[str, str]]:
    chosen, caveats = advise(run)
    if run.best and chosen:
        yield "best checkpoint", chosen.path
        shown_elsewhere = (*run.doubts, run.objective and second_opinion(run.record, run.objective))
        is_plain = run.best.status == "saved" and not (chosen.guessed or chosen.caveat)
        yield from (
            ("", caveat) for caveat in caveats if not is_plain and caveat not in shown_elsewhere
        )
    elif run.best:
        yield (
            "best checkpoint",
            f"step {wording.step(run.best.step)}: {STATUS_WORDS[run.best.status]}",
        )
    resume, lost = run.verdict.resume, steps_lost(run)
    if resume and (resume != chosen or not run.best or lost) and not run.incident(now):
        is_over = run.record.outcome == "finished" and run.findings.went_wrong_at is None
        cost = f" ({wording.counted(lost, run.record.axis)} back)" if lost and not is_over else ""
        yield "latest checkpoint" if is_over else "resume from", resume.path + cost
    incomplete = [c for c in run.checkpoints if c.presence == "incomplete"]
    for checkpoint in incomplete[-_MAX_INCOMPLETE_CHECKPOINTS:]:
        yield "incomplete", f"{checkpoint.path}: {checkpoint.caveat}"


def _events(run: Snapshot, now: float) -> Iterator[tuple[str, str]]:
    events = [event for event in run.notable_events(now) if event.level > Level.ROUTINE]
    # The events that make up the incident are left out, because it has its own rows above.
    events = [
        e for e in events if e.kind not in ("error", "stop", "stall") or e.level < Level.TROUBLE
    ]
    if len(events) > _MAX_EVENTS:
        yield "events", f"{len(events) - _MAX_EVENTS:,} earlier ones are in --json"
    for event in events[-_MAX_EVENTS:]:
        step = "" if event.step is None else f"at {wording.step(event.step)}: "
        yield event.kind, f"{format_log_time(run.time_of(event), now)} {step}{event.text}".lstrip()


def _comparison(runs: Sequence[Snapshot], now: float) -> list[str]:
    baseline = runs[0]
    headlines = [run.series.headline() for run in runs]
    are_rewards = {run.series.rewards is not None for run in runs}
    trained = " or ".join(
        word for word, is_rl in (("loss", False), ("reward", True)) if is_rl in are_rewards
    )
    ranked_by = {run.best.metric for run in runs if run.best}
    best_heading = f"best {min(ranked_by)}" if len(ranked_by) == 1 else "best validation"
    compared = compared_metric(runs)
    gap_heading = f"{compared} gap to {baseline.name}" if compared else "gap"
    rows = [["run", "state", "step", trained, best_heading, gap_heading, "throughput"]]
    for run, headline in zip(runs, headlines, strict=True):
        best, speed = run.best, mean_speed(run)
        gap = (
            gap_to(baseline, run, compared, STEP_AXIS) if compared and run is not baseline else None
        )
        named = f"{best.metric} " if best and len(ranked_by) > 1 else ""
        rows.append(
            [
                run.name,
                state_words(run, now),
                "-" if run.step is None else wording.step(run.step),
                wording.number(float(headline.true_values[-1]))
                if headline and (run.series.rewards or names.lower_is_better(headline.name))
                else "-",
                f"{named}{wording.number(best.value)} at {wording.step(best.step)}"
                if best
                else "-",
                f"{wording.signed(gap.difference)} at {wording.step(gap.position)}"
                if gap and math.isfinite(gap.difference)
                else "-",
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
        rows.append([name, *map(_setting_cell, values)])
    more = len(differing) - _MAX_SETTINGS
    return table(rows, left=range(len(runs) + 1)) + ([f"and {more} more"] if more > 0 else [])


def _setting_cell(value: str | None) -> str:
    """A long value is usually a path, so it keeps its end."""
    if value is None:
        return "-"
    return value if len(value) <= _MAX_SETTING_WIDTH else f"…{value[1 - _MAX_SETTING_WIDTH :]}"
