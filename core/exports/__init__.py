"""Writes runs in forms that other tools read.

Snapshots go in. CSV, JSON Lines, TensorBoard event files, ModelLink files or a figure come out. The
first three implement `following.Export`, whose `update` is given the runs as they are now: once for
a one-shot export, and after each change for `--follow`.

Invariants:

- After its last update, a followed export holds the same points as a one-shot export, even if a
  later line changed what earlier ones meant. `test_live_equals_once.py` checks this.
- A table, a figure or an index is replaced whole or not at all. Event files are appended to, and a
  half-written event is written again by the next export.
- An export does not overwrite one of its sources, and does not read its own output as a run.
"""
