"""Corrects tokens whose split, or the word `loss`, stands elsewhere than in their label."""

from __future__ import annotations

import re

from trainwatch.parsers.general.notations.tokens import Token
from trainwatch.parsers.general.vocabulary import SPLITS

_SPLIT = "|".join(sorted(SPLITS, key=len, reverse=True))
_SEVERAL = re.compile(rf"\(?\b(?:{_SPLIT})(?: ?/ ?(?:{_SPLIT}))+\b\)?", re.IGNORECASE)
_MARK = re.compile(rf"%? ?[\[(]({_SPLIT})[\])]", re.IGNORECASE)
_MODE = re.compile(rf"\b(?:mode|phase|split|stage) ?[:=] ?({_SPLIT})\b", re.IGNORECASE)
_LOSSES_OPEN = re.compile(r"(?i)\bloss(?:es)? ?[:=] ?[\[({]$")
_INITIALS = {"tloss": "train loss", "vloss": "val loss"}


def with_splits(tokens: list[Token], text: str) -> list[Token]:
    if not tokens:
        return tokens
    if mode := _MODE.search(text):
        tokens = [token._replace(split=SPLITS[mode[1].lower()]) for token in tokens]
    return _by_initials(_by_marks(_by_lists(_as_losses(tokens)), text))


def _as_losses(tokens: list[Token]) -> list[Token]:
    """In `loss: [box: 0.3, mask: 0.1]`, label the values `loss_box` and `loss_mask`."""
    result, is_inside = [], False
    for token in tokens:
        is_inside &= not re.search(r"[\]})]", token.preceding)
        is_inside |= bool(_LOSSES_OPEN.search(token.preceding))
        is_unmarked = is_inside and token.label and "loss" not in token.label.lower()
        result.append(token._replace(label=f"loss_{token.label}") if is_unmarked else token)
    return result


def _by_lists(tokens: list[Token]) -> list[Token]:
    """In `loss (train/val): 1.6/1.7`, give the splits to the values in order."""
    result: list[Token] = []
    pending: list[str] = []
    for token in tokens:
        if pending and not token.label and token.preceding.strip() == "/":
            token = token._replace(label=result[-1].label, split=pending.pop(0))
        elif several := _SEVERAL.search(token.label):
            first, *pending = (SPLITS[word] for word in re.findall(r"\w+", several[0].lower()))
            token = token._replace(label=token.label.replace(several[0], "").strip(), split=first)
        else:
            pending = []
        result.append(token)
    return result


def _by_marks(tokens: list[Token], text: str) -> list[Token]:
    """In `loss 1.6 (train) 1.7 (val)`, give each split to the values before it.

    This applies only if the last value has a mark. Otherwise the marks may belong to what follows.
    """
    marks = [_MARK.match(text, token.value[1]) for token in tokens]
    if not marks[-1]:
        return tokens
    result, split = [], ""
    for index in reversed(range(len(tokens))):
        token = tokens[index]
        if mark := marks[index]:
            split = SPLITS[mark[1].lower()]
            token = token._replace(label=token.label or tokens[index - 1].label, preceding="")
        result.append(token._replace(split=split))
    return result[::-1]


def _by_initials(tokens: list[Token]) -> list[Token]:
    """Read `t_loss` and `v_loss` as training and validation, if they are the line's only losses.

    Either one alone may mean something else, such as a value loss.
    """
    keys = [re.sub(r"[_ -]", "", token.label.lower()) for token in tokens]
    if sorted(key for key in keys if "loss" in key) != list(_INITIALS):
        return tokens
    return [
        token._replace(label=_INITIALS.get(key, token.label))
        for token, key in zip(tokens, keys, strict=True)
    ]
