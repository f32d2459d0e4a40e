"""Compares each screen with its text in snapshots/.

After a change that is meant, run these tests with UPDATE_SNAPSHOTS=1 and read the diff.
"""

import asyncio
import os
import time
from pathlib import Path

import pytest

from support.demo import SWEEP, TRAINERS, staged
from support.logs import write
from support.screen import watch

SNAPSHOTS = Path(__file__).with_name("snapshots")
#: Noon of 1 March 2026, in UTC.
NOW = 1_772_366_400
SMALL, LARGE = (80, 24), (200, 50)
#: For each test: its runs, its size, and in order the keys that lead to each snapshot.
TOURS = {
    "one run": (
        ["llama-1b"],
        SMALL,
        {
            "dashboard": "",
            "cursor": "n",
            "log": "enter",
            "metrics": "2",
            "full-chart": "right enter escape",
            "events": "3",
            "checkpoints": "4",
            "settings": "6",
            "help": "?",
            "customise": "1 e",
        },
    ),
    "a large screen": (["llama-1b"], LARGE, {"dashboard-large": ""}),
    "rewards": (["math-grpo"], SMALL, {"rewards": ""}),
    "an objective": (["bert-lr1e-4-seed1"], SMALL, {"objective": ""}),
    "a dead job": (["pretrain-7b"], SMALL, {"incident": "", "ranks": "R"}),
    "two runs": (TRAINERS[:2], SMALL, {"panes": "", "compare": "8 x p"}),
    "a sweep": (
        SWEEP,
        SMALL,
        {
            "leaderboard": "",
            "leaderboard-open": "enter",
            "compare-groups": "8",
            "by-setting": "B v enter",
        },
    ),
    "many runs": ([*TRAINERS[1:], "pretrain-7b"], SMALL, {"runs": ""}),
}


@pytest.fixture(autouse=True)
def in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


async def assert_screen_is(user, name):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await asyncio.sleep(1.5)  # without a file to compare with, the last frame is not known
        path.write_text(user.screen + "\n", encoding="utf-8")
    wanted = path.read_text(encoding="utf-8")
    await user.waits_for(lambda: user.screen + "\n" == wanted)
    assert user.screen + "\n" == wanted, f"{name}: if that is meant, set UPDATE_SNAPSHOTS=1"


@pytest.mark.parametrize("tour", TOURS)
async def test_each_screen(tour):
    names, size, stops = TOURS[tour]
    logs = staged(Path(), *names, now=NOW)
    for path in set(Path().rglob("*")) - set(logs):
        os.utime(path, (NOW - 3600,) * 2)
    async with watch(".", size=size, now=NOW + 2) as user:
        for name, keys in stops.items():
            await user.press(*keys.split())
            await assert_screen_is(user, name)


async def test_a_log_without_metrics():
    log = write(Path("train.log"), "Loading the tokenizer\nBuilding the index of the data set\n")
    os.utime(log, (NOW, NOW))
    async with watch(log, now=NOW + 2) as user:
        await assert_screen_is(user, "no-metrics")


async def test_an_empty_folder():
    async with watch(".") as user:
        await assert_screen_is(user, "notice")
