import re

from support import jobs, logs
from support.logs import write
from support.screen import watch


async def test_the_cause_in_another_file_is_one_key_away():
    jobs.files({"a.out": jobs.log_text(), "a.err": jobs.ERROR})
    async with watch(".") as user:
        await user.sees("ValueError ╮", "a.err:3")
        await user.press("enter")
        await user.sees("╭ a.err", lambda: "corrupt sample" in user.highlighted)


async def test_a_long_line_gives_up_its_header_and_the_start_of_its_path(log):
    frame = (
        '  File "/opt/conda/envs/train/lib/python3.11/site-packages/torch/save.py", line 8, in f\n'
    )
    error = "2026-03-01 12:00:00,123 ValueError: " + "a long complaint, " * 5 + "and its point\n"
    async with watch(write(log, jobs.log_text() + logs.TRACEBACK + frame + error)) as user:
        await user.sees('│   File "…/torch/save.py", line 8', "│ │ ValueError: a long")
        await user.sees(lambda: re.search("│ │ .*and its point", user.screen))
