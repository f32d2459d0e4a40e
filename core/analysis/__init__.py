"""Judges a run: is it alive, is it learning, why did it end, and which checkpoint is best.

A `Record` goes in, with what is known about its job and its process. `verdict.py` puts together the
results of `objective/`, `health/` and `checkpoints/`. A `snapshot.Snapshot` comes out, which every
screen and report reads. `incidents/` explains a bad ending, and `sweeps/` ranks many snapshots.

A snapshot never changes. What depends on the time of day, such as whether the run has stalled, is
a method that takes `now`. Only the search for checkpoints looks at files.
"""
