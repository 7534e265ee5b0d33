from __future__ import annotations

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, ServerOption, TraceArgument
from shapediag.cli._output import Format
from shapediag.cli._showing import open_trace


def command(
    trace: TraceArgument = None, server: ServerOption = None, output_format: FormatOption = Format.text
) -> None:
    """Copy a trace into a server's store, or the local one, and print its id."""
    with Client(server) as client:
        info = client.upload(open_trace(trace, None).path)
    if output_format is Format.json:
        _output.print_json(_output.traces_as_json([info])[0])
    else:
        print(info.id)
