"""A sweep's table for a terminal, with the failures grouped under it, and the cells that other forms share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from shapediag.render.terminal import add_line, short_path, where
from shapediag.render.words import counted
from shapediag_proto.v1 import sweep_pb2 as pb

COUNTS = ("graph_breaks", "recompiles", "guards")
_MAX_CAUSE = 100
_MAX_MODELS = 6


def counts(row: pb.SweepRow) -> list[str]:
    return [str(getattr(row, name)) if row.HasField(name) else "" for name in COUNTS]


def cause_place(row: pb.SweepRow) -> str:
    return where(row.cause.cause) if row.cause.HasField("cause") else ""


def cause_kind(row: pb.SweepRow) -> str:
    return f"{row.cause.kind} (inferred)" if row.cause.basis == "inferred" else row.cause.kind


def summary(sweep: pb.Sweep) -> str:
    statuses = Counter(row.status for row in sweep.rows)
    parts = [f"{statuses.pop('pass', 0)} of {len(sweep.rows) + len(sweep.not_run)} passed"]
    parts += [f"{count} {status}" for status, count in statuses.most_common()]
    parts += [f"{len(sweep.not_run)} not run"] if sweep.not_run else []
    incomplete = sum(bool(row.trace) and not row.complete for row in sweep.rows)
    return ", ".join(parts) + (f"; {counted(incomplete, 'incomplete trace')}" if incomplete else "")


def timing_table(sweep: pb.Sweep) -> list[list[str]]:
    """With its headings first; empty if nothing was timed."""
    table = []
    for row in (row for row in sweep.rows if row.timings):
        for clock, label in (("gpu_ms", "GPU"), ("cpu_ms", "CPU"), ("wall_ms", "wall")):
            if clock != "gpu_ms" or row.timings[0].HasField("gpu_ms"):
                eager, static, dynamic = (getattr(timing, clock) for timing in row.timings)
                ratio = f"{dynamic / static:.2f}x" if static else ""
                table.append([row.name, label, *(f"{ms:.3f}" for ms in (eager, static, dynamic)), ratio])
    return (
        [["name", "time", "eager ms", "static ms", "dynamic ms", "dynamic/static"], *table] if table else []
    )


def departure_words(departure: pb.Departure) -> str:
    expected = f"expected {departure.expected}" if departure.expected else "it is not in the file"
    return f"{departure.actual}; {expected}"


def sweep_text(sweep: pb.Sweep, *, verbose: bool = False) -> Text:
    text = Text()
    table = [[row.name, _status(row), *counts(row), _dimensions(row), _cause(row)] for row in sweep.rows]
    _columns(
        text, [["name", "status", "breaks", "recompiles", "guards", "dynamic", "cause"], *table], range(2, 5)
    )
    if timings := timing_table(sweep):
        add_line(text)
        _columns(text, timings, range(2, 6))
    for row in sweep.rows:
        for remark in _remarks(row, verbose):
            add_line(text, (f"{row.name}: {remark}", "dim"))
    if sweep.groups:
        add_line(text)
    for group in sweep.groups:
        place = f" at {where(group.cause)}" if group.HasField("cause") else ""
        add_line(text, (f"{group.count:>4}  {group.kind}", "bold"), f"{place}: {group.title}")
        models = group.models[: None if verbose else _MAX_MODELS]
        more = f" and {group.count - len(models)} more" if group.count > len(models) else ""
        add_line(text, (f"      {', '.join(models)}{more}", "dim"))
        if trace := next(row.trace for row in sweep.rows if row.name == group.models[0]):
            add_line(text, (f"      shapediag show {short_path(trace)}", "dim"))
    add_line(text)
    for change in sweep.changes:
        style = "bold green" if change.verdict == "improved" else "bold red"
        add_line(text, (change.verdict, style), f" {change.name}: {departure_words(change)}")
    add_line(text, (summary(sweep), "bold"))
    text.rstrip()
    return text


def _status(row: pb.SweepRow) -> str:
    return "pass (incomplete trace)" if row.status == "pass" and not row.complete else row.status


def _dimensions(row: pb.SweepRow) -> str:
    if not row.HasField("guards"):
        return ""
    parts = [_first(row.dynamic) or ("none" if row.status == "pass" else "")]
    return "; ".join(filter(None, [*parts, f"{len(row.pinned)} specialized" if row.pinned else ""]))


def _first(names: Sequence[str]) -> str:
    return f"{names[0]} +{len(names) - 1}" if len(names) > 1 else "".join(names)


def _cause(row: pb.SweepRow) -> str:
    words = f"{cause_kind(row)} at {cause_place(row)}" if cause_place(row) else row.error or row.cause.title
    return words if len(words) <= _MAX_CAUSE else words[: _MAX_CAUSE - 3] + "..."


def _remarks(row: pb.SweepRow, verbose: bool) -> list[str]:
    remarks = [*row.notes, *(row.gaps if verbose or row.status == "pass" else ())]
    if row.target.rpartition(":")[2] != row.name.rpartition(":")[2]:
        remarks.insert(0, f"stands for {row.target}")
    if verbose:
        details = {"sizes": row.sizes, "dynamic": row.dynamic, "pinned": row.pinned}
        remarks += [f"{name} {', '.join(values)}" for name, values in details.items() if values]
        remarks += filter(None, [row.cause.title, row.error, row.trace and f"trace {short_path(row.trace)}"])
    return remarks


def _columns(text: Text, table: list[list[str]], numeric: range) -> None:
    table = [[" ".join(cell.split()) for cell in cells] for cells in table]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for number, cells in enumerate(table):
        padded = [
            cell.rjust(width) if at in numeric else set_cell_size(cell, width)
            for at, (cell, width) in enumerate(zip(cells, widths, strict=True))
        ]
        add_line(text, ("  ".join(padded).rstrip(), "" if number else "bold"))
