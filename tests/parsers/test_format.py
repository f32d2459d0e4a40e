import re

import pytest

from support import logs
from trainwatch.parsers.format import Format
from trainwatch.parsers.formats import FORMATS

SAMPLES = [(format.name, sample) for format in FORMATS for sample in format.samples]


def test_a_signature_that_no_shape_could_match_is_refused():
    with pytest.raises(ValueError, match="asks for a digit"):
        Format("acme", re.compile(r"acme v2"))


def test_every_text_format_carries_samples():
    assert [f.name for f in FORMATS if not f.samples] == ["tensorboard", "generic"]


@pytest.mark.parametrize(("name", "sample"), SAMPLES)
def test_no_format_claims_the_sample_of_another(name, sample):
    claimants = [
        format.name
        for format in FORMATS
        if format.matches_line(sample)
        or (format.matches_head and format.matches_head(sample.encode()))
    ]
    assert claimants == [name]
    assert logs.ingested([sample.encode() + b"\n"]).format.name == name
