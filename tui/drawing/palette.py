"""What each ink looks like: on dark, on light, and in the terminal's own sixteen colours."""

from __future__ import annotations

from dataclasses import dataclass, field

from rich.style import Style

RUN_INKS = 8


@dataclass(frozen=True)
class Palette:
    name: str
    #: The Textual theme for prompts, toasts and the command palette.
    theme: str
    inks: dict[str, str]
    runs: tuple[str, ...]
    _styles: dict[str, Style] = field(default_factory=dict, compare=False)

    def style(self, ink: str) -> Style:
        if ink not in self._styles:
            looks = {**self.inks, "bold": "bold"} | {
                f"run{n}": look for n, look in enumerate(self.runs)
            }
            names = ["text", *ink.split()]
            if looks["selected"] == "reverse" and "selected" in names:
                names = ["text", "selected"]  # reversed colours would make a patchwork
            self._styles[ink] = Style.combine(Style.parse(looks[name]) for name in names)
        return self._styles[ink]


def run_ink(number: int) -> str:
    return f"run{number % RUN_INKS}"


DARK = Palette(
    "dark",
    "tokyo-night",
    {
        "text": "#c0caf5 on #1a1b26",
        "dim": "#828bb8",
        "frame": "#444b6e",
        "accent": "#7aa2f7",
        "good": "#9ece6a",
        "warn": "#e0af68",
        "bad": "#f7768e",
        "score": "#ff9e64",
        "selected": "on #2e3658",
    },
    ("#61afef", "#ff9e64", "#9ece6a", "#c792ea", "#4fd6be", "#f7768e", "#e6d37a", "#b4bddc"),
)
LIGHT = Palette(
    "light",
    "textual-light",
    {
        "text": "#24292f on #fafafa",
        "dim": "#636c76",
        "frame": "#b4bcc6",
        "accent": "#0959c0",
        "good": "#1a7f37",
        "warn": "#9a6700",
        "bad": "#cf222e",
        "score": "#bc4c00",
        "selected": "on #dbe6f7",
    },
    ("#0969da", "#bc4c00", "#1a7f37", "#8250df", "#0a7b83", "#bf3989", "#8a6d00", "#57606a"),
)
# Black, white and their bright forms vanish on one background or the other.
TERMINAL = Palette(
    "terminal",
    "ansi-dark",
    {
        "text": "default on default",
        "dim": "dim",
        "frame": "dim",
        "accent": "cyan",
        "good": "green",
        "warn": "yellow",
        "bad": "red",
        "score": "magenta",
        "selected": "reverse",
    },
    ("cyan", "yellow", "green", "magenta", "bright_blue", "red", "default", "bright_magenta"),
)
PALETTES = (DARK, LIGHT, TERMINAL)
