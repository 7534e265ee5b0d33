"""Where symbolic reasoning spent its time, also in a compile that never ended."""

from shapediag_server.analysis.queries.profile.summary import profile

__all__ = ["profile"]
