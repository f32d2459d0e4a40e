"""Real sshd and Slurm daemons on loopback, with all their files in a folder of the test's."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

from support.logs import eventually

SSHD = shutil.which("sshd", path=os.pathsep.join((os.defpath, "/usr/sbin", "/usr/local/sbin")))
HAS_ACCOUNTING = all(map(shutil.which, ("slurmdbd", "mariadbd", "mariadb-install-db", "sacctmgr")))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def daemon(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(part) for part in command], **quiet, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def sshd(folder, *more_options, **environment):
    """Gives the server's process and an ssh command that knows it under any name.

    As `stranger`, its host key is new.
    """
    environment["HOME"] = folder  # so that the user's own login scripts stay out of it
    port = free_port()
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host stranger\n UserKnownHostsFile {folder}/nothing-known\n"
        f"Host *\n HostName 127.0.0.1\n Port {port}\n"
        f" IdentityFile {folder}/user\n IdentitiesOnly yes\n"
        " KexAlgorithms curve25519-sha256\n"  # It costs less CPU time than the default.
        f" UserKnownHostsFile {folder}/known\n GlobalKnownHostsFile /dev/null\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    settings = {
        "ListenAddress": "127.0.0.1",
        "AuthorizedKeysFile": folder / "user.pub",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "PidFile": "none",
        "SetEnv": " ".join(f"{name}={value}" for name, value in environment.items()),
    }
    options = [*more_options, *(f"-o{name}={value}" for name, value in settings.items())]
    with daemon(
        SSHD, "-D", "-f", "/dev/null", "-h", folder / "host", "-p", port, *options
    ) as server:
        eventually(lambda: is_listening(port))
        yield server, f"ssh -F {folder}/config"


class Relay:
    """A slow link to a port on loopback. It counts the bytes that come back from that port."""

    def __init__(self, port, *, bits_a_second=float("inf")):
        self._far_port, self._bits_a_second = port, bits_a_second
        #: While this is cleared, a new connection gets no answer.
        self.is_open = threading.Event()
        self.is_open.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.received = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near):
        self.is_open.wait()
        with (
            near,
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self._far_port)) as far,
        ):
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_on, args=(near, far), daemon=True).start()
            free_at = 0
            while data := far.recv(1 << 15):
                self.received += len(data)
                free_at = max(free_at, time.monotonic()) + 8 * len(data) / self._bits_a_second
                time.sleep(max(0, free_at - time.monotonic()))
                near.sendall(data)

    @staticmethod
    def _pass_on(near, far):
        with suppress(OSError):
            while data := near.recv(1 << 15):
                far.sendall(data)
        with suppress(OSError):
            far.shutdown(socket.SHUT_WR)


@contextmanager
def slurm(folder):
    """Gives the environment in which Slurm's commands reach this one-node cluster."""
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    accounting_port = free_port()
    accounting = (
        "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=127.0.0.1\n"
        f"AccountingStoragePort={accounting_port}\nAccountingStoragePass={folder}/munge.socket\n"
    )
    (folder / "slurm.conf").write_text(
        f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes={host} Default=YES State=UP
PartitionName=hidden Nodes={host} Hidden=YES State=UP
SchedulerParameters=sched_interval=1,batch_sched_delay=0
{accounting if HAS_ACCOUNTING else ""}"""
    )
    environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
    subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]

    def node_state():
        return subprocess.run(["sinfo", "-ho", "%T"], env=environment, capture_output=True).stdout

    with ExitStack() as daemons:
        daemons.enter_context(
            daemon("munged", "-F", "-f", f"--socket={folder}/munge.socket", *files)
        )
        eventually((folder / "munge.socket").exists)
        if HAS_ACCOUNTING:
            daemons.enter_context(_accounting(folder, accounting_port, environment))
        for name in ("slurmctld", "slurmd"):
            daemons.enter_context(daemon(name, "-D", env=environment))
        eventually(lambda: node_state().strip() == b"idle", seconds=60)
        yield environment


@contextmanager
def _accounting(folder, port, environment):
    """slurmdbd, and a MariaDB of its own that only a socket in the folder leads to."""
    user, database_socket = getpass.getuser(), folder / "mariadb.socket"
    database = ("--no-defaults", f"--datadir={folder}/mariadb", f"--user={user}")
    subprocess.run(["mariadb-install-db", *database], check=True, capture_output=True)
    settings = folder / "slurmdbd.conf"
    settings.write_text(
        f"""DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={port}
CommunicationParameters=NoInAddrAny
SlurmUser={user}
AuthInfo=socket={folder}/munge.socket
PidFile={folder}/slurmdbd.pid
LogFile={folder}/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser={user}
"""
    )
    settings.chmod(0o600)
    with daemon("mariadbd", *database, f"--socket={database_socket}", "--skip-networking"):
        eventually(database_socket.exists, seconds=60)
        own_database = environment | {"MYSQL_UNIX_PORT": str(database_socket)}
        with daemon("slurmdbd", "-D", env=own_database):
            eventually(lambda: is_listening(port), seconds=60)
            yield
