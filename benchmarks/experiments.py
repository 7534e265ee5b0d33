"""What confinement costs in time, and `fix` in memory, each against a plain run."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from benchmarks.measuring import ROOT, SHAPEDIAG, table
from shapediag_server.confinement.plan import Plan
from shapediag_server.jobs import protections
from shapediag_server.jobs.scratch import make_scratch, remove_scratch

PROGRAMS = ROOT / "tests/experiments/programs"
WORKLOADS = {
    "`scale.py 300 0`": ["scale.py", "300", "0"],
    "198 checkpoints": ["hf_home_project.py"],
    "Inductor, with empty caches": ["inductor_cold.py"],
}
ROUNDS = 5


@contextlib.contextmanager
def started(command):
    """In a new project folder, with a new temp folder."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("runs", "tmp"):
            Path(folder, name).mkdir()
        env = os.environ | {"TMPDIR": f"{folder}/tmp"}
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
            yield process, Path(folder, "tmp")
        if process.returncode:
            raise SystemExit(f"{command} exited with {process.returncode}")


def seconds(words, protection):
    """With the making and removing of its view."""
    began, command = time.perf_counter(), [sys.executable, str(PROGRAMS / words[0]), *words[1:]]
    scratch = make_scratch()
    with started(
        protections.confined(Plan(protection, [str(scratch)], []), command) if protection else command
    ):
        pass
    remove_scratch(scratch)
    return time.perf_counter() - began


def peaks(command):
    """The most megabytes that all its processes held at once, as resident and as proportional sizes, and on disk."""
    resident = proportional = stored = 0
    with started(command) as (process, temporary):
        while process.poll() is None:
            sizes = []
            with contextlib.suppress(psutil.Error):
                for each in (top := psutil.Process(process.pid), *top.children(recursive=True)):
                    with contextlib.suppress(psutil.Error):
                        sizes.append(each.memory_full_info())
            resident = max(resident, sum(size.rss for size in sizes))
            proportional = max(proportional, sum(size.pss for size in sizes))
            with contextlib.suppress(OSError):
                stored = max(stored, sum(path.lstat().st_size for path in temporary.rglob("*")))
            time.sleep(0.05)
    return resident / 1e6, proportional / 1e6, stored / 1e6


def times():
    kinds, rows = [kind for kind in protections.NAMES if not protections.obstacle(kind)], []
    for name, words in WORKLOADS.items():
        rounds = [[seconds(words, kind) for kind in ("", *kinds)] for _ in range(ROUNDS)]
        plain, *confined = map(median, zip(*rounds, strict=True))
        rows.append([name, f"{plain:.1f} s", *(f"{each / plain:.2f}x" for each in confined)])
    table("A confined run, median wall time", ["Workload", "Plain", *map(protections.NAMES.get, kinds)], rows)


def memory():
    program = [str(PROGRAMS / "scale.py"), "300", "0"]
    plain, fixing = peaks([sys.executable, *program]), peaks([*SHAPEDIAG, "fix", "python", *program])
    rows = [
        [name, f"{old:,.0f} MB", f"{new:,.0f} MB", f"{new / old:.2f}x" if old > 1 else ""]
        for name, old, new in zip(("Resident", "Proportional", "Temporary files"), plain, fixing, strict=True)
    ]
    table("Peak of all processes, for 300 MB of weights", ["Measure", "Plain", "`fix`", "Ratio"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("times", "memory"):
        {"times": times, "memory": memory}[part]()
