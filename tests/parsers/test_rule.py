import re
from dataclasses import replace

import pytest

from trainwatch.parsers.clues import CLUES
from trainwatch.parsers.endings import ENDINGS
from trainwatch.parsers.formats import FORMATS, GENERIC
from trainwatch.parsers.notes import Setting
from trainwatch.parsers.reader import LogReader
from trainwatch.parsers.rule import Rule, RuleSet


@pytest.mark.parametrize("pattern", [r"stage 2 of (\w+)", r"stage \d{2} of (\w+)"])
def test_a_rule_may_ask_for_digits(pattern):
    format = replace(GENERIC, rules=(Rule(pattern, lambda match: Setting("part", match[1])),))
    batch = LogReader(format, detect=False).feed(b"stage 2 of x\nstage 31 of x\nstage 7 of y\n")
    assert [noted.note for noted in batch.notes] == [Setting("part", "x")]


@pytest.mark.parametrize(
    "shape",
    [
        "Step 0, loss: 0.000, acc: 0.000, grad_norm: 0.000",
        "Epoch 0/0 iter 0 train_loss=0.000 max mem: 0 time: 0.000",
        "completed step: 0, seconds: 0.000, total_weights: 0, loss: 0.000",
    ],
)
def test_no_rule_has_to_search_each_line_of_metrics(shape):
    """One that did would make reading five times as slow."""
    assert RuleSet((*GENERIC.rules, *ENDINGS, *CLUES)).applying_to(shape) == ()


def test_every_rule_compiles():
    """Patterns are compiled on first use, so a faulty one would otherwise fail on a user's log."""
    assert all(isinstance(rule.pattern, re.Pattern) for format in FORMATS for rule in format.rules)


def test_a_rule_without_leading_text_needs_a_cue():
    with pytest.raises(ValueError, match="needs a cue"):
        Rule(r"\d+ ticks|done", Setting("a", "b"))
