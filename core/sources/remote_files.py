"""The `Files` of another machine, which needs nothing but a POSIX shell and its usual tools."""

from __future__ import annotations

import gzip
import os
import re
import shlex
import time
import zlib
from collections.abc import Callable, Sequence, Set

from trainwatch.core.errors import DisconnectedError, MissingError, TrainwatchError
from trainwatch.core.sources.files import MAX_ENTRIES, Entry, FileState, Handle, Listing, file_error
from trainwatch.core.sources.remote_listing import NO_TOOL, listing_command, parse_listing
from trainwatch.core.sources.remote_shell import RemoteShell

#: The exit statuses with which the commands below say why a path cannot be read.
_MISSING, _FORBIDDEN, _IRREGULAR = 10, 11, 12
_BLOCK_BYTES = 1 << 16
#: A read of this size or more goes through gzip. ssh's own compression is not enough, because it
#: does not apply to a connection that is shared through the user's `ControlMaster`.
_MIN_BYTES_TO_COMPRESS = 1 << 15
#: The first byte of the answer is `z` if the other machine has gzip, and `r` (raw) if not.
_COMPRESS_COMMAND = "if command -v gzip >/dev/null; then printf z; gzip -c; else printf r; cat; fi"
_PATHS_PER_COMMAND = 200
#: A file that is not expected to change is checked only this often.
_RESTING_SECONDS = 60.0
_WILDCARD = re.compile(r"(\*|\?|\[[\w!.-]+\])", re.ASCII)


def _shell_word(path: str, *, wildcards: bool = False) -> str:
    """Quotes a path for the shell. A leading `~/` is expanded, and wildcards if asked for."""
    start = ""
    if path == "~" or path.startswith("~/"):
        start, path = '"$HOME"', path[1:]
    elif not path.startswith("/"):
        start = "./"  # A name such as `-n` must not be taken for an option.
    pieces = _WILDCARD.split(path) if wildcards else [path]
    quoted = (piece if odd % 2 else shlex.quote(piece) for odd, piece in enumerate(pieces) if piece)
    return start + "".join(quoted)


def _parse_stat(answer: bytes) -> tuple[int, int, int]:
    """Returns the inode, the size and the time, which is 0 from `ls`. Raises `ValueError`."""
    match answer.split():
        case [inode, size, modified]:
            pass
        case [inode, _mode, _links, _user, _group, size, *_]:
            modified = b"0"
        case _:
            raise ValueError(answer)
    if not (inode + size + modified).isdigit():
        raise ValueError(answer)
    return int(inode), int(size), int(modified)


class _RemoteHandle:
    """Opens the path anew for every read. `FileSource` notices if it has become another file."""

    def __init__(self, files: RemoteFiles, path: str) -> None:
        self._files, self._path = files, path
        # stat is not in POSIX, and GNU's differs from BSD's. The last resort, ls, gives no time.
        answer = self._run(
            """stat -L -c '%i %s %Y' "$f" || stat -L -f '%i %z %m' "$f" || ls -Ldin "$f" """
        )
        try:
            inode, size, modified = _parse_stat(answer)
        except ValueError:
            raise TrainwatchError(f"{files.address(path)}: its size cannot be told.") from None
        when = modified + files.shell.clock_lead if modified else files.first_seen_at(path, size)
        self._state = FileState(inode, size, when)

    def state(self) -> FileState:
        return self._state

    def read(self, offset: int, size: int) -> bytes:
        if not size:
            return b""
        # dd seeks to the block. BusyBox's tail alone would read all that comes before the offset,
        # and fails beyond 2 GiB.
        blocks, rest = divmod(offset, _BLOCK_BYTES)
        command = (
            f'for tool in dd tail head; do command -v "$tool" >/dev/null || exit {NO_TOOL}; done; '
            f'dd bs={_BLOCK_BYTES} skip={blocks} <"$f" | tail -c +{rest + 1} | head -c {size}'
        )
        if min(size, self._state.size - offset) < _MIN_BYTES_TO_COMPRESS:
            return self._run(command)
        answer = self._run(f"{command} | {_COMPRESS_COMMAND}")
        try:
            return gzip.decompress(answer[1:]) if answer.startswith(b"z") else answer[1:]
        except (OSError, EOFError, zlib.error):
            address = self._files.address(self._path)
            raise TrainwatchError(
                f"{address}: gzip on that machine gave a broken answer."
            ) from None

    def close(self) -> None:
        """Nothing is held open."""

    def _run(self, command: str) -> bytes:
        status, output = self._files.shell.run(
            f'f={_shell_word(self._path)}; [ -e "$f" ] || exit {_MISSING}; '
            f'[ -f "$f" ] || exit {_IRREGULAR}; [ -r "$f" ] || exit {_FORBIDDEN}; {command}'
        )
        address = self._files.address(self._path)
        if status in (_MISSING, _FORBIDDEN):
            raise file_error(
                FileNotFoundError() if status == _MISSING else PermissionError(), address
            )
        if status == NO_TOOL:
            raise TrainwatchError(f"{address}: cannot be read without dd, tail and head.")
        if status:
            reason = "not a regular file" if status == _IRREGULAR else "cannot be read"
            raise TrainwatchError(f"{address}: {reason}. Name the log file itself.")
        return output


class RemoteFiles:
    local = False

    def __init__(self, host: str) -> None:
        self.shell = RemoteShell(host)
        self._sizes: dict[str, tuple[int, float]] = {}
        #: The paths that are not expected to change. They are checked seldom, because each check
        #: runs a command on the other machine.
        self.resting: Set[str] = frozenset()
        self._resting_cache: dict[str, tuple[float, Handle | MissingError]] = {}

    def open(self, path: str) -> Handle:
        if path not in self.resting:
            return _RemoteHandle(self, path)
        checked_at, found = self._resting_cache.get(path, (0.0, None))
        if found is None or time.monotonic() - checked_at >= _RESTING_SECONDS:
            try:
                found = _RemoteHandle(self, path)
            except MissingError as error:
                found = error
            self._resting_cache[path] = (time.monotonic(), found)
        if isinstance(found, MissingError):
            raise found.with_traceback(None)
        return found

    def entries(self, folder: str) -> list[Entry]:
        try:
            return self.listing(folder, MAX_ENTRIES, lambda name: True).entries
        except DisconnectedError:
            raise
        except TrainwatchError:
            return []

    def listing(self, folder: str, most: int, wanted: Callable[[str], bool]) -> Listing:
        status, output = self.shell.run(
            f'd={_shell_word(folder)}/; [ -d "$d" ] || exit {_MISSING}; '
            f'[ -r "$d" ] && cd -P "$d" || exit {_FORBIDDEN}; {listing_command(most)}'
        )
        if status in (_MISSING, _FORBIDDEN):
            error = FileNotFoundError() if status == _MISSING else PermissionError()
            raise file_error(error, self.address(folder))
        if status == NO_TOOL:
            raise TrainwatchError(
                f"{self.address(folder)}: cannot be listed without xargs. Name the log file."
            )
        return parse_listing(output, wanted)

    def heads(self, paths: Sequence[str], size: int) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for start in range(0, len(paths), _PATHS_PER_COMMAND):
            found |= self._heads_in_one_command(paths[start : start + _PATHS_PER_COMMAND], size)
        return found

    def _heads_in_one_command(self, paths: Sequence[str], size: int) -> dict[str, bytes]:
        """Splits the output of `head`, which prints `==> NAME <==` above each file's bytes."""
        # The names are printed first, as the shell expands `~` in them. /dev/null comes last, so
        # that `head` prints titles even for one file.
        _, output = self.shell.run(
            f"set -- {' '.join(map(_shell_word, paths))} /dev/null; "
            f"""printf '%s\\000' "$@"; echo; head -c {size} "$@" """
        )
        *names, text = output.split(b"\0", len(paths) + 1)
        titles = {b"\n==> %s <==\n" % name: path for name, path in zip(names, paths, strict=False)}
        found: dict[str, bytes] = {}
        end = text.rfind(b"\n==> /dev/null <==\n")
        for title, path in reversed(titles.items()):
            if (start := text.rfind(title, 0, end)) >= 0:
                found[path], end = text[start + len(title) : end], start
        return dict(reversed(found.items()))

    def is_folder(self, path: str) -> bool:
        return self.shell.run(f"[ -d {_shell_word(path)} ]")[0] == 0

    def glob(self, pattern: str) -> list[str]:
        word = _shell_word(pattern, wildcards=True)
        _, output = self.shell.run(
            f"""for f in {word}; do [ -e "$f" ] && printf '%s\\000' "$f"; done"""
        )
        return [os.fsdecode(path).removeprefix("./") for path in output.split(b"\0") if path]

    def address(self, path: str) -> str:
        return f"{self.shell.host}:{path}"

    def first_seen_at(self, path: str, size: int) -> float:
        """Returns when the file was first seen with this size, for a machine without `stat`."""
        if self._sizes.get(path, (None,))[0] != size:
            self._sizes[path] = (size, time.time())
        return self._sizes[path][1]
