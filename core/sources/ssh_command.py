"""Builds the command line that starts a shell on another machine, using the user's ssh config."""

from __future__ import annotations

import os
import pwd
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

#: The time limit for connecting, unless the user's config sets `ConnectTimeout`.
CONNECT_SECONDS = 10
_SESSION_OPTIONS = {
    "RemoteCommand": "none",
    "ClearAllForwardings": "yes",
    "Compression": "yes",
    "ServerAliveInterval": "5",
}
#: ssh gives up after this many unanswered keepalives, which is 15 seconds or five minutes.
_KEEPALIVES, _KEEPALIVES_WITH_PROMPTS = 3, 60
_SYSTEM_CONFIG = "/etc/ssh/ssh_config"
_CONFIG_TIMEOUT_SECONDS = 10.0


class SshCommand(NamedTuple):
    words: list[str]
    #: How long ssh may take to reach the host.
    connect_seconds: float


@contextmanager
def ssh_command(host: str, *, prompts: bool) -> Iterator[SshCommand]:
    """Gives a command that is valid only within the `with` block, as it may name a temporary file.

    Raises `OSError` or `ValueError` if `TRAINWATCH_SSH` cannot be run.
    """
    program = shlex.split(os.environ.get("TRAINWATCH_SSH", "")) or ["ssh"]
    host = host.replace("[", "").replace("]", "")
    if os.path.basename(program[0]) != "ssh":
        # Another program may not know OpenSSH's options, so it gets none. git does the same.
        yield SshCommand([*program, host, "sh"], 0)
        return
    # With `ControlMaster no`, ssh still uses a master that is open, but never becomes one. As the
    # master it would carry the user's later sessions, and quitting trainwatch would end them.
    for_every_hop = {"ControlMaster": "no"} | ({} if prompts else {"BatchMode": "yes"})
    program += _as_arguments(for_every_hop)
    config = _config_of(program, host)
    own_timeout = config.get("connecttimeout", "")
    seconds = int(own_timeout) if own_timeout.isdigit() else CONNECT_SECONDS
    # Both limits keep running while the user types a jump host's password or confirms on a phone,
    # so they are relaxed when ssh may prompt.
    limits = {
        "ConnectTimeout": "0" if prompts else str(seconds),
        "ServerAliveCountMax": str(_KEEPALIVES_WITH_PROMPTS if prompts else _KEEPALIVES),
    }
    with ExitStack() as cleanup:
        if "proxyjump" in config:
            program += _jump_host_arguments(program, host, config, for_every_hop, cleanup)
        elif proxy := re.fullmatch(
            r"((?:exec )?(?:\S*/)?ssh) (.+)", config.get("proxycommand", "")
        ):
            options = shlex.join(_as_arguments(for_every_hop))
            program += _as_arguments({"ProxyCommand": f"{proxy[1]} {options} {proxy[2]}"})
        own = _as_arguments(_SESSION_OPTIONS | limits)
        yield SshCommand([*program, "-T", *own, "--", host, "sh"], seconds)


def _as_arguments(options: Mapping[str, str]) -> list[str]:
    return [word for name, value in options.items() for word in ("-o", f"{name}={value}")]


def _config_of(program: Sequence[str], host: str) -> dict[str, str]:
    """Returns the settings that `ssh -G` gives. If it fails, connecting will report why."""
    try:
        output = subprocess.run(
            [*program, "-G", "--", host],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_CONFIG_TIMEOUT_SECONDS,
            start_new_session=True,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        return {}
    pairs = (line.partition(" ") for line in os.fsdecode(output).splitlines())
    return {name: value for name, _, value in pairs}


def _jump_host_arguments(
    program: Sequence[str],
    host: str,
    config: Mapping[str, str],
    options: Mapping[str, str],
    cleanup: ExitStack,
) -> list[str]:
    """Returns the arguments that make `options` apply to the jump hosts too.

    ssh starts another ssh for each jump host, and passes on no option but `-F`. So the options go
    into a config file that then includes the user's. That file is used only if it gives the same
    settings for the host, because the system's config may be in an unusual place.
    """
    lines = [f"{name} {value}" for name, value in options.items()]
    try:
        lines += [f'Include "{path}"' for path in _config_files(program)]
        file = cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="trainwatch-ssh-"))  # noqa: SIM115
        file.write(os.fsencode("\n".join([*lines, ""])))
        file.flush()
    except (OSError, KeyError):
        return []
    arguments = ["-F", file.name]
    # ssh puts the file's name into a shell command without quoting it.
    is_plain = shlex.quote(file.name) == file.name
    return arguments if is_plain and _config_of([*program, *arguments], host) == config else []


def _config_files(program: Sequence[str]) -> list[str]:
    for word, following in reversed(list(zip(program, [*program[1:], ""], strict=True))):
        if word.startswith("-F"):
            return [os.path.abspath(word[2:] or following)]
    # ssh takes the home folder from the account, and not from HOME.
    return [os.path.join(pwd.getpwuid(os.getuid()).pw_dir, ".ssh", "config"), _SYSTEM_CONFIG]
