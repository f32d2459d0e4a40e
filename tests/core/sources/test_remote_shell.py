"""Failing to connect, and disconnecting, with a real ssh and sshd on loopback."""

from contextlib import closing
from pathlib import Path

import pytest

from support import servers, ssh_site
from support.logs import eventually
from trainwatch.core.errors import DisconnectedError
from trainwatch.core.sources.remote_shell import RemoteShell

pytestmark = ssh_site.needs_sshd
site = ssh_site.site


def test_a_host_that_is_down_is_not_tried_again_with_the_terminal(site):
    site.configure("gpu1", f"Port {servers.free_port()}")
    site.configure("gpu2", "ProxyJump gpu1")
    for host in ("gpu1", "gpu2"):
        with closing(RemoteShell(host)) as shell:
            with pytest.raises(DisconnectedError, match="Connection refused"):
                shell.run(":")
            assert not shell.may_need_prompt


def test_the_far_shell_ends_though_the_master_stays(site):
    site.share_connections()
    site.session("gpu1")
    with closing(RemoteShell("gpu1")) as shell:
        far_shell = Path("/proc", shell.run("echo $$")[1].decode().strip())
    eventually(lambda: not far_shell.exists())
