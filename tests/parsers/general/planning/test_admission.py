import pytest

from support.logs import run_of
from support.reading import three


def test_a_run_without_a_loss_or_a_counter():
    assert len(run_of(three("KL: {loss}, Word: 9{step}.0")).series["train/kl"]) == 3


@pytest.mark.parametrize(
    "line",
    [
        '10.0.0.{0} - - [02/Jan/2025:03:04:0{0} +0000] "GET /a?page={0} HTTP/1.1" 200 512{0} '
        "rt=0.0{0}",
        '{{"time": "2025-01-02T03:04:0{0}Z", "status": 200, "latency": 0.{0}, "bytes": 1{0}}}',
        "64 bytes from 10.0.0.1: icmp_seq={0} ttl=64 time=0.{0} ms",
        "uploaded blob 7f1{0}3ce9 delay=0.{0}",
        "[{0}/90] Building C object lib{0}.c.o",
        "Step {0}/9 : RUN pip install numpy==1.{0}",
    ],
)
def test_other_programs_logs_have_no_metrics(line):
    assert not run_of("".join(line.format(n) + "\n" for n in range(1, 9))).series
