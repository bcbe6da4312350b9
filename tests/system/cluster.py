"""A cluster on one machine. Its hosts share the file system, but for /dev/shm, which is their $TMPDIR too.

Each host is a set of namespaces, with its own name, address and monotonic clock. A veth joins it to a bridge in a
network namespace of its own, so nothing of this machine's network is changed or can be reached. The cluster's PID
namespace takes every process with it when it ends. It takes root, as slurmd does."""
import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import execute, output_of

# The seconds by which each host's monotonic clock is ahead of this machine's.
CLOCKS = {"alpha": 1000000, "beta": 0}
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(CLOCKS, 1)}

SLURM_CONF = """
ClusterName=test
SlurmctldHost=alpha
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
TmpFS=/dev/shm
LaunchParameters=use_interactive_step
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName={hosts} CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


class Cluster(contextlib.ExitStack):
    def __init__(self, folder, ssh):
        """`ssh` is programs/ssh.c, compiled."""
        super().__init__()
        self.folder = Path(folder)
        self.ssh = shutil.copy(ssh, self.folder)
        self.environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder), "TMPDIR": "/dev/shm",
                            "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"], "SLURM_CONF": f"{folder}/slurm.conf"}
        self.entrances = {}

    def on(self, host):
        """The words that run a command on a host, as after a login there."""
        return ["env", "-i", *map("=".join, self.environment.items()), *self.entrances[host]]

    def logs(self):
        """The last words of the daemons."""
        return "".join(log.read_text()[-1000:] for log in self.folder.glob("*.log"))

    def _start(self, *command, **options):
        process = self.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self.callback(process.kill)
        return process

    def _hold(self, *namespaces):
        """Keeps new namespaces alive until the cluster ends. Returns the pid of their holder."""
        process = self._start("unshare", *namespaces, "sh", "-c", "echo ready; cat; exit",
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"ready\n"
        return process.pid

    def _add_host(self, name, switch):
        holder = self._hold("--net", "--uts", "--mount", "--time", "--fork", "--kill-child",
                            f"--monotonic={CLOCKS[name]}")
        self.entrances[name] = ["nsenter", f"--target={holder}", "--net", "--uts", "--mount", "--wd=.",
                                f"--time=/proc/{holder}/ns/time_for_children",
                                f"--pid=/proc/{switch}/ns/pid_for_children"]
        output_of("nsenter", f"--target={switch}", "--net", "sh", "-ec", f"""
            ip link add name {name} type veth peer name eth0 netns {holder}
            ip link set dev {name} master bridge0 up""")
        output_of(*self.on(name), "sh", "-ec", f"""
            hostname {name}
            mount --bind {self.folder}/hosts /etc/hosts
            mount -t tmpfs tmpfs /dev/shm
            mount -t proc proc /proc
            mount -t sysfs sysfs /sys
            ip address add {ADDRESSES[name]}/24 dev eth0
            ip link set dev eth0 up
            ip link set dev lo up""")

    def start(self):
        assert os.geteuid() == 0, "the test cluster needs root"
        names = "".join(f"{address} {name}\n" for name, address in ADDRESSES.items())
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        # One PID namespace for all: MPICH's UCX looks for its peers in /proc, and over TCP it can hang at the end.
        switch = self._hold("--net", "--pid", "--fork", "--kill-child")
        output_of("nsenter", f"--target={switch}", "--net",
                  "ip", "link", "add", "name", "bridge0", "up", "type", "bridge")
        for name in CLOCKS:
            self._add_host(name, switch)
            self._start_daemon(name, self.ssh, "--serve", name)
            self._await((self.folder / f"{name}.ssh").exists)

    def _start_daemon(self, host, name, *arguments):
        log = self.enter_context(open(self.folder / f"{Path(name).name}-{host}.log", "w"))
        self._start(*self.on(host), name, *arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                    cwd=self.folder)

    def _await(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.logs()
            time.sleep(0.2)

    def start_slurm(self):
        folder = self.folder
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, hosts=",".join(CLOCKS)))
        # The hosts have no control groups. Slurm insists on a plugin, and this one is content unless it is used.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        output_of("/usr/sbin/mungekey", "--create", f"--keyfile={folder}/munge.key")
        self._start_daemon("alpha", "munged", "--foreground",
                           *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")),
                           f"--socket={folder}/munge.socket")
        self._await((folder / "munge.socket").exists)
        self._start_daemon("alpha", "slurmctld", "-D")
        for host in CLOCKS:
            (folder / host).mkdir()
            self._start_daemon(host, "slurmd", "-D", "-N", host)
        self._await(lambda: execute(*self.on("alpha"), "sinfo", "-h", "-o", "%D %t").stdout == f"{len(CLOCKS)} idle\n")
