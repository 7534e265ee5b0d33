"""Which confinement this machine offers, found by trying each."""

from __future__ import annotations

import functools
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from shapediag_server.confinement.plan import LANDLOCK, NAMESPACES, Plan
from shapediag_server.jobs.scratch import make_scratch, remove_scratch
from shapediag_server.worker import launch

NAMES = {NAMESPACES: "namespaces", LANDLOCK: "Landlock"}
_TEST = """\
import os, sys
os.chdir(sys.argv[1])
os.remove("old/file")
os.rmdir("old")
os.mkdir("old")
os.chdir("old")
open("new", "w").close()
sys.exit(os.listdir() != ["new"] and "the program does not see its own writes")
"""


def confined(plan: Plan, command: list[str]) -> list[str]:
    python, *rest = launch.command(sys.executable, "shapediag_server.confinement.launcher", json.dumps(plan))
    # It needs no installed package, and a site hook of the user's must not run in it.
    return [python, "-S", *rest, *command]


def best() -> str:
    """NAMESPACES, LANDLOCK, or nothing."""
    return next((protection for protection in NAMES if not obstacle(protection)), "")


def why_none() -> str:
    if sys.platform != "linux":
        return "it needs Linux"
    return "; ".join(f"{name}: {obstacle(protection)}" for protection, name in NAMES.items())


@functools.cache
def obstacle(protection: str) -> str:
    """Why it cannot be used here. Empty if it can."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        return "it needs Linux on x86-64 or AArch64"
    scratch = make_scratch()
    try:
        with tempfile.TemporaryDirectory(prefix="shapediag-") as outside:
            (file := Path(outside, "old", "file")).parent.mkdir()
            file.touch()
            plan = Plan(protection, [str(scratch)], [outside])
            command = confined(plan, [sys.executable, "-I", "-S", "-c", _TEST, outside])
            run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, cwd="/")
            if run.returncode:
                lines = run.stderr.decode(errors="replace").strip().splitlines()
                return lines[-1][:200] if lines else f"its test ended with status {run.returncode}"
            return "" if os.listdir(file.parent) == [file.name] else "a write reached the real file"
    except subprocess.TimeoutExpired:
        return "its test did not end"
    finally:
        remove_scratch(scratch)
