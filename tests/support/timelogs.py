"""Made-up timing logs, with a row of millisecond timestamps for each generation."""

from itertools import accumulate
from pathlib import Path

from support import logs

START = 1_700_000_000_000


def row(label, gaps, newline="\n"):
    stamps = accumulate(gaps, initial=START + 40)
    return f"{newline}{label}," + "".join(f"{int(stamp)}," for stamp in stamps)


def runs_of(text):
    return logs.runs_in(logs.write(Path("All_15M_timelog.csv"), text))
