"""Every rule of the general reader decides on its own examples.

An example may begin with a line of options, such as `--loss J`.
"""

import pytest

from support import logs
from trainwatch.core.config.options import ReadOptions
from trainwatch.parsers.general.named_rules import EXAMPLES


def options_and_text(example):
    if not example.startswith("--"):
        return {}, example
    first, _, text = example.partition("\n")
    name, _, value = first.removeprefix("--").partition(" ")
    return ({"patterns": (value,)} if name == "pattern" else {name: value}), text


@pytest.mark.parametrize(
    ("name", "example"),
    [(name, example) for name, examples in EXAMPLES.items() for example in examples],
    ids=lambda text: text[:50],
)
def test_a_rule_decides_on_its_examples(name, example):
    options, text = options_and_text(example)
    notation, trace = ReadOptions(**options).first_format().explain_line(text.partition("\n")[0])
    diagnostics = logs.ingested([text.encode() + b"\n"], **options).diagnostics()
    deciding = {
        notation,
        *(rule for _, _, rules in trace for rule in rules.split("; ")),
        *diagnostics.rulings.values(),
        *(reason for decision in diagnostics.decisions for reason in decision.reasons),
    }
    assert name in deciding
