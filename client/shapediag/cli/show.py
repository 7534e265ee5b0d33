from __future__ import annotations

from shapediag.cli import _output
from shapediag.cli._options import (
    Format,
    FormatOption,
    ServerOption,
    StrictOption,
    TraceArgument,
    VerboseOption,
    open_trace,
)


def command(
    trace: TraceArgument = None,
    server: ServerOption = None,
    output_format: FormatOption = Format.text,
    verbose: VerboseOption = False,
    strict: StrictOption = False,
) -> None:
    """Explain a trace that was recorded earlier."""
    result = open_trace(trace, server)
    _output.print_result(result, output_format, verbose)
    for fix in result._fixes()[:1] if output_format is Format.text else ():
        loss = "" if fix.safety == "safe" else " that loses inputs"
        _output.print_text(f"this trace holds a verified fix{loss}; `shapediag report` shows it")
    _output.exit_for(result, strict)
