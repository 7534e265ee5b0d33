from __future__ import annotations

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, ServerOption
from shapediag.cli._output import Format


def command(server: ServerOption = None, output_format: FormatOption = Format.text) -> None:
    """List the stored traces, newest first."""
    with Client(server) as client:
        traces = client.traces()
    if output_format is Format.json:
        _output.print_json({"traces": _output.traces_as_json(traces)})
        return
    if not traces:
        print("no traces")
        return
    rows = [("ID", "OUTCOME", "COMPILES", "SIZE", "TARGET")]
    for info in traces:
        outcome = info.outcome if info.complete else f"{info.outcome}, incomplete"
        target = "".join(filter(str.isprintable, info.target))
        rows.append((info.id, outcome, str(info.compiles), _output.readable_size(info.bytes), target))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    _output.print_text("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
