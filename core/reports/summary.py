"""Computes the figures of `trainwatch summary`. docs/json.md lists the keys of `summarize`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from trainwatch.core.analysis.advice import steps_lost
from trainwatch.core.analysis.checkpoints.best import Best, score_checkpoint
from trainwatch.core.analysis.incident_text import describe_incident
from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.objective.choice import second_opinion
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.timings import is_timing
from trainwatch.core.reports.json_numbers import json_count, json_float
from trainwatch.core.runs.series import Series
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.parsers import names

Json = dict[str, Any]


def improvement(first: float, best: float, *, lowest: bool = True) -> float | None:
    """Returns how much better `best` is than `first`, as a percentage of `first`."""
    percent = 100 * (first - best if lowest else best - first) / abs(first) if first else math.nan
    return percent if math.isfinite(percent) else None


def mean_speed(run: Snapshot) -> tuple[str, float] | None:
    """Returns the name of the run's main speed series, and its mean."""
    speed = run.series.first_of(*SPEEDS)
    if speed is None or not (finite := np.isfinite(speed.values)).any():
        return None
    with np.errstate(all="ignore"):
        values = speed.values[finite]
        # Per-token rates need the harmonic mean, because a slow token lasts longer than a fast one.
        mean = 1 / np.mean(1 / values) if is_timing(run) else values.mean()
    return speed.name, float(mean)


def peak_memory(run: Snapshot) -> float | None:
    """Returns the highest memory use in bytes that the log reports for any rank."""
    figures = [rank.peak or rank.allocated or 0 for rank in run.memory]
    if (peaks := run.series.get(names.MEMORY_PEAK)) and (
        top := peaks.extreme(lowest=False)
    ) is not None:
        figures.append(float(peaks.values[top]))
    return max(figures, default=None)


def tokens_trained(run: Snapshot) -> float | None:
    tokens = run.series.get(names.TOKENS)
    return tokens.last if tokens else None


def summarize(run: Snapshot, now: float) -> Json:
    status, speed, elapsed = run.status(now), mean_speed(run), run.timeline.elapsed
    end = status.end if status.state != "finished" else None
    return {
        "name": run.name,
        "source": run.reading.address,
        "format": run.reading.format.name,
        "state": status.state,
        "cause": status.cause,
        "cause_line": end.place.line if end else None,
        "cause_file": end.place.file if end else None,
        "stopped_early": status.stopped_early,
        "diverged": run.diverged,
        "incident": _incident(run, now),
        "axis": run.record.axis,
        "step": json_count(run.step),
        "total_steps": run.total_steps,
        "launches": run.record.launches,
        "tokens": json_count(tokens_trained(run)),
        "peak_memory_bytes": _bytes(peak_memory(run)),
        "throughput": speed and {"series": speed[0], "mean": json_float(speed[1])},
        "wall_time_s": elapsed and json_float(elapsed.wall),
        "active_time_s": elapsed and json_float(elapsed.active),
        "productive_share": json_float(run.productive_share),
        "eta_s": json_float(run.eta(now)),
        "global_batch_size": run.size("global_batch_size"),
        "seq_length": run.size("seq_length"),
        "world_size": run.size("world_size"),
        "series": {name: _series(run.series[name]) for name in sorted(run.series)},
        "memory": [
            {
                "rank": rank.rank,
                "peak_bytes": _bytes(rank.peak),
                "allocated_bytes": _bytes(rank.allocated),
                "reserved_bytes": _bytes(rank.reserved),
            }
            for rank in run.memory
        ],
        "objective": _objective(run),
        "resume": _resume(run),
        "best": _best(run.best) if run.best else None,
        "checkpoints": [
            {
                "step": json_count(checkpoint.step),
                "path": checkpoint.path,
                "status": checkpoint.presence,
                "size_bytes": checkpoint.size,
                "score": json_float(scored.score),
                "exact": scored.exact,
                "caveat": checkpoint.caveat or checkpoint.guessed,
            }
            for checkpoint in run.checkpoints
            for scored in [score_checkpoint(checkpoint, run.scores)]
        ],
        "events": [
            {
                "kind": event.kind,
                "step": json_count(event.step),
                "line": event.place.line if event.place else None,
                "text": event.text,
                "file": event.place.file if event.place else None,
                "rank": event.rank,
                "time": run.time_of(event),
            }
            for event in run.events(now)
        ],
        "config": dict(run.record.settings),
        "skipped": dict(run.record.skipped),
        "doubts": list(run.doubts),
        "files": [
            {"path": file.address, "role": file.role, "rank": file.rank} for file in run.files
        ],
        "slurm": _job(run, now),
    }


def _incident(run: Snapshot, now: float) -> Json | None:
    incident, description = run.incident(now), describe_incident(run, now)
    return (
        {**incident_json(incident), "verdict": description.text}
        if incident and description
        else None
    )


def incident_json(incident: Incident) -> Json:
    place = incident.place
    return {
        "kind": incident.kind,
        "rank": incident.rank,
        "node": incident.node,
        "step": json_count(incident.step),
        "time": incident.time,
        "file": place.file if place else None,
        "line": (place.line or None) if place else None,
        "text": incident.text,
        "followed": list(incident.followed),
        "repeats": incident.repeats,
        "last_lines": [line.text for line in incident.last_lines],
    }


def _bytes(size: float | None) -> int | None:
    return None if size is None else round(size)


def _series(series: Series) -> Json:
    def pair(index: int | None) -> list[Any] | None:
        return (
            None
            if index is None
            else [json_count(series.steps[index]), json_float(series.values[index])]
        )

    return {
        "count": len(series),
        "first": pair(0),
        "last": pair(-1),
        "min": pair(series.extreme(lowest=True)),
        "max": pair(series.extreme(lowest=False)),
        "derived": series.derived,
    }


def _objective(run: Snapshot) -> Json | None:
    objective = run.objective
    if objective is None:
        return None
    return {
        "metric": objective.series.name,
        "direction": objective.direction,
        "why": objective.why,
        "second_opinion": second_opinion(run.record, objective),
    }


def _resume(run: Snapshot) -> Json | None:
    checkpoint = run.verdict.resume
    if checkpoint is None:
        return None
    step = None if checkpoint.guessed else json_count(checkpoint.step)
    return {"step": step, "path": checkpoint.path, "steps_lost": json_count(steps_lost(run))}


def _best(best: Best) -> Json:
    available = best.available
    return {
        "metric": best.metric,
        "direction": best.direction,
        "step": json_count(best.step),
        "value": json_float(best.value),
        "validations_since": best.validations_since,
        "status": best.status,
        "path": best.checkpoint.path if best.checkpoint else None,
        "available": available
        and {
            "step": json_count(available.checkpoint.step),
            "exact": available.exact,
            "path": available.checkpoint.path,
        },
    }


def _job(run: Snapshot, now: float) -> Json | None:
    job = run.job
    if job is None:
        return None
    left = None if job.deadline is None else max(0, round(job.deadline - now))
    return {
        "job_id": job.id,
        "state": job.state,
        "time_left_s": left,
        "nodes": job.nodes or None,
        "ended_at": job.ended_at,
        "failed_node": job.failed_node,
        "exit_code": job.exit_code,
        "excused": job.excused,
    }
