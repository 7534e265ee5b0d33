from __future__ import annotations

from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli._options import FormatOption, ServerOption, parse_age, parse_size
from shapediag.cli._output import Format
from shapediag_proto.errors import Error


def command(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Delete these.")] = None,
    keep: Annotated[int | None, typer.Option(min=0, metavar="N", help="Keep only the newest N.")] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Delete those older than this, such as 7d.")
    ] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Delete the oldest until the rest fit, such as 2G.")
    ] = None,
    server: ServerOption = None,
    output_format: FormatOption = Format.text,
) -> None:
    """Delete stored traces."""
    seconds = None if older_than is None else parse_age("--older-than", older_than)
    size = None if max_size is None else parse_size("--max-size", max_size)
    has_rule = any(rule is not None for rule in (keep, seconds, size))
    if not ids and not has_rule:
        raise Error("say what to delete: give ids, --keep, --older-than or --max-size")
    with Client(server) as client:
        removed = [client.delete(trace_id) for trace_id in ids or ()]
        if has_rule:
            removed += client.prune(keep=keep, older_than=seconds, max_bytes=size)
    if output_format is Format.json:
        _output.print_json({"removed": _output.traces_as_json(removed)})
    else:
        freed = _output.readable_size(sum(info.bytes for info in removed))
        print(f"deleted {len(removed)} trace{'' if len(removed) == 1 else 's'}, {freed}")
