"""Accepted sizes, the verdict on one call, and a failed assertion."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.text import Text

from shapediag.render.terminal import add_line, findings_text, where
from shapediag_proto.arguments import format_argument, format_call
from shapediag_proto.v1 import sizes_pb2 as pb

ORIGINS = {
    "user": "a test in the code",
    "operator": "an operator",
    "backend": "a backend's choice",
    "zero_one": "torch's 0/1 rule",
    "duck_sizing": "equal in the first call",
    "layout": "memory layout",
    "declaration": "declared",
    "static": "not dynamic",
    "saved": "in the saved program",
}
_UNCHECKED = "runs, unchecked"
_VERDICTS = {
    _UNCHECKED: "bold yellow",
    "accepted": "bold green",
    "rejected": "bold red",
    "unknown": "bold yellow",
}
_MAX_GRAPHS, _MAX_DIMENSIONS, _MAX_LIMITS, _MAX_TEXT = 8, 12, 4, 100


def clipped(text: str, length: int = _MAX_TEXT) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def add_caveats(text: Text, caveats: Iterable[str]) -> None:
    for caveat in caveats:
        add_line(text, ("warning", "bold yellow"), f": {caveat}")


def _add_more(text: Text, indent: str, count: int, what: str) -> None:
    if count > 0:
        add_line(text, (f"{indent}and {count} more {what}; --verbose lists them", "dim"))


def _blame(limit: pb.Limit | pb.LabelledGuard) -> str:
    if limit.origin == "saved":
        return ORIGINS["saved"]
    place = where(limit.location) if limit.HasField("location") else "no line"
    heuristic = f" ({limit.heuristic})" if isinstance(limit, pb.Limit) and limit.heuristic else ""
    unchecked = ", unchecked" if isinstance(limit, pb.Limit) and limit.unchecked else ""
    return f"{place}, {ORIGINS.get(limit.origin, limit.origin)}{heuristic}{unchecked}"


def _add_limits(text: Text, indent: str, limits: Sequence[pb.Limit], verbose: bool) -> None:
    """Each limit, then the line that imposes it. Two limits of one guard share theirs."""
    groups = [list(group) for _, group in itertools.groupby(limits, _blame)]
    for group in groups[: None if verbose else _MAX_LIMITS]:
        for limit in group[: None if verbose else 2]:
            doubt = " (may be implied)" if limit.basis == "unknown" else ""
            values = f", but {limit.values}" if limit.values else ""
            add_line(text, indent, limit.text if verbose else clipped(limit.text), values, (doubt, "dim"))
        _add_source(text, indent + "  ", group[0])
    shown = sum(min(len(group), 2) for group in groups[:_MAX_LIMITS])
    _add_more(text, indent, 0 if verbose else len(limits) - shown, "conditions")


def _add_source(text: Text, indent: str, limit: pb.Limit, prefix: str = "") -> None:
    in_code = limit.origin in ("user", "operator", "backend", "declaration") and limit.location.source
    code = f": {clipped(limit.location.source.strip(), 70)}" if in_code else ""
    add_line(text, indent, prefix, (_blame(limit), "blue"), (code, "dim"))


def range_words(dimension: pb.Dimension) -> str:
    low, high = dimension.HasField("min"), dimension.HasField("max")
    if low and high and dimension.min == dimension.max:
        return f"only {dimension.min}"
    if dimension.equals:
        return f"== {clipped(dimension.equals)}"
    words = f"{dimension.min}..{dimension.max}" if low and high else "any value"
    if low != high:
        words = f"{dimension.min} or more" if low else f"{dimension.max} or less"
    if dimension.step > 1:
        words += (
            f", in steps of {dimension.step}" if dimension.remainder else f", multiples of {dimension.step}"
        )
    return words if dimension.basis == "proved" else f"{words} at most (not proved exact)"


def _add_dimension(text: Text, dimension: pb.Dimension, width: int) -> None:
    label = (f"  {dimension.name:<{width}}  ", "bold")
    usual = [each for each in dimension.limits if each.origin == "zero_one"]
    special = [each for each in dimension.limits if each.origin != "zero_one"]
    rule = ORIGINS["zero_one"] + (", unchecked" if any(each.unchecked for each in usual) else "")
    add_line(
        text,
        label,
        range_words(dimension),
        (f"  ({rule})" if usual and not special else "", "dim"),
    )
    for _, group in itertools.groupby(special, _blame):
        limits = list(group)
        parts = " and ".join(each.text.removeprefix(f"{dimension.name} ") for each in limits)
        _add_source(text, "    ", limits[0], "" if dimension.equals else f"{parts}  ")


def _is_constant(dimension: pb.Dimension) -> bool:
    plain = all(each.origin in ("static", "zero_one") and not each.unchecked for each in dimension.limits)
    return plain and not dimension.specialized and range_words(dimension).startswith("only")


def _add_graph(text: Text, graph: pb.GraphSizes, verbose: bool) -> None:
    inputs = [
        format_argument(name, (each.min if range_words(each).startswith("only") else "?" for each in group))
        for name, group in itertools.groupby(graph.dimensions, lambda each: each.input)
    ]
    shown = inputs[: None if verbose else 4]
    more = f" and {len(inputs) - len(shown)} more" if len(inputs) > len(shown) else ""
    add_line(text, (f"{graph.id} {graph.function}", "bold"), f"  {' '.join(shown)}{more}".rstrip())
    varying = [each for each in graph.dimensions if not _is_constant(each)]
    listed = varying[: None if verbose else _MAX_DIMENSIONS]
    for dimension in listed:
        _add_dimension(text, dimension, max(len(each.name) for each in listed))
    _add_more(text, "  ", len(varying) - len(listed), "sizes")
    if graph.conditions:
        add_line(text, ("  and only where", "bold"))
        _add_limits(text, "    ", sorted(graph.conditions, key=lambda each: each.basis != "proved"), verbose)
    for note in graph.notes:
        add_line(text, ("  note", "bold"), f": {note}")
    counts = Counter(each.status for each in graph.guards)
    if counts:
        tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        add_line(
            text,
            (
                f"  guards: {tally}" + " (a binding one alone refuses some call)" * ("binding" in counts),
                "dim",
            ),
        )
    for guard in graph.guards if verbose else ():
        add_line(
            text,
            (f"  {guard.id:<9} {guard.status:<8} ", "dim"),
            clipped(guard.text),
            (f"  {_blame(guard)}", "dim"),
        )


def sizes_text(sizes: pb.Sizes, *, verbose: bool = False) -> Text:
    text = Text()
    graphs = sizes.compiles[: None if verbose else _MAX_GRAPHS]
    for graph in graphs:
        _add_graph(text, graph, verbose)
        add_line(text)
    _add_more(text, "", len(sizes.compiles) - len(graphs), "compiles")
    if not sizes.compiles:
        add_line(text, "no compile was recorded")
    add_caveats(text, sizes.caveats)
    text.rstrip()
    return text


def _add_verdict(text: Text, verdict: str, reason: str) -> None:
    add_line(text, (verdict, _VERDICTS.get(verdict, "bold")), (f": {reason}", "bold"))


def _add_trial(text: Text, trial: pb.FunctionTrial, verbose: bool) -> None:
    _add_verdict(text, _UNCHECKED if trial.unchecked else trial.verdict, trial.reason)
    add_line(text, f"  tried {format_call(trial.call, len(trial.call) if verbose else 4)}")
    refusals = trial.refusals[: None if verbose else 2]
    for refusal in refusals:
        add_line(
            text, (f"  graph {refusal.compile}", "bold"), f": {refusal.other}" if refusal.other else " needs"
        )
        # Strides follow from sizes, so a wrong size says all there is to say.
        on_sizes = [each for each in refusal.failed if verbose or each.origin != "layout"]
        _add_limits(text, "    ", on_sizes or refusal.failed, verbose)
    _add_more(text, "  ", len(trial.refusals) - len(refusals), "graphs")
    for note in trial.notes:
        add_line(text, ("note", "bold"), f": {note}")
    if trial.nearest:
        nearest = format_call(trial.nearest, len(trial.nearest))
        add_line(
            text,
            ("help", "bold green"),
            f": the nearest that graph {trial.nearest_compile} accepts is {nearest}",
        )


def trial_text(trial: pb.Trial, *, verbose: bool = False) -> Text:
    text = Text()
    if not any(each.reason == trial.reason for each in trial.functions):
        _add_verdict(text, trial.verdict, trial.reason)
        add_line(text)
    shown = trial.functions[: None if verbose else _MAX_LIMITS]
    for each in shown:
        _add_trial(text, each, verbose)
        add_line(text)
    _add_more(text, "", len(trial.functions) - len(shown), "functions")
    add_caveats(text, trial.caveats)
    text.rstrip()
    return text


def judgement_text(judgement: pb.Judgement) -> Text:
    if judgement.HasField("trial"):
        return trial_text(judgement.trial)
    text = Text()
    add_line(text, judgement.reason)
    if judgement.findings:
        add_line(text)
        text.append(findings_text(judgement.findings[:_MAX_LIMITS]))
    else:
        _add_limits(text, "  ", judgement.limits, verbose=len(judgement.limits) < 3 * _MAX_LIMITS)
    text.rstrip()
    return text
