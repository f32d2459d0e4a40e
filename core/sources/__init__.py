"""Gets the bytes of logs from files, pipes, other machines and trackers' databases.

A path goes in, together with the `Files` of the machine that it is on. Out comes a `Source`, which
gives the bytes in order. `DecodedSource` wraps one to undo gzip and UTF-16.

These invariants hold:

- A source gives each byte once and in order, until it is rewound or raises `Replaced`.
- `Replaced` is the only way in which a truncation or a rotation shows. The next read gives the
  start of the new content.
- Errors of the system become a `TrainwatchError` whose message is meant for the user. A source
  keeps its place, so a failed read can be tried again.
- A path is quoted before it reaches another machine's shell, so it is never run as a command.

`atomic.py` is the one module here that writes files for the user.
"""
