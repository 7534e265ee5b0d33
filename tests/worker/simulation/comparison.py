"""Runs a program in a worker, and compares the guards of two runs. It needs only torch and protobuf."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.analysis import diagnose
from shapediag_server.worker import launch

PROGRAMS = Path(__file__).with_name("programs")


def report_of(program, simulate=""):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        spec = pb.JobSpec(script=str(program), simulate=simulate, working_directory=folder)
        job = spec.SerializeToString().hex()
        order = {"spec": job, "requested": job, "trace": str(scratch / "trace"), "version": "test"}
        (scratch / launch.ORDER).write_text(json.dumps(order))
        run = subprocess.run(
            launch.command(sys.executable, "shapediag_server.worker.main", folder, "0", ""),
            input="start\n",
            env=os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(scratch / "cache")},
            capture_output=True,
            text=True,
        )
        refusal = scratch / launch.REFUSAL
        assert run.returncode == 0, refusal.read_text() if refusal.exists() else run.stderr
        return diagnose(Trace.open(scratch / "trace"))


def _guards(compiled, exact_splits):
    """The number of parts in a split reduction follows from the number of multiprocessors."""
    return {
        guard.text
        if exact_splits or "split" not in guard.heuristic
        else re.sub(r"(?<!\[)\d+", "N", guard.text)
        for guard in compiled.guards
    }


def differences(real, simulated, exact_splits=True):
    """Each compile and each guard that only one of two reports has, in words."""
    found = []
    for name, report, other in (("real", real, simulated), ("simulated", simulated, real)):
        others = {compiled.id: compiled for compiled in other.compiles}
        for compiled in report.compiles:
            if compiled.id not in others:
                found.append(f"only the {name} run has compile {compiled.id}: {compiled.reason}")
                continue
            extra = _guards(compiled, exact_splits) - _guards(others[compiled.id], exact_splits)
            found += [f"only the {name} {compiled.id} guards on {text}" for text in sorted(extra)]
    return found
