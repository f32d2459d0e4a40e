from support.logs import run_of
from support.reading import three

TRAINING = three("step {step} loss {loss}")


def test_the_entries_of_torchruns_failure_report_are_no_settings():
    report = (
        "Root Cause (first observed failure):\n[0]:\n"
        "  time      : 2026-03-01_03:12:09\n"
        "  host      : gpu018\n"
        "  rank      : 3 (local_rank: 3)\n"
        "  exitcode  : -9 (pid: 8213)\n"
        "  error_file: <N/A>\n"
        "  traceback : Signal 9 (SIGKILL) received by PID 8213\n"
    )
    assert run_of("seed: 7\n" + TRAINING + report).record.settings == {"seed": "7"}


def test_a_scripts_own_host_and_rank_are_settings():
    settings = run_of("host: gpu018\n  rank : 16\n" + TRAINING).record.settings
    assert settings == {"host": "gpu018", "rank": "16"}
