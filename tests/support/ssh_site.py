"""Fixtures for tests over a real ssh. A test file takes one with `site = ssh_site.site`."""

import re
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from support import servers
from support.logs import write
from support.slurm import Cluster

needs_sshd = pytest.mark.skipif(not servers.SSHD, reason="needs sshd (Debian: openssh-server)")
BANNER = "Enter the code from your phone."


class Site:
    """One sshd on loopback, which serves as every host, and the user's ssh config for it."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        #: Its stand-ins for squeue and sacct are on the server's PATH.
        self.cluster = Cluster(folder / "slurm")
        banner = write(folder / "banner", f"{BANNER}\n")
        options = (f"-oBanner={banner}", "-oPasswordAuthentication=yes")
        server = servers.sshd(folder, *options, PATH=f"{self.cluster.folder}:/usr/bin:/bin")
        process, self.command = stack.enter_context(server)
        self.server, self.ssh = psutil.Process(process.pid), shlex.split(self.command)
        self.port = int(re.search(r"Port (\d+)", (folder / "config").read_text())[1])

    def configure(self, host, *lines):
        config = self.folder / "config"
        config.write_text("\n ".join((f"Host {host}", *lines)) + "\n" + config.read_text())

    def share_connections(self):
        # The path of a socket must be short.
        self.sockets = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self.configure("*", "ControlMaster auto", f"ControlPath {self.sockets}/%n")

    def relay(self, host):
        """Routes the host's connections through a `Relay`."""
        relay = self._stack.enter_context(servers.Relay(self.port))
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
def site(tmp_path_factory, monkeypatch):
    with ExitStack() as stack:
        site = Site(tmp_path_factory.mktemp("sshd"), stack)
        monkeypatch.setenv("TRAINWATCH_SSH", site.command)
        yield site
