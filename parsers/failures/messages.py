"""What an error's message or a process's exit status says about the kind of failure."""

from __future__ import annotations

import re

from trainwatch.parsers.failures.sign import Role

#: Messages that only pass on what happened in another process.
_WRAPPERS = re.compile(
    r"ChildFailedError|CalledProcessError|ProcessRaisedException|ProcessExitedException"
    r"|Caught \w+ in (?:DataLoader worker|replica|pin memory)|RayTaskError|TrainingFailedError"
    r"|FailedJobError|TuneError"
)
#: Messages of a process that has lost its peers.
_LOST_PEERS = re.compile(
    r"Connection (?:closed|reset) by (?:remote )?peer|Broken pipe|remote process exited"
    r"|ncclRemoteError|NCCL communicator was aborted|[Ff]ailed to recv, got 0 bytes"
    r"|RendezvousConnectionError|RendezvousClosedError|ActorDiedError|RayActorError"
    r"|ActorUnavailableError|WorkerCrashedError|HorovodInternalError|Horovod has been shut down"
    r"|JAX distributed service detected fatal errors"
)
#: Messages that announce a failure and leave the reason to other lines.
_UNEXPLAINED = re.compile(
    r"NCCL [Ee]rror|nccl\w+Error|DataLoader worker .{0,80} exited unexpectedly"
    r"|Pin memory thread exited|BrokenProcessPool|TerminatedWorkerError"
)
#: The first pattern that matches a message gives its kind, so the special cases stand first.
_KINDS = (
    ("exception", r"Resource limit \(\d+\) exceeded"),  # MLX counts buffers here, not bytes
    ("killed", r"killed by signal: Killed|terminated with signal SIGKILL"),
    ("crash", r"killed by signal: (?:Segmentation|Abort|Illegal|Floating)"),
    ("cancelled", r"killed by signal: (?:Terminated|Hangup)"),
    ("time-limit", r"not requeued because: timed-out"),
    (
        "gpu-fault",
        r"uncorrectable (?:ECC|NVLink)|GPU is lost|fallen off the bus|GPU Hang|hardware error",
    ),
    (
        "network",
        r"NET/(?:IB|OFI).{0,200}(?:error|fail)|ibv_\w+ failed|initialize any NET plugin"
        r"|socketStartConnect|Network is unreachable.{0,80}(?:NCCL|gloo)|connectFullMesh failed",
    ),
    (
        "host-memory",
        r"(?<!OutOf)(?<!Of)MemoryError|can't allocate memory|Cannot allocate memory|std::bad_alloc"
        r"|low on memory|(?:out of|insufficient) shared memory|</torch_\w+>|by allocator cpu"
        r"|DefaultCPUAllocator|java\.lang\.OutOfMemory|shared memory segment /dev/shm"
        r"|killed by signal: Bus error",
    ),
    (
        "gpu-memory",
        r"(?i:out[ _]of[ _]memory)|OutOfMemoryError|CU\w+_STATUS_ALLOC_FAILED|RESOURCE_EXHAUSTED"
        r"|ResourceExhaustedError|Insufficient Memory|metal::malloc|OOM when allocating"
        r"|No available memory for the cache blocks|Failed to CUDA calloc",
    ),
    (
        "disk-full",
        r"No space left on device|Disk quota exceeded|PytorchStreamWriter failed writing"
        r"|unexpected pos \d+ vs \d+|Not enough disk space|database or disk is full",
    ),
    (
        "hang",
        r"collective operation timeout|NCCL.{0,80}[Tt]ime[d ]{0,2}out|Timed out waiting \d+ms"
        r"|watchdog got stuck|monitoredBarrier|Socket Timeout|wait timeout after \d"
        r"|waiting for clients|RendezvousTimeoutError|Timed out initializing process group",
    ),
)
#: These show a network failure, unless the message also shows that a peer has died.
_NETWORK = re.compile(r"DistNetworkError|client socket has (?:timed out|failed to connect)")

#: The name, role and kind of each signal, by its number on Linux. SIGTERM may not be the cause,
#: because launchers send it to clean up. The same holds for SIGABRT, which follows many errors.
_SIGNALS = {
    1: ("SIGHUP", Role.SUSPECT, "cancelled"),
    2: ("SIGINT", Role.SUSPECT, "interrupted"),
    4: ("SIGILL", Role.CAUSE, "crash"),
    6: ("SIGABRT", Role.EXIT, "crash"),
    7: ("SIGBUS", Role.CAUSE, "crash"),
    8: ("SIGFPE", Role.CAUSE, "crash"),
    9: ("SIGKILL", Role.CAUSE, "killed"),
    10: ("SIGUSR1", Role.SUSPECT, "cancelled"),
    11: ("SIGSEGV", Role.CAUSE, "crash"),
    12: ("SIGUSR2", Role.SUSPECT, "cancelled"),
    15: ("SIGTERM", Role.SUSPECT, "cancelled"),
    24: ("SIGXCPU", Role.CAUSE, "time-limit"),
    25: ("SIGXFSZ", Role.CAUSE, "disk-full"),
}
#: The words with which shells and srun report each signal.
SIGNAL_WORDS = {
    "Hangup": 1,
    "Interrupt": 2,
    "Illegal instruction": 4,
    "Abort": 6,
    "Bus error": 7,
    "Floating point exception": 8,
    "Killed": 9,
    "User defined signal 1": 10,
    "Segmentation fault": 11,
    "User defined signal 2": 12,
    "Terminated": 15,
    "CPU time limit exceeded": 24,
    "File size limit exceeded": 25,
}
#: A shell reports a death by signal as this plus the signal's number.
_SHELL_OFFSET = 128


def classify_message(message: str) -> tuple[Role, str]:
    """Returns the role and the kind of an error, going by its words."""
    kind = next((kind for kind, pattern in _KINDS if re.search(pattern, message)), None)
    if _WRAPPERS.search(message):
        return Role.CONSEQUENCE, kind or "exception"
    if kind:
        return (Role.SUSPECT if kind == "cancelled" else Role.CAUSE), kind
    if reports_a_lost_peer(message):
        return Role.CONSEQUENCE, "exception"
    if _NETWORK.search(message):
        return Role.CAUSE, "network"
    if _UNEXPLAINED.search(message):
        return Role.UNEXPLAINED, "exception"
    return Role.CAUSE, "exception"


def reports_a_lost_peer(message: str) -> bool:
    return _LOST_PEERS.search(message) is not None


def signal_number(words: str) -> int | None:
    """Returns 9 for each of `9`, `SIGKILL` and `Killed`, and None for an unknown name."""
    if words.isdigit():
        return int(words)
    by_name = (number for number, (name, _, _) in _SIGNALS.items() if words.startswith(name))
    by_words = (number for spelling, number in SIGNAL_WORDS.items() if words.startswith(spelling))
    return next(by_name, None) or next(by_words, None)


def classify_signal(number: int | None) -> tuple[str, Role, str]:
    """Returns the signal's name, and the role and kind of a line that reports it."""
    return _SIGNALS.get(number or 0, (f"signal {number}" if number else "", Role.EXIT, "exception"))


def classify_exit_code(code: int) -> tuple[str, Role, str]:
    """Like `classify_signal`. Python reports SIGKILL as the code -9, and a shell as 137."""
    if code < 0:
        return classify_signal(-code)
    if code - _SHELL_OFFSET in _SIGNALS:
        name, role, kind = _SIGNALS[code - _SHELL_OFFSET]
        # A program may also exit with such a code by itself, so the signal may not be the cause.
        return name, max(role, Role.SUSPECT), kind
    return "", Role.EXIT, "exception"
