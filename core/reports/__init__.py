"""Builds what `summary`, `explain`, `compare` and `report` say about runs.

Snapshots and leaderboards go in. Plain data, Markdown or HTML comes out, and the caller prints it
or writes it. `sweep_reading.py` and `live_sweep.py` also read the runs that are to be compared.

Invariants:

- The keys of the JSON from `summary.py` and `leaderboard.py` are public. Keys may be added, but
  none is renamed or removed.
- That JSON is strict: a value that is not finite becomes a string (see `json_numbers.py`).
- Run names and text from logs are escaped in Markdown and HTML, so they never become markup.
"""
