"""Finds the numbers in a line, and the words that go with each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.numbers import INTEGER, NUMBER
from trainwatch.parsers.record import Span

MAX_JSON_DEPTH = 64

_UNITS = (
    r"[A-Za-z]{1,12}/(?:s|sec|second|it|itr|iter|step|batch|epoch)|[KMG]i?B|ms|us|s|secs?|seconds?|mins?"
    r"|minutes|[kKMG]"
)
_NUMBER = re.compile(
    # Not inside a word (top1, Acc@5, top-1), unless that word is a counter or the loss.
    r"(?:(?<![A-Za-z0-9_.@])(?<![A-Za-z0-9]-)|(?<=[0-9]-)|(?<=[a-z]\.\.)"
    r"|(?:(?<=[Ee]poch)|(?<=[Ss]tep)|(?<=[Ii]ter)|(?<=[Bb]atch)|(?<=[Ee]poch-)"
    r"|(?<=\b[Ee]poch_)|(?<=\b[Ee][Pp]))(?=[0-9])"
    r"|(?<=[Ll]oss)(?=[0-9]+\.[0-9])|(?<=[A-Za-z]-)(?=[0-9]+\.[0-9]{3,}(?![\w.-])))"
    rf"(?P<value>{NUMBER})"
    rf"(?:[\])]? ?(?:/|of|out of) ?[\[(]? *(?P<total>{INTEGER})(?![0-9.]*[.][0-9]))?"
    rf"(?: ?(?P<unit>%|(?:{_UNITS})(?![A-Za-z_/]| ?[:=] ?[-0-9]| loss))"
    r"|(?P<noun>(?:th )?(?:epoch|batch|step|iteration)| epoch)(?![a-z_]| ?[=#\[]|:? *\d)"
    r"|(?![A-Za-z_0-9]|\.[0-9])|(?=(?i:epoch|step|iter|_train|_val|_test)))"
    rf"(?: ?\( ?(?:(?:avg|mean|average)[:=]? ?)? *(?P<average>{NUMBER})(?P<percent>%)? ?\))?",
    re.ASCII,
)
_WRAPPERS = re.compile(
    r"(?:(?:tf\.)?[Tt]ensor|np\.float\d*|[Aa]rray|Variable containing:)\(?\[*\s*$"
)
_SEPARATORS = ":=：＝"
_BEFORE_A_NUMBER = _SEPARATORS + " \t[(<{#'\"`-–>→.*为是"
_LABEL = re.compile(r"(?:[^\W](?:[\w@.'/+%-]| (?! )|\([^()]{0,20}\))*)$")
_ITEM = re.compile(
    r"""(?P<quote>["'])(?P<key>[^"'\\]{1,100})(?P=quote) ?: ?"""
    rf"""(?:(?:np\.float\d*\(|tensor\(|["']|\[(?=[-\d]))?(?P<value>{NUMBER})(?:/(?P<total>\d+))?"""
    r"""["')\]]?(?= ?(?:[,}]|$))|["'](?P<word>\w{1,12})["']|(?P<open>\{))"""
    r"""|"(?:[^"\\]|\\.){0,100000}"|(?P<close>\})|(?P<list>\[ ?\{)""",
    re.ASCII,
)
_COUNTER_INSIDE = re.compile(
    r"(.+) (?:at|after|for|in|of|on) ((?:global )?(?:step|iter|iteration|batch|epoch))", re.I
)
_AMOUNT_INSIDE = re.compile(
    r"(.+?)(?: of the \w+)? (of|on|over|for|per|after)(?: the| all)?(?: last| past)?", re.I
)
_THINGS = re.compile(r" (?:[A-Za-z-]+ ){0,2}([A-Za-z-]+s) ?(?:[:=]|is )")
#: A number that a unit of its own, such as `0.3h/epoch`, has kept from being read.
_UP_TO_A_STRAY_NUMBER = re.compile(r".*(?<![\w.])\d+\.\d+[A-Za-z]\S* (?=\S)")
#: A label that only a comma or a bar parts from its number, as in a tuple: `('loss:', 2.5)`.
_LISTED = re.compile(r"(loss|acc|accuracy|epoch|step|iter)[:= ]*(?:['\"], |[,|]|\| {1,2})$", re.I)
_LISTED_ALONE = re.compile(r", ?[A-Za-z_ ]{0,20}((?:loss|acc)\w{0,20}), $", re.I)
_DONE = re.compile(r" (?:training )?(epoch|step|iteration|batch|update)")
_FILLERS = frozenset(
    {"is", "was", "the", "a", "an", "and", "with", "at", "on", "for", "of", "in", "after"}
)
_NUMBERED = frozenset({"top", "layer", "class", "head", "task", "level", "scale", "stage"})
_CHINESE_NOUN = re.compile(
    r" ?(?:(?P<epoch>轮|个epoch)|(?P<step>步|次迭代|次训练)|(?P<batch>批|个batch))"
)
_BEFORE_A_COUNT = frozenset({"after", "trained", "processed", "finished", "completed"})
_LONGEST_LABEL = 80


class Token(NamedTuple):
    label: str
    label_span: Span | None
    value: Span
    #: The text between the previous number and the label.
    lead: str = ""
    total: Span | None = None
    average: Span | None = None
    unit: str = ""
    #: A colon or an equals sign ties it to its label.
    tied: bool = True
    whole: bool = False
    bracketed: bool = False
    #: The split that the structure around it names.
    split: str = ""


def is_whole(number: str) -> bool:
    return number.replace(",", "").isdigit()


def text_tokens(text: str) -> Iterator[Token]:
    start, owed = 0, None
    for match in _NUMBER.finditer(text):
        token = _token(text, start, match)
        word = token.label.rpartition(" ")[2].lower()
        loose = token.whole and not token.tied
        if loose and word in _NUMBERED:
            continue  # `Top 1 accuracy` is one label
        start = match.end()
        if owed and (token.tied or token.label.endswith(" is")):
            split = vocabulary.split_in(vocabulary.words_of(token.label))
            token = token._replace(
                label=f"{split} {owed.label}".strip(), label_span=owed.label_span
            )
        owed = None
        if loose and (inside := _inside_a_label(token.label, text[match.end("value") :][:60])):
            owed = token._replace(label=inside[0])
            if not inside[1]:
                continue
            token = token._replace(label=inside[1], label_span=None)
        yield token


def _inside_a_label(before: str, after: str) -> tuple[str, str] | None:
    """For a number in the middle of a metric's label: that label, and what the number counts.

    It counts in `Loss at step 3: 2.5` and `Loss after 3 steps: 2.5`, but not in
    `Loss over 30 batches: 2.5`.
    """
    known = vocabulary.mentions_a_metric(before)
    value = r"(?:/\d+)? ?(?:[:=]|is )" + ("" if known else r" *-?\d+\.\d")
    if (parts := _COUNTER_INSIDE.fullmatch(before)) and re.match(value, after):
        return parts[1], parts[2]
    parts, things = _AMOUNT_INSIDE.fullmatch(before), _THINGS.match(after)
    if not (known and parts and things):
        return None
    counted = things[1].lower().removesuffix("s")
    counts = parts[2].lower() == "after" and counted in ("step", "iteration", "epoch", "update")
    return parts[1], counted if counts else ""


def _token(text: str, start: int, match: re.Match[str]) -> Token:
    gap = text[start : match.start()]
    core = (
        _WRAPPERS.sub("", gap[-_LONGEST_LABEL * 2 :]) if "(" in gap else gap[-_LONGEST_LABEL * 2 :]
    )
    start = match.start() - len(gap[-_LONGEST_LABEL * 2 :])
    before = core.rstrip(_BEFORE_A_NUMBER)
    if listed := _LISTED.search(core) or _LISTED_ALONE.search(core if start else f",{core}"):
        before = core[: len(core) - len(listed.string) + listed.end(1)]
    between = core[len(before) :]
    found = _LABEL.search(before.rstrip("]")[-_LONGEST_LABEL:]) if before else None
    label = _UP_TO_A_STRAY_NUMBER.sub("", found[0]) if found else ""
    label_end = start + len(before.rstrip("]"))
    chinese = _CHINESE_NOUN.match(text, match.end("value"))
    noun = match["noun"] or (chinese and chinese.lastgroup)
    if noun and is_whole(match["value"]) and not (noun[0] == " " and label):
        label, found = noun.split()[-1], None  # `3epoch`, `3/10 epoch`
    elif label.lower() in _BEFORE_A_COUNT and (done := _DONE.match(text, match.end("value"))):
        label, found = done[1], None
    value, total, average = (
        match.span(g) if match[g] else None for g in ("value", "total", "average")
    )
    assert value
    whole = is_whole(match["value"])
    if total and average and match["percent"] and vocabulary.is_metric(label):
        value, total, average, whole = average, None, None, False  # `9668/10000 (97%)`
    return Token(
        label,
        (label_end - len(label), label_end) if found else None,
        value,
        text[match.start() - len(gap) : label_end - len(label) if found else match.start()],
        total,
        None if match["percent"] else average,
        match["unit"] or "",
        tied=any(sign in between for sign in _SEPARATORS + "为是"),
        whole=whole,
        bracketed="[" in between or "(" in between,
    )


def label_words(token: Token) -> list[str]:
    """A label in running text is its last few words, without fillers."""
    parts = [vocabulary.words_of(part) for part in token.label.split()]
    parts = [part for part in parts if part and (len(part) > 1 or part[0] not in _FILLERS)] or parts
    if len(parts) > 4:
        metrics = (i for i, part in enumerate(parts) if vocabulary.is_metric("_".join(part)))
        parts = parts[max(0, min(max(metrics, default=len(parts)) - 1, len(parts) - 3)) :]
    return [word for part in parts for word in part]


def dict_tokens(text: str, start: int) -> Iterator[Token]:
    """The numbers of a JSON object or a Python dict, up to any list of objects, which restates."""
    parents: list[str] = []
    split = ""
    tokens = []
    for item in _ITEM.finditer(text, start):
        if item["list"] or len(parents) > MAX_JSON_DEPTH:
            break
        if item["open"]:
            parents.append(item["key"])
        elif item["close"]:
            del parents[-1:]
        elif item["word"] and item["key"] in (
            "mode",
            "split",
            "phase",
            "stage",
            "type",
            "event",
            "set",
        ):
            split = vocabulary.split_in(vocabulary.words_of(item["word"])) or split
        elif item["value"]:
            total = item.span("total") if item["total"] else None
            nested = vocabulary.split_in(vocabulary.words_of(" ".join(parents)))
            label = item["key"]
            if parents and label.lower() in vocabulary.SPLITS:
                label = f"{label} {parents[-1]}"
            label = label.partition("/")[0] if total else label  # "step/max_steps": "10/438"
            whole = is_whole(item["value"]) or label == "step"  # a table's rows make it `10.0`
            tokens.append(
                Token(
                    label,
                    item.span("key"),
                    item.span("value"),
                    total=total,
                    whole=whole,
                    split=nested,
                )
            )
    return (token._replace(split=token.split or split) for token in tokens)
