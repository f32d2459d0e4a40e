"""Renders the report as one HTML file, which has no script and loads nothing."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files

from trainwatch.core.analysis.sweeps.chart import Chart
from trainwatch.core.reports.digest import Digest
from trainwatch.core.reports.leaderboard import describe_leading_checkpoint, table_of
from trainwatch.core.reports.svg import lay_out_chart
from trainwatch.parsers.lines.text import printable


def render_page(digest: Digest, charts: Sequence[Chart]) -> str:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Plain strings are made printable. The template's own markup has a subclass of `str`, and
        # stays as it is.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    source = (files("trainwatch.core.reports") / "page.html.jinja").read_text(encoding="utf-8")
    board = digest.board
    return environment.from_string(source).render(
        digest=digest,
        standings=table_of(board).columns if board else None,
        checkpoint=describe_leading_checkpoint(board) if board else None,
        pictures=[lay_out_chart(chart) for chart in charts],
    )
