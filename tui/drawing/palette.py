"""The colours of each style: for a dark or a light background, or the terminal's own sixteen."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from rich.style import Style
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

#: The number of colours for runs. Further runs use them again.
RUN_STYLES = 8
#: The shares of a run's colour in a band's background, and in the character that fills the band.
_TINT, _SHADE = 0.15, 0.22
_TERMINAL_CSS = dict.fromkeys(("text", "paper", "dim", "selected"), "ansi_default") | {
    "frame": "ansi_bright_black",
    "accent": "ansi_cyan",
    "warn": "ansi_yellow",
    "bad": "ansi_red",
}
_CURSOR_STYLES = ("input-cursor-text-style", "block-cursor-text-style")
_CURSOR_COLOURS = ("input-cursor-foreground", "input-cursor-background")


@dataclass(frozen=True)
class Palette:
    name: str
    #: The name of the built-in Textual theme that `theme` is derived from.
    base: str
    #: The style of each role, such as `warn`, in Rich's notation.
    roles: dict[str, str]
    runs: tuple[str, ...]
    _styles: dict[str, Style] = field(default_factory=dict, compare=False)

    def style(self, names: str) -> Style:
        """Returns the Rich style for a span's style names, such as `warn bold`."""
        if names not in self._styles:
            definitions = self._definitions
            parts = ["text", *names.split()]
            if definitions["selected"] == "reverse" and "selected" in parts:
                parts = ["text", "selected"]  # reversed, each colour would become a background
            self._styles[names] = Style.combine(Style.parse(definitions[part]) for part in parts)
        return self._styles[names]

    @cached_property
    def _definitions(self) -> dict[str, str]:
        definitions = {**self.roles, "bold": "bold"}
        for number, colour in enumerate(self.runs):
            name = run_style(number)
            shade, behind = f"dim {colour}", "none"
            if colour.startswith("#"):
                paper, own = Color.parse(self._css_colours()["paper"]), Color.parse(colour)
                shade, behind = paper.blend(own, _SHADE).hex, f"on {paper.blend(own, _TINT).hex}"
            definitions |= {name: colour, shade_style(name): shade, tint_style(name): behind}
        return definitions

    @property
    def theme(self) -> Theme:
        """The same colours for Textual's own widgets, and as `$role-…` variables for the style
        sheet.
        """
        base = BUILTIN_THEMES[self.base]
        colours = _TERMINAL_CSS if base.ansi else self._css_colours()
        text, paper, accent = colours["text"], colours["paper"], colours["accent"]
        variables = {f"role-{role}": colour for role, colour in colours.items()} | {
            "footer-background": paper,
            "footer-key-foreground": accent,
            "footer-description-foreground": colours["dim"],
            "scrollbar": colours["frame"],
            "scrollbar-background": paper,
        }
        if base.ansi:  # the cursors must be visible on any background, and without colour
            variables |= dict.fromkeys(_CURSOR_STYLES, "reverse")
            variables |= dict.fromkeys(_CURSOR_COLOURS, text)
        return replace(
            base,
            name=f"trainwatch-{self.name}",
            foreground=text,
            background=paper,
            primary=accent,
            variables=base.variables | variables,
        )

    def _css_colours(self) -> dict[str, str]:
        text, paper = self.roles["text"].split(" on ")
        selected = self.roles["selected"].removeprefix("on ")
        return self.roles | {"text": text, "paper": paper, "selected": selected}


def run_style(number: int) -> str:
    return f"run{number % RUN_STYLES}"


def tint_style(run: str) -> str:
    """Returns the background of a run's band. The terminal palette has no such background."""
    return f"{run}-tint"


def shade_style(run: str) -> str:
    """Returns the style of the character that fills a run's band."""
    return f"{run}-shade"


def is_a_background(name: str) -> bool:
    return name == "selected" or name.endswith("-tint")


def score_style(beside: str) -> str:
    """Returns a style for validations that differs from the style of the curve beside them."""
    return "accent" if beside in ("run1", "run3") else "score"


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
# No text is black or white, which vanish on one background or the other.
TERMINAL = Palette(
    "terminal",
    "ansi-dark",
    {
        "text": "default on default",
        "dim": "dim",
        "frame": "bright_black",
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
