"""Turns the bytes of a training log into observations: rows of numbers, and notes.

Start at `reader.py`, which runs the two stages of reading. The first stage (`lines/`) finds the
numbers in each line. The second (a format's `Assembler`) completes them from earlier lines.
`format.py` says what a format consists of, and `batch.py` and `notes.py` describe the output.

Invariants:

- Nothing here opens a file, reads the clock or imports the user interface. The import contracts in
  `pyproject.toml` enforce this.
- Every row and note carries its byte offset, so that it can be traced back to the log.
- A value that was not printed differs from a printed NaN. See `columns.py`.
"""
