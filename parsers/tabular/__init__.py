"""Files of records under named columns or keys: CSV and its relatives, and JSON Lines.

Each scanner takes a stretch of whole lines and gives a batch of rows. It only finds the labels and
the numbers. What a label means is decided by the general reader's `ColumnNamer`, so `val_loss` is
the same series in a table as in a text log.

Invariants:

- Any split of the same bytes gives the same rows.
- A line that is not a record, such as a traceback, is passed to the text scanner.
- A cell's text is never read as part of another cell.
"""
