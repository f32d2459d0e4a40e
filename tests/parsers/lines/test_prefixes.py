import pytest

from support import logs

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
