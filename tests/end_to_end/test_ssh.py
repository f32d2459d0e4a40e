"""Remote sources, through a real sshd on loopback."""

import json
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support import jobs, logs, ssh_site, weights
from support.logs import append, eventually, mlx_line, mlx_log, trainwatch, write
from support.terminal import TRAINWATCH, Terminal
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.ingest.log_text import GONE
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.watchlist import Watchlist

pytestmark = ssh_site.needs_sshd
site = ssh_site.site


def test_commands_take_remote_files_folders_and_globs(site, tmp_path):
    for name in ("a", "b c"):
        write(Path(name, "train.log"), mlx_log(40, scores={20: 1.5}, saves=(20,)))
        write(Path(name, "adapters/0000020_adapters.safetensors"), "weights")
    for source in (f"gpu1:{tmp_path}/*/train.log", f"gpu1:{tmp_path}"):
        runs = json.loads(trainwatch("summary", "--json", source).stdout)
        assert [(run["name"], run["step"], run["best"]["status"]) for run in runs] == [
            ("a", 40, "saved"),
            ("b c", 40, "saved"),
        ]
    log = f"gpu1:{tmp_path}/a/train.log"
    assert (
        trainwatch("best", log).stdout
        == f"gpu1:{tmp_path}/a/adapters/0000020_adapters.safetensors\n"
    )
    assert (
        trainwatch("export", log, "--to", "csv").stdout
        == trainwatch("export", "a/train.log", "--to", "csv").stdout
    )
    assert (
        "running" in trainwatch("check", log).stdout,
        "mlx" in trainwatch("explain", log).stdout,
    ) == (True, True)


def test_a_host_or_path_is_only_ever_data(site, tmp_path):
    odd = write(tmp_path / "-n '$(touch owned)'; `touch owned`\n.log", mlx_log())
    for source in (f"gpu1:{odd}", f"gpu1:{tmp_path}/-n '$(touch owned)'*"):
        assert json.loads(trainwatch("summary", "--json", source).stdout)[0]["step"] == 100
    assert "no such file" in trainwatch("summary", f"gpu1:x; touch {tmp_path}/owned").stderr
    assert "not a host name" in trainwatch("summary", "--", "-oProxyCommand:x").stderr
    assert not Path("owned").exists()


def test_a_cut_in_mid_line_loses_and_doubles_nothing_and_leaves_nothing_running(site, tmp_path):
    first, second = (write(tmp_path / name, mlx_log(20)) for name in ("a.log", "b.log"))
    with Monitor(Watchlist([f"gpu1:{first}", f"gpu1:{second}"]), ReadOptions()) as monitor:

        def run():
            return monitor.snapshots()[0]

        eventually(lambda: monitor.caught_up)
        append(first, mlx_line(30)[:22])
        eventually(lambda: run().reading.end == first.stat().st_size)
        assert len(site.server.children()) == 1  # one connection for both files
        site.server.suspend()
        for session in site.server.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                session.kill()
        eventually(lambda: run().disconnected)
        assert run().status(time.time() + 9999).state == "running"
        append(first, mlx_line(30)[22:] + mlx_line(40))
        site.server.resume()
        eventually(lambda: run().step == 40)
        assert (logs.points(run()), run().record.launches) == (
            logs.points(logs.run_of(mlx_log(40))),
            1,
        )
        write(first, mlx_line(50))
        eventually(lambda: run().step == 50)
        assert next(run().reading.text.lines_from(0)).text == GONE
    eventually(lambda: not site.server.children() and not ssh_clients())


def ssh_clients():
    return [p for p in psutil.Process().children() if p.name() == "ssh" and p.status() != "zombie"]


def test_the_log_view_of_a_remote_run(site, log):
    with Terminal(TRAINWATCH, f"gpu1:{write(log, mlx_log())}") as terminal:
        terminal.wait_for("running")
        terminal.press("5")
        terminal.wait_for("Iter 100: Train loss")


def test_the_monitor_inside_ssh_ends_when_the_link_drops(site, log):
    command = shlex.join(
        ["env", "LANG=C.UTF-8", sys.executable, TRAINWATCH, str(write(log, mlx_log()))]
    )
    with Terminal(*shlex.split(os.environ["TRAINWATCH_SSH"]), "-t", "gpu1", command) as terminal:
        terminal.wait_for("step 100 / 1,000")
        append(log, mlx_line(110))
        terminal.wait_for("step 110 / 1,000")
        far_side = site.server.children(recursive=True)
        terminal.process.kill()
        eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in far_side))


def test_a_jobs_files_are_grouped_as_they_are_here(site, tmp_path):
    jobs.files({f"a/rank{rank}.log": jobs.log_text(seed=rank) for rank in range(2)})
    jobs.files({"a/rank1.err": jobs.ERROR, "a/config.yaml": "lr: 0.5\n"})
    jobs.files(
        {"b/slurm-9.out": jobs.log_text(seed=3), "b/slurm-10.out": jobs.log_text(31, 60, seed=3)}
    )
    jobs.events("b/tb", {"train/loss": jobs.curve(last=60, seed=3)})
    jobs.files({f"labels/{number}.txt": "0 0.5 0.5\n" for number in range(250)})
    jobs.files({"labels/7.txt": jobs.log_text(seed=9)})
    Path("latest").symlink_to("b")
    here, there = (
        trainwatch("summary", "--json", f"{host}{tmp_path}").stdout for host in ("", "gpu1:")
    )
    assert [len(run["files"]) for run in json.loads(there)] == [4, 3, 1]
    assert there.replace("gpu1:", "") == here
    alone = json.loads(trainwatch("summary", "--json", f"gpu1:{tmp_path}/a/rank0.log").stdout)
    assert (alone[0]["state"], alone[0]["config"]) == ("failed", {"lr": "0.5"})


def test_a_remote_checkpoint_that_was_cut_short_is_not_offered(site, tmp_path):
    write(Path("train.log"), mlx_log(40, scores={20: 1.5, 40: 1.2}, saves=(20, 40)))
    write(Path("adapters/0000020_adapters.safetensors"), weights.safetensors())
    write(Path("adapters/0000040_adapters.safetensors"), weights.safetensors()[:-1])
    for options in ([], ["--resume"]):
        printed = trainwatch("best", f"gpu1:{tmp_path}/train.log", *options).stdout
        assert printed == f"gpu1:{tmp_path}/adapters/0000020_adapters.safetensors\n"


@pytest.mark.parametrize("through_a_master", [False, True])
def test_a_log_crosses_the_link_compressed(site, log, through_a_master):
    link = site.relay("gpu1")
    if through_a_master:
        site.share_connections()
        site.session("gpu1")
    write(log, jobs.log_text(last=5000, total=30_000, at=0))
    (run,) = json.loads(trainwatch("summary", "--json", f"gpu1:{log}").stdout)
    assert (run["step"], link.received < log.stat().st_size / 3) == (5000, True)
