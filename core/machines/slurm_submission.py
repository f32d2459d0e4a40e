"""Finds an ended job's files from how it was submitted. Before Slurm 24.05, sacct names none."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from trainwatch.core.machines.slurm import SlurmJob
from trainwatch.core.machines.slurm_fields import FileNames
from trainwatch.core.sources.files import Files

#: Only this much of a script is searched for `#SBATCH` lines.
_HEADER_BYTES = 16 << 10
#: The options of sbatch that do not take the next word as their value.
_SHORT_FLAGS = "hHkOQsvVW"
_LONG_FLAGS = (
    *("consolidate-segments", "contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs"),
    *("nice", "no-kill", "no-requeue", "oom-kill-step", "overcommit", "oversubscribe", "parsable"),
    *("propagate", "quiet", "reboot", "requeue", "spread-job", "spread-segments", "stepmgr"),
    *("use-min-nodes", "verbose", "wait"),
)
_INTERACTIVE_NAMES = ("interactive", "bash", "sh", "zsh", "tcsh", "fish")


class Submission(NamedTuple):
    names: FileNames
    #: The command's words, joined by spaces and not quoted. It is empty before Slurm 21.08.
    line: str


@dataclass
class _Options:
    output: str = ""
    errors: str = ""
    script: str = ""


def is_interactive(line: str, name: str) -> bool:
    if not line:
        return name in _INTERACTIVE_NAMES
    return posixpath.basename(line.split()[0]) in ("salloc", "srun")


def with_likely_files(submissions: Sequence[Submission], files: Files) -> list[SlurmJob]:
    """Returns the jobs with the files that their `--output` and `--error` options give.

    As in sbatch, the command line wins over the script. The script may have been edited since, so a
    path from it is used only if that file exists.
    """
    given = [_command_line_options(submission) for submission in submissions]
    headers = files.heads(sorted({one.script for one in given if one.script}), _HEADER_BYTES)
    in_scripts = {
        script: _script_options(os.fsdecode(header)) for script, header in headers.items()
    }
    guesses = []
    for (names, _), own in zip(submissions, given, strict=True):
        script = in_scripts.get(own.script, _Options())
        job = names.job_with_files(own.output or script.output, own.errors or script.errors)
        guesses.append((job, job if own.output else names.job_with_files("", own.errors), own))
    paths = {job.output for guess in guesses for job in guess[:2] if job.output}
    existing = files.heads(sorted(paths), 1)
    jobs = []
    for likely, by_default, own in guesses:
        if own.output or likely.output in existing:
            jobs.append(likely)
        elif by_default.output in existing:
            jobs.append(by_default)
        else:
            jobs.append(replace(likely, output=None, errors=None, remarks=("log not found",)))
    return jobs


def _command_line_options(submission: Submission) -> _Options:
    job, line = submission.names.job, submission.line
    if " " in job.name:  # The line has no quotes, so such a name would read as several words.
        line = line.replace(job.name, "name", 1)
    options = _parse_options(line.split()[1:])
    if options.script:
        options.script = posixpath.join(job.folder, options.script)
    return options


def _script_options(text: str) -> _Options:
    words: list[str] = []
    for line in text.splitlines():
        if line.startswith("#SBATCH"):
            try:
                directive = shlex.split(line.removeprefix("#SBATCH"), comments=True)
            except ValueError:
                continue
            words += directive
        elif line.strip() and not line.lstrip().startswith("#"):
            break  # sbatch reads no further than the first command.
    return _parse_options(words)


def _parse_options(words: Sequence[str]) -> _Options:
    """Stops at the script's name, because the script may take an `--output` of its own."""
    options, rest, is_wrapped = _Options(), iter(words), False
    for word in rest:
        if not word.startswith("-"):
            if is_wrapped:
                continue
            options.script = word
            break
        name, value = _split_option(word)
        value = next(rest, "") if value is None else value
        # The line does not show where the command of `--wrap` ends. After it, an option is taken
        # for sbatch's only if its value has a pattern such as `%j`.
        is_for_sbatch = not is_wrapped or "%" in value
        if name in ("o", "output") and is_for_sbatch:
            options.output = value
        elif name in ("e", "error") and is_for_sbatch:
            options.errors = value
        is_wrapped = is_wrapped or name == "wrap"
    return options


def _split_option(word: str) -> tuple[str, str | None]:
    """Returns an option's name and its value. The value is None if it is in the next word."""
    if word.startswith("--"):
        name, equals, value = word[2:].partition("=")
        return name, value if equals or name in _LONG_FLAGS else None
    letters = word[1:].lstrip(_SHORT_FLAGS)
    return (letters[0], letters[1:] or None) if letters else ("", "")
