"""The answers of `fix` and `verify`, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from shapediag.render.terminal import add_line, counted, findings_text, where
from shapediag_proto.errors import printable
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_proto.v1 import report_pb2

VERDICT_STYLES = {
    "verified": "bold green",
    "agrees": "bold green",
    "differs": "bold red",
    "not_fixed": "bold red",
    "unknown": "bold yellow",
}
_DIFF = {"+": "green", "-": "red", "@": "cyan"}
_CRLF = "the diff has CRLF line ends, which copying from a terminal loses; -o FILE.diff keeps them"
_MOST_TRIED, _MOST_REMAINING, _MOST_REASON = 6, 3, 140


def verification_text(found: out.Verification) -> Text:
    text = Text()
    _verification(text, found)
    if not found.after.outcome or found.after.outcome == "ok":
        add_remaining(text, found.remaining)
    text.rstrip()
    return text


def _verification(text: Text, found: out.Verification) -> None:
    label = (
        ", ".join(filter(None, (found.verdict.replace("_", " "), found.safety))),
        VERDICT_STYLES.get(found.verdict, "bold"),
    )
    if found.verdict == "differs":
        _difference(text, label, found.difference)
        return
    agreed = f"{counted(found.calls_agreed, 'call')} agree{'s' * (found.calls_agreed == 1)} with eager mode"
    add_line(text, label, ": " + (found.reason or "; ".join(filter(None, (found.gain, agreed)))))
    for loss in found.losses:
        add_line(text, ("  loses", "bold yellow"), f": {loss}")
    if found.verdict == "verified":
        for each in found.checked:
            add_line(text, f"  checked {each}")
        for each in found.unchecked:
            add_line(text, f"  not checked: {each}")


def _difference(text: Text, label: tuple[str, str], found: out.Difference) -> None:
    add_line(text, label, f": {found.detail}")
    if found.call:
        add_line(
            text,
            f"  for {found.call}",
            f", made from the call at {where(found.place)}" if found.place.file else "",
        )
    if found.comparison == "program":
        add_line(text, "  the change alters the program: both versions ran in eager mode")
        return
    add_line(
        text, "  in eager mode the change keeps the program, but its compiled code differs from eager mode"
    )
    if found.HasField("unchanged_too"):
        too = "the unchanged program's does too, so the change is not the cause"
        add_line(
            text,
            f"  {too}; `shapediag check` finds the line"
            if found.unchanged_too
            else "  the unchanged program's does not",
        )


def add_remaining(text: Text, findings: Sequence[report_pb2.Finding], label: str = "remains") -> None:
    for each in findings[:_MOST_REMAINING]:
        place = f" ({where(each.cause)})" if each.HasField("cause") else ""
        add_line(text, (label, "bold yellow"), f": {each.severity}[{each.kind}]: {each.title}{place}")
    if findings[_MOST_REMAINING:]:
        add_line(text, f"and {len(findings) - _MOST_REMAINING} more")


def _diff(diff: str) -> Segments:
    """With its tabs, trailing spaces and line ends, which git needs and a `Text` would change."""
    segments = []
    for line in diff.removesuffix("\n").split("\n"):
        style = "bold" if line.startswith(("+++ ", "--- ")) else _DIFF.get(line[:1], "none")
        segments.append(Segment(printable(line.removesuffix("\r")), Style.parse(style)))
        segments.append(Segment("\r\n" if line.endswith("\r") else "\n"))
    return Segments(segments)


def _without_new_files(diff: str) -> str:
    """A patch module is long, and the upstream diff says all that it does."""
    kept, *added = diff.split("--- /dev/null\n")
    return kept + "".join("--- a/" + each.partition("\n--- a/")[2] for each in added if "\n--- a/" in each)


def _fix(fix: out.Fix, verbose: bool) -> Iterator[RenderableType]:
    text = Text(end="")
    for step in fix.steps:
        add_line(text, (step.title, "bold"), f" ({where(step.cause)})" if step.HasField("cause") else "")
        add_line(text, ("  fix", "bold green"), f": {step.change}")
    add_line(text)
    yield text
    if shown := fix.diff if verbose or not fix.upstream_diff else _without_new_files(fix.diff):
        yield _diff(shown)
    for module in (each for each in fix.files if fix.upstream_diff and not each.HasField("before")):
        text = Text("\n", end="")
        add_line(
            text,
            f"{module.path.rpartition('/')[2]} is new. As the library loads, it makes this change:",
        )
        yield text
        yield _diff(fix.upstream_diff)
    text = Text("\n", end="")
    if "\r\n" in shown:
        add_line(text, ("note", "bold"), f": {_CRLF}")
    _verification(text, fix.verification)
    yield text


def repair_text(repair: out.Repair, *, verbose: bool = False) -> Group:
    fixes = [part for fix in repair.fixes for part in _fix(fix, verbose)]
    rest = _after_fixes(repair, verbose)
    return Group(*fixes, *[rest] * bool(rest))


def _after_fixes(repair: out.Repair, verbose: bool) -> Text:
    text = Text()
    if repair.fixes:
        add_remaining(text, repair.remaining)
    elif repair.remaining:
        text.append(findings_text(map(_without_help, repair.remaining), verbose=verbose) + "\n\n")
    for condition in (
        each for found in repair.handovers[:1] if not repair.fixes for each in found.conditions
    ):
        add_line(text, ("a fix must not need", "bold"), f": {condition_text(condition)}")
    for fix in repair.withheld:
        add_line(
            text,
            ("with --unsafe", "bold yellow"),
            f": {'; '.join(each.change for each in fix.steps)} ({fix.verification.gain})",
        )
        for loss in fix.verification.losses:
            add_line(text, ("  loses", "bold yellow"), f": {loss}")
    shown = repair.tried[: None if verbose else 0 if repair.fixes else _MOST_TRIED]
    for each in shown:
        reason = (
            each.reason
            if verbose or len(each.reason) <= _MOST_REASON
            else each.reason[: _MOST_REASON - 3] + "..."
        )
        add_line(text, ("tried", "bold"), f": {each.change}", (f"\n  {reason}" if reason else "", "dim"))
    if shown and repair.tried[len(shown) :]:
        add_line(text, f"and {len(repair.tried) - len(shown)} more, which --verbose lists")
    for note in repair.notes:
        add_line(text, ("note", "bold"), f": {note}")
    if repair.stopped:
        add_line(text, ("stopped early", "bold yellow"), f": {repair.stopped}")
    if not repair.fixes:
        add_line(text, (_conclusion(repair), "bold"))
    text.rstrip()
    return text


def condition_text(condition: out.Condition) -> str:
    sides = (("holds", condition.holds), ("fails", condition.fails))
    said = [
        f"{verb} for {', '.join(f'{name} == {size}' for name, size in sorted(sizes.items()))}"
        for verb, sizes in sides
        if sizes
    ]
    return condition.text + (f", which {' and '.join(said)}" if said else "")


def _without_help(finding: report_pb2.Finding) -> report_pb2.Finding:
    """What could be tried of it has been, and did not work. Advice is still for a person to follow."""
    plain = report_pb2.Finding()
    plain.CopyFrom(finding)
    plain.help[:] = [each.text for each in finding.suggestions if each.form == "advice"]
    return plain


def _conclusion(repair: out.Repair) -> str:
    tried = counted(len(repair.tried) + len(repair.withheld), "edit")
    if repair.withheld:
        return f"no safe fix found; {tried} tried"
    if repair.tried:
        return f"no fix found; {tried} tried"
    if repair.stopped or repair.remaining or repair.before.outcome != "ok":
        return "no fix found" if repair.stopped else "no fix found: shapediag knows no edit for this"
    made = [
        counted(count, noun)
        for count, noun in ((repair.before.graphs, "graph"), (repair.before.exports, "export"))
        if count
    ]
    return (
        f"nothing to fix: it runs, with {' and '.join(made)}"
        if made
        else "nothing to fix: nothing was compiled or exported"
    )
