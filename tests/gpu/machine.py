"""What the scripts here need to know before they run."""

import shutil
import subprocess

SKIPPED = 77  # the exit status that CTest reports so


def has_gpu_and(*programs):
    found = all(shutil.which(program) for program in ("nvidia-smi", *programs))
    return found and subprocess.call("nvidia-smi", stdout=subprocess.DEVNULL) == 0
