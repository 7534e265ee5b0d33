from __future__ import annotations

import sys

import typer

from shapediag._api.client import Client
from shapediag._specs.targets import make_spec
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._options import FormatOption, PythonOption, ServerOption
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor
from shapediag.render.checks import check_text
from shapediag.render.json import to_dict


def command(
    words: running.Words = None,
    module: running.Module = None,
    inputs: running.Inputs = None,
    dynamic: running.Dynamic = None,
    backend: running.Backend = None,
    device: running.Device = None,
    simulate: running.Simulate = None,
    training: running.Training = False,
    export: running.Export = False,
    timeout: running.Timeout = None,
    memory_limit: running.MemoryLimit = None,
    python: PythonOption = None,
    server: ServerOption = None,
    include: running.Include = None,
    allow_network: running.AllowNetwork = False,
    unconfined: running.Unconfined = False,
    output_format: FormatOption = Format.text,
) -> None:
    """Say whether compiled or exported code gives eager mode's results, at its own calls and at other sizes.

    TARGET is as for `trace`. It is run confined, and your files stay as they are. The status is 0 only if
    the verdict is `agrees`.
    """
    target, options = running.target_of(locals())
    (spec := make_spec(target, options)).check.SetInParent()
    with Client(server) as client, Monitor(sys.stderr) as monitor:
        job = client._submit(spec, options)
        with running.cancelled_by_signals(job) as signals:
            ended = job._ended(monitor)
        trace = client.download(ended.trace_id).path
    if output_format is Format.json:
        _output.print_json({"trace": str(trace), **to_dict(ended.check)})
    else:
        _output.print_text(check_text(ended.check))
    raise typer.Exit(128 + signals[0] if signals else int(ended.check.verdict != "agrees"))
