"""The terminal's phrases as plain strings, so that the editor and the page say the same."""

from __future__ import annotations

from shapediag.render.sizes import range_words
from shapediag.render.terminal import accepted_words, counted, report_text
from shapediag_proto.v1 import report_pb2 as out

__all__ = ["accepted_words", "counted", "range_words", "summary_line", "symbol_fate"]


def summary_line(report: out.Report) -> str:
    return report_text(report).plain.rpartition("\n")[2]


def symbol_fate(symbol: out.SymbolSummary) -> str:
    fate = f"{symbol.name} == {symbol.became}" if symbol.became else symbol.range
    return f"{fate}, shared with {', '.join(symbol.shared_with)}" if symbol.shared_with else fate
