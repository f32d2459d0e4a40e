"""The screen keeps to Textual's public interface, which is what its version range promises."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest
import textual

TUI = Path(__file__).parents[2] / "tui"
TEXTUAL = Path(textual.__file__).parent
#: The modules of the classes that ours derive from.
BASES = (
    *("app", "dom", "message_pump", "screen", "scroll_view", "widget"),
    *("widgets/_footer", "widgets/_tabs"),
)


@cache
def private_names_of_textual():
    source = "".join((TEXTUAL / f"{name}.py").read_text(encoding="utf-8") for name in BASES)
    return set(re.findall(r"(?:self\.|def |^    )(_[a-z]\w*)", source, re.MULTILINE))


def private_names_in(path):
    """Any attribute of another object, and those of `self` in a class that has a base."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    derived = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.bases]
    inside = {id(node) for owner in derived for node in ast.walk(owner)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            if id(node) in inside or getattr(node.value, "id", "") not in ("self", "os"):
                yield node.attr
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and id(node) in inside:
            yield node.name


@pytest.mark.parametrize("folder", [".", "screens", "widgets", "drawing"])
def test_no_private_name_of_textual_is_used_or_overwritten(folder):
    assert "_driver" in private_names_of_textual()
    for path in (TUI / folder).glob("*.py"):
        assert set(private_names_in(path)) & private_names_of_textual() == set(), path
        assert not re.search(r"textual(\.\w+)*\._|textual\S* import .*\b_", path.read_text()), path
