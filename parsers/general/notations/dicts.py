"""Reads a JSON object or a Python dict within a line of text."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.notations.tokens import Token, is_whole
from trainwatch.parsers.numerals import NUMBER

MAX_JSON_DEPTH = 64
OPENING = re.compile(r"""\{ ?["'][^"']{1,100}["'] ?: ?""")
#: The value of such a key may name the split of the whole record, as in `"mode": "val"`.
SPLIT_KEYS = frozenset({"mode", "split", "phase", "stage", "type", "event", "set"})

_NEXT_DICT = re.compile(r"[ ,;|]*([A-Za-z_ ]{1,30})[:=]? ?\{")
#: Matches a key with its number, word or opening brace. It also matches a closing brace, the start
#: of a list of objects, and any other string, so that numbers inside strings are passed over.
_ITEM = re.compile(
    r"""(?P<quote>["'])(?P<key>[^"'\\]{1,100})(?P=quote) ?: ?"""
    rf"""(?:(?:np\.(?:float|int)\d*\(|tensor\(|["']|\[(?=[-\d]))?(?P<value>{NUMBER})"""
    r"""(?:/(?P<total>\d+))?["')\]]?(?= ?(?:[,}]|$))|["'](?P<word>\w{1,12})["']|(?P<open>\{))"""
    r"""|"(?:[^"\\]|\\.){0,100000}"|(?P<close>\})|(?P<list>\[ ?\{)""",
    re.ASCII,
)


def dict_tokens(text: str, start: int) -> list[Token]:
    """Return the dict's numbers. Stop at a list of objects, which repeats earlier records."""
    parents: tuple[str, ...] = ()
    split, is_titled = "", False
    items: list[tuple[tuple[str, ...], Token]] = []
    for item in _ITEM.finditer(text, start):
        if item["list"] or len(parents) > MAX_JSON_DEPTH:
            break
        if item["open"]:
            parents += (item["key"],)
        elif item["close"]:
            # In `train: {...} val: {...}`, the word before a dict is a key to all of it.
            titled = _NEXT_DICT.match(text, item.end()) if len(parents) <= is_titled else None
            parents, is_titled = ((titled[1],), True) if titled else (parents[:-1], is_titled)
        elif item["word"] and item["key"] in SPLIT_KEYS:
            split = vocabulary.split_in(vocabulary.text_words(item["word"])) or split
        elif item["value"]:
            total = item.span("total") if item["total"] else None
            token = Token(item["key"], item.span("key"), item.span("value"), total=total)
            items.append((parents, token._replace(whole=is_whole(item["value"]))))
    return with_parent_keys(tuple(items), split)


@lru_cache(maxsize=16)
def with_parent_keys(items: tuple[tuple[tuple[str, ...], Token], ...], split: str) -> list[Token]:
    """Complete each token's label and split from the keys of the objects around it.

    Each item has those keys, outermost first, and the token. A parent's key joins the label only if
    an earlier token has the same label, or if the label is only the name of a split.
    """
    tokens = []
    taken: Counter[tuple[str, str]] = Counter()
    for parents, token in items:
        label, own_split = (
            token.label,
            vocabulary.split_in(vocabulary.text_words(" ".join(parents))),
        )
        if parents and label.lower() in vocabulary.SPLITS:
            label = f"{label} {parents[-1]}"
        elif parents and taken[label, own_split]:
            label = f"{parents[-1]}/{label}"
        elif token.total:
            label = label.partition("/")[0]  # "step/max_steps": "10/438"
        taken[label, own_split] += 1
        # A step that has passed through a data frame is printed as `10.0`.
        whole = token.whole or label == "step"
        tokens.append(token._replace(label=label, whole=whole, split=own_split or split))
    return tokens
