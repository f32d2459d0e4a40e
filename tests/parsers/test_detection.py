import pytest

from support import logs
from trainwatch.parsers.formats import FORMATS

SAMPLES = [(format.name, sample) for format in FORMATS for sample in format.samples]
PREFIXES = [
    "[default7]:",
    " 55: ",
    "node07: ",
    "[1,0]<stdout>:",
    "\x1b[36m(main_task pid=123)\x1b[0m ",
    "2025-01-02T03:04:05.123456789Z ",
    "[pod/trainer-0/main] ",
    "trainer-1  | ",
    "INFO:root:",
    "2025-01-02 03:04:05.123 | INFO     | module:func:12 - ",
    "I0102 03:04:05.000 123 file.py:9] ",
    "node07: [rank3]:[INFO|trainer.py:100] 2025-01-02 03:04:05,123 >> ",
]


def test_every_text_format_carries_samples():
    assert [f.name for f in FORMATS if not f.samples] == ["tensorboard", "generic"]


@pytest.mark.parametrize(("name", "sample"), SAMPLES)
def test_no_format_claims_the_sample_of_another(name, sample):
    claimants = [
        format.name
        for format in FORMATS
        if format.claims(sample) or (format.opens and format.opens(sample.encode()))
    ]
    assert claimants == [name]
    assert logs.ingested([sample.encode() + b"\n"]).format.name == name


def test_no_break_spaces_read_like_spaces():
    run = logs.run_of(logs.megatron_line(10, 2.5).replace(" ", "\xa0"))
    assert (run.reading.format.name, logs.points(run)) == ("megatron", [(10, 2.5)])


def test_the_format_is_found_after_thousands_of_lines_of_noise():
    noise = "".join(f"loading shard {n} from cache-{n * 7919:x} took 0.{n}s\n" for n in range(2500))
    run = logs.run_of("  seq_length ........ 1024\n" + noise + logs.megatron_line(10))
    assert (run.reading.format.name, run.size("seq_length")) == ("megatron", 1024)


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    "line",
    [
        logs.mlx_line,
        logs.megatron_line,
        "    {}    1.800 ▼    1,819      5.0k\n".format,
        "Ep. 1 : Up. {} : Sen. 12 : Cost 3.1 : Time 6.00s : 66.67 words/s\n".format,
        "step {0} | loss 2.{0} | acc 0.5\n".format,
    ],
)
def test_launcher_prefixes_change_nothing(prefix, line):
    plain = logs.run_of("".join(line(step) for step in (10, 20, 30)))
    prefixed = logs.run_of("".join(prefix + line(step) for step in (10, 20, 30)))
    assert prefixed.reading.format.name == plain.reading.format.name
    assert logs.points(prefixed) == logs.points(plain)
    assert set(prefixed.series) - {"speed/step_time_s"} == set(plain.series) - {"speed/step_time_s"}


def test_a_chosen_format_is_not_overruled():
    run = logs.run_of(logs.mlx_log(), format="generic")
    assert (run.reading.format.name, len(run.series["train/loss"])) == ("generic", 10)
