"""Runs commands and prints tables."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
SHAPEDIAG = [sys.executable, "-m", "shapediag"]


class Usage(NamedTuple):
    cpu: float
    wall: float
    peak_mb: float
    output: str


def run(*command, env=None, stderr=subprocess.DEVNULL):
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        cwd=ROOT,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )
    with process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} exited with {process.returncode}")
    return Usage(
        usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024, output
    )


def tlparse_seconds(log, folder):
    tlparse = Path(sys.executable).with_name("tlparse")
    return run(tlparse, log, "-o", folder / "page", "--overwrite", "--no-browser").wall


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
