import json

import pytest

from support.trackers import Observed, observe
from trainwatch.parsers.format import FormatError


def test_a_second_document_after_a_history_is_an_error():
    observed = Observed().feed(b'[{"loss": 2.5}]\n').feed(b"\n")
    with pytest.raises(FormatError, match="more follows its JSON document"):
        observed.feed(b'[{"loss": 1.5}]\n')


def test_a_trainers_state_that_is_cut_short_names_the_line():
    with pytest.raises(FormatError, match="not valid JSON at line 2"):
        observe(b'{"log_history": [\n{"loss": 2.5, "step": 1}')


def test_a_document_waits_until_it_is_whole():
    data = json.dumps([{"loss": 2.5}, {"loss": 1.5}], indent=1).encode()
    assert observe(data, 1).everything == observe(data).everything
    observed = Observed().feed(data[:-2])
    assert not observed.run.series
    with pytest.raises(FormatError, match="not valid JSON at line 7"):
        observed.finish()
