"""Opening a stored trace and printing its report, with none of the imports that parsing options takes."""

from __future__ import annotations

import os
import re
from typing import NoReturn

from shapediag._api.result import Result, opened
from shapediag.cli import _output
from shapediag.cli._output import Format
from shapediag_proto.errors import Error


def open_trace(name: str | None, server: str | None) -> Result:
    if server is None and (name is None or os.path.exists(name) or not re.fullmatch(r"\d{8}-[\w-]+", name)):
        return opened(name)
    from shapediag._api.client import Client

    with Client(server) as client:
        if name is None:
            traces = client.traces()
            if not traces:
                raise Error("the server has no traces", "NOT_FOUND")
            name = traces[0].id
        return client.download(name)


def show(
    result: Result, output_format: Format = Format.text, verbose: bool = False, strict: bool = False
) -> NoReturn:
    _output.print_result(result, output_format, verbose)
    for fix in result._fixes()[:1] if output_format is Format.text else ():
        loss = "" if fix.safety == "safe" else " that loses inputs"
        _output.print_text(f"this trace holds a verified fix{loss}; `shapediag report` shows it")
    _output.exit_for(result, strict)
