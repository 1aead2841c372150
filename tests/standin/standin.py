"""Runs the test program's steps from Python: standin.run("launch=scale sync")."""

import ctypes

_steps = ctypes.CDLL("libstandin_steps.so")


def run(script):
    _steps.standin_run(script.encode())
