#!/usr/bin/env python3
"""Two torchrun processes on one GPU, of which the second becomes slower. Usage: ranks.py CUWHY RECORDING"""

import importlib.util
import json
import os
import shlex
import subprocess
import sys

from machine import SKIPPED, has_gpu_and


def work(extra):
    import torch
    import torch.distributed as distributed

    distributed.init_process_group("gloo")  # NCCL refuses two ranks on one GPU
    values = torch.rand(1 << 26, device="cuda")
    for _ in range(50):
        for _ in range(4 + extra * distributed.get_rank()):
            values.sin_()
        torch.cuda.synchronize()
        distributed.barrier()
    distributed.destroy_process_group()


def main():
    if not has_gpu_and() or importlib.util.find_spec("torch") is None:
        print("skipped: this needs a GPU and PyTorch")
        return SKIPPED
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr=127.0.0.1",
        "--nproc-per-node=2",
        __file__,
    ]
    commands = [shlex.join([*torchrun, extra]) for extra in ("0", "60")]
    run = [sys.argv[1], "run", "--max-runs", "1", "-o", sys.argv[2], "--json", "-", *commands]
    done = subprocess.run(run, stdout=subprocess.PIPE, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    report = json.loads(done.stdout)
    print(json.dumps({key: report[key] for key in ("verdict", "ranks", "findings", "notes")}, indent=1))
    waiter = report["ranks"][0]
    assert report["slowest_rank"] == 1 and report["findings"][0]["cause"] == "launch.count"
    assert waiter["after"]["waiting_ns"] > 2 * waiter["before"]["waiting_ns"]
    return 0


if __name__ == "__main__":
    sys.exit(work(int(sys.argv[1])) if "LOCAL_RANK" in os.environ else main())
