"""The installed guards, read from torch's printed guard tree and linked to the guards that it logged."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shapediag_proto.tracefile import Expr
from shapediag_proto.tracefile.trace import UNKNOWN
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.importers.rows import read
from shapediag_server.importers.torch_trace.attempt import Attempt
from shapediag_server.symbolic import holds
from shapediag_server.torchtext.messages.tracebacks import Frame
from shapediag_server.torchtext.sources import is_weight

_TENSOR = re.compile(
    r"check_tensor\((\S{1,2000}), .{0,400}?size=\[([^\]]{0,2000})\], stride=\[([^\]]{0,2000})\]"
)
_RANGE = re.compile(r"(?:(-?\d{1,20}) <= )?(\S+)(?: <= (-?\d{1,20}))?")
_SITE = re.compile(r"(?:# |\()([^\s()]{1,1000}\.py):(\d{1,8}) in ([\w<>]{1,200})")
_SIZE = re.compile(r"\.(?:size|stride)\(\)\[\d+\]|\.storage_offset\(\)")


def sites_in(comment: str, paths: Sequence[str]) -> list[Frame]:
    """The places that a guard's comment names. torch cuts the start off their paths."""
    source = comment.partition("  # ")[0].strip() if "  # " in comment else ""
    frames: list[Frame] = []
    for ending, line, function in _SITE.findall(f"# {comment}"):
        path = next((path for path in paths if path.endswith(ending)), ending)
        frames.append(Frame(path, int(line), function, "" if frames else source))
    return frames


def guard_set(attempt: Attempt, lines: Sequence[str], paths: Sequence[str]) -> pb.GuardSet:
    fact = pb.GuardSet(final=True)
    for line in lines:
        if tensor := _TENSOR.search(line):
            if not is_weight(tensor[1]):
                fact.inputs.append(_input(attempt, *tensor.groups()))
        elif "LAMBDA_GUARD: " in line:
            code, _, comment = line.partition("LAMBDA_GUARD: ")[2].partition("  # ")
            sources = read(code).symbols
            if any(_SIZE.search(source) or source in attempt.symbol_of for source in sources):
                fact.guards.append(_link(attempt, code.strip(), comment, paths))
    for source, symbol in attempt.symbol_of.items():
        if not _SIZE.search(source):
            fact.inputs.add(name=source, value=pb.Value(scalar=attempt.rows.expr(Expr.symbol(symbol))))
    return fact


def _input(attempt: Attempt, source: str, sizes: str, strides: str) -> pb.NamedValue:
    def numbers(listed: str, method: str) -> list[int]:
        found = []
        for index, number in enumerate(filter(None, map(str.strip, listed.split(",")))):
            symbol = attempt.symbol_of.get(f"{source}.{method}()[{index}]")
            found.append(read(number) if number != "None" else Expr.symbol(symbol) if symbol else UNKNOWN)
        return [attempt.rows.expr(each) for each in found]

    return pb.NamedValue(
        name=source,
        value=pb.Value(is_tensor=True, sizes=numbers(sizes, "size"), strides=numbers(strides, "stride")),
    )


def _link(attempt: Attempt, code: str, comment: str, paths: Sequence[str]) -> pb.InstalledGuard:
    source, _, other = code.partition(" == ")
    limits = _RANGE.fullmatch(code)
    if limits and (limits[1] or limits[3]) and read(limits[2]).op == "Symbol":
        lower, subject, upper = limits.groups()
        parts = [f"{lower} <= {subject}"] * bool(lower) + [f"{subject} <= {upper}"] * bool(upper)
        events = [
            _bound(attempt, subject, int(limit), step) if limit else 0
            for limit, step in ((lower, -1), (upper, 1))
        ]
        return pb.InstalledGuard(text=" and ".join(parts), kind="range", events=events)
    if "duck sizing" in comment:
        reuse = pb.SymbolReuse(symbol=attempt.symbol_of.get(other, ""), source=source)
        return pb.InstalledGuard(text=code, kind="duck", source=source, events=[attempt.emit(reuse=reuse)])
    if "exclusion guard" in comment or "isnan" in code:
        return pb.InstalledGuard(text=code, kind="nan" if "isnan" in code else "exclusion")
    if (
        other
        and read(source).op == "Symbol"
        and source.endswith("]")
        and ".stride()" in source
        and " in " not in comment
    ):
        return pb.InstalledGuard(text=code, kind="stride", source=source)
    for side in (source, other):
        if other and (replacement := attempt.replaced_by.get(attempt.symbol_of.get(side, ""))):
            return pb.InstalledGuard(text=code, kind="replacement", source=source, events=[replacement])
    event = _by_place(attempt, code, sites_in(comment, paths))
    return pb.InstalledGuard(
        text=code, kind="condition" if event else "other", events=[event] if event else []
    )


def _bound(attempt: Attempt, source: str, limit: int, step: int) -> int:
    """The guard that holds up to a bound and fails just past it; else the symbol's birth, if the bound is 2."""
    symbol = attempt.symbol_of.get(source, "")
    for logged in attempt.guards:
        alone = logged.expr.symbols == {symbol}
        if (
            alone
            and holds(logged.expr, {symbol: limit})
            and holds(logged.expr, {symbol: limit + step}) is False
        ):
            return logged.event if (limit, step) != (2, -1) else attempt.births.get(symbol, 0)
    if (limit, step) != (2, -1):
        return 0
    return attempt.births.get(symbol) or attempt.emit(
        symbol=pb.Symbol(name=source, source=source, backed=True)
    )


def _by_place(attempt: Attempt, code: str, sites: list[Frame]) -> int:
    """A logged guard from the lines that the comment names. Older logs have only the comment."""
    wanted = [(frame.file, frame.line) for frame in sites]
    symbols = {attempt.symbol_of.get(source) for source in read(code).symbols}
    candidates = [
        logged
        for logged in attempt.guards
        if set(wanted)
        <= {(frame.file, frame.line) for frame in (*logged.asked_by, *filter(None, [logged.user]))}
    ]
    if wanted and candidates:
        return max(candidates, key=lambda logged: logged.expr.symbols == symbols).event
    if not sites or sites[0].torch:
        return 0
    expr = attempt.rows.expr(read(code))
    return attempt.emit(
        stack=attempt.rows.stack(sites[:1]), guard=pb.Guard(expression=expr, asked=expr, status=pb.Guard.LIVE)
    )
