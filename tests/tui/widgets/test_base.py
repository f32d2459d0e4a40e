from support.demo import llama_run
from support.screen import watch
from trainwatch.tui.widgets import chart


async def test_a_fault_in_one_widget_is_shown_there(monkeypatch):
    async with watch(llama_run()) as user:
        user.expects_faults = True
        monkeypatch.setattr(chart, "chart_rows", lambda *_: 1 / 0)
        await user.press("y")
        await user.sees("This part failed", "best checkpoint")
        await user.press("4")
        await user.sees("★ best")
