"""Rules turn rare lines of text, such as `Saving checkpoint to out/`, into notes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from ahocorasick_rs import AhoCorasick

from trainwatch.parsers.notes import Note

NoteMaker = Callable[[re.Match[str]], "Note | Iterable[Note] | None"]

_LITERAL_START = re.compile(r"(?:\(\?i\)|\^|\\b)*((?:(?:[^\\.^$*+?{}\[\]|()]|\\\W)(?![*?{]))*)")
_INNERMOST_GROUP = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\([^()\[\\]*\)")
#: A pattern's leading text serves as its cue only if it has this many characters.
_SHORTEST_CUE = 4
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


def asks_for_digits(pattern: str) -> bool:
    """Whether a pattern holds a literal digit, which it could not find in a line's shape."""
    bare = re.sub(r"0-9|\{[\d,]*\}|\(\?P<\w+>|\\[xu][0-9a-f]+", "", pattern)
    return re.search(r"[0-9]", bare) is not None


def _asks_for_a_width(pattern: str) -> bool:
    r"""Whether a pattern needs a certain number of digits, as `\d{4}` does.

    A shape does not keep a number's width. Groups of thousands do keep theirs, and do not count.
    """
    bare = re.sub(r"\(\?:[,_]\\d\{3\}\)", "", pattern)
    return re.search(r"\\d(?:\\d|\{(?![01],))", bare) is not None


def _leading_text(pattern: str) -> str:
    """Return the literal text that every match of the pattern begins with."""
    outline = pattern
    while (shorter := _INNERMOST_GROUP.sub("", outline)) != outline:
        outline = shorter
    start = _LITERAL_START.match(pattern)
    return "" if "|" in outline or not start else re.sub(r"\\(.)", r"\1", start[1])


class Rule:
    """Turns each match of a pattern into notes.

    `make` is the note, or a function that makes notes from the match. For speed, only lines that
    have a `cue` are searched. The cue is text that every match has, in upper or lower case. If
    there are several, every match must have one of them. By default, it is the pattern's leading
    text.
    """

    def __init__(
        self, pattern: str, make: Note | NoteMaker, *, cue: str | Iterable[str] = ""
    ) -> None:
        if not cue and len(cue := _leading_text(pattern)) < _SHORTEST_CUE:
            raise ValueError(f"the rule {pattern!r} needs a cue")
        cues = (cue,) if isinstance(cue, str) else cue
        self.cues = tuple(one.lower().translate(_DIGITS_TO_ZERO) for one in cues)
        #: A line that looks like prose is still searched if it has one of these.
        self.cues_in_prose = self.cues
        self._source = pattern
        self._make = make

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """The pattern, compiled on first use, because one log needs few of all the rules."""
        return re.compile(self._source, re.ASCII)

    @cached_property
    def _needs_real_digits(self) -> bool:
        return asks_for_digits(self._source) or _asks_for_a_width(self._source)

    def applies(self, shape: str) -> bool:
        """Whether lines of this shape may give notes. The shape is known to have a cue."""
        return self._needs_real_digits or self.pattern.search(shape) is not None

    def notes(self, text: str) -> list[Note]:
        """Return the notes of a real line, with its own digits."""
        found: list[Note] = []
        for match in self.pattern.finditer(text):
            made = self._make if isinstance(self._make, Note) else self._make(match)
            if made is not None:
                found += [made] if isinstance(made, Note) else made
        return found


class RuleSet:
    """Finds the rules for a line with one search for all their cues."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        cues = [(cue, index) for index, rule in enumerate(rules) for cue in rule.cues]
        self._rule_of_cue = [index for _, index in cues]
        self._cues = AhoCorasick([cue for cue, _ in cues])

    def applying_to(self, shape: str) -> tuple[Rule, ...]:
        """Return the rules that may give notes for lines of this shape, in their given order."""
        text = shape.lower().translate(_DIGITS_TO_ZERO)
        found = self._cues.find_matches_as_indexes(text, overlapping=True)
        cued = (
            self._rules[index] for index in sorted({self._rule_of_cue[cue] for cue, _, _ in found})
        )
        return tuple(rule for rule in cued if rule.applies(shape))
