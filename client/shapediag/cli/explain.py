from __future__ import annotations

from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, ServerOption, read_input
from shapediag.cli._output import Format
from shapediag.cli._showing import open_trace
from shapediag.render.json import to_dict
from shapediag.render.terminal import findings_text


def command(
    file: Annotated[str, typer.Argument(metavar="[FILE | -]", show_default=False)] = "-",
    trace: Annotated[
        str | None, typer.Option("--trace", metavar="TRACE", help="A trace of the same program.")
    ] = None,
    server: ServerOption = None,
    output_format: FormatOption = Format.text,
) -> None:
    """Say what an error text or a log means. It reads standard input by default."""
    text = read_input(file, "the error", 1 << 30)
    if trace is not None:
        findings = open_trace(trace, server).explain(text)
    else:
        with Client(server) as client:
            findings = client.explain(text)
    if output_format is Format.json:
        _output.print_json({"findings": [to_dict(finding) for finding in findings]})
    elif findings:
        _output.print_text(findings_text(findings))
    else:
        _output.print_text("not recognised: to record the program instead, run `shapediag trace SCRIPT.py`")
