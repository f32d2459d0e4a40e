"""Judges whether a run is alive, and what has happened to its numbers.

There are two parts. Both take a run's `Record`, and neither reads a file.

- `checker.py` runs every check on the series, and returns `Findings`: spikes, NaNs, divergence,
  slowdowns and other events. These depend on the record, and not on the time of day.
- `status.py` returns the `Status`, such as `running` or `failed`. It depends on the present time
  only through `liveness.py`, which says whether the run has gone too long without a step.
  `slurm_status.py` then weighs it against what Slurm reports.

These invariants hold:

- The latest launch alone decides the status. A divergence is a finding, and never changes it.
- A run has at most one of `Findings.divergence` and `Findings.not_learning`.
- Whether a point starts a spike depends only on that point and on earlier ones. So a run that is
  followed live has the same spikes as one that is read at once.
"""
