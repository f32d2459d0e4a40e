"""Blanks out the parts of a line whose numbers are never metrics. Positions stay as they are."""

from __future__ import annotations

import re

_PREFIX = re.compile(
    r"(?: {0,5}\d{1,5}: (?=[\[(A-Za-z ].*\d\W+[A-Za-z].*\d)"  # srun --label
    r"|\[(?:rank|default)\d+\]:|\[\d+,\d+\]<std\w+>:"  # torchrun, mpirun
    r"|\([\w.:]{0,60} ?pid=\d+[^)]{0,60}\) "  # Ray
    r"|(?:localhost|\d+(?:\.\d+){3}|(?:node|host|gpu|worker|nid|ip|cn)[\w.-]{0,40}\d): "  # pdsh
    r"|\[pod/[^\]]{1,200}\] |[a-z][\w.]{0,60}[-_]\d{1,3} +\| (?=\D)"  # kubectl, docker compose
    r"|[IWEF]\d{4} [\d:.]{8,20} +\d+ \S{1,80}\] "  # glog
    r"|(?:DEBUG|INFO|WARNING):[\w.]{1,80}:"
    r")+",
    re.ASCII,
)
_NOISE = re.compile(
    r"(?<![\w.])(?:"
    r"\d{2,4}[-/]\d\d?[-/]\d{2,4}(?:[ T_,-]{1,2}\d\d?[:-]\d\d(?:[:-]\d\d)?(?:[.,]\d{3,9}"
    r"|\.\d+)?(?:Z| ?[AP]M)?)?"
    r"|(?:\d\d[/-]\d\d[ T]|(?:\w{3},? )?[A-Z][a-z]{2} +\d\d? "
    r"|\d+ days?, )?\d{1,3}:\d\d(?::\d\d)+(?:[.,]\d{3,9}|\.\d+)?(?: [AP]M| \d{4}\b)?"
    r"|\d+:\d\d(?![\d.])|\d+[dhm] ?\d+[hms](?: ?\d+[ms])*\b"  # durations
    r"|\d+(?:\.\d+){2,}"  # versions and addresses
    r"|\w{1,60}\.py\b[:\[\] ]{0,2}(?:line:? ?)?\d*"
    r"|[^\s'\"(]{1,300}\.(?:ckpt|pth?|h\d|hdf\d|keras|safetensors)\b|nemo_logging:\d+"
    r"|device='[\w:]+'|grad_fn=<\w+>|dtype=[\w.]+|shape=\(\)|cuda:\d+"
    r"|(?:INFO|DEBUG)\b|[\w.]{1,60}:[\w<>]{1,60}:\d+ - "
    r"|(?:\w+://|[A-Za-z]:\\|\.{0,2}/(?=[\w.-]{1,80}/[A-Za-z]))\S+"  # addresses and paths
    r")",
    re.ASCII,
)
_NOT_OUTPUT = re.compile(
    r"Namespace\(|wandb:|File \"|\bprint\d?\(|\{[\w.\[\]()]*:[\d.]*[fe]\}|%\.?\d*f\b"
    r"|^\s*(?:def|for|if|return|import|from) \w.*[:=(]|^\s*[+$] |^\s*\(\w+\): \w+\("
    r"|\d [-+*×] \d+ = \d"  # a model's own arithmetic
    r"| --[a-z]+[_-][a-z]"
)


def _blanks(match: re.Match[str]) -> str:
    # The `|` keeps a label on one side from being joined to a number on the other.
    return "|" + " " * (len(match[0]) - 1)


def masked(text: str) -> str:
    """Blank out launchers' prefixes, dates, durations, versions, paths and the like."""
    if prefix := _PREFIX.match(text):
        text = " " * prefix.end() + text[prefix.end() :]
    return _NOISE.sub(_blanks, text)


def is_program_text(text: str) -> bool:
    """Whether the line is source code, a command, a settings object or another tool's summary."""
    return _NOT_OUTPUT.search(text) is not None
