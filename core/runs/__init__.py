"""The model of a run: its series, its launches and how they ended.

Batches of observations from one file go into a `recorder.Recorder`, and a `record.Record` comes
out. `chain` merges the records of launches that followed one another, and `overlay` those of files
that were written side by side. Each merge gives a `Record` again.

Invariants:

- A `Record` never changes, whatever is read later. It shares memory with its recorder; `table`
  explains how that stays safe.
- A `Series` has one point for each step, in rising order of step. A later value at the same step
  replaces the earlier one, except that one rank's NaN is never replaced by another rank's value.
- A launch supersedes the points that earlier launches recorded from its first step on. They are set
  aside, and `SeriesSet.superseded` gives them.
- A series is built only when it is first asked for, also in a merged record.
- Nothing here reads a file or a clock. Times come from the log or from the caller.
"""
