import threading
from pathlib import Path

from support.demo import optimiser_sweep
from support.logs import write
from support.screen import watch
from support.sweeps import rising, trial
from trainwatch.tui import standings


def labels(user):
    return [" ".join(row.labels) for row in user.app.view.query_one("BoardTable").listed]


async def test_whole_trainings_in_one_log_count_separately():
    texts = [trial("one", rising(top)).read_text() for top in (0.5, 0.8, 0.6)]
    async with watch(write(Path("loop.log"), "".join(texts))) as user:
        await user.press("B")
        await user.sees("loop/2 wins with val/acc 0.800")
        assert labels(user) == ["loop/2", "loop/3", "loop/1"]
        await user.press("enter")
        await user.sees(" loop  ✔ finished")


async def test_keys_are_answered_while_a_ranking_takes_long(monkeypatch):
    may_go_on, real = threading.Event(), standings.leaderboard

    def slowly(*arguments, **options):
        assert may_go_on.wait(120)
        return real(*arguments, **options)

    monkeypatch.setattr(standings, "leaderboard", slowly)
    async with watch(optimiser_sweep()) as user:
        await user.sees("Ranking…")
        await user.press("enter", "s", "escape", "7")
        await user.sees("1 of 12")
        may_go_on.set()
        await user.press("B")
        await user.sees("wins")
