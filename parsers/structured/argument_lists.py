"""Settings as scripts print them: a `Namespace(...)`, or a name and a value on each line."""

from __future__ import annotations

import re

_NAME = r"[A-Za-z_][\w.\-/]{0,200}"
_NAMESPACE = re.compile(r"\bNamespace\(")
_TOKEN = re.compile(r"""'(?:[^'\\\n]|\\.)*'?|"(?:[^"\\\n]|\\.)*"?|[()\[\]{},]""")
_KEYWORD = re.compile(rf"\s*({_NAME})=")
_LINE = re.compile(
    rf"(?:--)?({_NAME}(?: \w{{1,40}}){{0,3}}?)(?:[ \t]*[:=]| \.{{3,}} |\t)(.*)"
    rf"|--({_NAME})(?: (.*))?"
)
#: The options of pix2pix and its descendants say what they were changed from.
_DEFAULT = "\t[default: "


def arguments_in(text: str) -> dict[str, str]:
    """Lines that hold no setting, such as banners, are passed over."""
    if (start := _NAMESPACE.search(text)) and (found := _keywords(text, start.end())):
        return found
    found, flag = {}, None
    for line in filter(None, map(str.strip, text.splitlines())):
        if flag and not line.startswith("--"):  # argparse's own files have a word on each line
            found[flag], flag = _unquoted(line), None
        elif match := _LINE.fullmatch(line):
            value = match[2] if match[1] else match[4]
            flag = match[3] if value is None else None
            found[match[1] or match[3]] = "True" if flag else _unquoted(value.split(_DEFAULT)[0])
    return found


def _keywords(text: str, start: int) -> dict[str, str]:
    """Values are reprs of any object, so only brackets and quotes can tell where one ends."""
    found, depth = {}, 0
    for token in _TOKEN.finditer(text, start):
        mark = token[0]
        closes = mark in ")]}"
        if not depth and (closes or (mark == "," and _KEYWORD.match(text, token.end()))):
            if keyword := _KEYWORD.match(text, start):
                found[keyword[1]] = _unquoted(text[keyword.end() : token.start()].rstrip(", \r\n"))
            if closes:
                return found
            start = token.end()
        depth += (mark in "([{") - closes
    return {}


def _unquoted(value: str) -> str:
    value = value.strip()
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return value[1:-1] if quoted else value
