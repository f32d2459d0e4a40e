import json
from pathlib import Path

import pytest

from support.logs import trainwatch, write

BIG = 2**53 + 1
CONFIG = """\
TOKEN_COUNT_LOG_DIR: counts
GLOBAL_BATCH_SIZE: 4
SEQ_LEN: 8
2_ROUND: [data/b.bin, ./data/a.v1.bin, data/b.bin]
0.5_ROUND:
  - data/c.bin
"""


@pytest.fixture(autouse=True)
def counts():
    for number, (path, tokens) in enumerate(
        {"data/a.v1.bin": 100, "./data/b.bin": BIG, "data/c.bin": 7}.items()
    ):
        bar = "\r100%|██████████| 9/9 [00:01<00:00, 9.00it/s]"
        write(
            Path(f"plan/counts/count.{number}.log"),
            f"Counting tokens in  {path}\n{bar}\nTotal number of tokens:  {tokens}\n",
        )
    write(Path("plan/counts/count.9.log"), "Counting tokens in  data/slow.bin\n")


def plan(text, *options):
    return trainwatch("mixture", write(Path("plan/mix.yml"), text), *options)


def test_the_plan_is_exact():
    result = json.loads(plan(CONFIG, "--json").stdout)
    total = 200 + 2 * BIG + 3
    assert result["data_path"] == f"200 data/a.v1 {2 * BIG} data/b 3 data/c"
    assert (result["total_tokens"], result["train_iters"], result["train_iters_exact"]) == (
        total,
        total // 32,
        total / 32,
    )
    assert [dataset["repeats"] for dataset in result["datasets"]] == [2, 2, 0.5]


def test_lines_to_paste_and_the_older_weights():
    output = plan(
        CONFIG.replace("data/b.bin, ", "").replace(", data/b.bin", ""), "--weights", "repeat"
    ).stdout
    assert "DATA_PATH='1 data/a.v1 1 data/a.v1 0.5 data/c'" in output
    assert "TRAIN_ITERS=6  # exactly 6.3438" in output
    assert "98.5%" in output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            CONFIG + "  - data/slow.bin\n  - none.bin\n",
            "data/slow.bin (unfinished), none.bin (missing)",
        ),
        (CONFIG.replace("SEQ_LEN: 8", "SEQ_LEN: 0"), "mix.yml:3: SEQ_LEN must be"),
        (CONFIG + "2_ROUND: [x]\n", "given twice"),
        (CONFIG + "a: [\n", "not valid YAML"),
        (
            CONFIG + "1_ROUND: !!python/object/apply:os.mkdir {a: owned}\n",
            "must be a list of paths",
        ),
    ],
)
def test_a_mistake_is_named_and_no_partial_plan_is_printed(text, words):
    done = plan(text)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
