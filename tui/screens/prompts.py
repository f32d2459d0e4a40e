"""The prompt and the picker. They take typed text while the view under them stays live."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList

from trainwatch.parsers.lines.text import printable
from trainwatch.tui.drawing.rows import Row
from trainwatch.tui.matching import fuzzy_order
from trainwatch.tui.state import Action, host_of

#: A picker lists at most this many entries. The others are found by typing.
_MAX_LISTED = 200
_ROWS_AROUND_THE_LIST = 7
_CSS_STYLES = {"dim": "$role-dim", "accent": "$role-accent", "bold": "bold", "text": ""}


class TypingScreen(ModalScreen[None], inherit_bindings=False):
    """The base class of the prompt and the picker.

    Its editing keys are bound here, with priority, so that they keep their order among letters that
    arrive at the same time.
    """

    BINDINGS = [  # noqa: RUF012 - as Textual declares it
        Binding("enter", "accept", priority=True),
        Binding("escape", "cancel", priority=True),
        *(
            Binding(own.key, f"edit({own.action!r})", priority=True)
            for own in Binding.make_bindings(Input.BINDINGS)
            if own.key not in ("enter", "ctrl+c")
        ),
    ]

    def __init__(self, label: str, initial: str = "") -> None:
        super().__init__()
        self.input = Input(initial, compact=True, select_on_focus=False)
        self.input.cursor_blink = False
        self.typing = Horizontal(Label(label, markup=False, id="label"), self.input, id="typing")

    def on_mount(self) -> None:
        self.set_focus(self.input)

    async def typed_text(self) -> str:
        """Returns the text, after the input has handled the keys that are still in its queue."""
        caught_up = asyncio.Event()
        if self.input.call_later(caught_up.set):
            await caught_up.wait()
        return self.input.value

    async def action_edit(self, action: str) -> None:
        await self.typed_text()
        await self.input.run_action(action)

    async def action_cancel(self) -> None:
        await self.app.pop_screen()


class Prompt(TypingScreen):
    """One line of input in place of the footer."""

    def __init__(
        self, label: str, on_text: Callable[[str], None], initial: str, *, live: bool
    ) -> None:
        super().__init__(f"{label}:", initial)
        self._on_text = on_text
        self._is_live = live

    def compose(self) -> ComposeResult:
        yield self.typing

    async def on_input_changed(self, message: Input.Changed) -> None:
        if self._is_live:
            await host_of(self).run_guarded(lambda: self._on_text(message.value))

    async def action_accept(self) -> None:
        await self._close_with(await self.typed_text())

    async def action_cancel(self) -> None:
        await (self._close_with("") if self._is_live else super().action_cancel())

    async def _close_with(self, text: str) -> None:
        self._is_live = False
        await self.app.pop_screen()
        self._on_text(text)


class Entry(NamedTuple):
    #: The text that the user's typing is matched against.
    name: str
    row: Row
    choose: Action


class Picker(TypingScreen):
    """A list that narrows as the user types. Enter runs the highlighted entry's action."""

    BINDINGS = [  # noqa: RUF012 - as Textual declares it
        Binding("down,tab,ctrl+n", "move(1)", priority=True),
        Binding("up,shift+tab,ctrl+p", "move(-1)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        entries: Sequence[Entry],
        named_by: Callable[[str], str | None] = lambda query: None,
    ) -> None:
        """`named_by` maps typed text to the entry that it names exactly, which is listed first."""
        super().__init__(">")
        self.input.placeholder = "type to narrow the list"
        self._heading = title
        self._entries = entries
        self._named_by = named_by
        self._options = OptionList()
        self._options.can_focus = False
        self._listed: list[Entry] = []
        self._listed_for: str | None = None

    def compose(self) -> ComposeResult:
        self._box = Vertical(self.typing, self._options, id="box")
        self._box.border_title = Content(printable(self._heading))
        yield self._box

    def on_mount(self) -> None:
        self._options.styles.max_height = max(3, self.app.size.height - _ROWS_AROUND_THE_LIST)
        self._filter_list("")

    def on_input_changed(self) -> None:
        self._filter_list(self.input.value)

    def on_option_list_option_selected(self) -> None:
        self.app.simulate_key("enter")

    async def action_move(self, distance: int) -> None:
        self._filter_list(await self.typed_text())
        if self._listed:
            index = (self._options.highlighted or 0) + distance
            self._options.highlighted = max(0, min(index, len(self._listed) - 1))

    async def action_accept(self) -> None:
        self._filter_list(await self.typed_text())
        if self._listed:
            entry, host = self._listed[self._options.highlighted or 0], host_of(self)
            await self.app.pop_screen()
            await host.run_guarded(entry.choose)

    def _filter_list(self, query: str) -> None:
        if query == self._listed_for:
            return
        names = [entry.name for entry in self._entries]
        order = fuzzy_order(query, names)
        exact = self._named_by(query.strip()) if query.strip() else None
        order = list(dict.fromkeys(([names.index(exact)] if exact in names else []) + order))
        self._listed_for, self._listed = query, [self._entries[i] for i in order[:_MAX_LISTED]]
        self._options.set_options(_content(entry.row) for entry in self._listed)
        self._options.highlighted = 0 if order else None
        count = f"{len(order):,} of {len(names):,}" if order else "nothing matches"
        self._box.border_subtitle = f"{count} · enter chooses · esc closes"


def _content(row: Row) -> Content:
    return Content.assemble(
        *(
            (printable(text), " ".join(_CSS_STYLES.get(part, "") for part in style.split()).strip())
            for text, style in row
        )
    )
