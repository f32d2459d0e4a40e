"""Reads numbers in running text, each after its label: `loss: 0.5`, `acc=91%`, `step 3/10`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainwatch.parsers import metrics
from trainwatch.parsers.general import vocabulary
from trainwatch.parsers.general.notations.tokens import Token, is_whole
from trainwatch.parsers.numerals import INTEGER, NUMBER
from trainwatch.parsers.record import Span

_UNITS = (
    r"[A-Za-z]{1,12}/(?:s|sec|second|it|itr|iter|step|batch|epoch)|[KMG]i?B|ms|us|s|secs?|seconds?|mins?"
    r"|minutes|dB|/s|[kKMGB]"
)
_NUMBER = re.compile(
    # A number must not be inside a word (top1, Acc@5, top-1), unless that word is a counter or
    # the loss (Epoch3, loss0.5). A total, a unit or noun, and an average in brackets may follow.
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
#: Matches what a library prints before a number, as in `loss tensor(0.5)`.
_WRAPPERS = re.compile(
    r"(?:(?:tf\.)?[Tt]ensor|np\.float\d*|[Aa]rray|Variable containing:)\(?\[*\s*$"
)
_SEPARATORS = ":=：＝"
_BEFORE_A_NUMBER = _SEPARATORS + " \t[(<{#'\"`-–>→.*为是"
_LABEL = re.compile(r"(?:[^\W](?:[\w@.'/+%-]| (?! )|\([^()]{0,20}\))*)$")
_COUNTER_INSIDE = re.compile(
    r"(.+) (?:at|after|for|in|of|on) ((?:global )?(?:step|iter|iteration|batch|epoch))", re.I
)
_AMOUNT_INSIDE = re.compile(
    r"(.+?)(?: of the \w+)? (of|on|over|for|per|after)(?: the| all)?(?: last| past)?", re.I
)
_PLURAL_NOUN = re.compile(r" (?:[A-Za-z-]+ ){0,2}([A-Za-z-]+s) ?(?:[:=]|is )")
#: Matches up to a number that was not read because of its odd unit, such as `0.3h/epoch`. That text
#: is not part of the next label.
_UP_TO_A_STRAY_NUMBER = re.compile(r".*(?<![\w.])\d+\.\d+[A-Za-z]\S* (?=\S)")
#: These three match a label that is separated from its number by a comma or a `|`, as in
#: `('loss:', 2.5)`.
_LISTED = re.compile(r"(loss|acc|accuracy|epoch|step|iter)[:= ]*(?:['\"], |[,|]|\| {1,2})$", re.I)
_PAIRED = re.compile(r"""\(['"]([\w@/.-]{1,60})['"], $""")
_LISTED_ALONE = re.compile(r", ?[A-Za-z_ ]{0,20}((?:loss|acc)\w{0,20}), $", re.I)
_COUNTS_THINGS = re.compile(r" (?:total epochs|images|samples|examples|parameters)\b(?! ?[:=/])")
_COUNTED = re.compile(r" (?:training )?(epoch|step|iteration|batch|update)")
#: A whole number after one of these words is part of a label, as in `layer 3 loss`.
_NUMBERED = frozenset({"top", "layer", "class", "head", "task", "level", "scale", "stage"})
_CHINESE_NOUN = re.compile(
    r" ?(?:(?P<epoch>轮|个epoch)|(?P<step>步|次迭代|次训练)|(?P<batch>批|个batch))"
)
_BEFORE_A_COUNT = frozenset({"after", "trained", "processed", "finished", "completed"})
_OPEN_BRACKET = re.compile(r"(?<=\w)(?:\(| \(group )$")
_LONGEST_LABEL = 80
#: How much of the text after a number is searched for the rest of an interrupted label.
_LONGEST_LABEL_REST = 60


def text_tokens(text: str) -> Iterator[Token]:
    # `pending` holds a label that a number has interrupted, and whose value is still to come.
    start, pending = 0, None
    for match in _NUMBER.finditer(text):
        token = _token(text, start, match)
        word = token.label.rpartition(" ")[2].lower()
        is_plain_integer = token.whole and not token.has_separator
        if (is_plain_integer and word in _NUMBERED) or _is_in_a_labels_brackets(text, match):
            continue  # the number is part of the next label, as in `Top 1 accuracy`
        start = match.end()
        if pending and (token.has_separator or token.label.endswith(" is")):
            split = vocabulary.split_in(vocabulary.text_words(token.label))
            token = token._replace(
                label=f"{split} {pending.label}".strip(), label_span=pending.label_span
            )
        if not (is_plain_integer and vocabulary.counter_in(vocabulary.text_words(token.label))):
            pending = None
        after = text[match.end("value") : match.end("value") + _LONGEST_LABEL_REST]
        if is_plain_integer and (inside := _inside_a_label(token.label, after)):
            pending = token._replace(label=inside[0])
            if not inside[1]:
                continue
            token = token._replace(label=inside[1], label_span=None)
        yield token


def _is_in_a_labels_brackets(text: str, number: re.Match[str]) -> bool:
    """Whether the number is part of a label, as in `lr(1e-3): 0.5` and `LR (group 0)=0.5`."""
    if not text.startswith(("):", ")="), number.end("value")):
        return False
    earliest = max(0, number.start() - len("R (group "))
    return _OPEN_BRACKET.search(text, earliest, number.start()) is not None


def _inside_a_label(before: str, after: str) -> tuple[str, str] | None:
    """For a number in the middle of a metric's label, return that label and what the number counts.

    It counts steps in `Loss at step 3: 2.5` and `Loss after 3 steps: 2.5`, and nothing in
    `Loss over 30 batches: 2.5`. Return None if the number is not inside a label.
    """
    known = vocabulary.mentions_a_metric(before)
    second_counter = r"(?:,? (?:step|iter|iteration|batch) \d+(?:/\d+)?)?" if known else ""
    value = rf"(?:/\d+)?{second_counter} ?(?:[:=]|is )" + ("" if known else r" *-?\d+\.\d")
    if (parts := _COUNTER_INSIDE.fullmatch(before)) and re.match(value, after):
        return parts[1], parts[2]
    parts, noun_match = _AMOUNT_INSIDE.fullmatch(before), _PLURAL_NOUN.match(after)
    if parts and noun_match and noun_match[1] == "episodes" and parts[1].lower().startswith("eval"):
        return "eval reward", ""  # `Evaluation over 10 episodes: 95.1`
    if not (known and parts and noun_match):
        return None
    counted = noun_match[1].lower().removesuffix("s")
    counts = parts[2].lower() == "after" and counted in ("step", "iteration", "epoch", "update")
    return parts[1], counted if counts else ""


def _label_before(text: str, start: int, stop: int) -> tuple[str, Span | None, str]:
    """Return the label of a number at `stop`, its span, and the text between it and the number."""
    gap = text[start:stop]
    start = max(start, stop - 2 * _LONGEST_LABEL)
    core = _WRAPPERS.sub("", text[start:stop]) if "(" in gap else text[start:stop]
    before = core.rstrip(_BEFORE_A_NUMBER)
    if (
        listed := _LISTED.search(core)
        or _PAIRED.search(core)
        or _LISTED_ALONE.search(core if start else f",{core}")
    ):
        before = core[: len(core) - len(listed.string) + listed.end(1)]
    between, before = core[len(before) :], before.rstrip("]")
    if not (found := _LABEL.search(before[-_LONGEST_LABEL:])):
        return "", None, between
    label, end = _UP_TO_A_STRAY_NUMBER.sub("", found[0]), start + len(before)
    return label, (end - len(label), end), between


def _token(text: str, start: int, match: re.Match[str]) -> Token:
    """Make the token of a number. `start` is where the previous number ended."""
    label, label_span, between = _label_before(text, start, match.start())
    chinese = _CHINESE_NOUN.match(text, match.end("value"))
    noun = match["noun"] or (chinese and chinese.lastgroup)
    if noun and is_whole(match["value"]) and not (noun[0] == " " and label):
        label, label_span = noun.split()[-1], None  # `3epoch`, `3/10 epoch`
    elif not label and _COUNTS_THINGS.match(text, match.end("value")):
        label = "number of things"  # `10 total epochs`, `64 samples`
    elif label.lower() in _BEFORE_A_COUNT and (done := _COUNTED.match(text, match.end("value"))):
        label, label_span = done[1], None  # `After 30 training steps`
    value, total, average = (
        match.span(g) if match[g] else None for g in ("value", "total", "average")
    )
    assert value
    ends_a_sentence = text[match.end("value") : match.end("value") + 1] in ("", " ")
    whole = is_whole(match["value"].removesuffix(".") if ends_a_sentence else match["value"])
    if total and average and match["percent"] and metrics.is_metric(label):
        value, total, average, whole = average, None, None, False  # `9668/10000 (97%)`
    return Token(
        label,
        label_span,
        value,
        text[start : label_span[0] if label_span else match.start()],
        total,
        None if match["percent"] else average,
        match["unit"] or "",
        has_separator=any(sign in between for sign in _SEPARATORS + "为是"),
        whole=whole,
        bracketed="[" in between or "(" in between,
    )
