"""The general reader: reads a log of no known format from the labelled numbers in its lines.

Many trainers' formats are this reader with a `Dialect`. `formats.py` puts the parts together.

The first stage (`describing.py`) looks at one line. `notations/` finds its numbers as tokens,
`roles.py` decides which of them count and which are values, and `naming.py` names the values.
`meaning.py` makes a record of them, whose kind is a `Family`: the lines that report the same thing.

The second stage (`assembler.py`) looks at the log. `context.py` completes each row from the lines
above it. `planning/` keeps statistics of each family and makes a plan from them. `points.py` and
`stepping.py` apply the plan, which gives each value its series and its step.

Invariants:

- The first stage depends only on the line's shape and the dialect, so its result can be cached.
- The plan is made from the whole log so far. If new lines change how earlier ones should be read,
  the log is read again, so the result does not depend on how the bytes arrived.
- The one exception is a log that has been reread too often. It keeps an outdated plan until it has
  grown, and shows a doubt meanwhile.
"""
