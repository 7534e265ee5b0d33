from __future__ import annotations

from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, ServerOption, read_input
from shapediag.cli._output import Format
from shapediag.render.json import to_dict
from shapediag.render.triage import triage_text


def command(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A file, or - for standard input.")],
    server: ServerOption = None,
    output_format: FormatOption = Format.text,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every group and model.")] = False,
) -> None:
    """Group the failures of a results table by cause. It reads CSV, TSV, Markdown and plain columns."""
    with Client(server) as client:
        triage = client.triage(read_input(table, "the table"))
    if output_format is Format.json:
        _output.print_json(to_dict(triage))
    else:
        _output.print_text(triage_text(triage, verbose=verbose))
