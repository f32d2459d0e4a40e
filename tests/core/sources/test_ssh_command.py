"""The options that ssh gets, and their effect on the user's own connections."""

import shlex
import subprocess
from contextlib import closing

import pytest

from support import ssh_site
from trainwatch.core.sources.remote_shell import RemoteShell
from trainwatch.core.sources.ssh_command import ssh_command

pytestmark = ssh_site.needs_sshd
site = ssh_site.site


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


@pytest.mark.parametrize(
    ("config", "prompts", "timeout", "keepalives"),
    [
        ("ProxyJump none", False, "10", "3"),
        ("ConnectTimeout 30", False, "30", "3"),
        ("ConnectTimeout 30", True, "0", "60"),
    ],
)
def test_the_users_time_limit_is_kept_and_none_runs_while_they_answer(
    site, config, prompts, timeout, keepalives
):
    site.configure("gpu1", config)
    with ssh_command("gpu1", prompts=prompts) as command:
        program, *arguments = command.words
        printed = subprocess.check_output([program, "-G", *arguments], text=True)
    settings = dict(line.partition(" ")[::2] for line in printed.splitlines())
    assert (settings["connecttimeout"], settings["serveralivecountmax"]) == (timeout, keepalives)
    assert command.connect_seconds == (30 if "30" in config else 10)
