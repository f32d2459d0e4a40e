"""The manual's tables of JSON keys are held against the product."""

import re
from pathlib import Path

from support.jobs import ERROR, files, log_text, summary

DOCS = Path(__file__).parents[2] / "docs"


def keys_in(text):
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|([^|]*)", text, re.M))))


def test_the_json_keys_are_the_real_ones():
    files({"train.log": log_text() + ERROR})
    run = summary()
    assert keys_in((DOCS / "json.md").read_text(encoding="utf-8")) == set(run)
    table = (DOCS / "incidents.md").read_text(encoding="utf-8").partition("## In JSON")[2]
    assert keys_in(table) == {"incident", *run["incident"]}
