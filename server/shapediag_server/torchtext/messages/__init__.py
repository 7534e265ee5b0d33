"""torch's error messages: reading them from any text, and knowing their families."""

from shapediag_server.torchtext.messages.classify import Match, classify
from shapediag_server.torchtext.messages.pasted import UnreadableTextError

__all__ = ["Match", "UnreadableTextError", "classify"]
