from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from shapediag._api.result import import_log
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, StrictOption, VerboseOption
from shapediag.cli._output import Format


def command(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A log, or the folder that TORCH_TRACE named.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the trace here.")] = None,
    output_format: FormatOption = Format.text,
    verbose: VerboseOption = False,
    strict: StrictOption = False,
) -> None:
    """Make a trace from the TORCH_TRACE log of a job that has already run, and explain it."""
    result = import_log(log, output)
    _output.print_result(result, output_format, verbose)
    _output.print_paths(result, output_format)
    _output.exit_for(result, strict)
