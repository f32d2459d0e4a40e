"""Readers of files that are not lines of text.

They read TensorBoard's event files, W&B's record files, JSON documents, llama2.c's time logs, and
the lines that `core.sources.trackers` makes of a tracker's store. Each is a `Reader`: bytes go in,
and batches of rows and notes come out. The modules that parse and flatten settings are here too.

Invariants:

- Any split of the same bytes into chunks gives the same observations. A record that is not whole
  yet waits for the rest.
- In an event file or a tracker's file, a damaged record is left out and counted in `skipped`, and
  the records after it are still read.
- Nothing in a file is executed, and no tracker's SDK is imported.
"""
