import subprocess
import sys
from pathlib import Path

from support.logs import mlx_log, trainwatch, write
from support.terminal import TRAINWATCH


def test_a_source_is_never_overwritten_and_a_failure_leaves_the_old_file(log):
    write(log, mlx_log())
    Path("link.csv").symlink_to(log)
    done = trainwatch("export", log, "--to", "csv", "-o", "link.csv")
    assert (done.returncode, log.read_text()) == (2, mlx_log())
    write(Path("out.csv"), "old")
    limited = subprocess.run(
        f"trap '' XFSZ; ulimit -f 0; {TRAINWATCH} export train.log --to csv -o out.csv",
        shell=True,
        capture_output=True,
    )
    assert (limited.returncode, Path("out.csv").read_text(), list(Path().glob(".train*"))) == (
        2,
        "old",
        [],
    )


def test_the_draft_of_a_killed_export_is_removed_by_the_next_and_a_live_one_is_not(log):
    script = (
        "from trainwatch.core.sources.atomic import replacing\n"
        "with replacing('slow.csv') as file:\n"
        "    print(file.name, flush=True)\n"
        "    file.write(input())\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    killed, live = (subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2))
    with killed, live:
        drafts = [Path(writer.stdout.readline().strip()) for writer in (killed, live)]
        killed.kill()
        killed.wait()
        trainwatch("export", write(log, mlx_log()), "--to", "csv", "-o", "out.csv")
        assert [draft.exists() for draft in drafts] == [False, True]
        live.communicate("whole\n")
    assert Path("slow.csv").read_text() == "whole"
