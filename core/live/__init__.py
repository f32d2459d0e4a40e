"""Drives the reading, once or in the background, and builds a snapshot of each run.

A `Watchlist` of sources and the user's `ReadOptions` go in, and `Snapshot`s come out. `once.py`
reads to the end and returns. `monitor.py` keeps following in background threads. Both take the same
steps: search for files, read each, group the records into jobs, and build each job's snapshot.

These invariants hold for the monitor:

- `Monitor.snapshots` reads no file and waits for no worker, so the screen can call it at any time.
- A feed never runs on two threads at once, so followers and snapshot builders need no locks.
- The dictionaries of feeds are replaced whole and never changed, so any thread may iterate over
  them.
- Change notifications only make it faster. Polling alone finds every change.
- A file that fails, or whose read hangs, does not stop the others from being read.
- While the files found at the start are being read, every snapshot says `catching_up`, for up to 30
  seconds. So the ending of an earlier launch raises no alert.
"""
