"""Explaining error text that comes with no trace."""

from shapediag_server.torchtext.messages import UnreadableTextError

__all__ = ["UnreadableTextError"]
