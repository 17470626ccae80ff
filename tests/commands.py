"""The command line in processes of its own."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

SHORT = ["method=paper", "trainer.max_steps=12", "trainer.accelerator=cpu", "logger=csv"]
SHORT.append("alarms.folds=0")


def start(*arguments, before=(), **environment):
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    return subprocess.Popen(
        [sys.executable, *before, "-m", "clean_anomaly", *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(*processes, status=0):
    """Wait, and give each one's output."""
    try:
        outputs = [process.communicate(timeout=240)[0] for process in processes]
    finally:
        for process in processes:
            process.terminate()
    assert [process.returncode for process in processes] == [status] * len(processes), outputs
    return outputs


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def two_torchrun_nodes(*arguments):
    """Run on loopback. NCCL takes the two for two machines, so they may share a GPU."""
    torchrun = ["-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    nodes = [
        start(
            *(
                argument.format(node=node) if "{node}" in argument else argument
                for argument in arguments
            ),
            before=[*torchrun, f"--node-rank={node}"],
            OMP_NUM_THREADS="1",
            NCCL_HOSTID=f"node{node}",
            NCCL_SOCKET_IFNAME="lo",
        )
        for node in range(2)
    ]
    return finish(*nodes)
