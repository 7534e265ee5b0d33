"""What commands print on standard output."""

from __future__ import annotations

import enum
import io
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from shapediag._api.result import Result
from shapediag_proto.errors import printable
from shapediag_proto.v1 import service_pb2 as pb

if TYPE_CHECKING:
    from rich.console import RenderableType


class Format(str, enum.Enum):
    text = "text"
    json = "json"


def print_text(text: RenderableType) -> None:
    from rich.console import Console

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(text)


def print_json(document: Mapping[str, object]) -> None:
    import json

    print(json.dumps({"schema": 1, **document}, indent=2))


def print_result(result: Result, output_format: Format, verbose: bool, args: Sequence[str] = ()) -> None:
    if output_format is Format.json:
        print(result.to_json())
    else:
        from shapediag.render.terminal import report_text

        print_text(report_text(result.report if verbose else result._brief, verbose=verbose, args=args))


def print_paths(result: Result, output_format: Format) -> None:
    """Give each other process's trace a file of its own, and say where the new traces are."""
    from shapediag.render.terminal import short_path

    paths = {"trace": result.path} | {
        f"trace of {name}": each.path for name, each in result.processes().items()
    }
    for what, path in paths.items() if output_format is Format.text else ():
        print(f"{what}: {printable(short_path(str(path)))}", file=sys.stderr)


def print_trace_path(path: str) -> None:
    from shapediag.render.terminal import short_path

    print(f"trace: {short_path(path)}", file=sys.stderr)


def exit_for(result: Result, strict: bool) -> NoReturn:
    sys.exit(int(result.failed or (strict and not result.clean)))


def readable_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} {unit}"
        size /= 1024
    return f"{size:.1f} GiB"


def traces_as_json(traces: Sequence[pb.TraceInfo]) -> list[dict[str, object]]:
    return [{field.name: getattr(info, field.name) for field in info.DESCRIPTOR.fields} for info in traces]
