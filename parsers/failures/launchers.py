"""What shells and launchers say of their processes: torchrun, DeepSpeed, mpirun, Ray and others."""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers.failures.builders import (
    LONGEST_TEXT,
    always,
    exit_sign,
    first_exit_sign,
    make_sign,
    text_from,
)
from trainwatch.parsers.failures.messages import SIGNAL_WORDS
from trainwatch.parsers.failures.origin import origin_of
from trainwatch.parsers.failures.sign import Mark, Role, Sign
from trainwatch.parsers.notes import Ending
from trainwatch.parsers.rule import Rule

#: What can stand before a shell's `Killed`: nothing, a script's line (`line 9: 123 Killed`), a
#: background job (`[1]+ Killed`), the end of the program's last output, or srun's label.
_SHELL_REPORT = r"^|line \d+: +\d+ |\[\d+\][+-]? +(?:\d+ )?|(?<=[\]\d])|(?<=\d: )"
_SIGNALS_IN_WORDS = "|".join(words for words in SIGNAL_WORDS if words != "Interrupt")
_HOST = r"[\w.-]{1,80}"
#: Job scripts often fail to find these commands, and then train all the same.
_SET_UP_COMMANDS = re.compile(
    r"source|module|ml|conda|mamba|activate|deactivate|export|nvidia-smi|nvcc|git|wandb|\W.*"
)
#: Without one of these commands, no training can start.
_INTERPRETERS = re.compile(r"python[\d.]*|torchrun|accelerate|deepspeed|srun|mpirun|mpiexec")


def _report_field(match: re.Match[str]) -> Mark:
    return Mark("field", origin_of(match.string, match.start()), match[1], match[2])


def _missing_command(match: re.Match[str]) -> Sign | None:
    command = match["command"].rpartition("/")[2]
    if _SET_UP_COMMANDS.fullmatch(command):
        return None
    is_interpreter = _INTERPRETERS.fullmatch(command)
    if match["reason"].startswith("No such") and not is_interpreter:
        return None
    sign = make_sign(match, Role.CAUSE if is_interpreter else Role.UNEXPLAINED, "exception")
    return sign and replace(
        sign, text=match.string.strip()[:LONGEST_TEXT], only_if_last=not is_interpreter
    )


SHELLS = (
    Rule(
        rf"(?:{_SHELL_REPORT})(?P<signal>{_SIGNALS_IN_WORDS})(?:ed| trap)?(?:: \d+)?"
        r"(?: *\(core dumped\))?(?:\s*$|  )",
        lambda match: None if "srun: error" in match.string else exit_sign(match),
        cue=_SIGNALS_IN_WORDS.split("|"),
    ),
    Rule(
        r"(?<=\d: |h: )(?:exec: )?(?P<command>[^\s:]{1,200}): "
        r"(?P<reason>(?:command )?not found|No such file or directory)\s*$",
        _missing_command,
        cue=("not found", "No such file or"),
    ),
)
TORCHRUN = (
    Rule(
        r"failed \(exitcode: (?P<code>-?\d+)\)(?: local_rank: (?P<local_rank>\d+))?",
        first_exit_sign,
    ),
    Rule(r"Received (?:Signals\.)?(?P<signal>\w+) death signal", exit_sign, cue="death signal"),
    Rule(
        r"Root Cause \(first observed", lambda m: Mark("root cause", origin_of(m.string, m.start()))
    ),
    Rule(
        r"(?<=  )(?=.{10}: )(time|host|rank|exitcode) +: (\S+)",
        _report_field,
        cue=("time      :", "host      :", "rank      :", "exitcode  :"),
    ),
)
OTHER_LAUNCHERS = (
    # torch.multiprocessing.spawn
    Rule(
        r"process (?P<local_rank>\d+) terminated with (?:signal (?P<signal>\w+)"
        r"|exit code (?P<code>\d+))",
        first_exit_sign,
        cue=" terminated with ",
    ),
    Rule(
        r"-- Process (?P<local_rank>\d+) terminated with the following error(?P<signal>)",
        first_exit_sign,
    ),
    # Lightning
    Rule(r"Child process with PID \d+ terminated with code (?P<code>-?\d+)", first_exit_sign),
    Rule(r"Received SIGTERM: \d", always("cancelled")),
    Rule(r"Requeued SLURM job", always("requeued")),
    # DeepSpeed. The command on its line is the last that it started, not the one that failed.
    Rule(r"exits with return code = (?P<code>-?\d+)", first_exit_sign),
    Rule(r"Main process received (?P<signal>SIG[A-Z]+)", exit_sign),
    Rule(
        r"Process \d+ exits successfully",
        lambda match: Ending("finished", text=text_from(match), vague=True),
        cue="exits succ",
    ),
    # Open MPI, then MPICH and its relatives
    Rule(
        rf"noticed that process rank (?P<task>\d+) with PID \d+ on node (?P<node>{_HOST}) exited on"
        r"(?: signal (?P<signal>\d+)|(?=\s*$))",
        first_exit_sign,
    ),
    Rule(
        r"detected that one or more processes exited with non-zero", always("exception", Role.EXIT)
    ),
    Rule(r"MPI_ABORT was invoked on rank (?P<task>\d+)", always("exception", Role.UNEXPLAINED)),
    Rule(r"An error occurred in MPI_", always("exception", Role.UNEXPLAINED)),
    Rule(r"At least one pair of MPI processes are unable to reach", always("network")),
    Rule(r"has lost communication with (?:its|a remote) daemon", always("network", Role.SUSPECT)),
    Rule(
        rf"^(?P<node>{_HOST}): rank (?P<task>\d+) (?:died from signal (?P<signal>\d+)"
        r"|exited with code (?P<code>[1-9]\d*))",
        exit_sign,
        cue=("died from signal", "exited with code"),
    ),
    Rule(
        r"(?:KILLED BY SIGNAL: |EXIT STRING: .{1,40} \(signal )(?P<signal>\d+)",
        exit_sign,
        cue=("KILLED BY", "EXIT STRING"),
    ),
    Rule(r"BAD TERMINATION OF ONE OF YOUR", always("exception", Role.EXIT)),
    # Ray retries a task whose worker it has killed.
    Rule(r"killed due to memory pressure \(OOM\)", always("host-memory", Role.WARNING)),
    Rule(r"A worker died or was killed while executing", always("killed", Role.WARNING)),
    Rule(r"has been marked dead because", always("node-failure", Role.WARNING)),
    # submitit
    Rule(r"Submitted job triggered an exception", always("exception", Role.UNEXPLAINED)),
    Rule(r"this job is timed-out", always("time-limit")),
    Rule(r"this job is preempted", always("preempted")),
)
