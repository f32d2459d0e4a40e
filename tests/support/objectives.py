"""Small tables of metrics, and the objective that is chosen for them."""

from pathlib import Path

from support import jobs
from support.logs import write

#: Lowest at step 20, highest at step 40.
DIP = (0.5, 0.2, 0.6, 0.9, 0.7)


def table(name="metrics.csv", **columns):
    """Writes a CSV file with a row every ten steps."""
    rows = (
        f"{10 * n},{','.join(map(str, row))}\n"
        for n, row in enumerate(zip(*columns.values(), strict=True), 1)
    )
    return write(Path(name), f"step,{','.join(columns)}\n{''.join(rows)}")


def ranking(*sources, **options):
    """Returns the metric, its direction and the best step."""
    run = jobs.summary(*sources, **options)
    return run["objective"]["metric"], run["objective"]["direction"], run["best"]["step"]


def objective(*sources, **options):
    return jobs.the_run(*sources, **options).verdict.objective


def described(*sources, **options):
    found = objective(*sources, **options)
    return (
        found.series.name,
        found.direction,
        found.why,
        found.ranks_checkpoints,
        found.is_trainers_choice,
    )
