"""A line of typing at the bottom of the screen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from trainwatch.tui.drawing.rows import Row, fit, gap, tail


@dataclass
class Prompt:
    """It takes keys in the order they come, so nothing typed ahead goes to the view instead."""

    label: str
    text: str
    on_text: Callable[[str], None]
    live: bool

    def take(self, key: str, character: str | None) -> bool:
        """False once the prompt is over."""
        if key == "escape":
            self._change("")
        elif key == "enter":
            self.on_text(self.text)
        elif key == "backspace":
            self._change(self.text[:-1])
        elif key in ("ctrl+u", "ctrl+w"):
            self._change(self.text.rstrip().rpartition(" ")[0] if key == "ctrl+w" else "")
        elif character:
            self.insert(character)
        return key not in ("escape", "enter")

    def insert(self, text: str) -> None:
        self._change(self.text + "".join(filter(str.isprintable, text)))

    def row(self, width: int) -> Row:
        typed = tail(self.text, width - len(self.label) - 5)
        return fit(
            [gap(1), (f"{self.label}: ", "accent bold"), (typed, "text"), ("█", "accent")], width
        )

    def _change(self, text: str) -> None:
        self.text = text
        if self.live:
            self.on_text(text)
