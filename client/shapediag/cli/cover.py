from __future__ import annotations

import sys
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag._buckets.buckets import buckets_of
from shapediag._specs.covering import cover_spec, parse_call
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._options import FormatOption, PythonOption, ServerOption, read_input
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor
from shapediag.render.coverage import HOLDS, buckets_text, coverage_text
from shapediag.render.json import to_dict
from shapediag_proto.errors import Error
from shapediag_proto.v1 import cover_pb2 as pb


def command(
    words: running.Words = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option(
            "--range", metavar="NAME=LOW..HIGH", help="A parameter. Also LOW..HIGH:STEP, or 1,2,4,8."
        ),
    ] = None,
    calls: Annotated[
        list[str] | None,
        typer.Option("--call", metavar="NAME=N,...", help="Check these warm-up calls, and search for none."),
    ] = None,
    traffic: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Observed sizes, as CSV or JSON lines; - is standard input."),
    ] = None,
    graphs: Annotated[
        int | None, typer.Option(metavar="N", help="With --traffic: how many sizes to pad to.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --traffic: the column that holds the sizes.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="[NAME=]SIZES[:DTYPE]",
            help="A model's input: 1..32x3x96x128, or batchxlength.",
        ),
    ] = None,
    dynamic: running.Dynamic = None,
    backend: running.Backend = None,
    device: running.Device = None,
    simulate: running.Simulate = None,
    training: running.Training = False,
    timeout: running.Timeout = None,
    memory_limit: running.MemoryLimit = None,
    python: PythonOption = None,
    server: ServerOption = None,
    include: running.Include = None,
    allow_network: running.AllowNetwork = False,
    unconfined: running.Unconfined = False,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="TRACE", help="Write the trace here.")
    ] = None,
    output_format: FormatOption = Format.text,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every graph, size and finding.")
    ] = False,
) -> None:
    """Find the fewest warm-up calls after which no request in a range recompiles.

    TARGET is file.py:function, which makes one request from its int parameters, or a model with --input.
    The status is 0 if the verdict is `proved` or `checked`. With --traffic it gives the sizes to pad to,
    and needs no TARGET.
    """
    target, options = running.target_of(locals() | {"module": None, "export": False})
    ranges = list(ranges or ())
    padding = _buckets(traffic, graphs, column, [each.partition("=")[0].strip() for each in ranges])
    found, trace, signals = None, "", list[int]()
    if target or not padding:
        if not target:
            raise Error("name a function and its ranges, like serve.py:serve --range batch=1..32")
        if padding and padding.column and not any(each.startswith(f"{padding.column}=") for each in ranges):
            ranges.append(f"{padding.column}={','.join(map(str, padding.best.sizes))}")
        options["output"] = output
        spec = cover_spec(target, ranges, list(map(parse_call, calls)) if calls else None, options)
        with Client(server) as client, Monitor(sys.stderr) as monitor:
            job = client._submit(spec, options)
            with running.cancelled_by_signals(job) as signals:
                ended = job._ended(monitor)
            found, trace = ended.coverage, str(job._fetch(ended.trace_id).path)
    if output_format is Format.json:
        document = {**to_dict(found), "trace": trace} if found else {}
        _output.print_json(document | ({"buckets": to_dict(padding)} if padding else {}))
    else:
        if padding:
            _output.print_text(buckets_text(padding) + "\n" * bool(found))
        if found:
            _output.print_text(coverage_text(found, verbose=verbose))
            _output.print_trace_path(trace)
    raise typer.Exit(128 + signals[0] if signals else int(found is not None and found.verdict not in HOLDS))


def _buckets(
    traffic: str | None, graphs: int | None, column: str | None, names: list[str]
) -> pb.Buckets | None:
    if traffic is None and graphs is None and column is None:
        return None
    if traffic is None or graphs is None:
        raise Error("--traffic FILE and --graphs N go together")
    content = read_input(traffic, "the traffic")
    try:
        return buckets_of(content, traffic, graphs, [column] if column else [])
    except Error:
        if column or not names:
            raise
        # Of several columns, one may be named like a parameter.
        return buckets_of(content, traffic, graphs, names)
