"""How many injected spikes are found in real curves, and how many are reported without one.

    python benchmarks/spikes.py [LOG...]

Without logs it uses the captured ones in tests/logs and simulated curves of several kinds.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from trainwatch.core.analysis.health.spikes import LOSS, spike_events
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.once import read_once
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.runs.history import History
from trainwatch.core.runs.series import Series

DEVIATIONS = 10
TRIALS = 40
NEIGHBOURS = 50
LEAST_POINTS = 100


def logged_curves(logs):
    for log in logs:
        for run in read_once(Watchlist([str(log)]), ReadOptions()).runs:
            losses = run.series.get("train/loss")
            if losses and len(losses) >= LEAST_POINTS and np.isfinite(losses.honest_values).all():
                yield Path(log).name, losses


def simulated_curves(dice):
    steps = np.arange(5000.0)
    trend = 2 + 8 / np.sqrt(steps + 1)
    noises = {
        "gaussian": dice.normal(0, 0.02, len(steps)),
        "log-normal": trend * (dice.lognormal(0, 0.3, len(steps)) - 1),
        "drifting": np.convolve(dice.normal(0, 0.02, len(steps)), 0.6 ** np.arange(20), "same"),
    }
    for name, noise in noises.items():
        yield (
            f"simulated {name}",
            Series("loss", steps, trend + noise),
        )


def spike_steps(losses, values):
    changed = replace(losses, values=values, disguised=None, history=History())
    return {event.step for event in spike_events(changed, LOSS)}


def deviation_near(values, at):
    """The standard deviation of the neighbours on both sides, about a parabola through them."""
    near = values[max(0, at - NEIGHBOURS) : at + NEIGHBOURS]
    places = np.arange(len(near))
    return np.std(near - np.polynomial.Polynomial.fit(places, near, 2)(places))


def main():
    dice = np.random.default_rng(0)
    captured = sorted((Path(__file__).parent.parent / "tests" / "logs").glob("*.log"))
    curves = [
        *logged_curves(sys.argv[1:] or captured),
        *([] if sys.argv[1:] else simulated_curves(dice)),
    ]
    totals = np.zeros(4, int)
    print(f"{'curve':<36}{'points':>8}{'reported':>10}{'found':>8}")
    for name, losses in curves:
        own, found = spike_steps(losses, losses.values), 0
        for at in dice.integers(NEIGHBOURS // 2, len(losses) - 1, TRIALS):
            values = losses.values.copy()
            values[at] += DEVIATIONS * deviation_near(values, at)
            found += losses.steps[at] in spike_steps(losses, values)
        totals += (len(losses), len(own), found, TRIALS)
        print(f"{name[:35]:<36}{len(losses):>8,}{len(own):>10}{found / TRIALS:>8.0%}")
    points, reported, found, injected = totals
    print(
        f"\n{len(curves)} curves, {points:,} points: found {found / injected:.1%} of {injected:,} "
        "injected spikes;"
    )
    print(
        f"reported {1000 * reported / points:.2f} per 1,000 points without injection, real spikes "
        "included"
    )


if __name__ == "__main__":
    main()
