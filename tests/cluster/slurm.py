"""A real Slurm of two nodes with two CPUs and two cards each, on the loopback interface.

It lives in one folder. A card is a link there to /dev/null: Slurm allots any character device.
"""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

NODES = ["127.0.0.2", "127.0.0.3"]
"""Addresses serve as names, so that a launcher has nothing to look up."""
PATH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch")

CONFIGURATION = """
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
# MPICH names its shared memory by the job's number, so an earlier cluster's must not come again.
FirstJobId={ports[0]}000
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile={folder}/slurmd-%n.pid
PlugStackConfig=/dev/null
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName=DEFAULT CPUs=2 RealMemory=4000 Gres=gpu:made:2
NodeName={nodes[0]} NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]}
NodeName={nodes[1]} NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=all Nodes=ALL Default=YES State=UP
"""
LOOPBACK_ONLY = dict.fromkeys(
    ["HYDRA_IFACE", "FI_SOCKETS_IFACE", "FI_TCP_IFACE", "UCX_NET_DEVICES"], "lo"
)


def what_is_missing():
    """Why this cluster cannot run here, or None."""
    if not all(shutil.which(program, path=PATH) for program in PROGRAMS):
        return "Slurm is not installed: .ci/run names the packages"
    return None


class Slurm:
    def __init__(self, folder):
        self.settings = {"SLURM_CONF": str(folder / "slurm.conf"), **LOOPBACK_ONLY}

    def environment(self, base=os.environ):
        """`base`, made to belong to this cluster and to no job."""
        inherited = "SLURM", "RSA_LAB_MPI", "CUDA_VISIBLE"
        outside = {k: v for k, v in base.items() if not k.startswith(inherited)}
        return outside | self.settings

    def __call__(self, *command, env=os.environ, cwd=None):
        """The output of a command that must succeed."""
        done = subprocess.run(
            list(map(str, command)),
            env=self.environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()


def wait_until(condition, seconds=60, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


@contextmanager
def running_slurm(folder):
    slurm = Slurm(folder)
    facts = {"folder": folder, "user": getpass.getuser(), "nodes": NODES, "ports": _free_ports(3)}
    (folder / "slurm.conf").write_text(CONFIGURATION.format_map(facts))
    for card in "card0", "card1":
        (folder / card).symlink_to(os.devnull)
    (folder / "gres.conf").write_text(f"Name=gpu Type=made File={folder}/card[0-1]\n")
    slurm(shutil.which("mungekey", path=PATH), "--create", "--keyfile", folder / "munge.key")
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    with ExitStack() as daemons:

        def start(*command):
            log = daemons.enter_context((folder / "daemons.log").open("ab"))
            environment = {**slurm.environment(), "PATH": PATH}
            daemon = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            daemons.callback(_stop, daemon)

        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge)
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        for node in NODES:
            start("slurmd", "-D", "-N", node)
        wait_until(lambda: slurm("sinfo", "--noheader", "--format=%D %t") == "2 idle")
        try:
            yield slurm
        finally:
            slurm("scancel", "--partition=all")
            wait_until(lambda: not slurm("squeue", "--noheader"))


def _stop(daemon):
    daemon.terminate()
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(10)
    daemon.kill()
    daemon.wait()


def processes_with(name, value):
    """Every live process that has inherited a variable, wherever it has gone since."""
    found = psutil.process_iter(["environ"])
    return {process for process in found if (process.info["environ"] or {}).get(name) == value}


def _free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]
