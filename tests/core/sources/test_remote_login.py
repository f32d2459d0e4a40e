"""What ssh asks at the terminal before the screen opens."""

import subprocess
from pathlib import Path

import pytest

from support import jobs, ssh_site
from support.logs import mlx_log, trainwatch, write
from support.slurm import in_squeue
from support.terminal import TRAINWATCH, Terminal

pytestmark = ssh_site.needs_sshd
site = ssh_site.site


def test_an_unknown_host_key_is_refused(site, log):
    done = trainwatch("summary", f"stranger:{write(log, mlx_log())}")
    assert (done.returncode, "Host key verification failed" in done.stderr) == (2, True)


def test_a_question_from_ssh_comes_before_the_screen(site, log):
    with Terminal(TRAINWATCH, f"stranger:{write(log, mlx_log())}") as terminal:
        terminal.wait_for("continue connecting")
        assert b"\x1b[?1049h" not in terminal.output
        terminal.press("yes", "enter")
        terminal.wait_for("step 100 / 1,000")


@pytest.mark.parametrize(("host", "route"), [("gpu1", "stranger"), ("stranger", "gate")])
def test_a_new_host_key_is_asked_for_on_either_side_of_a_jump(site, log, host, route):
    site.configure(host, f"ProxyJump {route}")
    source = f"{host}:{write(log, mlx_log())}"
    assert "Host key verification failed" in trainwatch("summary", source).stderr
    with Terminal(TRAINWATCH, "check", source) as terminal:
        terminal.wait_for("continue connecting")
        terminal.press("yes", "enter")
        terminal.wait_for("running at step 100")


def test_a_jump_hosts_password_is_asked_for_with_what_the_server_says(site, log):
    site.configure("gate", "PubkeyAuthentication no")
    site.configure("gpu1", "ProxyJump gate")
    with Terminal(TRAINWATCH, f"gpu1:{log}") as terminal:
        terminal.wait_for("password:")
        terminal.wait_for(ssh_site.BANNER)
        assert b"\x1b[?1049h" not in terminal.output
        terminal.press("ctrl+c")
        assert terminal.wait_for_exit() and "Traceback" not in terminal.text


def test_a_slow_login_node_gets_to_ask_for_a_passphrase(site):
    subprocess.run(
        ["ssh-keygen", "-qp", "-a1", "-N", "sesame", "-f", site.folder / "user"], check=True
    )
    site.configure("login1", "ConnectTimeout 60")
    link = site.relay("login1")
    link.is_open.clear()
    site.cluster.queue(in_squeue(8))
    write(Path("slurm-8.out"), jobs.log_text())
    with Terminal(TRAINWATCH, "--slurm-host", "login1", size=(160, 40)) as terminal:
        terminal.wait_for("connecting to login1")
        link.is_open.set()
        terminal.wait_for("Enter passphrase")
        terminal.press("sesame", "enter")
        terminal.wait_for("step 40 / 100")
