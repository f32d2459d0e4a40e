"""Reads one file into records, and follows it as it changes.

A `Target` goes in. A `FileRun` comes out for each run in that file, with a frozen `Record` and the
state of the reading. `follower.py` drives the work, and `ingest.py` passes the bytes through a
parser into recorders.

These invariants hold:

- A `FileRun` that has been handed out never changes.
- A file that is truncated or replaced begins a new *generation*, and the points of the earlier ones
  stay. The exception is a format whose trainer rewrites the whole file, such as CSV.
- A *position* counts decoded bytes through all generations, so it means one place in one of them.
- A *preview* shows what the parser still holds back, such as half a line. It is withdrawn before
  more bytes are fed, so it has no effect on the final result.
- A reread discards only the current generation.
- A file that cannot be read raises nothing. Its error is in `Reading.problem`.
"""
