"""Finds out why a launch ended badly or hangs, and on which rank and node that began.

The input is the evidence of a launch's end: the lines about a failure that all of the job's files
have written since the last step (see `core/runs/evidence.py`). The output is an `Incident`.

`diagnosis.py` leads the work for one ending. It drops the lines of earlier launches
(`error_streams.py`), picks the line that began the failure (`cause.py`), and names the rank and
the node (`culprit.py`). `latest.py` adds what Slurm or a stall shows, `history.py` covers earlier
launches, and `run_incidents.py` is what a snapshot calls.

These invariants hold:

- Nothing here reads a file. A diagnosis depends only on its arguments, so it can be cached.
- A line that states a cause wins over the lines of its victims, whichever was written first.
- A rank or a node is named only if the evidence singles it out. Otherwise it is None.
- The rank that is named, the ranks that failed alike and the ranks that followed never overlap.
"""
