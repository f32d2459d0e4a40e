"""The shell command that lists a folder on another machine, and the parser of its output.

Names are never taken from `ls`. BusyBox's prints `?` for each byte outside ASCII, and in the output
of any `ls` a line break within a name looks like the end of that name. Here each name ends in a
slash, which no name can contain.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from trainwatch.core.sources.files import Entry, Listing

#: Turns NUL-terminated paths into rows such as `2049:131 4096 drwxr-xr-x ./ckpt/`. stat is not in
#: POSIX, so this tries GNU's, then BSD's, then ls. ls costs a command for each entry, and gives
#: no device number, so the size stands in its place. stat fails without any path, so it is also
#: given `/`, whose row is ignored.
_ROWS = r"""
if stat -L -c %i . >/dev/null; then xargs -0 stat -L -c '%d:%i %s %A %n/' /
elif stat -L -f %i . >/dev/null; then xargs -0 stat -L -f '%d:%i %z %Sp %N/' /
else xargs -0 sh -fc 'for f do
  set -- $(ls -Ldin "$f") && printf "%s %s %s %s/\n" "$6:$1" "$6" "$2" "$f"; done' sh
fi"""
_ROW = re.compile(rb"(-?\d+:\d+) (\d+) ([d-])\S+ \./([^/]+)/\n")
#: The command prints this if the folder has more entries than were listed. No row contains it.
_MORE = b"\0"
#: The exit status of a shell that has not found a command.
NO_TOOL = 127


def listing_command(most: int) -> str:
    """Returns the command that lists up to `most` entries of the current folder."""
    names = (
        'n=0; for f in ./* ./.[!.]* ./..?*; do [ -e "$f" ] || continue; n=$((n + 1)); '
        rf"""[ $n -le {most} ] || {{ printf '\000' >&3; break; }}; printf '%s\000' "$f"; done"""
    )
    return f"{{ {{ {names}; }} | {{ {_ROWS}; }}; }} 3>&1"


def parse_listing(output: bytes, wanted: Callable[[str], bool]) -> Listing:
    entries = (
        Entry(os.fsdecode(name), kind == b"d", int(size), identity)
        for identity, size, kind, name in _ROW.findall(output.replace(_MORE, b""))
    )
    kept = sorted(entry for entry in entries if entry.is_folder or wanted(entry.name))
    return Listing(kept, complete=_MORE not in output)
