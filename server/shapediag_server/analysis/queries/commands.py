"""The commands that a report offers for the job that was recorded."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence

from shapediag_proto.v1 import job_pb2, trace_pb2
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.suggestions import Inquiry


def fix_command(header: trace_pb2.Header, diagnoses: Iterable[Diagnosis]) -> str:
    """Empty if nothing can be tried. The job's timeout is left out: it was for one run, and a search takes many."""
    repairs = (each for found in diagnoses for each in found.suggestions if not isinstance(each, Inquiry))
    return _command("fix", header.job) if next(repairs, None) else ""


def repro_command(header: trace_pb2.Header, diagnoses: Sequence[Diagnosis]) -> str:
    """Empty unless a finding is probably torch's bug."""
    bug = next((each for each in diagnoses if each.is_torchs_bug), None)
    if bug is None or header.job.simulate:
        return ""
    return _command("repro", header.job, *["--finding", bug.id] * (bug is not diagnoses[0]))


def _command(name: str, job: job_pb2.JobSpec, *options: str) -> str:
    if not job.label or job.HasField("cover"):
        return ""
    target = ["-m", job.module] if job.module else [job.label]
    # The program's arguments may hold secrets, and a report is for sharing.
    return shlex.join(["shapediag", name, *target, *options, *_options(job)]) + " -- ARGS" * bool(
        job.args or job.args_digest
    )


def _options(job: job_pb2.JobSpec) -> list[str]:
    model = job.model
    valued = [
        *(("--input", _input(each)) for each in model.inputs),
        ("--dynamic", ",".join(map(str, model.dynamic))),
        ("--backend", model.backend),
        ("--device", model.device),
        ("--simulate", job.simulate),
        ("--memory-limit", str(job.memory_limit_bytes or "")),
        ("--python", job.python),
    ]
    flags = (("--training", model.training), ("--export", model.export))
    return [*(word for pair in valued if pair[1] for word in pair), *(flag for flag, given in flags if given)]


def _input(given: job_pb2.InputSpec) -> str:
    sizes = "x".join(map(str, given.sizes))
    return (given.name and f"{given.name}=") + sizes + (given.dtype and f":{given.dtype}")
