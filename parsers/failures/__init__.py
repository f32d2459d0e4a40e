"""Recognises the lines with which jobs die, whatever the trainer.

The input is one line of a log. The output is a `Sign`, which gives the line a role (such as cause,
consequence or warning), a kind of incident and an origin, or a `Mark`, which only gives structure
to the signs around it. `python.py`, `native.py`, `launchers.py` and `schedulers.py` hold the rules.

These invariants hold:

- A rule sees one line and keeps no state. `core/runs/evidence.py` puts the lines in context, and
  `core/analysis/incidents/` decides which one began the failure.
- A line that looks like source code gives no sign, because tracebacks quote code that names errors.
- A sign's text has at most 300 characters.
"""
