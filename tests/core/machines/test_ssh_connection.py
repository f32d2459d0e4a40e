"""Logging in, shared connections and compression, with a real ssh and sshd on loopback."""

import json
import re
import shlex
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support import jobs, servers
from support.logs import eventually, mlx_log, trainwatch, write
from support.slurm import in_squeue
from support.terminal import TRAINWATCH, Terminal
from trainwatch.core.errors import DisconnectedError
from trainwatch.core.sources.remote_shell import RemoteShell

pytestmark = pytest.mark.skipif(not servers.SSHD, reason="needs sshd (Debian: openssh-server)")


class Site:
    """One sshd, which serves as every host, and the user's ssh config for it."""

    def __init__(self, folder, command, stack):
        self.folder, self.ssh, self._stack = folder, shlex.split(command), stack
        self.port = int(re.search(r"Port (\d+)", (folder / "config").read_text())[1])

    def configure(self, host, *lines):
        config = self.folder / "config"
        config.write_text("\n ".join((f"Host {host}", *lines)) + "\n" + config.read_text())

    def share_connections(self):
        # The path of a socket must be short.
        self.sockets = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self.configure("*", "ControlMaster auto", f"ControlPath {self.sockets}/%n")

    def slow_link(self, host, **options):
        relay = self._stack.enter_context(servers.Relay(self.port, **options))
        self.configure(host, f"Port {relay.port}", f"HostKeyAlias [127.0.0.1]:{self.port}")
        return relay

    def session(self, host):
        """Opens one of the user's own, and gives a function that tells whether it still answers."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*self.ssh, host, "cat"], bufsize=0, **pipes)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)

        def answers():
            try:
                process.stdin.write(b"ping\n")
            except BrokenPipeError:
                return False
            return process.stdout.readline() == b"ping\n"

        assert answers()
        return answers


@pytest.fixture
def site(tmp_path_factory, monkeypatch, stand_in):
    folder = tmp_path_factory.mktemp("sshd")
    banner = write(folder / "banner", "Enter the code from your phone.\n")
    options = (f"-oBanner={banner}", "-oPasswordAuthentication=yes")
    with ExitStack() as stack:
        server = servers.sshd(folder, *options, PATH=f"{stand_in.folder}:/usr/bin:/bin")
        _, command = stack.enter_context(server)
        monkeypatch.setenv("TRAINWATCH_SSH", command)
        yield Site(folder, command, stack)


@pytest.mark.parametrize(
    ("route", "shared"),
    [
        ("ProxyJump none", "gpu1"),
        ("ProxyJump gate", "gate"),
        ("ProxyJump outer,gate", "outer"),
        ("ProxyCommand {ssh} -W %h:%p gate", "gate"),
    ],
)
def test_quitting_leaves_the_users_own_sessions_alone(site, route, shared):
    site.share_connections()
    site.configure("gpu1", route.format(ssh=shlex.join(site.ssh)))
    with closing(RemoteShell("gpu1")) as shell:
        assert shell.run("echo here") == (0, b"here\n")
        masters = list(site.sockets.iterdir())
        answers = site.session(shared)
    assert (answers(), answers(), masters) == (True, True, [])


@pytest.mark.parametrize("route", ["ProxyJump none", "ProxyJump gate"])
def test_the_users_master_is_used_where_no_new_login_would_work(site, route):
    site.share_connections()
    site.configure("gpu1", route)
    answers = site.session("gpu1")
    (site.folder / "user").unlink()
    with closing(RemoteShell("gpu1")) as shell:
        assert shell.run("echo here") == (0, b"here\n")
    assert answers()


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
        terminal.wait_for("Enter the code from your phone.")
        assert b"\x1b[?1049h" not in terminal.output
        terminal.press("ctrl+c")
        assert terminal.wait_for_exit() and "Traceback" not in terminal.text


def test_the_time_for_connecting_does_not_run_while_a_person_answers(site, log):
    site.configure("gpu1", "ProxyJump stranger", "ConnectTimeout 4")
    with Terminal(TRAINWATCH, "check", f"gpu1:{write(log, mlx_log())}") as terminal:
        terminal.wait_for("continue connecting")
        terminal.idle(4.2)
        terminal.press("yes", "enter")
        terminal.wait_for("running at step 100")


def test_a_slow_login_node_gets_to_ask_for_a_passphrase(site, stand_in):
    subprocess.run(
        ["ssh-keygen", "-qp", "-a1", "-N", "sesame", "-f", site.folder / "user"], check=True
    )
    site.slow_link("login1", delay=3.2)
    stand_in.queue(in_squeue(8))
    write(Path("slurm-8.out"), jobs.log_text())
    with Terminal(TRAINWATCH, "--slurm-host", "login1", size=(160, 40)) as terminal:
        terminal.wait_for("Enter passphrase")
        assert "login1" in terminal.text
        terminal.press("sesame", "enter")
        terminal.wait_for("step 40 / 100")


def test_a_host_that_is_down_is_not_tried_again_with_the_terminal(site):
    site.configure("gpu1", f"Port {servers.free_port()}")
    site.configure("gpu2", "ProxyJump gpu1")
    for host in ("gpu1", "gpu2"):
        with closing(RemoteShell(host)) as shell:
            with pytest.raises(DisconnectedError, match="Connection refused"):
                shell.run(":")
            assert not shell.may_need_a_person


def test_a_users_longer_connect_timeout_is_kept(site, monkeypatch):
    monkeypatch.setattr("trainwatch.core.sources.ssh_command.CONNECT_SECONDS", 1)
    site.slow_link("gpu1", delay=1.6)
    site.configure("gpu1", "ConnectTimeout 30")
    with closing(RemoteShell("gpu1")) as shell:
        assert shell.run("echo here") == (0, b"here\n")


@pytest.mark.parametrize("through_a_master", [False, True])
def test_a_log_crosses_the_link_compressed(site, log, through_a_master):
    link = site.slow_link("gpu1")
    if through_a_master:
        site.share_connections()
        site.session("gpu1")
    write(log, jobs.log_text(last=20_000, total=30_000, at=0))
    (run,) = json.loads(trainwatch("summary", "--json", f"gpu1:{log}").stdout)
    assert (run["step"], link.received < log.stat().st_size / 3) == (20_000, True)


def test_the_far_shell_ends_though_the_master_stays(site):
    site.share_connections()
    site.session("gpu1")
    with closing(RemoteShell("gpu1")) as shell:
        far_shell = Path("/proc", shell.run("echo $$")[1].decode().strip())
    eventually(lambda: not far_shell.exists())
