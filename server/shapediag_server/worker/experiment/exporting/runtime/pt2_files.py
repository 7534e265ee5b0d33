"""Several programs in one .pt2 file, with the weights stored once."""

from __future__ import annotations

import ast
import base64
import io
from typing import Any

import torch

from shapediag_server.worker.experiment.exporting.runtime.programs import Call


def save(calls: list[Call], traced: list[tuple[Any, dict[str, Any]]], path: str) -> None:
    """torch.export.load gives the first program. The others lie beside it in the archive, without weights."""
    files = {"returned": repr([returned for _, returned in traced])}
    for at, (program, _) in enumerate(traced[1:], 1):
        weights = dict(program.state_dict)
        program.state_dict.update(dict.fromkeys(weights, torch.nn.Parameter(torch.zeros(1))))
        try:
            torch.export.save(program, buffer := io.BytesIO())
        finally:
            program.state_dict.update(weights)
        files[f"program_{at}"] = base64.b64encode(buffer.getvalue()).decode()
    torch.export.save(traced[0][0], path, extra_files=files)


def open_programs(calls: list[Call], path: str) -> list[tuple[Any, dict[str, Any]]]:
    count = sum(len(call.programs) for call in calls)
    files = dict.fromkeys(["returned", *(f"program_{at}" for at in range(1, count))], "")
    programs = [torch.export.load(path, extra_files=files)]
    for at in range(1, count):
        programs.append(torch.export.load(io.BytesIO(base64.b64decode(files[f"program_{at}"]))))
        programs[-1].state_dict.update(programs[0].state_dict)
    return list(zip((each.module() for each in programs), ast.literal_eval(files["returned"]), strict=True))
