"""Groups the runs of a sweep by their settings, and ranks the groups.

Snapshots and the time go into `leaderboard.leaderboard`, and a `standings.Leaderboard` comes out:

1. `filters.py` keeps the runs that meet `--where`.
2. `grouping.py` puts the seeds of one experiment together, using `settings.py` and `run_names.py`.
3. `scores.py` chooses the one metric that all runs are ranked by.
4. `entries.py` gives each run its value, and decides whether it counts.
5. `remarks.py` writes the headline and the notes.

`curves.py` turns a leaderboard into charts, and `across.py` picks the best checkpoint of all runs.

Invariants:

- Nothing here reads a file or a clock, so the screen and the commands rank alike.
- Every run that passes the filter is in exactly one group.
- Unless the user names the settings to group by, runs are averaged only if their settings or their
  names show another seed or fold.
- A failed or diverged run is in no mean. Every run that does not count has a reason in `left_out`.
- No group is called the winner while any run is still running.
"""
