from __future__ import annotations

import logging
import sys
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag.cli._options import ServerOption
from shapediag_proto.errors import Error


def command(
    server: ServerOption = None,
    # Some editors add this to every language server's command line.
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,
) -> None:
    """Run the language server on standard input and output. An editor starts this."""
    # A malformed address or token should fail here, and not in the middle of the handshake.
    Client(server).close()
    if sys.stdin is None or sys.stdin.isatty():
        raise Error("lsp talks to an editor over standard input and output; docs/editors.md has the set-up")
    from shapediag.lsp.server import serve

    # pygls logs a traceback for every request that is refused, though the editor gets the reason as its reply.
    logging.getLogger("pygls").addHandler(logging.NullHandler())
    raise typer.Exit(serve(server))
