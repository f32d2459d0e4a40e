import shutil
from contextlib import closing
from pathlib import Path

import pytest

from support import servers, ssh_site
from trainwatch.core.machines.disk import disk_warning, free_bytes
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.remote_files import RemoteFiles


def share_of_the_free_space(share):
    return int(share * shutil.disk_usage(".").free)


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ([0.4], None),
        ([0.6], "room for only one more checkpoint of"),
        ([1.5], "no room for a checkpoint of"),
        ([0.6, 0.01], "room for only one more"),
        ([0.6, 0.01, 0.01, 0.01], None),
        ([], None),
    ],
)
def test_the_warning_comes_with_room_for_fewer_than_two(shares, words, tmp_path):
    saved = [(f"step_{n}.pt", share_of_the_free_space(share)) for n, share in enumerate(shares)]
    warning = disk_warning(LOCAL, [*saved, ("unmeasured.pt", None)])
    assert (words in warning and warning.endswith(f"free in {tmp_path}")) if words else not warning


def test_a_folder_that_has_gone_gives_no_warning():
    assert disk_warning(LOCAL, [("gone/step_1.pt", 10**18)]) is None


@ssh_site.needs_sshd
def test_over_ssh(tmp_path, monkeypatch):
    name = "it's $(touch owned)"
    Path(name).mkdir()
    with servers.sshd(tmp_path) as (_, command):
        monkeypatch.setenv("TRAINWATCH_SSH", command)
        files = RemoteFiles("gpu1")
        with closing(files.shell):
            for folder in ("~", f"~/{name}", str(tmp_path / name)):
                assert free_bytes(files, folder) == pytest.approx(free_bytes(LOCAL, "."), rel=0.1)
            assert free_bytes(files, "/no/such/folder") is None
            warning = disk_warning(files, [(f"gpu1:~/{name}/a.pt", share_of_the_free_space(0.7))])
            assert warning.endswith(f"free in gpu1:~/{name}")
    assert free_bytes(files, "~") is None
