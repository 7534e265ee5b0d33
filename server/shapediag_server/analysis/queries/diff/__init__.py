"""Comparing what two runs accept, whatever their inputs are called and wherever their lines are."""

from shapediag_server.analysis.queries.diff.baseline import baseline
from shapediag_server.analysis.queries.diff.comparison import diff

__all__ = ["baseline", "diff"]
