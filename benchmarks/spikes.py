"""How many injected spikes are found in real curves, and how many are reported without one.

    python benchmarks/spikes.py [LOG...]

Without logs it uses the captured ones in tests/logs and simulated curves of several kinds.

Each injection raises one point by ten deviations. On a very smooth curve that is a rise which
nobody would look at, so the last column repeats the trial with a rise of at least a fifth.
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
VISIBLE_RISE = 0.2
TRIALS = 40
NEIGHBOURS = 50
MIN_POINTS = 100
EPOCH_POINTS = 250


def logged_curves(logs):
    for log in logs:
        for run in read_once(Watchlist([str(log)]), ReadOptions()).runs:
            losses = run.series.get("train/loss")
            if losses and len(losses) >= MIN_POINTS and np.isfinite(losses.true_values).all():
                yield Path(log).name, losses, run.series.get("train/epoch")


def simulated_curves(rng):
    steps = np.arange(5000.0)
    trend = 2 + 8 / np.sqrt(steps + 1)
    noises = {
        "gaussian": rng.normal(0, 0.02, len(steps)),
        "log-normal": trend * (rng.lognormal(0, 0.3, len(steps)) - 1),
        "drifting": np.convolve(rng.normal(0, 0.02, len(steps)), 0.6 ** np.arange(20), "same"),
    }
    for name, noise in noises.items():
        yield f"simulated {name}", Series("loss", steps, trend + noise), None
    hard_batches = rng.exponential(0.3, len(steps)) * (rng.random(len(steps)) < 0.02)
    batches = rng.normal(0, 0.04, len(steps)) + hard_batches
    smoothed = np.convolve(batches, 0.1 * 0.9 ** np.arange(100))[: len(steps)]
    yield "simulated smoothed", Series("loss", steps, trend + smoothed), None
    by_epoch = (trend * rng.lognormal(0, 0.3, len(steps))).reshape(-1, EPOCH_POINTS)
    means = by_epoch.cumsum(axis=1) / np.arange(1, EPOCH_POINTS + 1)
    epochs = Series("epoch", steps, steps // EPOCH_POINTS)
    yield "simulated running mean", Series("loss", steps, means.ravel()), epochs


def spike_steps(losses, values, epochs):
    changed = replace(losses, values=values, hidden_nans=None, history=History())
    return {event.step for event in spike_events(changed, LOSS, epochs=epochs)}


def is_found(losses, epochs, at, rise):
    values = losses.values.copy()
    values[at] += rise
    return losses.steps[at] in spike_steps(losses, values, epochs)


def deviation_near(values, at):
    """The standard deviation of the neighbours on both sides, about a parabola through them."""
    near = values[max(0, at - NEIGHBOURS) : at + NEIGHBOURS]
    places = np.arange(len(near))
    return np.std(near - np.polynomial.Polynomial.fit(places, near, 2)(places))


def main():
    rng = np.random.default_rng(0)
    captured = sorted((Path(__file__).parent.parent / "tests" / "logs").glob("*.log"))
    curves = [
        *logged_curves(sys.argv[1:] or captured),
        *([] if sys.argv[1:] else simulated_curves(rng)),
    ]
    totals, rates = np.zeros(5, int), []
    print(f"{'curve':<36}{'points':>8}{'reported':>10}{'found':>8}{'visible':>9}")
    for name, losses, epochs in curves:
        own, found, visible = len(spike_steps(losses, losses.values, epochs)), 0, 0
        for at in rng.integers(NEIGHBOURS // 2, len(losses) - 1, TRIALS):
            rise = DEVIATIONS * deviation_near(losses.values, at)
            found += is_found(losses, epochs, at, rise)
            visible += is_found(losses, epochs, at, max(rise, VISIBLE_RISE * losses.values[at]))
        totals += (len(losses), own, found, visible, TRIALS)
        rates.append((1000 * own / len(losses), name))
        print(
            f"{name[:35]:<36}{len(losses):>8,}{own:>10}{found / TRIALS:>8.0%}"
            f"{visible / TRIALS:>9.0%}"
        )
    points, reported, found, visible, injected = totals
    print(
        f"\n{len(curves)} curves, {points:,} points: found {found / injected:.1%} of {injected:,} "
        f"injected spikes, and {visible / injected:.1%} when they rise by at least "
        f"{VISIBLE_RISE:.0%};"
    )
    worst_rate, worst = max(rates)
    print(
        f"reported {1000 * reported / points:.2f} per 1,000 points without injection, real spikes "
        f"included; the most is {worst_rate:.2f}, in {worst}"
    )


if __name__ == "__main__":
    main()
