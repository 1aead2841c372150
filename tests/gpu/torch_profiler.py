"""Runs PyTorch's profiler `first`, `later` or `never`, and fails if it misses a kernel. For survival.py."""

import sys

import torch

when = sys.argv[1]


def work(function):
    x = torch.ones(1024, device="cuda")
    for _ in range(20):
        function(x)
    torch.cuda.synchronize()


if when != "first":
    work(torch.sin)
if when == "never":
    work(torch.tanh)
else:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work(torch.tanh)
    seen = sum("tanh" in event.name and event.device_type.name == "CUDA" for event in profile.events())
    assert seen == 20, f"the profiler saw {seen} kernels"
work(torch.cos)
