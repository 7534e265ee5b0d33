from __future__ import annotations

import typer
from google.protobuf.json_format import MessageToDict

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, PythonOption, ServerOption
from shapediag.cli._output import Format

_CONFINEMENTS = {
    "namespaces": "namespaces, with overlays for the program's writes",
    "landlock": "Landlock, with copies for the program's writes",
    "none": "none",
}


def command(
    python: PythonOption = None, server: ServerOption = None, output_format: FormatOption = Format.text
) -> None:
    """Check that this installation, another interpreter, or a server can record."""
    with Client(server) as client:
        runtime = client.check(python)
        info = client.info() if server else None
    if output_format is Format.json:
        lists = {name: list(getattr(runtime, name)) for name in ("gpus", "problems", "notes")}
        document = {"python": runtime.python, "versions": dict(runtime.versions), **lists}
        document["confinement"] = runtime.confinement
        described = MessageToDict(info, preserving_proto_field_name=True) if info else None
        _output.print_json({"ok": not runtime.problems, **document, "server": described})
    else:
        rows = [("interpreter", runtime.python), *sorted(runtime.versions.items())]
        rows.append(("GPUs", ", ".join(runtime.gpus) or "none"))
        rows.append(("confinement", _CONFINEMENTS.get(runtime.confinement, "unknown")))
        if info:
            load = f"{info.running_jobs} of {info.limits.running_jobs} running, {info.queued_jobs} waiting"
            rows += [("jobs", load), ("store", _output.readable_size(info.store_bytes))]
        lines = [f"{name:<13} {value}" for name, value in rows]
        lines += [f"note: {note}" for note in runtime.notes]
        lines += [f"problem: {problem}" for problem in runtime.problems] or ["every hook attaches"]
        _output.print_text("\n".join(lines))
    raise typer.Exit(int(bool(runtime.problems)))
