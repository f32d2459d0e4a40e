"""Input that is built to be huge or slow is read within the documented limits.

The caps on address space and processor time measure nothing. They are far above what the command
needs, and only end one that would otherwise take the machine down or never finish.
"""

import json
import random
import resource
import zlib
from pathlib import Path

import pytest

from support import logs
from support.logs import mlx_line, mlx_log, write

MEMORY_CAP = 600 << 20
PROCESSOR_SECONDS = 60


def capped(*arguments):
    limits = [(resource.RLIMIT_AS, MEMORY_CAP), (resource.RLIMIT_CPU, PROCESSOR_SECONDS)]
    return logs.trainwatch(*arguments, limits=limits)


def summary(log):
    done = capped("summary", "--json", log)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_a_line_of_a_gigabyte_which_is_also_a_gzip_bomb(log):
    def member(data):
        packer = zlib.compressobj(wbits=31)
        return packer.compress(data) + packer.flush()

    write(
        log,
        member(mlx_log(10).encode())
        + member(b"x" * (1 << 24)) * 64
        + member(b"\n" + mlx_line(20).encode()),
    )
    (run,) = summary(log)
    assert (run["step"], run["skipped"]) == (20, {"lines over 1 MiB": 1})


@pytest.mark.parametrize(
    "line", ['{{"step": {0}, "loss": 1.5, "m{0}": 0.5}}\n', "Iter {0}: Train loss 1.5, m{0} 0.5\n"]
)
def test_a_new_metric_name_on_every_line(log, line):
    (run,) = summary(write(log, "".join(map(line.format, range(1, 20_001)))))
    assert (len(run["series"]) <= 2000, run["series"]["train/loss"]["count"]) == (True, 20_000)
    assert sum(run["skipped"].values()) > 17_000


def test_a_long_line_inside_one_chunk():
    run = logs.run_of(logs.mlx_line(10) + "x" * (2**20 + 1) + "\n" + logs.mlx_line(20))
    assert (run.step, len(run.series["train/loss"])) == (20, 2)
    assert logs.ingested([b"\n" + b"x" * (2**20 + 1) + b"\n"]).skipped["lines over 1 MiB"] == 1


def test_too_many_runs(log):
    runs = summary(
        write(
            log,
            "".join(
                f"\ngcc-15-{1700000000000 + n},1700000009000,1700000009010," for n in range(1200)
            ),
        )
    )
    assert (len(runs), runs[0]["skipped"]) == (1000, {"runs beyond 1,000": 200})


def test_deep_json(log):
    deep = '{"a": ' * 100_000 + "1" + "}" * 100_000 + "\n"
    (run,) = summary(write(log, '{"step": 1, "loss": 2.5}\n' + deep + '{"step": 2, "loss": 1.5}\n'))
    assert (run["step"], run["skipped"]) == (2, {"lines of JSON nested over 64 deep": 1})
    state = '{\n"epoch": 1.0,\n"log_history": ' + "[" * 100_000 + "]" * 100_000 + "}"
    assert "nested too deeply" in capped("summary", write(log, state)).stderr


def test_random_bytes(log):
    noise = random.Random(0).randbytes(1 << 18)
    assert "a binary file" in capped("summary", write(log, noise)).stderr
    (run,) = summary(
        write(log, mlx_log(1000, total=5000).encode() + noise + b"\n" + mlx_line(1010).encode())
    )
    assert run["step"] == 1010


def test_a_yaml_alias_bomb():
    levels = "".join(
        f"l{n}: &l{n} {{<<: [{', '.join([f'*l{n - 1}'] * 9)}]}}\n" for n in range(1, 30)
    )
    text = f"l0: &l0 {{a: b}}\n{levels}GLOBAL_BATCH_SIZE: 1\nSEQ_LEN: 1\n1_ROUND: [*l29]\n"
    assert "must be a list of paths" in capped("mixture", write(Path("mix.yml"), text)).stderr


BAITS = [
    *' 1a([|:="\t;-é',
    *("1,", "1.", "a ", "a.", "a/", "| a", "a: ", "'a': ", '{"a": ', "1%|", "1/", "\x1b[", "\x1b]"),
    *("loss ", "loss: 1 ", "Error", "Iter 1: ", "iteration 1/ 1 |", " ... "),
]


@pytest.mark.parametrize(
    "format", ["generic", "megatron", "mlx", "marian", "huggingface", "lightning"]
)
def test_lines_built_to_make_a_regex_backtrack(log, format):
    text = "".join(
        f"{opening}{bait * (length // len(bait))}!\n"
        for bait in BAITS
        for opening, length in (("", 30_000), ("step 1 loss: ", 1500))
    )
    done = capped("summary", "--format", format, write(log, mlx_line(1) * 50 + text))
    assert (done.returncode, done.stderr) == (0, "")


def test_a_users_pattern_that_backtracks_without_end_is_stopped_and_named(log):
    prose = "some words that go on for a good while, and that have no end in sight at all!\n"
    write(log, prose + "ok loss=0.5\nok loss=0.25\n")
    assert (
        capped("summary", log, "--pattern", r"(\w+\s?)+ loss=(?P<loss>[\d.]+)").stdout.count(
            "0.500 → 0.250"
        )
        == 1
    )
    endless = r"^(\w|\w\w|.)+[XY](?P<loss>[\d.]+)"
    done = capped("summary", log, "--pattern", endless)
    assert (done.returncode, f"the pattern {endless} took over 1 s" in done.stderr) == (2, True)
