from __future__ import annotations

import sys

from shapediag_proto.errors import Error


def command() -> None:
    """Serve trace, why, explain, check, fix and verify to a coding agent, over standard input and output."""
    if sys.stdin is None or sys.stdin.isatty():
        raise Error(
            "mcp talks to a coding agent over standard input and output; docs/agents.md has the set-up"
        )
    try:
        from shapediag.mcp_server.tools import server
    except ImportError as error:
        raise Error(f"mcp needs version 2 of the MCP SDK: pip install 'shapediag[mcp]' ({error})") from None
    server.run()
