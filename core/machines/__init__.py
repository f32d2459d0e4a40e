"""Finds out what a log cannot tell: the state of its Slurm job, its process, GPUs and disk.

Job IDs and the paths of logs go in. Immutable values come out: a `SlurmJob` from `SlurmWatch`, a
`WriterUse` from `Writers`, and a sentence from `disk_warning`. Nothing here parses a log or decides
a run's state.

These invariants hold:

- Everything is only observed. No job is changed, and no signal is sent to a trainer.
- However often `SlurmWatch` is called, it queries the controller and the accounting database at a
  limited rate. When a query fails, the last answer stands.
- Not finding a process proves nothing, as it may be on another node. A writer is reported as gone
  only if it was seen at least twice before.
- A machine without a GPU driver, or a cluster without accounting, is no error.
"""
