"""Reads scores that have a notation of their own: COCO's summary, and lists with slashes."""

from __future__ import annotations

import re

from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.general.vocabulary import SPLITS
from trainwatch.parsers.numerals import NUMBER

_COCO = re.compile(
    r"Average (Precision|Recall) +\(A[PR]\) @\[ IoU=([\d.]+)(:[\d.]+)? *\| area= *(\w+) "
    rf"\| maxDets= *\d+ \] = ({NUMBER})",
    re.ASCII,
)
_SLASHED = re.compile(
    rf"((?:[A-Za-z][\w@]*/){{1,5}}[A-Za-z][\w@]*):? +((?:{NUMBER} ?/ ?){{1,5}}{NUMBER})", re.ASCII
)


def coco_tokens(text: str) -> list[Token] | None:
    """Read a line of the summary that pycocotools prints, or return None for any other line.

    Of its twelve lines only one gives a token: the mAP over all sizes and thresholds.
    """
    match = _COCO.search(text) if "maxDets" in text else None
    if match is None:
        return None
    is_the_map = match[1] == "Precision" and match[3] and match[4] == "all"
    return [Token("summary_map", None, match.span(5), split="val")] if is_the_map else []


def with_slashed_lists(tokens: list[Token], text: str) -> list[Token]:
    """Give each value of `mIoU/mAcc/allAcc 0.61/0.70/0.88` its own label."""
    match = _SLASHED.search(text) if "/" in text else None
    if match is None or "." not in match[2] or match[1].count("/") != match[2].count("/"):
        return tokens
    if SPLITS.keys() >= set(match[1].lower().split("/")):
        return tokens
    labels = list(re.compile(r"[^/]+").finditer(text, *match.span(1)))
    values = re.compile(NUMBER).finditer(text, *match.span(2))
    before = [token for token in tokens if token.value[0] < match.start(2)]
    after = [token for token in tokens if token.value[0] >= match.end(2)]
    preceding = text[before[-1].value[1] if before else 0 : match.start()]
    own = [
        Token(label[0], label.span(), value.span(), preceding)
        for label, value in zip(labels, values, strict=False)
    ]
    return [*before, *own, *after]
