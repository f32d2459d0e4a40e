"""Decides what to make of each family of lines, from how it behaves over the whole log.

Rows go into the survey (`survey.py`), which keeps statistics of each family. `plan.py` makes a
`Plan` from those, in this order:

- `admission.py`: which families are metrics.
- `main_line.py`: which of them reports the training's progress.
- `step_scheme.py`: how its counters become steps.
- `losses.py`: which column is each split's loss, and which family gives each other series.

Invariants:

- The survey keeps a bounded number of figures for each family, and no rows. The figures do not
  depend on how the rows were divided into batches.
- A plan depends only on the survey, and on where a known trainer's own steps began.
- A plan admits nothing unless some family shows by itself that this is a training log, or the log
  is a known trainer's.
"""
