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
#: pix2pix and its descendants print `lr: 0.001<tab>[default: 0.0002]` for a changed option.
_DEFAULT = "\t[default: "


def arguments_in(text: str) -> dict[str, str]:
    """The settings in the text. Lines that hold none, such as banners, are ignored."""
    if (start := _NAMESPACE.search(text)) and (found := _namespace_arguments(text, start.end())):
        return found
    found, flag = {}, None
    for line in filter(None, map(str.strip, text.splitlines())):
        # In argparse's argument files, a flag's value is on the next line.
        if flag and not line.startswith("--"):
            found[flag], flag = _unquoted(line), None
        elif match := _LINE.fullmatch(line):
            value = match[2] if match[1] else match[4]
            flag = match[3] if value is None else None
            found[match[1] or match[3]] = "True" if flag else _unquoted(value.split(_DEFAULT)[0])
    return found


def _namespace_arguments(text: str, start: int) -> dict[str, str]:
    """The arguments of the `Namespace(` that opens before `start`, or none if it never closes.

    A value can be the repr of any object, so only brackets and quotes show where it ends.
    """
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
