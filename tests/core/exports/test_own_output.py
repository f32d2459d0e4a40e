"""A followed export whose output lies among its sources."""

import json
import subprocess
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from support import jobs
from support.exports import written_steps
from support.logs import eventually, write
from support.terminal import TRAINWATCH


@contextmanager
def exporting_two_runs(arguments):
    """With --separate, any further file that is read shows as a run of its own."""
    jobs.files({f"{name}/train.log": jobs.log_text(seed=name) for name in ("a", "b")})
    line = f"exec {TRAINWATCH} export --follow --separate {arguments}"
    with subprocess.Popen(["bash", "-c", line]) as process:
        try:
            yield
        finally:
            process.kill()


def add_runs_and_wait(has_shown):
    """By the second, a search that saw the export's own output has had time to take effect."""
    eventually(lambda: has_shown("a"))
    for name in ("c", "d"):
        write(Path(name, "train.log"), jobs.log_text(seed=name))
        eventually(partial(has_shown, name))


def test_a_tensorboard_export_does_not_read_itself():
    with exporting_two_runs("'*' --to tensorboard -o tb"):
        add_runs_and_wait(lambda name: written_steps(f"tb/{name}"))
    assert {path.name for path in Path("tb").iterdir() if path.is_dir()} == set("abcd")


def test_a_stream_does_not_read_the_copy_that_tee_keeps():
    def names():
        text = Path("out.jsonl").read_text() if Path("out.jsonl").exists() else ""
        return Counter(json.loads(line)["run"] for line in text.split("\n")[:-1])

    with exporting_two_runs(". --to jsonl > >(tee out.jsonl >/dev/null)"):
        add_runs_and_wait(lambda name: names()[name] >= 40)
    assert names() == dict.fromkeys("abcd", 40)
