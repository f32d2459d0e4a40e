"""The first stage of reading a text log: from bytes to rows of numbers, and notes.

A log is a few kinds of line, repeated with other numbers. So a format is asked only once about each
*shape* of line (`shapes.py`), and all lines of that shape are then decoded together:

- `splitter.py` cuts the bytes into whole lines, and `scanners.py` chooses how to decode them.
- Many lines with equally wide numbers form a matrix (`matrix.py`) for `decoder.py`.
- From other lines, the numbers are cut out (`number_spans.py`, `mixed_widths.py`).
- `collector.py` puts the results back in file order.

Invariants:

- Each value is exactly `float()` of its text, on every path. A `Unit` moves the decimal point
  before that rounding, and applies its factor after it.
- Reading by shape gives what `LineScanner` gives, which asks about every real line. The exception
  is prose, which only reading by shape skips (`prose.py`).
- No line's numbers depend on another line. Context belongs to the second stage.
- Memory is bounded: a line, the cache of shapes and the number of names each have a limit.
"""
