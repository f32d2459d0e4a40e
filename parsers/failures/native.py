"""Failures outside Python: in NCCL, GPU drivers, C and C++."""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers.failures.builders import always, exit_sign, make_sign, sign_from_message
from trainwatch.parsers.failures.sign import Role, Sign
from trainwatch.parsers.rule import Rule

#: The NVIDIA driver's error numbers (Xids) that mean a hardware fault. Others, such as 13, 31, 43
#: and 45, report faults of the program.
_HARDWARE_XIDS = "48|63|64|74|79|94|95"


def _collective_timeout(match: re.Match[str]) -> Sign | None:
    sign = make_sign(match, Role.CAUSE, "hang")
    if sign is None or not match["number"]:
        return sign
    # Each process group counts its own collectives.
    group = re.search(r"PG GUID (\w+)|PG (?:ID )?(\d+)", match.string)
    name = group[group.lastindex or 0] if group else ""
    return replace(sign, collective=(name, int(match["number"])))


def _blame(match: re.Match[str]) -> Sign | None:
    """Makes the sign for a line that names the rank which the others waited for."""
    sign = make_sign(match, Role.WARNING, "hang")
    return sign and replace(sign, blames=int(match[match.lastindex or 0]))


NATIVE = (
    Rule(
        r"Watchdog caught collective operation timeout(?:: Work\w+\(SeqNum=(?P<number>\d+))?",
        _collective_timeout,
    ),
    Rule(r"ProcessGroupNCCL's watchdog got stuck", always("hang")),
    Rule(
        r"Ranks? (\d+) failed to pass monitoredBarrier|caused the desync are: *\[(\d+)\]",
        _blame,
        cue=("monitoredBarrier", "the desync are"),
    ),
    # NCCL gives the reason before its exception, or after it, below "Last error:".
    Rule(r"Cuda failure (?:\d+ )?'out of memory'", always("gpu-memory", Role.WARNING)),
    Rule(r"Failed to CUDA calloc", always("gpu-memory", Role.WARNING)),
    Rule(r"Error while creating shared memory segment", always("host-memory", Role.WARNING)),
    Rule(
        r"NET/(?:IB|OFI) ?:? (?:Got completion|Request \S+ completed with error|Got async)"
        r"|Call to ibv_(?!open|query|get_dev)\w+ failed|Failed to initialize any NET plugin"
        r"|socketStartConnect: Connect to",
        always("network", Role.WARNING),
        cue=("NET/IB", "NET/OFI", "Call to ibv_", "any NET plugin", "socketStartConnect"),
    ),
    Rule(
        rf"NVRM: Xid \([^)]*\): (?:{_HARDWARE_XIDS})\b|GPU is lost|GPU has fallen off the bus"
        r"|uncorrectable (?:ECC|NVLink) error",
        always("gpu-fault", Role.WARNING),
        cue=("NVRM: Xid", "GPU is lost", "fallen off the bus", "uncorrectable "),
    ),
    Rule(r"JAX distributed service detected fatal errors", sign_from_message),
    Rule(r"HW Exception by GPU node", always("gpu-fault")),
    Rule(r"Memory access fault by GPU node", always("exception")),
    Rule(r"\[METAL\] Command buffer execution failed", sign_from_message),
    Rule(r"Process group watchdog thread terminated with exception: ", sign_from_message),
    Rule(r"terminate called (?:after throwing|without an active)", always("crash", Role.EXIT)),
    Rule(r"what\(\): +\S", sign_from_message),
    Rule(r"^backtrace \(\d+ entries\)", always("exception", Role.UNEXPLAINED)),
    Rule(r"\*\*\* Check failure stack trace", always("exception", Role.UNEXPLAINED)),
    Rule(r"\*\*\* (?P<signal>SIG[A-Z]+) (?:\(@\w+\) )?received ", exit_sign, cue="*** SIG"),
    Rule(r"Caught signal (?P<signal>\d+) \((?:Segm|Bus|Illegal)", exit_sign),
    Rule(
        r"(?<=\] )Signal: (?P<signal>Segmentation fault|Bus error|Illegal instruction|Abort)",
        exit_sign,
        cue="] Signal: ",
    ),
    Rule(
        r"double free or corruption|(?:free|malloc|munmap_chunk)\(\): (?:invalid|corrupted|double)"
        r"|corrupted (?:double-linked list|size vs)|stack smashing detected",
        lambda match: make_sign(match, Role.SUSPECT, "crash", "SIGABRT"),
        cue=(
            "double free",
            "(): invalid",
            "(): corrupted",
            "corrupted d",
            "corrupted s",
            "smashing",
        ),
    ),
)
