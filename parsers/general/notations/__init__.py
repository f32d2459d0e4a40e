"""The ways in which a line can write numbers, with one module for each.

The text of one line goes in. What comes out is tokens (`tokens.py`), each a number with its label,
or the fields of a progress bar or a table's row. `describing.py` chooses the notation.

Invariants:

- Every span is a position in the original line. Text that must be ignored is therefore blanked out,
  and never removed.
- A notation looks at no other line.
- A notation may supply a label or a split, but `roles.py` and `naming.py` decide what a token
  means.
"""
