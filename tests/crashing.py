"""Run a command whole, then again under SIGKILL at ten random moments. Forks start without delay."""

import gc
import os
import random
import signal
import sys
import time
from importlib import import_module
from pathlib import Path

from focusgui.cli import main
from focusgui.training import loop

loop.SAVE_EVERY = 0.1
for module in ("backbones.compact", "evaluation", "policies.zoom"):
    import_module(f"focusgui.{module}")
gc.freeze()  # or each fork would copy all that was imported


def attempt(out, kill_after=None):
    """Whether it was still running when killed."""
    if not (child := os.fork()):
        sys.argv = ["focusgui", *arguments, "--out", f"{folder}/{out}", "--store", f"{folder}/{out}-store"]
        main()
    if kill_after:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


_, folder, *arguments = sys.argv
started = time.monotonic()
attempt("whole")
seconds, moments, kills = time.monotonic() - started, random.Random(0), 0
for number in range(1, 100):
    # Progress adds up, so a job that ends too soon is followed by another.
    while kills < 10 and not Path(folder, f"broken-{number}").exists():
        kills += attempt(f"broken-{number}", moments.uniform(0.1, 0.7) * seconds)
    attempt(f"broken-{number}")
    if kills >= 10:
        break
