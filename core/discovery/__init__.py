"""Finds the files of training jobs, and decides which of them belong to the same job.

The package has two stages, and `ingest` reads the files between them.

1. `targets.Resolver` turns the sources that the user typed into `Target`s, the files to read. It
   uses `walking` for a folder, and `companions` for the surroundings of a file that was named.
2. `grouping.Grouper` turns the records of those files into `Job`s. A job is a tree that says how
   its files' records are merged into one.

Invariants:

- A search gives each file once. If it hits a bound or cannot list a folder, it reports a `Gap`.
- Grouping reads no file and no clock. It depends only on the paths and the records.
- Each file belongs to at most one job. A found file that belongs to none is listed as unused.
- Where the evidence is not enough, files stay apart.
- Files whose runs the user has named differently are joined only by `--join`.
"""
