"""Python's tracebacks and fatal errors."""

from __future__ import annotations

import re
from dataclasses import replace

from trainwatch.parsers.failures.builders import always, exit_sign, make_sign, sign_from_message
from trainwatch.parsers.failures.messages import classify_signal, signal_number
from trainwatch.parsers.failures.origin import is_in_source_code, origin_of
from trainwatch.parsers.failures.sign import Mark, MarkKind, Role, Sign
from trainwatch.parsers.rule import NoteMaker, Rule

_EXCEPTION = r"(?<![\w.])(?:\w{1,80}\.){0,8}(?:_?[A-Z]\w{0,80})?(?:Error|Exception)(?:: .*|:?\s*$)"
#: Well-known exceptions whose names end in neither "Error" nor "Exception".
_OTHER_EXCEPTIONS = ("StopIteration", "BackendCompilerFailed", "BrokenProcessPool", "BdbQuit")
#: After one of these lines, Python prints a traceback and goes on.
_SURVIVABLE = (
    "Exception ignored ",
    "Exception in thread ",
    "--- Logging error ---",
    "Error in atexit",
)
#: These words show that a line speaks of a possible or an earlier interruption, as in "Resuming
#: after training was interrupted".
_HYPOTHETICAL = re.compile(r"(?i)\b(?:if|when|be|previous|resum\w+|earlier|last)\b")


def _mark(what: MarkKind) -> NoteMaker:
    def make(match: re.Match[str]) -> Mark | None:
        if is_in_source_code(match.string, match.start()):
            return None
        return Mark(what, origin_of(match.string, match.start()))

    return make


def _exception(match: re.Match[str]) -> Sign | None:
    is_indented = match.string[: match.start()].endswith("    ")
    if is_indented and ": " not in match[0].rstrip():
        return None  # the name stands alone on a line of source code
    if match[0].partition(":")[0].endswith("SignalException"):
        # torchrun raises this when it gets a signal, which is usually SIGTERM.
        number = re.search(r"signal: (\d+)", match.string)
        name, role, kind = classify_signal(signal_number(number[1] if number else "15"))
        sign = make_sign(match, role, kind, name)
    else:
        sign = sign_from_message(match)
    return sign and replace(sign, is_exception=True)


def _interrupt(match: re.Match[str]) -> Sign | None:
    if match.string[: match.start()].endswith("    "):
        return None
    sign = make_sign(match, Role.CAUSE, "interrupted")
    return sign and replace(sign, text="KeyboardInterrupt", is_exception=True)


def _caught_message(match: re.Match[str]) -> Sign | None:
    """Makes a warning, unless the line names the exception, which `_exception` then reads."""
    is_of_an_exception = match.string.endswith("Error: ", 0, match.start())
    sign = None if is_of_an_exception else sign_from_message(match)
    return sign and replace(sign, role=Role.WARNING)


def _caught_interrupt(match: re.Match[str]) -> Sign | None:
    is_hypothetical = _HYPOTHETICAL.search(match.string, 0, match.start())
    return None if is_hypothetical else make_sign(match, Role.SUSPECT, "interrupted")


PYTHON = (
    Rule(r"Traceback \(most recent call last\)", _mark("traceback")),
    Rule(
        r'File "[^"]{1,400}", line \d+, in (?:<module>|_run_module_as_main)',
        _mark("top frame"),
        cue=("in <module>", "_run_module_as_main"),
    ),
    Rule(r"During handling of the above exception", _mark("chained")),
    Rule(r"The above exception was the direct cause", _mark("chained")),
    Rule("|".join(_SURVIVABLE), _mark("survivable"), cue=_SURVIVABLE),
    Rule(_EXCEPTION, _exception, cue=("Error", "Exception")),
    Rule(
        rf"(?<![\w.])(?:\w+\.){{0,8}}(?:{'|'.join(_OTHER_EXCEPTIONS)})(?:: |\s*$)",
        _exception,
        cue=_OTHER_EXCEPTIONS,
    ),
    # Some loggers print `KeyboardInterrupt` over the previous line, whose rest then follows it.
    Rule(r"KeyboardInterrupt:?\s*$|^KeyboardInterrupt\w", _interrupt, cue="KeyboardInterrupt"),
    Rule(
        r"Fatal Python error: (?P<signal>Segmentation fault|Bus error|Illegal instruction|Abort)",
        exit_sign,
    ),
    Rule(r"Fatal Python error: (?!Segmentation|Bus error|Illegal ins|Abort)", always("crash")),
    # A program that catches Ctrl-C says so in words of its own.
    Rule(
        r"(?i)\binterrupted by (?:the )?user|\btraining (?:was )?interrupted\b"
        r"|keyboard ?interrupt (?:received|detected|caught)"
        r"|(?:caught|received) (?:a )?keyboard ?interrupt|Stop signal received \(e\.g\. via SIGINT",
        _caught_interrupt,
        cue=("interrupt", "Stop signal"),
    ),
    # A program that catches one of these may print no more than its message.
    Rule(
        r"\[Errno \d+\] (?:No space left on device|Disk quota exceeded)|CUDA out of memory",
        _caught_message,
        cue=("No space left", "Disk quota", "CUDA out of memory"),
    ),
    Rule(r"can't open file '.{1,400}': \[Errno \d+\]", always("exception")),
    # argparse
    Rule(
        r"\S{1,80}(?:\.py: error: \S|: error: (?:unrecognized |the following )?arguments?\b)",
        always("exception"),
        cue=": error: ",
    ),
    Rule(r"python[\d.]*: No module named ", always("exception"), cue=": No module named"),
)
