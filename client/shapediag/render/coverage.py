"""A warm-up plan, and the sizes to pad to."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from shapediag.render.sizes import ORIGINS, clipped
from shapediag.render.terminal import add_line, counted, findings_text, where
from shapediag_proto.parameters import format_request
from shapediag_proto.v1 import cover_pb2 as pb
from shapediag_proto.v1 import report_pb2

HOLDS = ("proved", "checked")
_STYLES = {"proved": "bold green", "checked": "bold cyan", "unknown": "bold yellow"}
_ORIGINS = ORIGINS | {
    "static": "a static compile",
    "pin": "a specialized size",
    "arguments": "other arguments",
    "other": "not a size",
}
_MOST_GRAPHS, _MOST_SIZES, _MOST_FINDINGS = 8, 4, 2


def origin_words(split: pb.Split) -> str:
    return f"{'avoidable' if split.avoidable else 'inherent'}: {_ORIGINS.get(split.origin, split.origin)}"


def made_by(graph: pb.CoveredGraph) -> str:
    return f"call {graph.call}" if graph.call else "import"


def _add_place(text: Text, place: report_pb2.Place) -> None:
    add_line(text, ("  --> ", "bold blue"), where(place), (f": {clipped(place.source.strip(), 80)}", "dim"))


def _add_graphs(text: Text, graphs: Sequence[pb.CoveredGraph], verbose: bool) -> None:
    # The first graph with each remedy is shown however late it comes.
    remedied = {each.split.help[0]: each.id for each in reversed(graphs) if each.split.help}.values()
    shown = [each for at, each in enumerate(graphs) if verbose or at < _MOST_GRAPHS or each.id in remedied]
    helped = set[str]()
    rows = [("graph", "made by", "time", "serves")] + [
        (
            f"{each.id} {clipped(each.function, 40)}",
            made_by(each),
            f"{each.seconds:.1f} s",
            each.region or "none seen",
        )
        for each in shown
    ]
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    for graph, (name, call, seconds, region) in zip([None, *shown], rows, strict=True):
        line = f"{name:<{widths[0]}}  {call:<{widths[1]}}  {seconds:>{widths[2]}}  {region}"
        add_line(text, (line, "" if graph else "bold"))
        if graph and graph.split.condition:
            split = graph.split
            at = f", {where(split.location)}" if split.HasField("location") else ""
            add_line(
                text, (f"    {split.neighbour} needs {split.condition}{at} ({origin_words(split)})", "dim")
            )
            for each in (each for each in split.help[: None if verbose else 1] if each not in helped):
                helped.add(each)
                add_line(text, ("    help (untried)", "bold green"), f": {each}")
    if graphs[len(shown) :]:
        add_line(
            text, (f"and {counted(len(graphs) - len(shown), 'more graph')}; --verbose lists them", "dim")
        )


def coverage_text(found: pb.Coverage, *, verbose: bool = False) -> Text:
    text = Text()
    add_line(text, (found.verdict, _STYLES.get(found.verdict, "bold red")), (f": {found.reason}", "bold"))
    if found.HasField("cause"):
        _add_place(text, found.cause)
    if found.stopped and found.stopped not in found.reason:
        add_line(text, f"the search for a shorter plan ended early: {found.stopped}")
    if found.left and found.verdict in ("unknown", "checked") and found.graphs:
        add_line(text, ("left", "bold"), f": {found.left}")
    if found.warm_up and found.verdict != "recompiles":
        add_line(text)
        for line in found.warm_up.splitlines():
            add_line(text, f"    {line}".rstrip())
    if found.graphs and (verbose or found.verdict != "unbounded"):
        add_line(text)
        _add_graphs(text, found.graphs, verbose)
    problems = [each for each in found.findings if each.severity != "note"]
    if verbose or (problems and found.verdict in ("unbounded", "unknown")):
        problems.sort(key=lambda each: each.severity != "error" and where(each.cause) != where(found.cause))
        add_line(text)
        text.append(findings_text(found.findings if verbose else problems[:_MOST_FINDINGS]))
        add_line(text)
    add_line(text)
    for each in found.refused:
        at = f" ({where(each.location)})" if each.HasField("location") else ""
        add_line(text, ("refused", "bold"), f": {each.region}{at}")
        add_line(text, f"  {format_request(found.parameters, each.example.values)} raises {each.error}")
    if found.assumptions:
        sizes = found.sizes[: None if verbose else _MOST_SIZES]
        more = f"; and {len(found.sizes) - len(sizes)} more" if found.sizes[len(sizes) :] else ""
        add_line(text, ("assuming that", "bold"))
        for position, assumption in enumerate(found.assumptions):
            add_line(text, f"  - {assumption}")
            if sizes and not position:
                add_line(text, (f"      {'; '.join(sizes)}{more}", "dim"))
    if found.verdict == "recompiles":
        add_line(text, ("help", "bold green"), ": run cover with no calls given, for a plan that is enough")
    for note in found.notes:
        add_line(text, ("note", "bold"), ": ", note)
    text.rstrip()
    return text


def buckets_text(found: pb.Buckets) -> Text:
    text, best, powers = Text(), found.best, found.powers_of_two
    sizes = ", ".join(map(str, best.sizes))
    add_line(text, (f"pad {found.column or 'each size'} to {sizes}", "bold"))
    for name, each in (("these", best), ("powers of two", powers)):
        graphs = counted(len(each.sizes), "graph")
        mean = each.wasted / found.requests
        add_line(text, f"  {name:<13}  {graphs:>10}  {each.wasted_share:6.1%} padding, {mean:,.1f} a request")
    add_line(text, (f"  of {found.requests:,} requests; a size above {best.sizes[-1]} has no bucket", "dim"))
    text.rstrip()
    return text
